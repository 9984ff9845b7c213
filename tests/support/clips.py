"""Generated footage: a public-domain portrait that moves across a synthetic room."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange
from skimage import data

from streamproc.media.video_file import open_file

SIZE = 480, 270
FPS = 10
HEAD = 150, 15, 300, 185  # boxes in scikit-image's astronaut
BUST = 70, 0, 380, 400
BT709 = 1  # an AVColorSpace
ENCODER_OPTIONS = {"libx264": {"preset": "veryfast"}, "libx265": {"preset": "ultrafast", "x265-params": "log-level=0"}}
MAX_NOISE_OFFSET_PX = 64


@dataclass(frozen=True)
class Walk:
    """One track. The head's center moves from `x[0]` to `x[1]` at height `y`, all in fractions of the frame."""

    start_s: float
    end_s: float
    x: tuple[float, float] = (0.2, 0.8)
    y: float = 0.35
    head_px: int = 60

    def get_center(self, seconds, size=SIZE):
        return np.interp(seconds, (self.start_s, self.end_s), self.x) * size[0], self.y * size[1]


@cache
def render_room(size=SIZE):
    """Return the empty scene: smooth patches of color."""
    patches = np.random.default_rng(0).integers(95, 150, (4, 6, 3), np.uint8)
    return cv2.resize(patches, size, interpolation=cv2.INTER_CUBIC)


@cache
def _render_bust(head_px):
    """Return the portrait with a head of `head_px`, and the head's center in it."""
    scale = head_px / (HEAD[3] - HEAD[1])
    pixels = data.astronaut()[BUST[1] : BUST[3], BUST[0] : BUST[2]]
    center = np.array([(HEAD[0] + HEAD[2]) / 2 - BUST[0], (HEAD[1] + HEAD[3]) / 2 - BUST[1]]) * scale
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), center


def render_frame(seconds, walks, size=SIZE, background=None):
    """Return the scene at `seconds` as RGB. `background` replaces the room."""
    canvas = (render_room(size) if background is None else background).copy()
    for walk in walks:
        if walk.start_s <= seconds < walk.end_s:
            bust, center = _render_bust(walk.head_px)
            x, y = np.round(walk.get_center(seconds, size) - center)
            translation = np.array([[1, 0, x], [0, 1, y]])
            cv2.warpAffine(bust, translation, size, canvas, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
    return canvas


def render_frames(seconds, walks, size=SIZE, fps=FPS, noise=0.0, background=None):
    """Yield every frame of the scene, with sensor noise whose standard deviation is `noise`."""
    rng = np.random.default_rng(0)
    width, height = size
    noise_shape = height + MAX_NOISE_OFFSET_PX, width + MAX_NOISE_OFFSET_PX, 1
    noise_field = (rng.standard_normal(noise_shape) * noise).round().astype(np.int16).repeat(3, 2)
    for index in range(round(seconds * fps)):
        rgb = render_frame(index / fps, walks, size, background)
        x, y = rng.integers(MAX_NOISE_OFFSET_PX, size=2)
        yield cv2.add(rgb, noise_field[y : y + height, x : x + width], dtype=cv2.CV_8U) if noise else rgb


def write_video(
    path,
    frames,
    *,
    fps=FPS,
    codec="libx264",
    container_format=None,
    times=None,
    options=None,
    muxing=None,
    adjust=None,
    **attributes,
):
    """Encode the RGB images `frames` to `path`, which may be a BytesIO, and return `path`.

    Args:
        times: Maps a frame's index to its seconds.
        options: The encoder's options.
        muxing: The container's options.
        adjust: Called with the stream before encoding starts.
        attributes: Set on the codec context.
    """
    is_jpeg = codec == "mjpeg"
    defaults = {"pix_fmt": "yuvj420p" if is_jpeg else "yuv420p", "gop_size": fps, "thread_count": 1}
    if codec not in ENCODER_OPTIONS:
        defaults["qmax"] = 4
    attributes = defaults | attributes
    target = path if hasattr(path, "getvalue") else f"file:{path}"
    with av.open(target, "w", container_format, container_options=muxing) as container:
        stream = container.add_stream(codec, fps, ENCODER_OPTIONS.get(codec, {}) | (options or {}))
        for name, value in attributes.items():
            setattr(stream.codec_context, name, value)
        time_base = stream.codec_context.time_base = Fraction(1, 1000 if times else fps)
        if adjust:
            adjust(stream)
        for index, rgb in enumerate(frames):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = rgb.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb)).reformat(
                format=attributes["pix_fmt"],
                dst_colorspace="itu709" if attributes.get("colorspace") == BT709 else "itu601",
                dst_color_range=attributes.get("color_range", ColorRange.JPEG if is_jpeg else ColorRange.MPEG),
                threads=1,
            )
            frame.pts, frame.time_base = round(times(index) / time_base) if times else index, time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def write_clip(path, seconds=4, walks=(Walk(1, 3),), size=SIZE, fps=FPS, noise=0.0, **encoding):
    """Write a clip of the scene and return its path. By default it lasts 4 s, with one person from 1 s to 3 s."""
    return write_video(path, render_frames(seconds, walks, size, fps, noise), fps=fps, **encoding)


def read_frames(path, *span_s, **options):
    """Return the frames of a video file, or of a span of it. `options` are those of `open_file`."""
    with open_file(path, **options) as video:
        return list(video.decode_frames(*span_s))
