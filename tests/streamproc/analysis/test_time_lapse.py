import numpy as np
import pytest

from streamproc.analysis.time_lapse import estimate_time_scale
from streamproc.media.video_file import open_file
from tests.support import clips


def estimate_for_times(path, times_s):
    walks = [clips.Walk(start_s, start_s + 4, x=(0.1, 0.9), head_px=40) for start_s in (3, 12)]
    clips.write_video(path, (clips.render_frame(seconds, walks) for seconds in times_s), fps=30)
    with open_file(path) as video:
        return estimate_time_scale(video.decode_frames())


@pytest.mark.parametrize(
    ("times_s", "expected"),
    [
        (np.arange(20), 30),
        (np.arange(2.5, 5, 1 / 30), 1),
        (np.arange(3, 6).repeat(30), 1),  # one frame per second, repeated to play in real time
        (np.zeros(20), 1),
        (np.arange(3, 6), 1),
    ],
)
def test_only_a_time_lapse_has_a_time_scale(tmp_path, times_s, expected):
    assert estimate_for_times(tmp_path / "a.mp4", times_s) == pytest.approx(expected, rel=0.05)
