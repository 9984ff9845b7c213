"""Trains, exports and calibrates every model, in dependency order."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from streamproc.analysis.heads import HeadAnalyzer
from streamproc.config.settings import Settings
from streamproc.datasets.samples import LabeledSample, SampleSets, select_partition
from streamproc.errors import UsageError
from streamproc.inference.models import CALIBRATION_FILE, CLOTHING_FILE, DETECTOR_FILE, HAIR_FILE, Models, ModelSettings
from streamproc.media.image import ArrayImage
from streamproc.training.augment import simulate_resolutions
from streamproc.training.calibration import calibrate_clothing, calibrate_hair, fit_score_fusion
from streamproc.training.canvases import CanvasSampler
from streamproc.training.corpus import Corpus, HeadBoxes
from streamproc.training.detector import CANVAS_PX, train_detector, train_detector_teacher
from streamproc.training.export import export_network, fold_calibration, quantize_network
from streamproc.training.loop import Stage, save_checkpoint
from streamproc.training.papers import extract_training_heads
from streamproc.training.pseudo_boxes import label_heads, mine_hard_negatives
from streamproc.training.refinement import CUT_CANDIDATES, fit_basis, select_cut_weights
from streamproc.training.students import train_clothing_network, train_hair_network
from streamproc.training.subject_table import SubjectTable
from streamproc.training.subjects import NEGATIVE_GROUP, Subject, list_subjects
from streamproc.training.teacher import train_person_teacher
from streamproc.training.tensors import draw_flags, draw_indices, resize_images
from streamproc.training.views import ViewRenderer
from streamproc_segmenter.alignment import FAR_VIEW_PX
from streamproc_segmenter.clothing import BODY_VIEW_SIZE
from streamproc_segmenter.learned import SegmenterCalibration
from streamproc_segmenter.papers.fitting import fit_papers
from streamproc_segmenter.serialization import save_model

log = logging.getLogger(__name__)

QUANTIZATION_BATCH_COUNT, QUANTIZATION_BATCH_SIZE = 12, 16


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    output_directory: Path
    teacher_steps: int
    head_steps: int
    hair_steps: int
    clothing_steps: int
    time_limit_s: float  # of each stage
    batch_scale: float
    seed: int

    def begin_stage(self, name: str, step_count: int) -> Stage:
        """Seed the initial weights of the stage `name`, and return its settings."""
        torch.manual_seed(self.seed)
        path = self.output_directory / "checkpoints" / f"{name}.pt"
        return Stage(path, step_count, self.time_limit_s, self.batch_scale, self.seed)


def train_models(sets: SampleSets, options: TrainingOptions) -> None:
    """Write every model file to the output directory. Finished stages are loaded from their checkpoints."""
    partitions = [select_partition(sets, held_out=held_out) for held_out in (False, True)]
    if not any(name.startswith("masks/") and all(name in part for part in partitions) for name in sets):
        raise UsageError("training needs a directory masks/SET/train with some dozens of images; see docs/training.md")
    (options.output_directory / "checkpoints").mkdir(parents=True, exist_ok=True)
    train_networks(Corpus(sets), options)
    log.info("fitting IMI, the graph cut, the calibrations and the papers' models")
    calibrate_models(sets, options.output_directory)
    fit_papers(extract_training_heads(sets), options.output_directory)


def train_networks(corpus: Corpus, options: TrainingOptions) -> None:
    directory, heads = options.output_directory, _load_or_label_heads(corpus, options)
    detector = train_detector(corpus, heads, options.begin_stage("head", options.head_steps))
    subjects = list_subjects(corpus, heads)
    negatives = [Subject(index, box, NEGATIVE_GROUP) for index, box in mine_hard_negatives(detector, corpus, heads)]
    renderer = ViewRenderer(corpus, SubjectTable(corpus, subjects + negatives))
    teacher = train_person_teacher(renderer, options.begin_stage("person_teacher", options.teacher_steps))
    hair = train_hair_network(renderer, teacher, options.begin_stage("hair", options.hair_steps))
    clothing = train_clothing_network(renderer, teacher, options.begin_stage("clothing", options.clothing_steps))

    export_network(detector, directory / DETECTOR_FILE, (CANVAS_PX, CANVAS_PX))
    export_network(hair, directory / HAIR_FILE, (FAR_VIEW_PX, FAR_VIEW_PX))
    export_network(clothing, directory / CLOTHING_FILE, BODY_VIEW_SIZE[::-1])  # 8 bits would distort its embedding
    torch.manual_seed(options.seed)
    sampler = CanvasSampler(corpus, heads, CANVAS_PX, scale=1)
    canvases = [sampler.draw_batch(QUANTIZATION_BATCH_SIZE)[0] for _ in range(QUANTIZATION_BATCH_COUNT)]
    quantize_network(directory / DETECTOR_FILE, canvases, ["score", "box"])
    head_views = [_draw_head_views(renderer) for _ in range(QUANTIZATION_BATCH_COUNT)]
    quantize_network(directory / HAIR_FILE, head_views, ["mask"])


def calibrate_models(sets: SampleSets, directory: Path) -> None:
    """Write the hair calibration for the newly exported networks in `directory`, and calibrate clothing in place."""
    settings, held_out_sets = Settings(models=directory), select_partition(sets, held_out=True)
    models = Models(ModelSettings.from_settings(settings))
    masked = [sample for samples in sets.values() for sample in samples if sample.kind == "masks"]
    held_out = [sample for samples in held_out_sets.values() for sample in samples]
    subjects = [sample for sample in held_out if not sample.is_scene]
    _detect_missing_boxes(masked + subjects)
    subjects += [head for sample in held_out for head in sample.labeled_heads]

    fold_calibration(directory / CLOTHING_FILE, *calibrate_clothing(models, subjects))
    basis = fit_basis(models.hair_network, [sample for sample in masked if not sample.is_held_out])
    boxed = [sample for sample in held_out if sample.kind in ("heads", "masks")]
    head_weights = fit_score_fusion(HeadAnalyzer(settings, models), boxed)
    calibration = SegmenterCalibration(basis, *CUT_CANDIDATES[0], *calibrate_hair(models, subjects), head_weights)
    mask_sets = [samples for samples in held_out_sets.values() if samples[0].kind == "masks"]
    save_model(select_cut_weights(models.hair_network, calibration, mask_sets), directory / CALIBRATION_FILE)


def _draw_head_views(renderer: ViewRenderer) -> Tensor:
    """Return a batch of far views, as the hair network reads them."""
    rows = draw_indices(renderer.table.compute_weights({}, renderer.table.is_head), QUANTIZATION_BATCH_SIZE)
    views = renderer.render_heads(rows, is_close=False).rgb
    return resize_images(simulate_resolutions(views, draw_flags(0.05, len(rows)), [56, 160], 0.5), FAR_VIEW_PX)


def _load_or_label_heads(corpus: Corpus, options: TrainingOptions) -> HeadBoxes:
    """Return the detector teacher's boxes, which are cached beside its checkpoint."""
    stage = options.begin_stage("head_teacher", options.teacher_steps)
    path = stage.checkpoint_path.with_name("head_boxes.pt")
    keys = [f"{sample.kind}/{sample.set_name}/{sample.path.name}" for sample in corpus.samples]
    if not path.exists():
        heads = label_heads(train_detector_teacher(corpus, stage), corpus)
        save_checkpoint({key: torch.from_numpy(rows) for key, rows in zip(keys, heads, strict=True)}, path)
    boxes = torch.load(path)
    if list(boxes) != keys:
        raise UsageError(f"{options.output_directory} holds a training run on other images; use a new --out")
    return [rows.numpy() for rows in boxes.values()]


def _detect_missing_boxes(samples: Iterable[LabeledSample]) -> None:
    """Where no table gives a subject's head, the shipped detector finds it."""
    analyzer = HeadAnalyzer(Settings())
    for sample in samples:
        if not len(sample.boxes):
            sample.boxes = analyzer.select_primary_head(ArrayImage(sample.image))[None]
