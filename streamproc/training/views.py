"""Renders the head and body windows of subjects, over random backgrounds and behind random occluders."""

import torch
from torch import Tensor

from streamproc.training.atlas import UNCLIPPED, Layers, Rendering, make_affine
from streamproc.training.corpus import Corpus
from streamproc.training.subject_table import SubjectTable
from streamproc.training.tensors import (
    DEVICE,
    draw_flags,
    draw_indices,
    draw_normal,
    draw_signs,
    draw_uniform,
    get_constant,
)
from streamproc_segmenter.alignment import HEAD_CENTER, OUTSIDE_GRAY, WINDOW_HEADS
from streamproc_segmenter.clothing import BODY_WINDOW_HEADS, CLOTHING_OUTPUTS

# Views are rendered at the teacher's resolution.
FAR_PX, CLOSE_PX, BODY_SHAPE = 160, 256, (224, 112)
BODY_WIDTH_HEADS = float(BODY_WINDOW_HEADS[2] - BODY_WINDOW_HEADS[0])
# In head heights visible below the chin: a field is hidden below the first, and may be hidden below the second.
VISIBILITY_LIMITS = {"upper_color": (0.25, 0.7), "lower_color": (2.0, 3.0), "lower_type": (2.4, 3.8)}

type Layer = tuple[Tensor, Tensor, Tensor]  # one of `Layers`, without the layer axis


