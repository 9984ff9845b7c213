"""Matting, inpainting and blending. Images are RGB (h, w, 3); masks are boolean (h, w); alpha is (h, w), 0 to 1."""

import cv2
import numpy as np

MIN_MATTE_CONTRAST = 30.0  # in RGB levels; where foreground and background differ by less, the mask decides


def estimate_matte(rgb: np.ndarray, mask: np.ndarray, feather_px: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the foreground's colors, without the background's at the edge of `mask`, and its alpha."""
    interior, exterior = ~dilate_mask(~mask, 2 * feather_px), ~dilate_mask(mask, 2 * feather_px)
    foreground = inpaint_pyramid(rgb, interior if interior.any() else mask)
    background = inpaint_pyramid(rgb, exterior)
    contrast = foreground - background
    projection = ((rgb - background) * contrast).sum(2)
    prior_weight = MIN_MATTE_CONTRAST**2
    edge_alpha = (projection + prior_weight * mask) / (np.square(contrast).sum(2) + prior_weight)
    edge_alpha = edge_alpha.clip(0, 1) * (2 * feather_mask(mask, feather_px)).clip(max=1)
    alpha = np.where(interior | exterior, mask, edge_alpha)
    return blend_images(foreground, rgb, alpha**4), feather_mask(alpha, feather_px / 2)


def inpaint_pyramid(rgb: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Extend the pixels under the mask `known` smoothly over all others, by push-pull interpolation."""
    rgb_and_weight = np.dstack([rgb, np.ones(known.shape, np.uint8)])
    levels = [rgb_and_weight * known[..., None].astype(np.float32)]
    while max(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1], borderType=cv2.BORDER_REPLICATE))
    filled = np.full((1, 1, 3), rgb.mean((0, 1)), np.float32)
    for level in reversed(levels):
        weight = level[..., 3]
        colors = level[..., :3] / (weight[..., None] + 1e-12)
        filled = blend_images(cv2.pyrUp(filled, dstsize=weight.shape[::-1]), colors, (4 * weight).clip(max=1))
    return filled


def blend_images(background: np.ndarray, foreground: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return background + alpha[..., None].astype(np.float32) * np.subtract(foreground, background, dtype=np.float32)


def dilate_mask(mask: np.ndarray, radius_px: float) -> np.ndarray:
    return compute_distance_map(mask) <= radius_px


def feather_mask(mask: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma_px)


def compute_distance_map(mask: np.ndarray) -> np.ndarray:
    """Return each pixel's distance to `mask`, in pixels."""
    return cv2.distanceTransform(np.uint8(~mask), cv2.DIST_L2, 3)
