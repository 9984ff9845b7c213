"""The default scene of `clips.write_clip`, in the formats that recorders and phones write."""

import io
from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import Image

from tests.support.clips import FPS, SIZE, Walk, render_frames, write_clip, write_video

SECONDS, WALKS = 4, (Walk(1, 3),)
H265 = {"codec": "libx265"}


def render_scene():
    return render_frames(SECONDS, WALKS)


def make_rotated_writer(degrees, mirrored=False):
    def write(path):
        stored = (np.rot90(rgb[:, ::-1] if mirrored else rgb, -degrees // 90) for rgb in render_scene())
        return write_video(path, stored, adjust=lambda stream: stream.set_display_rotation(degrees, mirrored))

    return write


def write_rotated_by_sei(path):
    """The orientation is in the H.264 stream, not in the container."""
    rotation_sei = bytes.fromhex("00000007 06 2f03 080009 80")  # length, NAL header, type and size, 90 degrees, end
    stored = write_video(io.BytesIO(), (np.rot90(rgb, -1) for rgb in render_scene()), container_format="mp4")
    with av.open(io.BytesIO(stored.getvalue())) as source, av.open(str(path), "w") as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            extended = av.Packet(rotation_sei + bytes(packet))
            for name in "pts", "dts", "duration", "time_base", "is_keyframe":
                setattr(extended, name, getattr(packet, name))
            extended.stream = stream
            container.mux(extended)
    return path


def write_wide_pixels(path):
    narrow = (cv2.resize(rgb, None, fx=0.5, fy=1, interpolation=cv2.INTER_AREA) for rgb in render_scene())
    return write_video(path, narrow, sample_aspect_ratio=Fraction(2))


def write_interlaced(path):
    fields = list(render_frames(SECONDS, WALKS, fps=2 * FPS))
    for top, bottom in zip(fields[::2], fields[1::2], strict=True):
        top[1::2] = bottom[1::2]
    padded = (np.pad(rgb, ((0, 2), (0, 0), (0, 0)), "edge") for rgb in fields[::2])  # each field needs an even height
    return write_video(path, padded, options={"x264-params": "interlaced=1:tff=1"})


def write_odd_size(path):
    return write_video(
        path, (np.pad(rgb, ((0, 1), (0, 1), (0, 0)), "edge") for rgb in render_scene()), pix_fmt="yuv444p"
    )


def write_variable_rate(path):
    retained = [(n, rgb) for n, rgb in enumerate(render_scene()) if not (2 < n < 9 or n in (13, 21, 33, 34, 35))]
    return write_video(path, (rgb for _, rgb in retained), times=lambda index: retained[index][0] / FPS)


def write_concatenated(path, scale=1, **encoding):
    """Two recordings, each with timestamps from zero."""
    frames = list(render_scene())
    first = write_video(path, frames[:20], **encoding).read_bytes()
    second = write_video(
        path, (cv2.resize(rgb, None, fx=scale, fy=scale) for rgb in frames[20:]), **encoding
    ).read_bytes()
    path.write_bytes(first + second)
    return path


def write_with_audio(path, seconds=SECONDS):
    """Audio is the first stream."""
    video_only = write_clip(io.BytesIO(), container_format="matroska")
    with av.open(io.BytesIO(video_only.getvalue())) as source, av.open(str(path), "w") as container:
        audio = container.add_stream("aac", 8000, layout="mono")
        video = container.add_stream_from_template(source.streams.video[0])
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.float32), "fltp", "mono")
        samples.rate, samples.pts = 8000, 0
        container.mux(audio.encode(samples) + audio.encode(None))
        _copy_packets(source, container, video)
    return path


def write_with_cover(path):
    """A larger image is the first video stream."""
    video_only = write_clip(io.BytesIO(), container_format="matroska")
    with av.open(io.BytesIO(video_only.getvalue())) as source, av.open(str(path), "w") as container:
        cover = container.add_stream("mjpeg", width=640, height=640, pix_fmt="yuvj420p")
        cover.disposition = av.stream.Disposition.attached_pic
        video = container.add_stream_from_template(source.streams.video[0])
        container.mux(cover.encode(av.VideoFrame.from_ndarray(np.zeros((640, 640, 3), np.uint8))) + cover.encode(None))
        _copy_packets(source, container, video)
    return path


def _copy_packets(source, container, stream):
    for packet in source.demux():
        if packet.size:
            packet.stream = stream
            container.mux(packet)


def write_palettized(path, codec):
    """The palette is in the container, or in the packets' side data."""
    images = [Image.fromarray(rgb) for rgb in render_scene()]
    reference = images[20].quantize(256)
    argb = np.full((256, 4), 255, np.uint8)
    argb[:, 1:] = np.reshape(reference.getpalette(), (256, 3))
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, FPS, width=SIZE[0], height=SIZE[1], pix_fmt="pal8")
        for image in images:
            indices = np.asarray(image.quantize(palette=reference, dither=Image.Dither.NONE))
            container.mux(stream.encode(av.VideoFrame.from_ndarray((indices, argb), "pal8")))
        container.mux(stream.encode(None))
    return path


