"""Reads one camera's packets in a thread, and reconnects indefinitely."""

import queue
import statistics
import threading
import time
from collections import deque
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from streamproc.errors import InputError
from streamproc.execution.backoff import Backoff
from streamproc.live.messages import CameraJob
from streamproc.live.reasons import STREAM_ENDED, DisconnectReason
from streamproc.media.codec import CodecParameters
from streamproc.media.errors import DisconnectCause, StreamError
from streamproc.media.packet import Packet
from streamproc.media.stream import open_stream

MIN_TIMEOUT_S, MAX_TIMEOUT_S = 5.0, 30.0
TIMEOUT_FRAME_INTERVALS = 2.5  # a slow camera times out after this many of its frame intervals
LONG_TIMEOUT_PERIOD = 10  # every n-th consecutive timeout allows for a camera that has become slow
MAX_RETRY_DELAY_S = 4.0
MAX_UNAUTHORIZED_RETRY_DELAY_S = 30.0  # cameras lock an account after a few wrong passwords in quick succession
STABLE_CONNECTION_S = 10.0  # a connection that lasted this long resets the backoff
QUEUE_SIZE = 256
CLOCK_WINDOW_S = 2.0
INTERVAL_WINDOW_PACKETS = 6


class ReceivedPacket(NamedTuple):
    packet: Packet  # with the camera's timestamps
    codec: CodecParameters
    sequence: int  # consecutive, unless the queue was full
    arrival_s: float  # time.monotonic()
    offset_s: float  # converts the packet's times to time.monotonic()


class ClockOffsetEstimator:
    """Follows a camera's clock, which drifts and jumps. The recent packet with the least delay sets the offset."""

    def __init__(self) -> None:
        self._minima: deque[tuple[float, float]] = deque()  # (offset, arrival), with increasing offsets

    def update(self, camera_s: float, arrival_s: float) -> float:
        """Return the offset from the camera's time to local time."""
        offset_s = arrival_s - camera_s
        while self._minima and self._minima[-1][0] >= offset_s:
            self._minima.pop()
        self._minima.append((offset_s, arrival_s))
        while self._minima[0][1] < arrival_s - CLOCK_WINDOW_S:
            self._minima.popleft()
        return self._minima[0][0]


class Connection:
    """One attempt to read the camera. Its thread never waits for analysis, so no delay builds up in the network."""

    def __init__(self, job: CameraJob, urls: deque[str], timeout_s: float) -> None:
        """`urls` is rotated to the interpretation of the password that the camera accepts."""
        self.items: queue.Queue[ReceivedPacket | DisconnectReason] = queue.Queue()
        self.opened_s = time.monotonic()
        self.is_closed = False
        self._job, self._urls, self._timeout_s = job, urls, timeout_s
        threading.Thread(target=lambda: self.items.put(self._read_with_any_password()), daemon=True).start()

    def _read_with_any_password(self) -> DisconnectReason:
        for _ in range(len(self._urls)):
            try:
                self._read_packets()
                return STREAM_ENDED
            except StreamError as error:
                reason = DisconnectReason(error.cause, str(error))
            except InputError as error:
                reason = DisconnectReason(DisconnectCause.OTHER, str(error))
            except Exception as error:  # its text or traceback might contain the URL
                reason = DisconnectReason(DisconnectCause.OTHER, f"reading failed with {type(error).__name__}")
            if reason.cause != DisconnectCause.UNAUTHORIZED:
                break
            self._urls.rotate()
        return reason

    def _read_packets(self) -> None:
        url, settings, clock = self._job.url, self._job.settings, ClockOffsetEstimator()
        with open_stream(
            self._urls[0],
            timeout_s=self._timeout_s,
            transport=url.transport,
            certificate=url.certificate,
            rotate=settings.rotate,
            snapshot_interval_s=1 / settings.fps,
        ) as video:
            for sequence, packet in enumerate(video.packets, 1):
                if self.is_closed:
                    return
                arrival_s = time.monotonic()
                offset_s = clock.update(packet.seconds, arrival_s)
                if self.items.qsize() < QUEUE_SIZE:
                    self.items.put(ReceivedPacket(packet, video.codec, sequence, arrival_s, offset_s))


