"""Global motion estimation. A camera motion is the affine matrix (2, 3) from one frame's pixels to the next one's."""

import cv2
import numpy as np

NO_MOTION = np.eye(2, 3)
GRID = np.stack(np.meshgrid(np.linspace(0.07, 0.93, 9), np.linspace(0.08, 0.92, 6)), -1).reshape(-1, 2)
MIN_POINT_COUNT = 12
MIN_INLIER_FRACTION = 0.4


def estimate_camera_motion(previous_gray: np.ndarray, current_gray: np.ndarray) -> np.ndarray:
    """Return the pan, roll and zoom that most points of two gray frames agree on, or NO_MOTION."""
    points = (GRID * previous_gray.shape[::-1]).astype(np.float32)
    moved, status, _ = cv2.calcOpticalFlowPyrLK(previous_gray, current_gray, points, None, winSize=(11, 11), maxLevel=3)
    is_tracked = status.ravel() == 1
    if is_tracked.sum() < MIN_POINT_COUNT:
        return NO_MOTION
    matrix, is_inlier = cv2.estimateAffinePartial2D(points[is_tracked], moved[is_tracked], ransacReprojThreshold=1.0)
    return NO_MOTION if matrix is None or is_inlier.mean() < MIN_INLIER_FRACTION else matrix


def transform_points(points: np.ndarray, camera_motion: np.ndarray) -> np.ndarray:
    """Apply `camera_motion` to `points` (..., 2)."""
    return points @ camera_motion[:, :2].T + camera_motion[:, 2]
