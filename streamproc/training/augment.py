"""Photometric augmentation of (n, 3, h, w) RGB batches in 0..1: lighting, sensor, codec and hard cases."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from streamproc.training.tensors import DEVICE, draw_flags, draw_normal, draw_uniform, get_constant, resize_images
from streamproc_segmenter.alignment import BACKGROUND, HAIR

FREQUENCIES = torch.arange(8.0, device=DEVICE)
DCT_NORMS = torch.where(FREQUENCIES == 0, 0.125, 0.25).sqrt()
DCT = torch.cos(math.pi * FREQUENCIES[:, None] * (FREQUENCIES + 0.5) / 8) * DCT_NORMS[:, None]
BLOCK_DCT = torch.kron(DCT, DCT)  # transforms a flattened 8x8 block
QUANTIZATION_TABLE = 1 + 0.3 * (FREQUENCIES[:, None] + FREQUENCIES).flatten()
RGB_TO_YUV = torch.tensor([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], device=DEVICE)
YUV_TO_RGB = torch.linalg.inv(RGB_TO_YUV.cpu()).to(DEVICE)


def simulate_codec(images: Tensor) -> Tensor:
    """Apply 4:2:0 chroma subsampling and 8x8 DCT quantization of random strength. Sides are multiples of 8."""
    yuv = torch.einsum("ij,njhw->nihw", RGB_TO_YUV, images)
    chroma = F.interpolate(F.avg_pool2d(yuv[:, 1:], 2), scale_factor=2.0, mode="bilinear")
    yuv = torch.cat([yuv[:, :1], chroma], 1)
    blocks = F.pixel_unshuffle(yuv, 8).unflatten(1, (3, 64)).movedim(2, -1)
    step = draw_uniform(-6, -2.9, len(images), 1, 1, 1, 1).exp() * QUANTIZATION_TABLE
    blocks = ((blocks @ BLOCK_DCT.T / step).round() * step) @ BLOCK_DCT
    return torch.einsum("ij,njhw->nihw", YUV_TO_RGB, F.pixel_shuffle(blocks.movedim(-1, 2).flatten(1, 2), 8))


def simulate_camera(images: Tensor, is_monochrome: Tensor, strength: float) -> Tensor:
    """Apply random white balance, exposure, gamma, saturation, motion blur, noise and compression."""
    count = len(images)
    log_gain = draw_normal(0.06 * strength, count, 3, 1, 1) + draw_normal(0.2 * strength, count, 1, 1, 1)
    log_gain -= draw_uniform(0.2, 0.7, count, 1, 1, 1) * strength * draw_flags(0.12, count, 1, 1, 1)  # dusk
    gamma = draw_normal(0.15 * strength, count, 1, 1, 1).exp()
    images = (images.clamp(min=1e-4) ** gamma * log_gain.exp()).clamp(0, 1)
    luma = (images * RGB_TO_YUV[0].view(1, 3, 1, 1)).sum(1, keepdim=True)
    saturation = draw_normal(0.2 * strength, count, 1, 1, 1).exp() * ~is_monochrome.view(-1, 1, 1, 1)
    images = luma + (images - luma) * saturation
    blurred = F.avg_pool2d(images, (1, 3), 1, (0, 1), count_include_pad=False)
    images = torch.where(draw_flags(0.2, count, 1, 1, 1), blurred, images)
    images = images + torch.randn_like(images) * (0.04 * draw_uniform(0, 1, count, 1, 1, 1) ** 3)
    return torch.where(draw_flags(0.7, count, 1, 1, 1), simulate_codec(images), images).clamp(0, 1)


def simulate_resolutions(views: Tensor, is_monochrome: Tensor, heights_px: Sequence[int], strength: float) -> Tensor:
    """Apply `simulate_camera` to equal parts of the batch at each of `heights_px`, and restore the size."""
    height, width = views.shape[2:]
    part_count = min(len(heights_px), len(views))
    heights_px = [heights_px[index] for index in torch.randperm(len(heights_px))]
    parts = []
    for part, flags, low_px in zip(
        views.tensor_split(part_count), is_monochrome.tensor_split(part_count), heights_px, strict=False
    ):
        recorded = simulate_camera(resize_images(part, (low_px, low_px * width // height)), flags, strength)
        parts.append(F.interpolate(recorded, (height, width), mode="bilinear"))
    return torch.cat(parts)


def add_lamps(images: Tensor, centers: Tensor, radii_px: Tensor, is_lit: Tensor) -> Tensor:
    """Darken the images where `is_lit` (n,), and draw a glowing ellipse at `centers` (n, 2) with `radii_px` (n,)."""
    count, _, height, width = images.shape
    radii_px = radii_px.view(-1, 1, 1, 1)
    x = (torch.arange(width, device=DEVICE) - centers[:, 0].view(-1, 1, 1, 1)) / radii_px
    y = (torch.arange(height, device=DEVICE)[:, None] - centers[:, 1].view(-1, 1, 1, 1)) / radii_px
    distance = torch.hypot(x * draw_uniform(0.9, 1.5, count, 1, 1, 1), y)
    halo = draw_uniform(0.1, 0.6, count, 1, 1, 1) * torch.exp(-distance.square() / 4)
    glow = torch.sigmoid(10 * (1 - distance)) + halo
    color = 1 - draw_uniform(0, 1, count, 1, 1, 1) * get_constant(0, 0.2, 0.6).view(1, 3, 1, 1)
    lit = images * draw_uniform(0.35, 0.9, count, 1, 1, 1) + glow * color
    return torch.where(is_lit.view(-1, 1, 1, 1), lit.clamp(max=1), images)


def match_clothing_to_hair(views: Tensor, label_fractions: Tensor, is_selected: Tensor) -> Tensor:
    """Tint the background below the chin to the hair's mean color, so that color alone cannot separate them.

    `label_fractions` is (n, 4, h, w) at any resolution. Only the views where `is_selected` (n,) change.
    """
    fractions = F.interpolate(label_fractions, views.shape[2:], mode="bilinear")
    rows = torch.linspace(0, 1, views.shape[2], device=DEVICE)[:, None]
    hair, clothing = fractions[:, HAIR, None], fractions[:, BACKGROUND, None] * torch.sigmoid(30 * (rows - 0.55))
    hair_color, clothing_color = (
        (views * region).sum((2, 3), keepdim=True) / (region.sum((2, 3), keepdim=True) + 1e-3)
        for region in (hair, clothing)
    )
    contrast = (hair_color.mean(1, keepdim=True) / (clothing_color.mean(1, keepdim=True) + 0.02)).clamp(0.2, 0.7)
    tinted = (hair_color + contrast * (views - clothing_color)).clamp(0, 1)
    has_hair = hair.mean((1, 2, 3)) > 0.02
    return views + (tinted - views) * clothing * (is_selected & has_hair).view(-1, 1, 1, 1)
