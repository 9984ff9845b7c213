"""Runs a detector over the corpus: the teacher to box unannotated heads, and the student to mine hard negatives."""

import math
from itertools import batched

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import batched_nms, box_iou, nms

from streamproc.datasets.samples import LabeledSample
from streamproc.training.atlas import Atlas
from streamproc.training.corpus import Corpus, HeadBoxes
from streamproc.training.tensors import DEVICE, to_channels_last, use_mixed_precision
from streamproc_detectors.head import STRIDE_PX, UNIT_BOX_PX
from streamproc_segmenter.alignment import OUTSIDE_GRAY

MIN_SCORE_LOGIT = -2.5
MAX_BATCH_PIXELS = 12_000_000 if DEVICE == "cuda" else 500_000
PEDESTRIAN_SIDE_PX, PORTRAIT_SIDE_PX, MAX_SCENE_SIDE_PX = 256, 192, 1920
SCENE_ZOOM, LARGE_HEAD_ZOOM, LARGE_HEAD_MIN_PX = 2.0, 0.3, 42
NEGATIVE_ZOOMS, NEGATIVE_MAX_IOU, NEGATIVE_MIN_PX, MAX_NEGATIVES_PER_PASS = (0.9, 0.4), 0.12, 14, 10


@torch.no_grad()
def detect_heads(network: nn.Module, atlas: Atlas, zooms: dict[int, float], min_px: float = 0) -> dict[int, Tensor]:
    """Return (n, 5) boxes and scores, best first, for each image index in `zooms`. `min_px` applies after zooming."""
    shapes = {index: [max(round(side * zoom), 1) for side in atlas.shapes[index]] for index, zoom in zooms.items()}
    groups: dict[tuple[int, ...], list[int]] = {}
    for index, shape in shapes.items():
        unit_px = 256 if max(shape) > 512 else 64  # few distinct shapes make full batches
        groups.setdefault(tuple(math.ceil(side / unit_px) * unit_px for side in shape), []).append(index)
    detections = {}
    for (height, width), indices in groups.items():
        for batch in batched(indices, max(MAX_BATCH_PIXELS // (height * width), 1), strict=False):
            canvases = torch.full((len(batch), 3, height, width), float(OUTSIDE_GRAY), device=DEVICE)
            for canvas, index in zip(canvases, batch, strict=True):
                image, shape = atlas.get_image(index)[None, :3].float(), shapes[index]
                resized = F.interpolate(image, shape, mode="bilinear", antialias=zooms[index] < 1)
                canvas[:, : shape[0], : shape[1]] = resized[0]
            with use_mixed_precision():
                logits, codes = network(to_channels_last(canvases / 255))
            rows, canvas_indices = _decode_boxes(logits.float(), codes.float(), min_px)
            for canvas_index, index in enumerate(batch):
                detections[index] = rows[canvas_indices == canvas_index]
                detections[index][:, :4] /= zooms[index]
    return detections


def _decode_boxes(logits: Tensor, codes: Tensor, min_px: float) -> tuple[Tensor, Tensor]:
    """Return the boxes with their scores (n, 5), and the canvas index of each, on the CPU."""
    canvas, row, column = (logits[:, 0] > MIN_SCORE_LOGIT).nonzero().T
    code, scores = codes[canvas, :, row, column], logits[canvas, 0, row, column].sigmoid()
    sizes = UNIT_BOX_PX * code[:, 2:].exp()
    centers = (torch.stack([column, row], 1) + 0.5) * STRIDE_PX + code[:, :2] * sizes
    boxes = torch.cat([centers - sizes / 2, centers + sizes / 2], 1)
    kept = batched_nms(boxes, scores, canvas, 0.35)
    kept = kept[sizes[kept, 1] >= min_px]
    return torch.cat([boxes, scores[:, None]], 1)[kept].cpu(), canvas[kept].cpu()


def label_heads(teacher: nn.Module, corpus: Corpus) -> HeadBoxes:
    """Return the teacher's boxes for every sample. Annotations take precedence, except those of pedestrian crops."""
    zooms = {}
    for index, sample in enumerate(corpus.samples):
        longest_px = max(corpus.atlas.shapes[index])
        if sample.kind == "scenes":
            zooms[index] = min(SCENE_ZOOM, MAX_SCENE_SIDE_PX / longest_px)
        elif not sample.is_scene:
            zooms[index] = (PEDESTRIAN_SIDE_PX if corpus.is_pedestrian(sample) else PORTRAIT_SIDE_PX) / longest_px
    detections = detect_heads(teacher, corpus.atlas, zooms)
    reduced = {index: LARGE_HEAD_ZOOM * zoom for index, zoom in zooms.items() if corpus.samples[index].is_scene}
    for index, rows in detect_heads(teacher, corpus.atlas, reduced, LARGE_HEAD_MIN_PX).items():
        detections[index] = torch.cat([detections[index], rows])
    boxes = list(corpus.get_annotated_boxes())
    for index, rows in detections.items():
        sample, (height, width) = corpus.samples[index], corpus.atlas.shapes[index]
        if sample.is_scene or sample.kind == "masks":
            rows = _apply_annotations(rows, sample)
        clipped = rows.numpy().clip(0, [width, height, width, height, 1])
        clipped = clipped[(clipped[:, 2:4] - clipped[:, :2]).min(1) > 3]
        boxes[index] = clipped if len(clipped) else boxes[index]
    return boxes


def _apply_annotations(rows: Tensor, sample: LabeledSample) -> Tensor:
    """Add the annotated heads to the detections `rows`, and remove duplicates and annotated false positives."""
    rows = torch.cat([F.pad(torch.from_numpy(sample.boxes).float(), (0, 1), value=1), rows])
    rows = rows[nms(rows[:, :4], rows[:, 4], 0.3)]
    for head in sample.labeled_heads:
        is_match = box_iou(rows[:, :4], torch.from_numpy(head.boxes).float())[:, 0] >= 0.4
        if head.get_label("head") == "no":
            rows = rows[~(is_match & (rows[:, 4] < 0.5))]
        else:
            rows[is_match, 4] = 1
    return rows


def mine_hard_negatives(detector: nn.Module, corpus: Corpus, heads: HeadBoxes) -> list[tuple[int, np.ndarray]]:
    """Return the sample index and box of the detector's false positives in the scenes."""
    scenes = [index for index, sample in enumerate(corpus.samples) if sample.is_scene]
    scenes = [index for index in scenes if len(heads[index]) < 60]  # dense crowds have unannotated heads
    negatives = []
    for zoom in NEGATIVE_ZOOMS:
        for index, rows in detect_heads(detector, corpus.atlas, dict.fromkeys(scenes, zoom), 9).items():
            overlaps = box_iou(rows[:, :4], torch.from_numpy(heads[index][:, :4]).float())
            is_negative = (overlaps < NEGATIVE_MAX_IOU).all(1) & (rows[:, 3] - rows[:, 1] >= NEGATIVE_MIN_PX)
            negatives += [(index, box) for box in rows[is_negative][:MAX_NEGATIVES_PER_PASS, :4].numpy()]
    return negatives
