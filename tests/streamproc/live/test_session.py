"""From frames to the index, on a simulated clock."""

import time

import av
import pytest

import streamproc
from streamproc.config.loader import Config
from streamproc.live.cameras import build_camera_jobs
from streamproc.live.messages import WorkerReport
from streamproc.live.session import StreamSession
from streamproc.media.frame import Frame
from streamproc.media.orientation import UPRIGHT
from streamproc_detectors.tracking.trajectory import MAX_POINTS
from tests.support.clips import SIZE, Walk, render_frame

[JOB] = build_camera_jobs(["door=0"], Config())
STANDING = Walk(0, 1e6, (0.5, 0.5))
ANY_HAIR = "black, brown, blond, red or gray hair"


def make_timestamps(duration_s):
    return [index / JOB.settings.fps for index in range(round(JOB.settings.fps * duration_s))]


def iter_reports(times_s, walks):
    """Yield one report for each frame, and one for the end of the session."""
    session, origin_s = None, time.monotonic() - times_s[-1]
    for seconds in times_s:
        frame = Frame(av.VideoFrame.from_ndarray(render_frame(seconds, walks)), origin_s + seconds, SIZE, UPRIGHT)
        session = session or StreamSession(JOB, frame)
        session.update(frame, report := WorkerReport("door"))
        yield report
    session.finish(report := WorkerReport("door"))
    yield report


def test_standing_still_for_ten_minutes_is_one_track_of_bounded_size_and_no_alert(simulate, tmp_path):
    service, reports = simulate(anyone=ANY_HAIR), list(iter_reports([*make_timestamps(2), *range(2, 600)], [STANDING]))
    assert [topic for topic, _ in service.ingest(*reports[:10]) + service.ingest(*reports[10:])] == [
        "track.new/door",
        "track.end/door",
    ]
    [track] = streamproc.query(db=tmp_path, include_stationary=True)
    assert track.end_s - track.start_s > 595
    assert len(track.path) <= MAX_POINTS
    assert service.store.get_image(track.id, "thumbnail")

    later_updates = [update for report in reports[100:] for update in report.updates]
    assert len(later_updates) < 60  # not one a second
    assert not any(update.track.images for update in later_updates)


def test_alert_is_raised_within_three_seconds_of_a_clear_view(simulate):
    service = simulate(anyone=ANY_HAIR)
    for report in iter_reports(make_timestamps(6), [Walk(1, 6)]):
        service.ingest(report)
    [record] = [record for topic, record in service.events if topic == "alert/anyone"]
    assert record["end_s"] <= 1 + 2.5  # half a second is left for the lag


@pytest.mark.parametrize("interval_s", [1, 6])
def test_slow_camera_yields_tracks_and_alerts(simulate, interval_s):
    service = simulate(anyone=ANY_HAIR)
    for report in iter_reports(range(0, 36, interval_s), [Walk(17, 23)]):
        service.ingest(report)
    assert "alert/anyone" in dict(service.events)
