"""Moves hair from one portrait to another: aligns the faces, inpaints the original hair, and composites the new."""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from streamproc_segmenter.alignment import BACKGROUND, HAIR, HAT, SKIN
from streamproc_segmenter.compositing import (
    blend_images,
    compute_distance_map,
    dilate_mask,
    estimate_matte,
    feather_mask,
    inpaint_pyramid,
)

FEATHER_HEADS = 0.012  # the width of blended edges, in head heights
BEHIND_FACE_BRIGHTNESS = 0.7  # of the hair that fills a gap beside the face
EDITED_REGION_HEADS = np.array([-1.3, -1.1, 1.3, 2.0])  # xyxy from the head's center, in head heights

# Faces are matched in a square of MATCH_SIDE_PX with the head at its center.
MATCH_HEAD_PX = 48
MATCH_SIDE_PX = 2 * MATCH_HEAD_PX
MATCH_MARGIN_PX = 8  # the largest error of a head box that the search corrects
FACE_REGION = np.s_[41:70, 35:61]  # eyebrows to chin
SEARCH_REGION = tuple(slice(axis.start - MATCH_MARGIN_PX, axis.stop + MATCH_MARGIN_PX) for axis in FACE_REGION)
FACE_CENTER_XY = 48, 55
CHEEK_ROWS = slice(44, 60)
MIN_CORRELATION = 0.3  # below this the poses differ, and the head boxes alone align the faces


class Portrait(NamedTuple):
    rgb: np.ndarray  # (h, w, 3)
    labels: np.ndarray  # (h, w)
    box: np.ndarray  # the head, as xyxy

    @property
    def head_height(self) -> float:
        return float(self.box[3] - self.box[1])

    @property
    def head_center(self) -> np.ndarray:
        return (self.box[:2] + self.box[2:]) / 2

    def make_ellipse_mask(self, offset_y: float, half_width: float, half_height: float) -> np.ndarray:
        """Return an ellipse (h, w) centered `offset_y` below the head's center. All three are in head heights."""
        rows, columns = np.ogrid[: len(self.labels), : self.labels.shape[1]]
        x = (columns - self.head_center[0]) / self.head_height
        y = (rows - self.head_center[1]) / self.head_height - offset_y
        return (x / half_width) ** 2 + (y / half_height) ** 2 < 1

    def find_scalp_hair(self) -> np.ndarray:
        """Return the hair (h, w) that is connected to the scalp, which excludes beards and other people's hair."""
        beard_region, scalp_region = self.make_ellipse_mask(0.3, 0.24, 0.28), self.make_ellipse_mask(-0.25, 0.5, 0.3)
        _, components = cv2.connectedComponents(np.uint8((self.labels == HAIR) & ~beard_region))
        return np.isin(components, components[scalp_region]) & (components > 0)

    def warp(self, matrix: np.ndarray, size: tuple[int, int]) -> Portrait:
        """Apply a similarity transform (2, 3). The box stays axis-aligned."""
        scale = np.hypot(*matrix[0, :2])
        antialias_px = 2 * int(0.6 / scale) + 1
        rgb = cv2.blur(self.rgb, (antialias_px, antialias_px))
        rgb = cv2.warpAffine(rgb, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        labels = cv2.warpAffine(self.labels, matrix, size, flags=cv2.INTER_NEAREST)
        center = matrix @ [*self.head_center, 1]
        return Portrait(rgb, labels, np.tile(center, 2) + scale * (self.box - np.tile(self.head_center, 2)))


def transfer_hair(target: Portrait, donor: Portrait) -> np.ndarray:
    """Return the image of `target`, (h, w, 3) uint8, with the hair of `donor`."""
    result = target.rgb.copy()
    bounds = np.tile(target.head_center, 2) + EDITED_REGION_HEADS * target.head_height
    bounds = bounds.clip(0, target.labels.shape[::-1] * 2).astype(int)
    region = np.s_[bounds[1] : bounds[3], bounds[0] : bounds[2]]
    target = Portrait(target.rgb[region], target.labels[region], target.box - np.tile(bounds[:2], 2))
    donor = donor.warp(estimate_face_alignment(donor, target), target.labels.shape[::-1])

    feather_px = max(FEATHER_HEADS * target.head_height, 0.7)
    new_hair = donor.find_scalp_hair()
    hair_rgb, hair_alpha = estimate_matte(donor.rgb, new_hair, feather_px)
    gap_alpha = feather_mask(dilate_mask(_find_gaps(target, donor, new_hair), feather_px), feather_px)
    background = _inpaint_original_hair(target, donor, new_hair, feather_px)
    background = blend_images(background, BEHIND_FACE_BRIGHTNESS * hair_rgb, gap_alpha)
    result[region] = blend_images(background, hair_rgb, hair_alpha).round()
    return result


def estimate_face_alignment(donor: Portrait, target: Portrait) -> np.ndarray:
    """Return the similarity transform (2, 3) that maps the donor's face onto the target's.

    A head box grows with the hair, so the boxes only initialize a template search over the eyes, nose and mouth. That
    gives scale, rotation and y. The heads' midlines give x, because the features shift when a head turns.
    """
    donor_transform, target_transform = _compute_normalizing_transform(donor), _compute_normalizing_transform(target)
    donor = donor.warp(donor_transform[:2], (MATCH_SIDE_PX, MATCH_SIDE_PX))
    target = target.warp(target_transform[:2], (MATCH_SIDE_PX, MATCH_SIDE_PX))
    donor_detail, target_detail = _extract_face_detail(donor), _extract_face_detail(target)[SEARCH_REGION]

    best_score, matrix = MIN_CORRELATION, np.eye(2, 3)
    for scale, degrees in product(1.04 ** np.arange(-4, 5), range(-12, 13, 4)):
        rotation = cv2.getRotationMatrix2D(FACE_CENTER_XY, degrees, scale)
        template = cv2.warpAffine(donor_detail, rotation, (MATCH_SIDE_PX, MATCH_SIDE_PX))[FACE_REGION]
        _, correlation, _, position = cv2.minMaxLoc(cv2.matchTemplate(target_detail, template, cv2.TM_CCOEFF_NORMED))
        score = correlation - np.log(scale) ** 2 - 2e-4 * degrees**2  # the penalty prefers the boxes' alignment
        if score > best_score:
            rotation[:, 2] += np.subtract(position, MATCH_MARGIN_PX)
            best_score, matrix = score, rotation
    matrix[0, 2] += _find_midline_x(target) - matrix[0] @ [_find_midline_x(donor), MATCH_SIDE_PX / 2, 1]
    return (np.linalg.inv(target_transform) @ np.vstack([matrix, [0, 0, 1]]) @ donor_transform)[:2]


def _compute_normalizing_transform(portrait: Portrait) -> np.ndarray:
    """Return the transform (3, 3) that centers the head in the matching square."""
    scale = MATCH_HEAD_PX / portrait.head_height
    x, y = MATCH_SIDE_PX / 2 - scale * portrait.head_center
    return np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]])