def write_yv12(path):
    """Raw video whose tag says that V precedes U."""
    data = write_clip(path, codec="rawvideo").read_bytes().replace(b"I420", b"YV12")
    with av.open(str(path)) as container:
        for packet in filter(lambda packet: packet.size, container.demux()):
            luma_bytes = packet.size * 2 // 3
            chroma = bytes(packet)[luma_bytes:]
            start = packet.pos + luma_bytes
            data = data[:start] + chroma[len(chroma) // 2 :] + chroma[: len(chroma) // 2] + data[start + len(chroma) :]
    path.write_bytes(data)
    return path


def make_writer(**encoding):
    return lambda path: write_clip(path, **encoding)


VARIANTS = {
    "h264.mov": make_writer(),
    "h264.mkv": make_writer(),
    "h264.avi": make_writer(),
    "h264.ts": make_writer(),
    "h264.mpg": make_writer(container_format="vob"),
    "elementary.h264": make_writer(),
    "elementary.264": make_writer(container_format="h264", max_b_frames=0),
    "elementary.h265": make_writer(container_format="hevc", **H265),
    "elementary-h264.dav": make_writer(container_format="h264"),
    "ts-named.MP4": make_writer(container_format="mpegts"),
    "mp4-named.JPG": make_writer(container_format="mp4"),
    "no-extension": make_writer(container_format="matroska"),
    "h265.mp4": make_writer(**H265),
    "h265.ts": make_writer(**H265),
    "mjpeg.avi": make_writer(codec="mjpeg"),
    "mpeg4.avi": make_writer(codec="mpeg4", max_b_frames=2),
    "mpeg2.mpg": make_writer(codec="mpeg2video", container_format="vob", max_b_frames=2),
    "open-gops.mp4": make_writer(options={"x264-params": "open-gop=1:b-adapt=0"}),
    "intra-refresh.ts": make_writer(options={"x264-params": "intra-refresh=1:bframes=0"}),
    "10-bit.mp4": make_writer(pix_fmt="yuv420p10le"),
    "10-bit-709-full.mkv": make_writer(pix_fmt="yuv420p10le", colorspace=1, color_range=2, **H265),
    "full-range.mp4": make_writer(color_range=2),
    "bt601.mp4": make_writer(colorspace=6),
    "bt709.mp4": make_writer(colorspace=1),
    "bt709-in-the-container.mkv": make_writer(colorspace=1, codec="mpeg4"),
    "rgb.mkv": make_writer(codec="ffv1", pix_fmt="bgr0"),
    "palette.avi": lambda path: write_palettized(path, "rawvideo"),
    "palette.mov": lambda path: write_palettized(path, "rawvideo"),
    "palette-rle.avi": lambda path: write_palettized(path, "msrle"),
    "raw-420.avi": make_writer(codec="rawvideo"),
    "raw-yv12.avi": write_yv12,
    "raw-yuyv.avi": make_writer(codec="rawvideo", pix_fmt="yuyv422"),
    "raw-uyvy.mov": make_writer(codec="rawvideo", pix_fmt="uyvy422"),
    "raw-nv12.mkv": make_writer(codec="rawvideo", pix_fmt="nv12"),
    "raw-bgr.avi": make_writer(codec="rawvideo", pix_fmt="bgr24"),
    "raw.y4m": make_writer(codec="wrapped_avframe"),
    "rotated-90.mp4": make_rotated_writer(90),
    "rotated-180.mov": make_rotated_writer(180),
    "rotated-270.mp4": make_rotated_writer(270),
    "rotated-and-mirrored.mp4": make_rotated_writer(90, mirrored=True),
    "rotated-by-sei.mp4": write_rotated_by_sei,
    "wide-pixels.mp4": write_wide_pixels,
    "wide-pixels.ts": write_wide_pixels,
    "interlaced.ts": write_interlaced,
    "odd-size.mp4": write_odd_size,
    "variable-rate.mp4": write_variable_rate,
    "variable-rate.ts": write_variable_rate,
    "mpeg2.vob": make_writer(codec="mpeg2video", container_format="dvd"),
    "late.ts": make_writer(times=lambda index: 5000 + index / FPS),
    "late.mkv": make_writer(times=lambda index: 5000 + index / FPS),
    "late.mp4": make_writer(times=lambda index: 5000 + index / FPS),
    "negative.mkv": make_writer(times=lambda index: index / FPS - 2, muxing={"avoid_negative_ts": "disabled"}),
    "negative.ts": make_writer(times=lambda index: index / FPS - 2, muxing={"avoid_negative_ts": "disabled"}),
    "wrapping.ts": make_writer(times=lambda index: 2**33 / 90000 - 2 + index / FPS),
    "jump-forward.ts": make_writer(times=lambda index: index / FPS + 3600 * (index > 14)),
    "jump-back.ts": write_concatenated,
    "larger-halfway.ts": lambda path: write_concatenated(path, scale=2),
    "larger-halfway.h264": lambda path: write_concatenated(path, scale=2),
    "audio-first.mp4": write_with_audio,
    "longer-audio.mkv": lambda path: write_with_audio(path, seconds=7),
    "cover-first.mp4": write_with_cover,
    "café 100% #1 a:b %03d.mp4": make_writer(),
}


def overwrite_bytes(path, start, end, noise=False):
    """Overwrite the bytes between the fractions `start` and `end` of a file with zeros, or with random bytes."""
    data = bytearray(path.read_bytes())
    first, last = int(start * len(data)), int(end * len(data))
    data[first:last] = np.random.default_rng(0).bytes(last - first) if noise else bytes(last - first)
    path.write_bytes(data)
    return path


def truncate_file(path, fraction):
    data = path.read_bytes()
    path.write_bytes(data[: int(fraction * len(data))])
    return path
