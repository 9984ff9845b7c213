import numpy as np
import pytest

from streamproc.config.settings import Settings
from streamproc.live.frame_scheduler import MAX_DECODE_LAG_S, FrameScheduler
from streamproc.live.stream_reader import ReceivedPacket
from streamproc.media.video_file import open_file
from tests.support.clips import write_clip

FPS, DURATION_S = 20, 12


@pytest.fixture(scope="module", params=["libx264", "libx265"])
def packets(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("scheduler") / "clip.ts"
    with open_file(write_clip(path, DURATION_S, size=(160, 96), fps=FPS, codec=request.param)) as video:
        return [
            ReceivedPacket(packet, video.codec, index + 1, index / FPS, 0) for index, packet in enumerate(video.packets)
        ]


def simulate_machine(packets, decode_s=0.0, analyze_s=0.0):
    """Return the times and the lags of the analyzed frames, and the number of dropped frames."""
    scheduler, now_s, times_s, lags_s = FrameScheduler(Settings(fps=5)), 0.0, [], []
    for received in packets:
        now_s = max(now_s, received.arrival_s)
        frames = scheduler.select_frames(received, now_s)
        now_s += decode_s * scheduler.is_decoding + analyze_s * len(frames)
        times_s += [frame.seconds for frame in frames]
        lags_s += [now_s - received.arrival_s] * len(frames)
    return np.array(times_s), np.array(lags_s), scheduler.pop_dropped_count()


def test_fast_machine_analyzes_the_configured_rate_in_order(packets):
    times_s, _, dropped_count = simulate_machine(packets, 0.01, 0.05)
    assert len(times_s) >= 5 * DURATION_S - 2
    assert np.diff(times_s).min() > 0
    assert dropped_count == 0


def test_slow_analysis_drops_frames_and_bounds_the_lag(packets):
    times_s, lags_s, dropped_count = simulate_machine(packets, 0.01, 0.4)
    assert lags_s.max() < 1.2
    assert np.diff(times_s).max() < 1.5
    assert len(times_s) + dropped_count == pytest.approx(5 * DURATION_S, abs=6)


def test_slow_decoding_skips_to_a_key_frame_and_bounds_the_lag(packets):
    times_s, lags_s, dropped_count = simulate_machine(packets, 0.15, 0.1)
    assert lags_s.max() < MAX_DECODE_LAG_S + 0.3
    assert times_s[-1] > DURATION_S - 4
    assert dropped_count > 0


def test_nothing_is_analyzed_between_a_join_or_a_loss_and_the_next_key_frame(packets):
    keys = [index for index, received in enumerate(packets) if received.packet.is_keyframe]
    key_times_s = [packets[index].packet.seconds for index in keys]
    times_s, _, _ = simulate_machine(packets[3 : keys[3] + 2] + packets[keys[3] + 5 :])
    assert times_s[0] == key_times_s[1]
    assert not any(key_times_s[3] + 0.3 < seconds < key_times_s[4] for seconds in times_s)
