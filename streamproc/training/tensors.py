"""The training device, and tensors that are created on it."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@cache
def get_constant(*values: float) -> Tensor:
    """Cached, because each copy to the device waits for its queue."""
    return torch.tensor(values, device=DEVICE)


def draw_uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape, device=DEVICE)


def draw_normal(deviation: float, *shape: int) -> Tensor:
    return deviation * torch.randn(shape, device=DEVICE)


def draw_flags(probability: float, *shape: int) -> Tensor:
    return torch.rand(shape, device=DEVICE) < probability


def draw_signs(negative_probability: float, *shape: int) -> Tensor:
    return torch.where(draw_flags(negative_probability, *shape), -1, 1)


def draw_indices(weights: Tensor, *shape: int) -> Tensor:
    """Draw indices with replacement, in proportion to `weights`. Unlike multinomial, it does not synchronize."""
    cumulative = weights.double().cumsum(0)
    thresholds = torch.rand(shape, device=DEVICE, dtype=torch.float64) * cumulative[-1]
    return torch.searchsorted(cumulative, thresholds, right=True).clamp(max=len(weights) - 1)


def use_mixed_precision() -> torch.autocast:
    return torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda")


def to_channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)


def resize_images(images: Tensor, size: int | tuple[int, int]) -> Tensor:
    """Resize (n, c, h, w) `images` to `size`, a side or (height, width), with antialiasing."""
    return to_channels_last(F.interpolate(images, size, mode="bilinear", antialias=True))
