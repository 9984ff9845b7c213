"""Encodes H.264 in MP4, which every player and browser supports."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from streamproc.media.image import resample

TIME_BASE = Fraction(1, 1000)
BT601 = 6  # the AVColorSpace that OpenCV converts to
UNSPECIFIED_COLORSPACE = 2
ENCODER_OPTIONS = {"preset": "ultrafast", "qp": "26"}  # a constant quantizer needs no look-ahead analysis


class VideoWriter:
    """Writes images at variable times. All are scaled to the size of the first."""

    def __init__(self, path: Path, fps: float = 25) -> None:
        self._container = av.open(Path(path), "w", "mp4", container_options={"movflags": "+faststart"})
        self._stream = self._container.add_stream("libx264", Fraction(fps).limit_denominator(1001), ENCODER_OPTIONS)
        self._last_pts: int | None = None

    def write(self, rgb: np.ndarray, seconds: float) -> None:
        """Append an RGB image (height, width, 3) at `seconds` from the start of the clip."""
        width, height = (side + side % 2 for side in rgb.shape[1::-1])
        planes = cv2.cvtColor(resample(rgb, (width, height)), cv2.COLOR_RGB2YUV_I420)
        yuv = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        yuv.colorspace, yuv.color_range = BT601, ColorRange.MPEG
        self.write_yuv(yuv, seconds)

    def write_yuv(self, yuv: av.VideoFrame, seconds: float) -> None:
        """Append a YUV 4:2:0 frame, such as one from `Frame.extract_yuv`."""
        if self._last_pts is None:
            context = self._stream.codec_context
            context.width, context.height, context.pix_fmt = yuv.width, yuv.height, "yuv420p"
            # Players guess BT.709 for untagged HD video, whereas it was analyzed as BT.601.
            context.colorspace = BT601 if yuv.colorspace == UNSPECIFIED_COLORSPACE else yuv.colorspace
            context.color_range, context.time_base, context.thread_count = yuv.color_range, TIME_BASE, 1
        earliest_pts = 0 if self._last_pts is None else self._last_pts + 1
        self._last_pts = max(earliest_pts, round(seconds / TIME_BASE))
        yuv.pts, yuv.time_base = self._last_pts, TIME_BASE
        self._container.mux(self._stream.encode(yuv))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            if self._last_pts is not None:
                self._container.mux(self._stream.encode(None))
