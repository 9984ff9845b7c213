"""Cuts a span of consecutive video files into one MP4 by copying packets."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from streamproc.media.codec import CodecParameters
from streamproc.media.color import HDR_TRANSFERS
from streamproc.media.muxer import PacketWriter
from streamproc.media.nal_units import is_idr_packet
from streamproc.media.orientation import UPRIGHT
from streamproc.media.packet import MAX_REORDER_FRAMES, Packet

BROWSER_PIXEL_FORMATS = {"yuv420p", "yuvj420p"}
MAX_PREROLL_S = 10.0  # from the preceding key frame: stored in the clip, and hidden by an edit list
MAX_OVERLAP_S = 0.2  # of consecutive files


class PacketRun(NamedTuple):
    """One file's packets from a key frame on, with times on the axis that all files share."""

    codec: CodecParameters
    packets: Iterator[Packet]


class NotCopyableError(Exception):
    """The copied packets would not play correctly in a browser, so the clip must be re-encoded."""


def copy_clip(runs: Iterator[PacketRun], path: Path, start_s: float, end_s: float) -> float:
    """Write the frames from `start_s` to `end_s` to the .mp4 file `path`, and return the time of the first one."""
    first_run = next(runs, None)
    if first_run is None or not _is_copyable(first_run.codec):
        raise NotCopyableError
    codec = first_run.codec
    packets = _take_until(_join_runs(codec, chain([first_run], runs)), end_s)
    leading_packets = _take_leading_packets(packets, start_s)
    first_frame_s = min((packet.seconds for packet in leading_packets if packet.seconds >= start_s), default=None)
    if first_frame_s is None or first_frame_s - leading_packets[0].seconds > MAX_PREROLL_S:
        raise NotCopyableError
    with PacketWriter(path, codec, start_s=first_frame_s) as writer:
        for packet in chain(leading_packets, packets):
            writer.write(packet)
    return first_frame_s


def _is_copyable(codec: CodecParameters) -> bool:
    """Browsers play 8-bit H.264, and `PacketWriter` stores no display geometry."""
    return (
        codec.name == "h264"
        and codec.attributes.get("pix_fmt") in BROWSER_PIXEL_FORMATS
        and codec.attributes.get("color_trc") not in HDR_TRANSFERS
        and codec.orientation == UPRIGHT
        and codec.pixel_aspect is None
    )


def _join_runs(codec: CodecParameters, runs: Iterable[PacketRun]) -> Iterator[Packet]:
    """Yield the packets of all runs, checking that they form one intact stream of `codec`."""
    latest_s = None
    for run in runs:
        if run.codec != codec:
            raise NotCopyableError
        for index, packet in enumerate(run.packets):
            changes_parameters = packet.extradata not in (None, codec.extradata)
            if changes_parameters or packet.lost_s or not packet.is_exact or not packet.is_shown:
                raise NotCopyableError
            is_overlapping = latest_s is not None and packet.seconds < latest_s - MAX_OVERLAP_S
            is_idr = packet.is_keyframe and is_idr_packet(codec, packet)
            if index == 0 and (is_overlapping or not is_idr):
                raise NotCopyableError
            latest_s = packet.seconds if latest_s is None else max(latest_s, packet.seconds)
            yield packet._replace(is_keyframe=is_idr)  # a player must not start at a recovery point


def _take_until(packets: Iterator[Packet], end_s: float) -> Iterator[Packet]:
    """Yield the packets up to the last one displayed by `end_s`. B-frames refer to frames displayed after them."""
    later_packets: list[Packet] = []
    for packet in packets:
        later_packets.append(packet)
        if packet.seconds <= end_s:
            yield from later_packets
            later_packets.clear()
        elif packet.is_keyframe or len(later_packets) > MAX_REORDER_FRAMES:
            return


def _take_leading_packets(packets: Iterator[Packet], start_s: float) -> list[Packet]:
    """Consume enough packets to include the first frame displayed at or after `start_s`."""
    leading_packets, later_count = [], 0
    for packet in packets:
        leading_packets.append(packet)
        later_count += packet.seconds >= start_s
        if later_count > MAX_REORDER_FRAMES:
            break
    return leading_packets