class StreamReader:
    """The timeout follows the camera's frame interval, and is MAX_TIMEOUT_S until that is known."""

    def __init__(self, job: CameraJob) -> None:
        self._job, self._urls = job, deque(job.url.candidates)
        self._connection: Connection | None = None
        self._backoff = Backoff()
        self._reconnect_s = 0.0
        self._consecutive_timeouts = 0
        self._silence_s = 0.0  # counts only waiting, so that a suspension of this process is no timeout
        self._recent_times: deque[float] = deque(maxlen=INTERVAL_WINDOW_PACKETS)  # of this connection's packets
        self._previous_interval_s: float | None = None

    @property
    def frame_interval_s(self) -> float | None:
        """The median time between the latest packets. The first interval of a connection is often wrong."""
        intervals = [later - earlier for earlier, later in pairwise(sorted(self._recent_times))]
        return statistics.median(intervals) if len(intervals) > 1 else None

    def read(self, timeout_s: float) -> ReceivedPacket | DisconnectReason | None:
        """Return the next packet, or the reason why the connection ended, or None after at most `timeout_s`."""
        if not self._connection:
            if (delay_s := self._reconnect_s - time.monotonic()) > 0:
                time.sleep(min(delay_s, timeout_s))
                return None
            self._connection = Connection(self._job, self._urls, self._choose_connection_timeout())
        item = self._wait_for_item(self._connection, timeout_s)
        if isinstance(item, ReceivedPacket):
            self._recent_times.append(item.packet.seconds)
            self._silence_s = 0.0
        elif item:
            self._schedule_reconnect(self._connection, item)
        return item

    def close(self) -> None:
        if self._connection:
            self._connection.is_closed = True
        self._connection = None

    def _wait_for_item(self, connection: Connection, timeout_s: float) -> ReceivedPacket | DisconnectReason | None:
        with suppress(queue.Empty):
            return connection.items.get(timeout=timeout_s)
        self._silence_s += timeout_s
        if self._recent_times and self._silence_s >= _compute_timeout(self.frame_interval_s):
            return DisconnectReason(DisconnectCause.TIMEOUT, str(StreamError(DisconnectCause.TIMEOUT)))
        return None

    def _choose_connection_timeout(self) -> float:
        interval_s = self._previous_interval_s
        is_known_fast = _compute_timeout(interval_s) == MIN_TIMEOUT_S
        may_have_slowed = self._consecutive_timeouts % LONG_TIMEOUT_PERIOD == LONG_TIMEOUT_PERIOD - 1
        return MIN_TIMEOUT_S if is_known_fast and not may_have_slowed else MAX_TIMEOUT_S

    def _schedule_reconnect(self, connection: Connection, reason: DisconnectReason) -> None:
        now_s = time.monotonic()
        if self._recent_times:
            self._previous_interval_s, self._consecutive_timeouts = self.frame_interval_s, 0
            if now_s - connection.opened_s > STABLE_CONNECTION_S:
                self._backoff.reset()
        self._consecutive_timeouts += reason.cause == DisconnectCause.TIMEOUT
        is_unauthorized = reason.cause == DisconnectCause.UNAUTHORIZED
        max_delay_s = MAX_UNAUTHORIZED_RETRY_DELAY_S if is_unauthorized else MAX_RETRY_DELAY_S
        self._reconnect_s = now_s + self._backoff.increase_delay(max_delay_s)
        self._recent_times.clear()
        self._silence_s = 0.0
        self.close()


def _compute_timeout(frame_interval_s: float | None) -> float:
    if frame_interval_s is None:
        return MAX_TIMEOUT_S
    return min(max(TIMEOUT_FRAME_INTERVALS * frame_interval_s, MIN_TIMEOUT_S), MAX_TIMEOUT_S)
