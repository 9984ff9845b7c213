"""Converts container timestamps, which may start anywhere, jump or be missing, to seconds from the first frame."""

from collections import deque

import av

from streamproc.media.packet import MAX_REORDER_FRAMES, Packet, get_side_data

DEFAULT_FPS = 25  # FFmpeg's, for a stream that declares no rate
DISCONTINUITY_S = 10.0  # FFmpeg's dts_delta_threshold
MIN_PAUSE_S = 5.0
MIN_PAUSE_INTERVALS = 4  # a pause is also this many times the preceding frame interval, so a low rate is no pause
MAX_WALL_CLOCK_JITTER_S = 2.0  # DHAV timestamps restart at each whole second, and arrival times are rounded
MIN_INTERVAL_S = 0.001
ARRIVAL_TIME_OPTION = "use_wallclock_as_timestamps"
# Surveillance recorders write these formats only while there is motion, and their clock runs on in between.
PAUSING_FORMATS = {"dhav", "mpeg"}
MIN_SKIPPED_BYTES = 1 << 16  # between two packets, this much data shows that time passed
MAX_PADDING_BYTES = 4096  # a DVD navigation pack, and the remainder of the preceding pack
SUSPECT_PACKET_COUNT = 3  # a parser buffers packets, so a loss can be reported this many packets early


class LossDetector:
    """Infers from byte positions and FFmpeg's error reports whether data is missing before a packet."""

    def __init__(self, format_name: str) -> None:
        self._has_continuity_counters = format_name != "mpeg"
        self._next_position = 0
        self._other_stream_bytes = 0  # since the last packet with a known position
        self._suspect_packet_count = 0
        self.has_time_passed = False  # a timestamp jump at the last packet is elapsed time, not a clock change

    @property
    def is_loss_suspected(self) -> bool:
        return self._suspect_packet_count > 0

    def observe_other_stream(self, raw: av.Packet) -> None:
        self._other_stream_bytes += raw.size

    def observe_packet(self, raw: av.Packet, error_logged: bool) -> None:
        skipped_bytes = 0 if raw.pos is None else raw.pos - self._next_position
        self._next_position += skipped_bytes + raw.size
        container_overhead_bytes = MAX_PADDING_BYTES + skipped_bytes // 10
        has_unexplained_bytes = skipped_bytes - self._other_stream_bytes > container_overhead_bytes
        if raw.pos is not None:
            self._other_stream_bytes = 0

        if error_logged or raw.is_corrupt or (has_unexplained_bytes and not self._has_continuity_counters):
            self._suspect_packet_count = SUSPECT_PACKET_COUNT
        else:
            self._suspect_packet_count -= 1
        is_splice = raw.is_keyframe and not has_unexplained_bytes  # concatenation also breaks continuity counters
        self.has_time_passed = skipped_bytes > MIN_SKIPPED_BYTES or (self.is_loss_suspected and not is_splice)

    def clear_suspicion(self) -> None:
        self._suspect_packet_count = 0


