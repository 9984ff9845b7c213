"""The clips that the speed benchmark indexes. All are derived from one source video, and cached between runs."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from itertools import chain, islice, repeat
from pathlib import Path
from uuid import uuid4

import av
import cv2
import numpy as np

BUSY_DURATION_S = 70  # the source is looped to about this length, so that start-up counts as for a short export
SOURCE_DURATION_S = 18  # the part of the source that is re-encoded
KEYFRAME_INTERVAL_S = 2
NOISE_LEVELS = 2.0  # the standard deviation of simulated sensor noise
ENCODER_OPTIONS = {  # cameras seldom use B-frames
    "libx264": {"preset": "veryfast", "crf": "23", "bf": "0"},
    "libx265": {"preset": "ultrafast", "crf": "26", "x265-params": "bframes=0:open-gop=0:log-level=0"},
}


class Footage:
    def __init__(self, source: Path, cache_directory: Path) -> None:
        self.source = source
        source_hash = hashlib.sha256(f"{source.resolve()} {source.stat().st_size}".encode()).hexdigest()
        self.directory = cache_directory / source_hash[:8]
        self.directory.mkdir(parents=True, exist_ok=True)
        with av.open(source) as container:
            stream = container.streams.video[0]
            self.fps, self.size = (
                round(float(stream.guessed_rate)),
                (stream.codec_context.width, stream.codec_context.height),
            )

    def make_busy(self, duration_s: float = BUSY_DURATION_S) -> Path:
        return self._get_cached(f"busy-{duration_s}s.mp4", lambda path: loop_packets(self.source, path, duration_s))

    def make_moving(self) -> Path:
        """Pan and zoom over the source."""

        def move_camera(frame_index: int, rgb: np.ndarray) -> np.ndarray:
            seconds = frame_index / self.fps
            center = np.multiply(self.size, [0.5 + 0.45 * np.sin(seconds * 0.8), 0.5 + 0.3 * np.sin(seconds * 0.5)])
            return cv2.warpAffine(rgb, cv2.getRotationMatrix2D(center, 0, 1.3 + 0.1 * np.sin(seconds)), self.size)

        return self._make_variant("moving", (move_camera(*item) for item in enumerate(self._iter_frames())))

    def make_mostly_empty(self, duration_s: float = 180) -> Path:
        """Loop 54 s of the empty scene and 6 s of the source, with sensor noise."""

        def iter_noisy_frames() -> Iterator[np.ndarray]:
            empty = np.median(list(islice(self._iter_frames(), 0, None, self.fps)), axis=0).astype(np.uint8)
            rng, (width, height) = np.random.default_rng(0), self.size
            noise = rng.normal(0, NOISE_LEVELS, (2 * height, 2 * width, 1)).round().astype(np.int8).repeat(3, 2)
            for rgb in chain(repeat(empty, 54 * self.fps), self._iter_frames(6)):
                y, x = rng.integers([height, width])
                yield cv2.add(rgb, noise[y : y + height, x : x + width], dtype=cv2.CV_8U)

        return self._make_variant("empty", iter_noisy_frames(), duration_s)

    def make_scaled(self, height: int, duration_s: float = BUSY_DURATION_S) -> Path:
        size = round(self.size[0] * height / self.size[1] / 2) * 2, height
        frames = self._iter_frames(min(duration_s, SOURCE_DURATION_S))
        scaled_frames = (cv2.resize(rgb, size, interpolation=cv2.INTER_AREA) for rgb in frames)
        return self._make_variant(f"{height}p", scaled_frames, duration_s)

    def make_h265(self) -> Path:
        return self._make_variant("h265", self._iter_frames(), encoder="libx265")

    def make_short_files(self, file_count: int) -> Path:
        """Return a directory of one-second 360p files, no two of which have the same packets."""

        def write_files(directory: Path) -> None:
            directory.mkdir()
            frames = [cv2.resize(rgb, (672, 378), interpolation=cv2.INTER_AREA) for rgb in self._iter_frames(6)]
            start_count = len(frames) - self.fps
            for index in range(file_count):
                shift, start = divmod(index, start_count)
                y, x = divmod(2 * shift, 32)
                crops = (rgb[y : y + 360, x : x + 640] for rgb in frames[start : start + self.fps])
                self._encode(directory / f"{index}.mp4", crops)

        return self._get_cached(f"short-{file_count}", write_files)

    def _iter_frames(self, duration_s: float = SOURCE_DURATION_S) -> Iterator[np.ndarray]:
        with av.open(self.source) as container:
            for frame in islice(container.decode(video=0), round(duration_s * self.fps)):
                yield frame.to_ndarray(format="rgb24")

    def _make_variant(
        self, name: str, frames: Iterable[np.ndarray], duration_s: float = BUSY_DURATION_S, encoder: str = "libx264"
    ) -> Path:
        encoded = self._get_cached(f"{name}.mp4", lambda path: self._encode(path, frames, encoder))
        return self._get_cached(f"{name}-{duration_s}s.mp4", lambda path: loop_packets(encoded, path, duration_s))

    def _encode(self, path: Path, frames: Iterable[np.ndarray], encoder: str = "libx264") -> None:
        with av.open(path, "w", "mp4") as container:
            options = ENCODER_OPTIONS[encoder] | {"g": str(KEYFRAME_INTERVAL_S * self.fps)}
            stream = container.add_stream(encoder, self.fps, options)
            stream.codec_context.thread_count = 1
            for index, rgb in enumerate(frames):
                if index == 0:
                    stream.codec_context.height, stream.codec_context.width = rgb.shape[:2]
                frame = av.VideoFrame.from_numpy_buffer(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), "yuv420p")
                frame.pts, frame.time_base = index, Fraction(1, self.fps)
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))

    def _get_cached(self, name: str, write: Callable[[Path], object]) -> Path:
        path = self.directory / name
        if not path.exists():
            temporary_path = path.with_name(f"{uuid4()}.tmp")
            write(temporary_path)
            temporary_path.rename(path)
        return path


def loop_packets(source: Path, target: Path, duration_s: float) -> None:
    """Copy a video's packets a whole number of times, to about `duration_s`."""
    with av.open(source) as original, av.open(target, "w", "mp4") as output:
        stream = output.add_stream_from_template(original.streams.video[0])
        packets = [packet for packet in original.demux(video=0) if packet.size]
        loop_ticks = max(packet.pts + packet.duration for packet in packets) - min(packet.pts for packet in packets)
        loop_count = max(1, round(duration_s / float(loop_ticks * packets[0].time_base)))
        for offset_ticks in range(0, loop_count * loop_ticks, loop_ticks):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts = packet.pts + offset_ticks, packet.dts + offset_ticks
                copy.stream, copy.time_base, copy.duration = stream, packet.time_base, packet.duration
                copy.is_keyframe = packet.is_keyframe
                output.mux(copy)
