"""Lists the heads of the corpus, with their labels, for the hair and clothing networks."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from streamproc.datasets.labels import Labels
from streamproc.datasets.samples import LabeledSample
from streamproc.training.corpus import Corpus, HeadBoxes
from streamproc_detectors.boxes import compute_iou
from streamproc_segmenter.hair_outputs import HAIR_OUTPUTS
from streamproc_segmenter.output_layout import HIDDEN, OutputLayout

NEGATIVE_GROUP = "negative"
MIN_SCENE_HEAD_PX, MIN_SCENE_SCORE, MIN_SUBJECT_SCORE = 18, 0.5, 0.3
COVERABLE_FIELDS = "color", "length", "style"


@dataclass(frozen=True)
class Subject:
    sample_index: int
    box: np.ndarray  # x1, y1, x2, y2
    group: str  # the unit of sampling weights: the set's name, "SET/labeled", or NEGATIVE_GROUP
    labels: Labels = field(default_factory=dict)
    is_box_estimated: bool = False  # no head was detected in a pedestrian crop


def list_subjects(corpus: Corpus, heads: HeadBoxes) -> list[Subject]:
    subjects: list[Subject] = []
    for index, (sample, rows) in enumerate(zip(corpus.samples, heads, strict=True)):
        if sample.is_scene:
            subjects += _list_scene_subjects(index, sample, rows)
            continue
        (height, width), is_pedestrian = corpus.atlas.shapes[index], corpus.is_pedestrian(sample)
        group = sample.set_name + ("/labeled" if is_pedestrian and "style" in sample.labels else "")
        box = _select_subject_box(rows, width, height, is_pedestrian)
        if len(sample.boxes) and (box is None or sample.kind == "masks"):
            box = sample.boxes[0]
        if box is not None:
            subjects.append(Subject(index, box, group, complete_labels(sample)))
        elif is_pedestrian:
            size = min(0.17 * height, 0.8 * width)
            box = np.array([width / 2 - 0.42 * size, 0.1 * size, width / 2 + 0.42 * size, 1.1 * size])
            subjects.append(Subject(index, box, group, complete_labels(sample), is_box_estimated=True))
    return subjects


def complete_labels(sample: LabeledSample) -> Labels:
    """Return the sample's labels with those that they imply."""
    labels = dict(sample.labels)
    if sample.get_label("length") == "long" and "style" not in labels:
        labels["style"] = frozenset(HAIR_OUTPUTS.values["style"]) - {"cropped", HIDDEN}
    if sample.get_label("hat") == "hat":
        if sample.kind != "masks":  # attribute sets name hair that a hat may hide
            labels |= {name: labels[name] | {HIDDEN} for name in COVERABLE_FIELDS if name in labels}
        elif len(labels) > 1:  # mask sets label what is visible
            labels = dict.fromkeys(COVERABLE_FIELDS, frozenset([HIDDEN])) | labels
    return labels


def encode_labels(labels: Labels, layout: OutputLayout) -> np.ndarray:
    """Return a flag for each column of `layout`: whether its value is accepted. An unlabeled field accepts all."""
    return np.array([name not in labels or value in labels[name] for name, value in layout.columns])


def _list_scene_subjects(index: int, sample: LabeledSample, rows: np.ndarray) -> Iterator[Subject]:
    boxes = rows[rows[:, 4] >= MIN_SCENE_SCORE, :4]
    for box in boxes[boxes[:, 3] - boxes[:, 1] >= MIN_SCENE_HEAD_PX]:
        yield Subject(index, box, sample.set_name)
    for head in sample.labeled_heads:
        overlaps = compute_iou(head.boxes, boxes)[0]
        is_detected = overlaps.max(initial=0) >= 0.4
        if head.get_label("head") != "no":
            box = boxes[overlaps.argmax()] if is_detected else head.boxes[0]
            yield Subject(index, box, f"{sample.set_name}/labeled", head.labels)
        elif not is_detected:
            yield Subject(index, head.boxes[0], NEGATIVE_GROUP)


def _select_subject_box(rows: np.ndarray, width: int, height: int, is_pedestrian: bool) -> np.ndarray | None:
    """Return the detection that best fits the top of a pedestrian crop or the middle of a portrait."""
    x1, y1, x2, y2, scores = rows.T
    x, y, size = (x1 + x2) / 2 / width, (y1 + y2) / 2 / height, (y2 - y1) / height
    fit = scores * (scores >= MIN_SUBJECT_SCORE) * np.exp(-3 * abs(x - 0.5))
    fit *= np.exp(-3 * y) * (y < 0.35) * (size > 0.06) * (size < 0.4) if is_pedestrian else size
    return rows[fit.argmax(), :4] if fit.max(initial=0) > 0 else None
