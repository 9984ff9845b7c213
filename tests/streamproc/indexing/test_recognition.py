"""What a second `index` does with a file that was moved, copied, extended, repaired or replaced."""

import shutil
from contextlib import suppress

import pytest

import streamproc
from streamproc import InputError, UsageError
from tests.support.clips import Walk, write_clip
from tests.support.indexing import WALKS_ACROSS_CHUNKS, assert_tracks_match, query_all_tracks, remux
from tests.support.video_variants import overwrite_bytes, truncate_file

CONSTANT_QUANTIZER = {"qp": "23"}  # under rate control, two encodings need not start with the same bytes
IGNORE_LEFT_QUARTER = "ignore: [[[0, 0], [0.25, 0], [0.25, 1], [0, 1]]]"


def index_and_get_statuses(*paths, **options):
    return [outcome.status for outcome in streamproc.index(*paths, workers=1, **options)]


def test_indexed_file_is_skipped_also_after_a_move_or_as_a_copy(tmp_path, index_and_get_tracks):
    db, path = tmp_path / "db", write_clip(tmp_path / "a.mov")
    [track] = index_and_get_tracks(path, db=db)
    assert index_and_get_statuses(path, db=db) == ["already indexed"]
    (tmp_path / "archive").mkdir()
    moved = path.move(tmp_path / "archive" / "b.mov")
    assert index_and_get_statuses(moved, moved.copy(tmp_path / "copy.mov"), db=db) == ["already indexed"] * 2
    [stored] = query_all_tracks(db)
    assert (stored.id, stored.camera, stored.source) == (track.id, track.camera, str(moved))


def test_moved_file_keeps_the_settings_of_its_camera(tmp_path, recording, index_and_get_tracks):
    config = tmp_path / "config.yaml"
    config.write_text(f"db: db\ncameras:\n  door:\n    url: rtsp://door.invalid/\n    {IGNORE_LEFT_QUARTER}")
    (tmp_path / "door").mkdir()
    path = recording.copy_into(tmp_path / "door")
    assert len(index_and_get_tracks(path, db=tmp_path / "db", config=config)) == 2
    assert index_and_get_statuses(path.move_into(tmp_path), config=config) == ["already indexed"]
    assert len(query_all_tracks(tmp_path / "db")) == 2


@pytest.mark.parametrize("is_renamed", [False, True])
def test_extended_file_is_brought_up_to_date(tmp_path, recording, index_and_get_tracks, short_chunks, is_renamed):
    path, db = tmp_path / "a.ts", tmp_path / "db"
    for fraction in (0.95,) if is_renamed else (0.2, 0.7):
        with suppress(InputError):  # raised unless the cut happens to be between two frames
            index_and_get_tracks(truncate_file(recording.copy(path), fraction), db=db)
    earlier_ids = {track.id for track in query_all_tracks(db)}
    recording.copy(path)
    tracks = index_and_get_tracks(path.rename(tmp_path / "b.ts") if is_renamed else path, db=db)
    assert_tracks_match(tracks, index_and_get_tracks(recording))
    assert tracks.gaps == []
    assert earlier_ids <= {track.id for track in tracks}


def test_old_copy_of_an_extended_file_removes_nothing(tmp_path, index_and_get_tracks, short_chunks):
    path, db, walks = tmp_path / "a.mp4", tmp_path / "db", WALKS_ACROSS_CHUNKS[1:]
    old_copy = write_clip(path, 4, walks, options=CONSTANT_QUANTIZER).copy(tmp_path / "old.mp4")
    index_and_get_tracks(path, db=db)
    expected_tracks = index_and_get_tracks(write_clip(path, 12, walks, options=CONSTANT_QUANTIZER), db=db)
    assert len(expected_tracks) == 2
    tracks = index_and_get_tracks(old_copy, db=db)
    assert ([track for track in tracks if track.source == str(path)], tracks.gaps) == (list(expected_tracks), [])


def test_intact_copy_replaces_a_damaged_file(tmp_path, recording, index_and_get_tracks):
    path, db = overwrite_bytes(recording.copy(tmp_path / "a.ts"), 0.2, 0.3), tmp_path / "db"
    for _ in range(2):  # the second run analyzes nothing, but reports the gap again
        with pytest.raises(InputError, match="could not read"):
            index_and_get_tracks(path, db=db)
    tracks = index_and_get_tracks(shutil.copy(recording, path), db=db)
    assert_tracks_match(tracks, index_and_get_tracks(recording))
    assert tracks.gaps == []