class Timeline:
    """Assigns times to the packets of one stream, which must be passed in order."""

    def __init__(self, stream: av.VideoStream, keep_pauses: bool = True) -> None:
        container_format = stream.container.format
        flags = av.format.Flags(container_format.flags)
        has_arrival_times = ARRIVAL_TIME_OPTION in stream.container.options
        self._is_elementary_stream = av.format.Flags.no_timestamps in flags and not has_arrival_times
        self._may_jump = av.format.Flags.ts_discont in flags
        self._may_pause = keep_pauses and container_format.name in PAUSING_FORMATS
        self._is_wall_clock = has_arrival_times or container_format.name == "dhav"
        self._uses_dts = self._may_jump or container_format.name == "avi"
        self._has_b_frames = stream.codec_context.has_b_frames
        self._is_display_order_known = False
        self._is_pause_plausible = False  # at the next timestamp
        self._tick_s = float(stream.time_base)
        self._start_s = None if stream.start_time is None else stream.start_time * self._tick_s
        self._default_duration_s = 1 / float(stream.guessed_rate or DEFAULT_FPS)
        self._recent_s: deque[float] = deque(maxlen=MAX_REORDER_FRAMES + 1)
        self._last_interval_s = self._default_duration_s
        self._offset_s: float | None = None  # added to the container's timestamps
        self._first_display_delay_s: float | None = None
        self._palette: bytes | None = None
        self.loss_detector = LossDetector(container_format.name)
        self.end_s = 0.0  # of all packets so far

    def stamp_packet(self, raw: av.Packet, error_logged: bool) -> Packet:
        """Convert the next packet. `error_logged` is whether FFmpeg reported an error since the previous one."""
        self.loss_detector.observe_packet(raw, error_logged)
        self._palette = get_side_data(raw, "palette") or self._palette
        extradata = get_side_data(raw, "new_extradata")
        packet = Packet(bytes(raw), self.end_s, raw.is_keyframe, extradata=extradata, palette=self._palette)
        if raw.is_discard:
            if self._offset_s is None and self._start_s is not None and not self._uses_dts:
                self._offset_s = -self._start_s  # the first packet that an edit list shows need not be displayed first
            return packet._replace(is_shown=False)

        duration_s = self._get_duration(raw)
        clock_s = self._normalize_timestamp(raw)
        lost_s = paused_s = 0.0
        if self.loss_detector.is_loss_suspected and clock_s - self.end_s > duration_s / 2:
            lost_s = clock_s - self.end_s
            self.loss_detector.clear_suspicion()
        else:
            paused_s = self._measure_pause(clock_s)
        self._recent_s.append(clock_s)
        self.end_s = max(self.end_s, clock_s + duration_s)
        display_s = self._get_display_time(raw, clock_s)
        return packet._replace(
            seconds=clock_s if display_s is None else display_s,
            is_exact=display_s is not None,
            display_slot_s=clock_s,
            lost_s=lost_s,
            paused_s=paused_s,
        )

    def _get_duration(self, raw: av.Packet) -> float:
        duration_s = (raw.duration or 0) * self._tick_s
        is_plausible = duration_s > MIN_INTERVAL_S and not (self._may_jump and duration_s > DISCONTINUITY_S)
        return duration_s if is_plausible else self._default_duration_s

    def _normalize_timestamp(self, raw: av.Packet) -> float:
        """Return the packet's timestamp in seconds, with changes of the recorder's clock removed and pauses kept."""
        ticks = raw.dts if self._uses_dts or raw.pts is None else raw.pts
        self._is_pause_plausible |= raw.is_keyframe
        if self._is_elementary_stream or ticks is None:
            return self.end_s
        is_pause_plausible, self._is_pause_plausible = self._is_pause_plausible, False
        timestamp_s = ticks * self._tick_s
        if self._offset_s is not None:
            clock_s = timestamp_s + self._offset_s
            if self._is_backward_step(clock_s, raw.is_keyframe):
                if self._is_wall_clock and self._recent_s[-1] - clock_s < MAX_WALL_CLOCK_JITTER_S:
                    return self._recent_s[-1] + MIN_INTERVAL_S
            elif not self._may_jump or clock_s - self.end_s <= DISCONTINUITY_S or self.loss_detector.has_time_passed:
                return clock_s
            elif self._may_pause:
                # A recorder resumes with a key frame. Elsewhere the next timestamp must confirm the jump.
                self._is_pause_plausible = not is_pause_plausible
                return clock_s if is_pause_plausible else self.end_s
        self._offset_s = self.end_s - timestamp_s
        return self.end_s

    def _is_backward_step(self, clock_s: float, is_keyframe: bool) -> bool:
        if self._recent_s and (is_keyframe or self._uses_dts):
            return clock_s <= self._recent_s[-1]
        return len(self._recent_s) > MAX_REORDER_FRAMES and clock_s <= min(self._recent_s)

    def _measure_pause(self, clock_s: float) -> float:
        """Return the duration without frames before `clock_s`, or 0 if it is an ordinary frame interval."""
        interval_s = clock_s - max(self._recent_s, default=clock_s)
        if interval_s <= 0:
            return 0.0
        expected_s, self._last_interval_s = self._last_interval_s, interval_s
        return interval_s - expected_s if interval_s > max(MIN_PAUSE_S, MIN_PAUSE_INTERVALS * expected_s) else 0.0

    def _get_display_time(self, raw: av.Packet, clock_s: float) -> float | None:
        """Return None if the codec reorders frames and the container does not give their display order."""
        has_distinct_pts = raw.pts not in (None, raw.dts)
        if not self._has_b_frames and not has_distinct_pts:
            return clock_s
        self._is_display_order_known |= has_distinct_pts and (self._may_jump or not self._uses_dts)
        if self._is_elementary_stream or raw.pts is None or not self._is_display_order_known:
            return None
        if not self._uses_dts:
            return clock_s
        if raw.dts is None:
            return None
        delay_s = (raw.pts - raw.dts) * self._tick_s
        if not 0 <= delay_s < DISCONTINUITY_S:
            return None
        if self._first_display_delay_s is None:
            self._first_display_delay_s = delay_s
        return clock_s + delay_s - self._first_display_delay_s