class ViewRenderer:
    """`rows` are indices into `table`. `jitter` scales all randomness: 0 gives the windows of inference."""

    def __init__(self, corpus: Corpus, table: SubjectTable) -> None:
        self.atlas, self.table = corpus.atlas, table
        is_training = torch.tensor([not sample.is_held_out for sample in corpus.samples], device=DEVICE)
        is_scene = torch.tensor([sample.is_scene for sample in corpus.samples], device=DEVICE)
        self._background_weights = is_training * (is_scene | ~is_scene.any())
        self._neighbor_weights = ~table.is_held_out * (table.is_pedestrian | ~table.is_pedestrian.any())

    def render_heads(self, rows: Tensor, *, is_close: bool, jitter: float = 1.0) -> Rendering:
        count, side_px, boxes = len(rows), CLOSE_PX if is_close else FAR_PX, self.table.boxes[rows]
        images = self.table.image_indices[rows]
        side = WINDOW_HEADS * self.table.head_heights[rows, None]
        center = (boxes[:, :2] + boxes[:, 2:]) / 2 + side * get_constant(0, 0.5 - HEAD_CENTER[1])
        if is_close:  # as in alignment's view window: more room for long hair, and none outside the image
            low = (center + side * get_constant(-0.65, -0.52)).clamp(min=0)
            high = (center + side * get_constant(0.65, 0.78)).minimum(self.atlas.sizes[images])
            center, side = (low + high) / 2, (high - low).amax(1, keepdim=True)
        step = side[:, 0] * draw_normal(0.11 * jitter, count).exp() / side_px
        step_x = step * draw_signs(0.5 * jitter, count) * draw_normal(0.06 * jitter, count).exp()
        target = side_px * (0.5 + draw_normal(0.025 * jitter, count, 2))
        matrices = make_affine(center, target, step_x, step, draw_normal(0.13 * jitter, count))
        corner = torch.stack([draw_uniform(-0.1, 0.9, count), draw_uniform(0.42, 0.9, count)], 1)
        occluder = side_px * torch.cat([corner, corner + draw_uniform(0.15, 0.5, count, 2)], 1)
        shape = side_px, side_px
        layers = [
            self._draw_scene_layer(_clip_unless(draw_flags((0.2 if is_close else 0.55) * jitter, count)), shape),
            (images, matrices, get_constant(*UNCLIPPED).expand(count, 4)),
            self._draw_scene_layer(occluder * draw_flags(0.12 * jitter, count, 1), shape),
        ]
        return self._render(layers, shape)

    def render_bodies(self, rows: Tensor, jitter: float = 1.0) -> tuple[Tensor, Tensor]:
        """Return the views and their accepted values, which are `hidden` for what is cut off or occluded."""
        count, (height_px, width_px), images = len(rows), BODY_SHAPE, self.table.image_indices[rows]
        matrices, step_y = self._draw_body_matrices(rows, jitter, 0)
        neighbors = draw_indices(self._neighbor_weights, count)
        shift_x = draw_uniform(0.35, 0.7, count) * draw_signs(0.5, count) * width_px
        neighbor_shift = torch.stack([shift_x, draw_normal(12, count)], 1)
        neighbor = self.table.image_indices[neighbors], self._draw_body_matrices(neighbors, jitter, neighbor_shift)[0]
        cut_heads = torch.where(draw_flags(0.22 * jitter, count), draw_uniform(0, 4.5, count), 99)
        cut_px = cut_heads * self.table.head_heights[rows] / step_y
        occluder = get_constant(0, 0, width_px, height_px) + cut_px[:, None] * get_constant(0, 1, 0, 0)
        has_background = draw_flags(0.75 * jitter, count)
        layers = [
            self._draw_scene_layer(_clip_unless(has_background), BODY_SHAPE),
            (*neighbor, _clip_unless(has_background & draw_flags(0.5, count))),
            (images, matrices, get_constant(*UNCLIPPED).expand(count, 4)),
            (*neighbor, _clip_unless(has_background & (shift_x.abs() > 0.45 * width_px) & draw_flags(0.2, count))),
            self._draw_scene_layer(occluder, BODY_SHAPE),
        ]
        is_outside_frame = (torch.arange(height_px, device=DEVICE) >= cut_px[:, None]) & draw_flags(0.55, count, 1)
        rgb = torch.where(is_outside_frame[:, None, :, None], OUTSIDE_GRAY / 255, self._render(layers, BODY_SHAPE).rgb)

        heads_below_chin = (self.atlas.sizes[images, 1] - self.table.boxes[rows, 3]) / self.table.head_heights[rows]
        visible_heads = cut_heads.minimum(heads_below_chin)
        accepted = self.table.accepted_clothing[rows]
        for field, (hidden_limit, uncertain_limit) in VISIBILITY_LIMITS.items():
            values = accepted[:, CLOTHING_OUTPUTS.spans[field]]  # the last is `hidden`
            values[:, :-1] &= (visible_heads >= hidden_limit)[:, None]
            values[:, -1] |= visible_heads < uncertain_limit
        return rgb, accepted

    def _draw_body_matrices(self, rows: Tensor, jitter: float, shift_px: Tensor | float) -> tuple[Tensor, Tensor]:
        """Return the matrices, and the image pixels per view row."""
        count, width_px, boxes = len(rows), BODY_SHAPE[1], self.table.boxes[rows]
        step = self.table.head_heights[rows] * BODY_WIDTH_HEADS / width_px * draw_normal(0.1 * jitter, count).exp()
        step_y = step * (1 + jitter * draw_uniform(-0.12, 0.35, count))  # a high camera foreshortens the body
        chin = torch.stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]], 1)
        target = get_constant(width_px / 2, 0) + draw_normal(4 * jitter, count, 2) + shift_px
        angle = draw_normal(0.07 * jitter, count)
        return make_affine(chin, target, step * draw_signs(0.5 * jitter, count), step_y, angle), step_y

    def _draw_scene_layer(self, clip_boxes: Tensor, shape: tuple[int, int]) -> Layer:
        count = len(clip_boxes)
        images = draw_indices(self._background_weights, count)
        sizes = self.atlas.sizes[images]
        step = sizes.amin(1) * draw_uniform(0.15, 0.5, count) / max(shape)
        source, target = sizes * draw_uniform(0.3, 0.7, count, 2), get_constant(shape[1] / 2, shape[0] / 2)
        return images, make_affine(source, target, step, step, torch.zeros_like(step)), clip_boxes

    def _render(self, layers: list[Layer], shape: tuple[int, int]) -> Rendering:
        return self.atlas.render(Layers(*(torch.stack(parts, 1) for parts in zip(*layers, strict=True))), *shape)


def _clip_unless(is_visible: Tensor) -> Tensor:
    """Return (n, 4) clip boxes: unbounded where `is_visible`, and otherwise empty."""
    return get_constant(*UNCLIPPED) * is_visible[:, None]
