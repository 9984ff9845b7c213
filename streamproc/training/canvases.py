"""Training canvases for the head detector: a scene at a random zoom, with subjects and empty patches pasted in."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from streamproc.training.atlas import UNCLIPPED, Layers, make_affine
from streamproc.training.augment import add_lamps, simulate_camera
from streamproc.training.corpus import Corpus, HeadBoxes
from streamproc.training.tensors import (
    DEVICE,
    draw_flags,
    draw_indices,
    draw_normal,
    draw_signs,
    draw_uniform,
    get_constant,
    to_channels_last,
)
from streamproc_detectors.head import HEAD_RANGE_PX, STRIDE_PX, UNIT_BOX_PX

POSITIVE_SCORE, IGNORED_SCORE = 0.42, 0.15  # a teacher's box between the two is neither a head nor background
MAX_SCENE_BOXES, MAX_PASTED_BOXES, MAX_VISIBLE_BOXES = 256, 8, 96
PASTED_LAYER_COUNT = 3
UNBOXED_BACKGROUND_WEIGHT = 0.15  # around a subject, whose bystanders have no boxes until the teacher has run
# The relative frequency of each public set as the base layer and as a pasted layer.
SCENE_WEIGHTS = {"scut": 15, "crowd": 16, "hardhat": 14, "nobody": 3, "voc-empty": 8, "grocery": 1}
SCENE_WEIGHTS |= {"crowdhuman": 42, "voc": 8, "cctv": 4, "night": 3}
PASTED_WEIGHTS = {"lfw": 6, "figaro": 14, "street": 6, "street-whole": 8, "peta": 14, "pa100k": 14, "market": 3}
PASTED_WEIGHTS |= {"hair_types": 6, "headscarves": 2, "celeba": 2, "voc-empty": 14, "grocery": 2, "nobody": 1}
DEFAULT_SET_WEIGHT = 10


class DetectorTargets(NamedTuple):
    """The targets of each cell, with the cells of a canvas flattened."""

    is_center: Tensor  # (n, cells), 0 or 1
    score_weights: Tensor  # (n, cells)
    box_weights: Tensor  # (n, cells)
    box_codes: Tensor  # (n, cells, 4)


class CanvasSampler:
    """Draws canvases of `side_px`. `scale` multiplies the size of heads. `teacher_boxes` replace the annotations."""

    def __init__(self, corpus: Corpus, teacher_boxes: HeadBoxes | None, side_px: int, scale: float) -> None:
        self.atlas, self.side_px, self.scale = corpus.atlas, side_px, scale
        self.min_head_px, self.max_head_px = (limit * scale for limit in HEAD_RANGE_PX)
        samples, has_teacher = corpus.samples, teacher_boxes is not None
        boxes = np.zeros((len(samples), MAX_SCENE_BOXES, 5), np.float32)
        is_base, is_pasted = [], []
        for index, rows in enumerate(teacher_boxes or corpus.get_annotated_boxes()):
            sample, rows = samples[index], rows[rows[:, 4] >= IGNORED_SCORE]
            boxes[index, : len(rows)] = rows[:MAX_SCENE_BOXES]
            is_usable = not sample.is_held_out and len(rows) <= MAX_SCENE_BOXES
            is_base.append(is_usable and (sample.kind == "heads" or (sample.is_scene and has_teacher)))
            is_empty = sample.kind == "heads" and not len(rows) and sample.set_name in PASTED_WEIGHTS
            is_pasted.append(is_usable and (is_empty or (not sample.is_scene and len(rows) > 0)))
        self.boxes = torch.from_numpy(boxes).to(DEVICE)
        self.base_weights = _compute_weights(corpus, SCENE_WEIGHTS, is_base if any(is_base) else is_pasted)
        self.pasted_weights = _compute_weights(corpus, PASTED_WEIGHTS, is_pasted if any(is_pasted) else is_base)
        is_complete = torch.tensor([has_teacher or sample.kind == "heads" for sample in samples], device=DEVICE)
        self.background_weights = torch.where(is_complete, 1, UNBOXED_BACKGROUND_WEIGHT)
        # The teacher misses the smallest heads, so its scenes are not enlarged.
        self.max_zooms = scale * torch.tensor([1.0 if s.kind == "scenes" else 1.8 for s in samples], device=DEVICE)

    def draw_batch(self, count: int) -> tuple[Tensor, DetectorTargets]:
        layers = self._draw_layers(count)
        rgb, _, layer_indices = self.atlas.render(layers, self.side_px, self.side_px)
        lamp_radii = self.scale * draw_uniform(1.3, 3, count).exp()
        rgb = add_lamps(rgb, draw_uniform(0, self.side_px, count, 2), lamp_radii, draw_flags(0.12, count))
        rgb = simulate_camera(rgb, draw_flags(0.1, count), strength=1.3)
        return to_channels_last(rgb), self._build_targets(layers, layer_indices)

    def _draw_layers(self, count: int) -> Layers:
        """Position each layer around an anchor, which is one of its heads or else a random point."""
        side_px, shape = self.side_px, (count, 1 + PASTED_LAYER_COUNT)
        base = draw_indices(self.base_weights, count, 1)
        images = torch.cat([base, draw_indices(self.pasted_weights, count, PASTED_LAYER_COUNT)], 1)
        boxes, sizes = self.boxes[images], self.atlas.sizes[images]
        is_base = torch.arange(shape[1], device=DEVICE) == 0
        choice = (torch.rand_like(boxes[..., 4]) * (boxes[..., 4] >= POSITIVE_SCORE)).argmax(2)
        anchor = boxes.take_along_dim(choice[..., None, None], 2)[:, :, 0]
        has_anchor = anchor[..., 4] >= POSITIVE_SCORE

        size_quantile = draw_uniform(0, 1, *shape) ** torch.where(is_base, 1.5, 1.2)  # favors small heads
        head_px = self.min_head_px * (self.max_head_px / self.min_head_px) ** size_quantile
        anchor_zoom = head_px / (anchor[..., 3] - anchor[..., 1]).clamp(min=1)
        zoom = torch.where(has_anchor, anchor_zoom, self.scale * draw_uniform(-1.6, 0.5, *shape).exp())
        zoom = zoom.minimum(self.max_zooms[images])
        zoom = torch.where(is_base, zoom.maximum(1.1 * side_px / sizes.amax(2)), zoom)

        anchor_center = (anchor[..., :2] + anchor[..., 2:4]) / 2
        source = torch.where(has_anchor[..., None], anchor_center, sizes * draw_uniform(0.2, 0.8, *shape, 2))
        target = side_px * draw_uniform(0.03, 0.97, *shape, 2)
        mirror = draw_signs(0.5, *shape)
        # Most base layers are shifted to cover the canvas.
        is_mirrored_axis = torch.stack([mirror < 0, torch.zeros_like(has_anchor)], -1)
        upper_limit = torch.where(is_mirrored_axis, sizes - source, source) * zoom[..., None]
        lower_limit = upper_limit + side_px - sizes * zoom[..., None]
        covering = target.clamp(lower_limit.minimum(upper_limit), lower_limit.maximum(upper_limit))
        target = torch.where(is_base[:, None] & draw_flags(0.85, count, 1, 1), covering, target)
        angle = draw_normal(0.12, *shape) * draw_flags(0.5, *shape)
        matrices = make_affine(source, target, mirror * draw_normal(0.08, *shape).exp() / zoom, 1 / zoom, angle)

        head_margins = head_px[..., None] * draw_uniform(1.2, 5, *shape, 4)
        margins = torch.where(has_anchor[..., None], head_margins, side_px * draw_uniform(0.03, 0.2, *shape, 4))
        clip_boxes = (target.repeat(1, 1, 2) + margins * get_constant(-1, -1, 1, 1)) * draw_flags(0.25, *shape, 1)
        return Layers(images, matrices, torch.where(is_base[:, None], get_constant(*UNCLIPPED), clip_boxes))

    def _project_boxes(self, layers: Layers) -> Tensor:
        """Return (n, boxes, 6) in canvas coordinates: center x and y, width, height, score and layer index."""
        boxes, linear = self.boxes[layers.image_indices], layers.matrices[:, :, None, :, :2]
        steps = linear.norm(dim=-1)
        offsets = (boxes[..., :2] + boxes[..., 2:4]) / 2 - layers.matrices[:, :, None, :, 2]
        centers = (linear * (offsets / steps.square())[..., None]).sum(-2)  # the rows of `linear` are orthogonal
        sizes = (boxes[..., 2:4] - boxes[..., :2]) / steps
        layer_indices = torch.arange(boxes.shape[1], device=DEVICE).view(1, -1, 1, 1).expand_as(boxes[..., 4:])
        table = torch.cat([centers, sizes, boxes[..., 4:], layer_indices], 3)
        return torch.cat([table[:, 0], table[:, 1:, :MAX_PASTED_BOXES].flatten(1, 2)], 1)

    def _measure_visibility(self, boxes: Tensor, layer_indices: Tensor) -> Tensor:
        """Return the fraction of a 3x3 grid in each projected box at which the box's own layer is visible."""
        grid = torch.cartesian_prod(*[get_constant(-0.33, 0, 0.33)] * 2)
        points = boxes[:, :, None, :2] + grid * boxes[:, :, None, 2:4]
        columns, rows = points.clamp(0, self.side_px - 1).long().unbind(-1)
        visible_layers = layer_indices.flatten(1).gather(1, (rows * self.side_px + columns).flatten(1))
        is_inside = ((points >= 0) & (points < self.side_px)).all(3)
        return ((visible_layers.view_as(rows) == boxes[..., 5:]) & is_inside).float().mean(2) * (boxes[..., 4] > 0)

    def _build_targets(self, layers: Layers, layer_indices: Tensor) -> DetectorTargets:
        boxes = self._project_boxes(layers)
        visibility, kept = self._measure_visibility(boxes, layer_indices).topk(MAX_VISIBLE_BOXES, 1)
        boxes = boxes.take_along_dim(kept[..., None], 1)
        centers, sizes, heights = boxes[..., :2], boxes[..., 2:4].clamp(min=1), boxes[..., 3]
        is_in_range = (heights > 0.8 * self.min_head_px) & (heights < 1.25 * self.max_head_px)
        is_near_range = (heights > 0.55 * self.min_head_px) & (heights < 2 * self.max_head_px)
        is_positive = (visibility > 0.5) & (boxes[..., 4] >= POSITIVE_SCORE) & is_in_range
        is_ignored = ~is_positive & (visibility > 0) & is_near_range

        axis = (torch.arange(self.side_px // STRIDE_PX, device=DEVICE) + 0.5) * STRIDE_PX
        cells = torch.cartesian_prod(axis, axis).flip(1)
        offsets = (cells[None, :, None] - centers[:, None]).abs()
        cell_layers = layer_indices[:, STRIDE_PX // 2 :: STRIDE_PX, STRIDE_PX // 2 :: STRIDE_PX].flatten(1)
        cell_images = layers.image_indices.gather(1, cell_layers.clamp(min=0))
        background_weights = torch.where(cell_layers >= 0, self.background_weights[cell_images], 1)
        background_weights *= ~((offsets < sizes[:, None] / 2 + 3).all(3) & is_ignored[:, None]).any(2)

        distances = (offsets / (0.2 * sizes).clamp(min=0.6 * STRIDE_PX)[:, None]).amax(3)
        distance, nearest = distances.masked_fill(~is_positive[:, None], 1e9).min(2)
        is_center, is_near = distance <= 1, distance <= 1.5
        center_counts = torch.zeros_like(heights).scatter_add(1, nearest, is_center.float())
        weights = center_counts.clamp(min=1).gather(1, nearest) ** -0.6  # or large heads would dominate
        score_weights = torch.where(is_center, 1.5 * weights, torch.where(is_near, 0.1 * weights, background_weights))
        box_weights = is_near * weights * torch.where(is_center, 1, 0.3)
        center, size = centers.take_along_dim(nearest[..., None], 1), sizes.take_along_dim(nearest[..., None], 1)
        codes = torch.cat([(center - cells) / size, (size / UNIT_BOX_PX).log()], 2)
        return DetectorTargets(is_center.float(), score_weights, box_weights, codes * is_near[..., None])


def _compute_weights(corpus: Corpus, set_weights: dict[str, int], is_eligible: list[bool]) -> Tensor:
    """Divide each set's weight among its eligible samples."""
    names = [sample.set_name if flag else None for sample, flag in zip(corpus.samples, is_eligible, strict=True)]
    counts = Counter(names)
    weights = [set_weights.get(name, DEFAULT_SET_WEIGHT) / counts[name] if name else 0.0 for name in names]
    return torch.tensor(weights, device=DEVICE)