def _find_midline_x(normalized: Portrait) -> float:
    """Return the mean of the box's center and the cheeks' center."""
    _, cheek_columns = np.nonzero(normalized.labels[CHEEK_ROWS] == SKIN)
    return (MATCH_SIDE_PX / 2 + cheek_columns.mean()) / 2 if len(cheek_columns) else MATCH_SIDE_PX / 2


def _extract_face_detail(normalized: Portrait) -> np.ndarray:
    """Return band-passed log brightness, which is independent of exposure, with the hair attenuated."""
    log_gray = np.log(cv2.cvtColor(normalized.rgb, cv2.COLOR_RGB2GRAY) + np.float32(20))
    detail = cv2.GaussianBlur(log_gray, (0, 0), 0.8) - cv2.GaussianBlur(log_gray, (0, 0), 3)
    return np.tanh(8 * detail) * np.where(normalized.labels == HAIR, np.float32(0.2), np.float32(1))


def _inpaint_original_hair(target: Portrait, donor: Portrait, new_hair: np.ndarray, feather_px: float) -> np.ndarray:
    """Replace the target's hair and hat: by skin where the donor's head shows, and by background elsewhere.

    The target's own skin is never replaced, so a bald scalp that the new hair does not cover stays whole.
    """
    donor_head = new_hair | (donor.labels != BACKGROUND) | donor.make_ellipse_mask(0.1, 0.25, 0.35)
    above_ears = np.arange(len(new_hair))[:, None] < target.head_center[1] - 0.05 * target.head_height
    skin = (target.labels == SKIN) | target.make_ellipse_mask(0.12, 0.18, 0.25)
    removed = dilate_mask(target.find_scalp_hair() | (target.labels == HAT), 2.5 * feather_px)

    cranium = donor_head & target.make_ellipse_mask(0, 0.4, 0.5)
    face = skin | (target.make_ellipse_mask(0.05, 0.28, 0.38) & ~above_ears)
    known_background = ~dilate_mask(removed | skin | (target.labels != BACKGROUND), 2 * feather_px)
    known_skin = skin & ~dilate_mask(removed, 3 * feather_px)  # outside the original hair's shadow
    background_fill, skin_fill = inpaint_pyramid(target.rgb, known_background), inpaint_pyramid(target.rgb, known_skin)
    fill = blend_images(background_fill, skin_fill, feather_mask(cranium | face, feather_px))
    return blend_images(target.rgb, fill, feather_mask(removed, feather_px))


def _find_gaps(target: Portrait, donor: Portrait, new_hair: np.ndarray) -> np.ndarray:
    """Return the background (h, w) that would show between the new hair and a face narrower than the donor's."""
    donor_face = donor.labels == SKIN
    hair_distance = compute_distance_map(new_hair)
    background_distance = compute_distance_map(~donor_face & ~new_hair)
    is_enclosed = donor_face & (hair_distance < 0.15 * target.head_height) & (hair_distance < background_distance)
    beside_face = target.make_ellipse_mask(0, 0.6, 0.5) & ~target.make_ellipse_mask(0.05, 0.25, 0.35)
    return is_enclosed & beside_face & (target.labels == BACKGROUND)
