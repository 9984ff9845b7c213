import tracemalloc

import pytest

from streamproc.config.settings import Settings
from streamproc.indexing import chunks
from streamproc.indexing.results import Progress
from streamproc.inference.models import load_models
from streamproc.media.video_file import open_file
from tests.support.clips import Walk, write_clip
from tests.support.indexing import WALKS_ACROSS_CHUNKS, assert_tracks_match, query_all_tracks


def has_analyzed_footage(event):
    return isinstance(event, Progress) and event.analyzed_s


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("a.mp4", {}),
        ("open-gop.mkv", {"options": {"x264-params": "open-gop=1:b-adapt=0"}}),
        ("open-gop.hevc", {"codec": "libx265"}),
        ("mjpeg.avi", {"codec": "mjpeg"}),
        ("intra-refresh.ts", {"options": {"x264-params": "intra-refresh=1:bframes=0"}}),
    ],
)
def test_tracks_are_stitched_across_chunks(tmp_path, index_and_get_tracks, request, name, encoding):
    path = write_clip(tmp_path / name, 12, WALKS_ACROSS_CHUNKS, **encoding)
    expected_tracks = index_and_get_tracks(path)
    request.getfixturevalue("short_chunks")
    with open_file(path) as video:
        assert len(list(chunks.split_into_chunks(video))) >= 3 or "refresh" in name  # it has no later key frame
    assert len(expected_tracks) == 3
    assert_tracks_match(index_and_get_tracks(path), expected_tracks)


def test_person_occluded_at_a_chunk_boundary_is_one_track(tmp_path, index_and_get_tracks, short_chunks):
    walks = Walk(1, 2.9, (0.2, 0.39)), Walk(3.7, 6, (0.47, 0.7))
    [track] = index_and_get_tracks(write_clip(tmp_path / "a.mp4", 6, walks))
    assert (track.start_s, track.end_s) == pytest.approx((1, 5.8), abs=0.25)


@pytest.mark.parametrize("stored_chunk_count", [1, 3])
def test_interrupted_run_resumes_at_the_next_chunk(
    tmp_path, recording, index_and_get_tracks, short_chunks, stored_chunk_count
):
    analyzed_durations_s = []

    def interrupt(event):
        if has_analyzed_footage(event):
            analyzed_durations_s.append(event.analyzed_s)
            if len(analyzed_durations_s) == stored_chunk_count:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index_and_get_tracks(recording, db=tmp_path / "db", on_progress=interrupt)
    assert "not finished" in query_all_tracks(tmp_path / "db").gaps[0]["reason"]
    tracks = index_and_get_tracks(recording, db=tmp_path / "db", on_progress=interrupt)
    assert sum(analyzed_durations_s) == pytest.approx(12)
    assert (list(tracks), tracks.gaps) == (list(index_and_get_tracks(recording)), [])


def test_two_indexers_on_one_file_store_it_once(tmp_path, recording, index_and_get_tracks, short_chunks):
    second_results = []

    def run_second_indexer(event):
        if has_analyzed_footage(event) and not second_results:
            second_results.append(index_and_get_tracks(recording, db=tmp_path / "db"))

    tracks = index_and_get_tracks(recording, db=tmp_path / "db", on_progress=run_second_indexer)
    assert list(tracks) == list(second_results[0]) == list(index_and_get_tracks(recording))


def test_memory_does_not_grow_with_the_duration(tmp_path, index_and_get_tracks, short_chunks):
    def measure_peak_bytes(duration_s):
        path = write_clip(tmp_path / f"{duration_s}.avi", duration_s, [], (160, 96), 1, noise=20, codec="mjpeg")
        tracemalloc.start()
        index_and_get_tracks(path)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    load_models(Settings()).load_all()
    measure_peak_bytes(12)  # imports the rest
    assert measure_peak_bytes(360) < 1.2 * measure_peak_bytes(120)