@pytest.mark.parametrize(("kept_fraction", "expected_days"), [(1, [4, 5]), (0.85, [4, 5]), (0.3, [5])])
def test_other_recording_under_a_used_name_keeps_apart_from_the_old_one(tmp_path, kept_fraction, expected_days):
    """Both start with the same 3 s of an empty room. At 0.3, the first is cut off before its person appears."""
    for day, walk, fraction in (4, Walk(3.5, 5), kept_fraction), (5, Walk(3.5, 5, (0.8, 0.2)), 1):
        tags = {"creation_time": f"2026-01-0{day}T12:00:00Z"}
        encoding = {
            "options": CONSTANT_QUANTIZER,
            "adjust": lambda stream, tags=tags: stream.container.metadata.update(tags),
        }
        path = truncate_file(write_clip(tmp_path / "export.mkv", 6, [walk], **encoding), fraction)
        with suppress(InputError):
            streamproc.index(path, db=tmp_path / "db", workers=1)
    assert sorted(track.started_at.day for track in query_all_tracks(tmp_path / "db")) == expected_days


def test_other_settings_replace_the_tracks_and_invalid_ones_lose_nothing(tmp_path, recording, index_and_get_tracks):
    db, config = tmp_path / "db", tmp_path / "config.yaml"
    tracks = index_and_get_tracks(recording, db=db)
    for invalid_setting in "provider: AbacusExecutionProvider", "hwaccel: abacus":
        config.write_text(f"fps: 4\n{invalid_setting}")
        with pytest.raises(UsageError, match=r"(?i)abacus"):
            index_and_get_tracks(recording, db=db, config=config)
        assert list(query_all_tracks(db)) == list(tracks)
    config.write_text(IGNORE_LEFT_QUARTER)
    remaining_tracks = index_and_get_tracks(recording, db=db, config=config)
    assert [track.id for track in remaining_tracks] == [track.id for track in tracks[1:]]


def test_forgotten_person_stays_out_when_the_file_grows_past_chunk_boundaries(
    tmp_path, recording, index_and_get_tracks, short_chunks
):
    path, db = truncate_file(recording.copy(tmp_path / "a.ts"), 0.37), tmp_path / "db"
    with suppress(InputError):
        index_and_get_tracks(path, db=db)
    forgotten, neighbor, *_ = query_all_tracks(db)
    streamproc.forget(forgotten.id, db=db)
    tracks = index_and_get_tracks(recording.copy(path), db=db)
    assert [round(track.start_s) for track in tracks] == [2, 4]
    assert tracks[0].id == neighbor.id


@pytest.mark.parametrize(
    ("name", "input_options", "expected_ends_s"), [("b.mkv", [], [5, 11]), ("b.mp4", ["-ss", "2"], [3, 9])]
)
def test_forgotten_person_stays_out_of_a_remuxed_copy(
    tmp_path, recording, index_and_get_tracks, short_chunks, name, input_options, expected_ends_s
):
    db, original = tmp_path / "db", remux(recording, tmp_path / "a.mp4")
    streamproc.forget(index_and_get_tracks(original, db=db)[0].id, db=db)
    copy = remux(original, tmp_path / name, *input_options)
    original.unlink()
    tracks = [track for track in index_and_get_tracks(copy, db=db) if track.source == str(copy)]
    assert [round(track.end_s) for track in tracks] == expected_ends_s


def test_forgotten_camera_stays_out_of_a_remuxed_copy(tmp_path, recording, index_and_get_tracks):
    db = tmp_path / "db"
    index_and_get_tracks(recording, db=db, camera="door")
    assert streamproc.forget(camera="door", db=db) == 3
    assert not index_and_get_tracks(remux(recording, tmp_path / "b.mp4"), db=db)


def test_tombstone_does_not_affect_another_recording_with_a_head_at_the_same_position(tmp_path, index_and_get_tracks):
    db = tmp_path / "db"
    [track] = index_and_get_tracks(
        write_clip(tmp_path / "a.mp4", walks=[Walk(1, 3)], options=CONSTANT_QUANTIZER), db=db
    )
    streamproc.forget(track.id, db=db)
    other = write_clip(tmp_path / "b.mp4", walks=[Walk(1, 3, head_px=64)], options=CONSTANT_QUANTIZER)
    assert len(index_and_get_tracks(other, db=db)) == 1
