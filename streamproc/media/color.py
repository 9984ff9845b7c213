"""Converts decoded frames of any pixel format and color space to 8-bit SDR."""

import threading
from functools import cache, lru_cache

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from streamproc.errors import InputError

PLANAR_8_BIT_FORMATS = {"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"}
HDR_TRANSFERS = {ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67}  # PQ and HLG
WIDE_GAMUT_PRIMARIES = {ColorPrimaries.BT2020, ColorPrimaries.SMPTE431, ColorPrimaries.SMPTE432}
# This intent maps HDR reference white (203 cd/m2, ITU-R BT.2408) to SDR white and keeps everything below it. The
# perceptual intent makes room for highlights by darkening the rest, which changes the color of hair.
SDR_CONVERSION = (
    "out_transfer=bt709:out_primaries=bt709:out_color_matrix=bt709:out_range=tv:intent=relative_colorimetric"
)
# The weights of red and blue in luma, by AVColorSpace. Untagged video is BT.601, as in FFmpeg.
BT601_LUMA_WEIGHTS = 0.299, 0.114
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}

_graph_lock = threading.Lock()


def convert_to_planar_sdr(raw: av.VideoFrame) -> av.VideoFrame:
    """Return `raw` in one of PLANAR_8_BIT_FORMATS, with an SDR transfer function and gamut. Most frames already are."""
    try:
        if raw.color_trc in HDR_TRANSFERS or raw.color_primaries in WIDE_GAMUT_PRIMARIES:
            return _convert_color_space(raw)
        return raw if raw.format.name in PLANAR_8_BIT_FORMATS else _convert_pixel_format(raw)
    except av.FFmpegError as error:
        tags = f"{raw.format.name}, matrix {raw.colorspace}, transfer {raw.color_trc}, primaries {raw.color_primaries}"
        raise InputError(f"FFmpeg cannot convert its colors ({tags}) to BT.709") from error


def get_rgb_matrix(yuv: av.VideoFrame) -> np.ndarray:
    """Return the matrix (3, 4) that maps (Y, U, V, 1) of an 8-bit frame to RGB."""
    return _compute_rgb_matrix(yuv.colorspace, is_full_range(yuv))


def get_yuv_matrix(yuv: av.VideoFrame) -> np.ndarray:
    """Return the matrix (3, 4) that maps (R, G, B, 1) to the Y, U and V of an 8-bit frame."""
    return _compute_yuv_matrix(yuv.colorspace, is_full_range(yuv))


def is_full_range(yuv: av.VideoFrame) -> bool:
    return yuv.color_range == ColorRange.JPEG or yuv.format.name.startswith("yuvj")


def _convert_pixel_format(raw: av.VideoFrame) -> av.VideoFrame:
    if raw.format.has_palette:
        raw = raw.reformat(format="rgb24", threads=1)
    colorspace = "itu601" if raw.format.is_rgb else None
    return raw.reformat(format="yuv420p", dst_colorspace=colorspace, dst_color_range="MPEG", threads=1)


def _convert_color_space(raw: av.VideoFrame) -> av.VideoFrame:
    with _graph_lock:
        graph = _build_sdr_graph(raw.width, raw.height, raw.format.name, raw.colorspace, raw.color_range)
        graph.vpush(raw)
        return graph.vpull()


@lru_cache(maxsize=4)  # FFmpeg takes seconds to compute a graph's lookup table
def _build_sdr_graph(width: int, height: int, pixel_format: str, colorspace: int, color_range: int) -> Graph:
    graph = Graph()
    graph.threads = 1
    source = (
        f"video_size={width}x{height}:pix_fmt={pixel_format}:time_base=1:colorspace={colorspace}:range={color_range}"
    )
    filters = ("buffer", source), ("scale", SDR_CONVERSION), ("format", "yuv420p"), ("buffersink", None)
    graph.link_nodes(*(graph.add(name, arguments) for name, arguments in filters)).configure()
    return graph


@cache
def _compute_rgb_matrix(colorspace: int, full_range: bool) -> np.ndarray:
    red, blue = LUMA_WEIGHTS.get(colorspace, BT601_LUMA_WEIGHTS)
    green = 1 - red - blue
    v_to_red, u_to_blue = 2 * (1 - red), 2 * (1 - blue)
    matrix = np.array([[1, 0, v_to_red], [1, -u_to_blue * blue / green, -v_to_red * red / green], [1, u_to_blue, 0]])
    if not full_range:
        matrix *= 255 / np.array([219, 224, 224])
    black = [0 if full_range else 16, 128, 128]
    return np.column_stack([matrix, -matrix @ black])


@cache
def _compute_yuv_matrix(colorspace: int, full_range: bool) -> np.ndarray:
    return np.linalg.inv(np.vstack([_compute_rgb_matrix(colorspace, full_range), [0, 0, 0, 1]]))[:3]
