"""`--annotate`: writes a copy of a recording that shows its indexed tracks."""

import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from streamproc.analysis.crops import VIDEO_CLOSE_UP_MIN_PX, HeadCrop
from streamproc.analysis.hair import HairAnalyzer
from streamproc.config.settings import Settings
from streamproc.errors import InputError
from streamproc.inference.models import load_models
from streamproc.media.encoder import VideoWriter
from streamproc.media.frame import Frame
from streamproc.media.sampling import TIMESTAMP_TOLERANCE_S
from streamproc.media.video_file import open_file
from streamproc.output.drawing import MASK_COLORS, PALETTE, Color, YuvCanvas
from streamproc.output.text import format_hair
from streamproc_detectors.boxes import get_centers, get_sizes
from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.records import Track

MASK_INTERVAL_S = 0.5  # between two segmentations of a head. In between, its mask moves with its box
MIN_VISIBLE_LOGIT = -2.0  # below this verification score, a box shows whatever occludes the head


@dataclass(frozen=True)
class AnnotationJob:
    path: Path
    output_path: Path
    tracks: list[Track]
    settings: Settings
    stream_index: int | None = None
    offset_s: float = 0.0  # the time of the file's first frame, on the tracks' axis


class TrackMarker:
    """The box, label and hair mask of one track."""

    def __init__(self, track: Track, color: Color) -> None:
        self.trajectory = Trajectory.from_rows(track.path)
        self.next_mask_s = -math.inf
        self._label, self._color = format_hair(track.hair), color
        self._mask: np.ndarray | None = None
        self._mask_offset = np.zeros(2)  # of its top left corner, from the center of the box

    def set_mask(self, crop: HeadCrop, labels: np.ndarray) -> None:
        """Keep the hair and hat pixels of `labels`, which cover `crop.window`."""
        coverage = np.isin(labels, list(MASK_COLORS)) * np.uint8(255)
        mask = cv2.inRange(cv2.resize(coverage, get_sizes(crop.window).astype(int)), 128, 255)
        x, y, width, height = cv2.boundingRect(mask)
        self._mask = mask[y : y + height, x : x + width]
        self._mask_offset = np.add(crop.window[:2], (x, y)) - get_centers(crop.box)

    def clear_mask(self) -> None:
        self._mask = None

    def draw_mask(self, canvas: YuvCanvas, box: np.ndarray) -> None:
        if self._mask is not None:
            canvas.tint_mask(self._mask, self._color, get_centers(box) + self._mask_offset)

    def draw_box(self, canvas: YuvCanvas, box: np.ndarray) -> None:
        canvas.draw_box(box, self._color, self._label)


def annotate_video(job: AnnotationJob) -> float:
    """Write `job.output_path`, and return the time of its last frame in seconds."""
    tracks = sorted(job.tracks, key=lambda track: track.start_s)
    upcoming = deque(TrackMarker(track, PALETTE[index % len(PALETTE)]) for index, track in enumerate(tracks))
    visible: list[TrackMarker] = []
    settings, last_frame_s = job.settings, 0.0
    job.output_path.parent.mkdir(parents=True, exist_ok=True)
    with (
        open_file(job.path, stream_index=job.stream_index, rotate=settings.rotate, hwaccel=settings.hwaccel) as video,
        VideoWriter(job.output_path, video.fps) as writer,
        suppress(InputError),  # indexing has already reported the damage
    ):
        for frame in video.decode_frames():
            last_frame_s, seconds = frame.seconds, frame.seconds + job.offset_s
            while upcoming and upcoming[0].trajectory.start_s <= seconds + TIMESTAMP_TOLERANCE_S:
                visible.append(upcoming.popleft())
            visible = [marker for marker in visible if marker.trajectory.end_s >= seconds - TIMESTAMP_TOLERANCE_S]
            boxes = {marker: marker.trajectory.interpolate(seconds) for marker in visible}
            _update_masks(frame, boxes, settings)
            yuv = frame.extract_yuv(frame.size)
            canvas = YuvCanvas(yuv)
            for marker, box in boxes.items():
                marker.draw_mask(canvas, box)
            for marker, box in boxes.items():
                marker.draw_box(canvas, box)
            writer.write_yuv(yuv, frame.seconds)
    return last_frame_s


def _update_masks(frame: Frame, boxes: dict[TrackMarker, np.ndarray], settings: Settings) -> None:
    """Segment the heads whose masks are due. An occluded head gets no mask."""
    due_markers = [marker for marker in boxes if frame.seconds >= marker.next_mask_s]
    if not due_markers:
        return
    crops = [HeadCrop.from_image(frame, boxes[marker], VIDEO_CLOSE_UP_MIN_PX) for marker in due_markers]
    predictions = load_models(settings).hair_network.predict([crop.rgb for crop in crops])
    for marker, crop, prediction in zip(due_markers, crops, predictions, strict=True):
        marker.next_mask_s = frame.seconds + MASK_INTERVAL_S
        if prediction.head_logit < MIN_VISIBLE_LOGIT:
            marker.clear_mask()
        elif settings.method == "default":  # refining the outline costs more than the network
            marker.set_mask(crop, prediction.label_logits.argmax(0))
        else:
            marker.set_mask(crop, HairAnalyzer(settings).segment_crops([crop])[0].labels)
