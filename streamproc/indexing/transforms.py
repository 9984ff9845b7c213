"""Moves tracks to another time axis, or to another rotation of the frame."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from streamproc.analysis.track_result import TrackResult
from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.records import StoredTrack


def shift_trajectory(trajectory: Trajectory, offset_s: float) -> Trajectory:
    return Trajectory(trajectory.times_s + offset_s, trajectory.xyxy)


def shift_track(track: TrackResult, offset_s: float) -> TrackResult:
    """Return the track with `offset_s` added to all of its times."""
    return replace(
        track,
        trajectory=shift_trajectory(track.trajectory, offset_s),
        best_s=track.best_s + offset_s,
        images={name: replace(image, seconds=image.seconds + offset_s) for name, image in track.images.items()},
    )


def rotate_boxes(xyxy: ArrayLike, degrees: int, rotated_size: tuple[int, int]) -> np.ndarray:
    """Return boxes (..., 4) in a frame that was rotated clockwise and now has `rotated_size` (width, height)."""
    x1, y1, x2, y2 = np.moveaxis(np.asarray(xyxy, float), -1, 0)
    width, height = rotated_size
    edges_by_degrees = {
        0: (x1, y1, x2, y2),
        90: (width - y2, x1, width - y1, x2),
        180: (width - x2, height - y2, width - x1, height - y1),
        270: (y1, height - x2, y2, height - x1),
    }
    return np.stack(edges_by_degrees[degrees % 360], axis=-1)


def rotate_trajectory(trajectory: Trajectory, degrees: int, rotated_size: tuple[int, int]) -> Trajectory:
    return Trajectory(trajectory.times_s, rotate_boxes(trajectory.xyxy, degrees, rotated_size))


def rotate_stored_track(track: StoredTrack, degrees: int) -> StoredTrack:
    """Return the track in the coordinates of the frame rotated clockwise. Its images stay as they are."""
    width, height = track.frame_size
    rotated_size = (height, width) if degrees % 180 else (width, height)
    return replace(
        track,
        trajectory=rotate_trajectory(track.trajectory, degrees, rotated_size),
        best_box=rotate_boxes(track.best_box, degrees, rotated_size).tolist(),
        frame_size=rotated_size,
    )
