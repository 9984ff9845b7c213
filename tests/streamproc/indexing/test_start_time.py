import pytest

import streamproc
from streamproc import UsageError
from streamproc.deletion import enforce_retention
from streamproc.store import open_store
from tests.support.clips import Walk, write_clip

NAME_TIME = {"name_time": "%Y%m%d_%H%M"}

pytestmark = pytest.mark.usefixtures("central_european_time")


def write_tagged_clip(path, creation_time=None):
    tags = {"creation_time": creation_time} if creation_time else {}
    return write_clip(path, 2, [Walk(0, 2, (0.4, 0.6))], adjust=lambda stream: stream.container.metadata.update(tags))


@pytest.mark.parametrize(
    ("name", "creation_time", "options", "expected"),
    [
        ("a.mp4", None, {}, None),
        ("a.mkv", "1970-01-01T00:00:05Z", {}, None),
        ("a.mp4", "2026-07-01T07:00:00Z", {}, "2026-07-01T09:00:00+02:00"),
        ("a.mkv", "2026-01-01T07:00:00Z", {}, "2026-01-01T08:00:00+01:00"),
        ("a.mp4", "2026-07-01T07:00:00Z", {"start": "2026-01-04 09:00"}, "2026-01-04T09:00:00+01:00"),
        ("a.mp4", None, {"start": "2026-01-04T09:00-05:00"}, "2026-01-04T09:00:00-05:00"),
        ("c1_20260704_0930.mp4", "2026-01-01T07:00Z", NAME_TIME, "2026-07-04T09:30:00+02:00"),
        ("20261025_0230.mp4", None, NAME_TIME, None),  # the clocks showed this time twice
        ("20261025_0230.mp4", None, NAME_TIME | {"name_zone": "utc"}, "2026-10-25T03:30:00+01:00"),
        ("20261101_0130.mp4", None, NAME_TIME | {"name_zone": "America/New_York"}, None),
        ("other.mp4", None, NAME_TIME, None),
    ],
)
def test_start_is_the_option_else_the_name_else_the_container(tmp_path, name, creation_time, options, expected):
    path = write_tagged_clip(tmp_path / name, creation_time)
    [outcome] = streamproc.index(path, db=tmp_path / "db", workers=1, **options)
    assert (outcome.started_at and outcome.started_at.replace(".000", "")) == expected


def test_times_follow_a_daylight_saving_change_within_a_file(tmp_path, index_and_get_tracks):
    [track] = index_and_get_tracks(write_tagged_clip(tmp_path / "a.mp4"), start="2026-03-29 01:59:59")
    assert track.ended_at.isoformat(timespec="minutes") == "2026-03-29T03:00+02:00"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "03/04/2027 09:00"}, "ambiguous"),
        ({"start": "2026-10-25 02:30"}, "occurred twice"),
        ({"start": "2026-03-29 02:30"}, "did not occur"),
        (NAME_TIME | {"name_zone": "Mars/Olympus"}, "expected UTC or an IANA name"),
        ({"name_zone": "UTC"}, "--name-time"),
    ],
)
def test_time_option_that_does_not_determine_an_instant_is_rejected(index_and_get_tracks, options, message):
    with pytest.raises(UsageError, match=message):
        index_and_get_tracks("a.mp4", **options)


def test_one_start_for_several_files_is_rejected(tmp_path, index_and_get_tracks):
    paths = [write_tagged_clip(tmp_path / name) for name in ("a.mp4", "b.mkv")]
    with pytest.raises(UsageError, match="--name-time"):
        index_and_get_tracks(paths, start="2026-01-04 09:00")


def test_start_and_camera_can_be_corrected_without_analysis(tmp_path, index_and_get_tracks):
    path, db = write_tagged_clip(tmp_path / "a.mp4"), tmp_path / "db"
    [before] = index_and_get_tracks(path, db=db)
    [outcome] = streamproc.index(path, db=db, start="2026-01-04 09:00", camera="door")
    [after] = index_and_get_tracks(path, db=db)
    assert (outcome.status, after.id, after.camera, after.started_at.hour) == ("already indexed", before.id, "door", 9)


def test_recording_expired_by_a_wrong_date_is_indexed_again_with_the_right_one(tmp_path, index_and_get_tracks):
    path, db = write_tagged_clip(tmp_path / "a.mp4", "2010-01-01T00:00:00Z"), tmp_path / "db"
    [before] = index_and_get_tracks(path, db=db)
    with open_store(db) as store:
        assert enforce_retention(store, max_age_s=86400) == 1
    assert not index_and_get_tracks(path, db=db)
    [after] = index_and_get_tracks(path, db=db, start="1h ago")
    assert after.path == before.path
