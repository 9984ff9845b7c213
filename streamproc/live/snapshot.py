"""Draws one frame with the zones and the detected heads, for aiming a camera."""

import time
from contextlib import closing
from typing import NamedTuple

import numpy as np

from streamproc.analysis.heads import MIN_DETECTABLE_PX, HeadAnalyzer
from streamproc.analysis.zones import filter_by_size_and_zone, is_large_enough
from streamproc.errors import InputError
from streamproc.live.frame_scheduler import FrameScheduler
from streamproc.live.messages import CameraJob
from streamproc.live.preview import HEAD_COLOR, draw_zones
from streamproc.live.reasons import DisconnectReason
from streamproc.live.stream_reader import MAX_TIMEOUT_S, ReceivedPacket, StreamReader
from streamproc.media.frame import Frame
from streamproc.output.drawing import draw_box, draw_label

FIRST_FRAME_TIMEOUT_S = MAX_TIMEOUT_S + 5  # longer than the stream's, whose error says more
NEUTRAL_COLOR = 200, 200, 200


class SnapshotHead(NamedTuple):
    height_px: int
    rejection: str | None  # why `watch` would not track it

    def format_label(self) -> str:
        return f"{self.height_px} px ({self.rejection})" if self.rejection else f"{self.height_px} px"


class Snapshot(NamedTuple):
    rgb: np.ndarray  # (height, width, 3)
    heads: list[SnapshotHead]


def take_snapshot(job: CameraJob) -> Snapshot:
    """Raises InputError if the camera delivers no frame."""
    settings = job.settings
    frame = _read_first_frame(job)
    detections = HeadAnalyzer(settings.model_copy(update={"min_head_px": MIN_DETECTABLE_PX})).detect(frame)
    is_large = is_large_enough(detections, settings.min_head_px)
    is_tracked = filter_by_size_and_zone(detections, frame.size, settings)

    rgb, heads = frame.to_rgb(), []
    draw_zones(rgb, settings)
    _draw_rulers(rgb)
    for index, xyxy in enumerate(detections.xyxy):
        rejection = None if is_tracked[index] else "outside the zones" if is_large[index] else "too small"
        heads.append(SnapshotHead(round(xyxy[3] - xyxy[1]), rejection))
        draw_box(rgb, xyxy, NEUTRAL_COLOR if rejection else HEAD_COLOR, heads[-1].format_label())
    return Snapshot(rgb, heads)


def _read_first_frame(job: CameraJob) -> Frame:
    scheduler, deadline_s = FrameScheduler(job.settings), time.monotonic() + FIRST_FRAME_TIMEOUT_S
    with closing(StreamReader(job)) as reader:
        while time.monotonic() < deadline_s:
            match reader.read(timeout_s=1):
                case DisconnectReason(message=message):
                    raise InputError(f"{job.camera}: {message}")
                case ReceivedPacket() as received:
                    if frames := scheduler.select_frames(received, received.arrival_s):
                        return frames[0]
    raise InputError(
        f"{job.camera}: no key frame in {FIRST_FRAME_TIMEOUT_S:.0f} s; shorten the camera's key frame interval"
    )


def _draw_rulers(rgb: np.ndarray) -> None:
    """Label the tenths of the top and left edges, from which to read a zone's corners."""
    height, width = rgb.shape[:2]
    for tenth in range(1, 10):
        draw_label(rgb, f"0.{tenth}", (width * tenth / 10, 0), NEUTRAL_COLOR, centered=True)
        draw_label(rgb, f"0.{tenth}", (0, height * tenth / 10), NEUTRAL_COLOR, centered=True)
