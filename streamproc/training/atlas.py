"""Holds every training image in device memory, and renders batches of composited, warped views from them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, batched
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from streamproc.datasets.samples import BODY_LABEL, LabeledSample, read_mask
from streamproc.media.image_file import read_image
from streamproc.training.tensors import DEVICE
from streamproc_segmenter.alignment import OUTSIDE_GRAY

MIPMAP_FACTOR = 4
MIPMAP_MIN_REDUCTION = 3
UPLOAD_BATCH_SIZE = 512
UNCLIPPED = -1e9, -1e9, 1e9, 1e9


class Layers(NamedTuple):
    """The k layers of each of n views, the last on top."""

    image_indices: Tensor  # (n, k)
    matrices: Tensor  # (n, k, 2, 3), from view to image coordinates
    clip_boxes: Tensor  # (n, k, 4); a layer covers the part of this box that falls inside its image


class Rendering(NamedTuple):
    rgb: Tensor  # (n, 3, h, w) in 0..1
    mask_labels: Tensor  # (n, h, w)
    layer_indices: Tensor  # (n, h, w): the visible layer, or -1


class Atlas:
    """One buffer of pixels, each packed as R, G, B, mask label. Entry 2i is image i, and entry 2i + 1 its mipmap."""

    def __init__(self, samples: Sequence[LabeledSample]) -> None:
        with ThreadPoolExecutor() as pool:
            entries = [entry for pair in pool.map(_read_entries, samples) for entry in pair]
        self._starts = [0, *accumulate(entry.size for entry in entries)]
        self._pixels = torch.empty(self._starts[-1], dtype=torch.int32, device=DEVICE)
        for indices in batched(range(len(entries)), UPLOAD_BATCH_SIZE, strict=False):
            chunk = np.concatenate([entries[index].ravel() for index in indices])
            self._pixels[self._starts[indices[0]] : self._starts[indices[-1] + 1]] = torch.from_numpy(chunk)
        self._offsets = torch.tensor(self._starts[:-1], device=DEVICE)
        self._entry_sizes = torch.tensor([entry.shape[::-1] for entry in entries], device=DEVICE).float()
        self._composite = torch.compile(composite_layers, dynamic=False, disable=DEVICE == "cpu")
        self.shapes: list[tuple[int, int]] = [entry.shape for entry in entries[::2]]  # height, width
        self.sizes = self._entry_sizes[::2]  # (image count, 2): width, height

    def get_image(self, index: int) -> Tensor:
        """Return (4, h, w) uint8: R, G, B and the mask label."""
        packed = self._pixels[self._starts[2 * index] : self._starts[2 * index + 1]]
        return packed.view(torch.uint8).view(*self.shapes[index], 4).permute(2, 0, 1)

    def render(self, layers: Layers, height: int, width: int) -> Rendering:
        images, matrices, clip_boxes = layers
        determinants = matrices[..., 0, 0] * matrices[..., 1, 1] - matrices[..., 0, 1] * matrices[..., 1, 0]
        entries = 2 * images + (determinants.abs() > MIPMAP_MIN_REDUCTION**2)
        entry_sizes = self._entry_sizes[entries]
        matrices = matrices * (entry_sizes / self.sizes[images])[..., None]
        parameters = torch.cat([matrices.flatten(2), entry_sizes, clip_boxes], 2)
        return Rendering(*self._composite(self._pixels, self._offsets[entries], parameters, height, width))


def _read_entries(sample: LabeledSample) -> list[np.ndarray]:
    """Return the sample's image and its mipmap, each (h, w) int32."""
    rgba = cv2.cvtColor(read_image(sample.path), cv2.COLOR_RGB2RGBA)
    rgba[..., 3] = read_mask(sample.path, rgba.shape[:2]) % BODY_LABEL if sample.kind == "masks" else 0
    size = [max(round(side / MIPMAP_FACTOR), 1) for side in rgba.shape[1::-1]]
    mipmap = cv2.resize(rgba, size, interpolation=cv2.INTER_AREA)
    mipmap[..., 3] = cv2.resize(rgba[..., 3], size, interpolation=cv2.INTER_NEAREST_EXACT)
    return [entry.view(np.int32)[..., 0] for entry in (rgba, mipmap)]


def composite_layers(
    pixels: Tensor, offsets: Tensor, parameters: Tensor, height: int, width: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the fields of a `Rendering`, sampled bilinearly with 2x2 supersampling.

    `offsets` (n, k) locate each layer's image in `pixels`. `parameters` (n, k, 12) hold its matrix, its image's
    width and height, and its clip box. All operations are elementwise, so they compile to a fused kernel.
    """
    x = torch.arange(width, device=pixels.device).view(1, 1, -1) + 0.5
    y = torch.arange(height, device=pixels.device).view(1, -1, 1) + 0.5
    layer = torch.full((len(offsets), height, width), -1, device=pixels.device)
    for index in range(offsets.shape[1]):
        a, b, c, d, e, f, image_width, image_height, x1, y1, x2, y2 = parameters[:, index, :, None, None].unbind(1)
        u, v = a * x + b * y + c, d * x + e * y + f
        is_in_image = (u >= 0) & (u < image_width) & (v >= 0) & (v < image_height)
        layer = torch.where(is_in_image & (x >= x1) & (x < x2) & (y >= y1) & (y < y2), index, layer)
    rows = torch.arange(len(offsets), device=pixels.device).view(-1, 1, 1)
    a, b, c, d, e, f, image_width, image_height = (parameters[rows, layer.clamp(min=0), i] for i in range(8))
    offset = offsets[rows, layer.clamp(min=0)]

    def fetch_pixels(u: Tensor, v: Tensor) -> Tensor:
        column, row = u.clamp(min=0).minimum(image_width - 1), v.clamp(min=0).minimum(image_height - 1)
        return pixels[offset + row.long() * image_width.long() + column.long()]

    channel_shifts = torch.arange(0, 24, 8, device=pixels.device, dtype=torch.int32).view(1, 3, 1, 1)
    rgb = torch.zeros((), device=pixels.device)
    for dx, dy in (-0.25, -0.25), (0.25, -0.25), (-0.25, 0.25), (0.25, 0.25):
        u, v = a * (x + dx) + b * (y + dy) + c - 0.5, d * (x + dx) + e * (y + dy) + f - 0.5
        for du, dv in (0, 0), (1, 0), (0, 1), (1, 1):
            column, row = u.floor() + du, v.floor() + dv
            weight = (1 - (u - column).abs()) * (1 - (v - row).abs()) / 4
            rgb = rgb + weight[:, None] * (fetch_pixels(column, row)[:, None] >> channel_shifts & 255)
    labels = fetch_pixels((a * x + b * y + c).floor(), (d * x + e * y + f).floor()) >> 24
    return torch.where(layer[:, None] >= 0, rgb, OUTSIDE_GRAY) / 255, torch.where(layer >= 0, labels, 0), layer


def make_affine(source: Tensor, target: Tensor, step_x: Tensor, step_y: Tensor, angle: Tensor) -> Tensor:
    """Return (..., 2, 3) view-to-image matrices that map the point `target` to `source`.

    `step_x` and `step_y` are image pixels per view pixel; a negative `step_x` mirrors. `angle` is in radians.
    """
    cos, sin = angle.cos(), angle.sin()
    linear = torch.stack([step_x * cos, -step_x * sin, step_y * sin, step_y * cos], -1).unflatten(-1, (2, 2))
    translation = source - (linear * target[..., None, :]).sum(-1)
    return torch.cat([linear, translation[..., None]], -1)
