import pickle
import tracemalloc

import cv2
import numpy as np
import pytest

from streamproc.analysis.track_result import TrackResult
from streamproc.config.settings import Settings
from streamproc.media.image import ArrayImage
from streamproc.pipeline import Pipeline
from tests.support import clips
from tests.support.clips import Walk

LEFT, RIGHT = Walk(0, 3, x=(0.15, 0.3)), Walk(0, 3, x=(0.85, 0.7), head_px=30)
LEFT_HALF = ((0, 0), (0.5, 0), (0.5, 1), (0, 1))


def feed_frames(pipeline, frames, interval_s=0.2, start_s=0):
    """Return the tracks that ended."""
    updates = (pipeline.update(ArrayImage(rgb), start_s + index * interval_s) for index, rgb in enumerate(frames))
    return [track for tracks in updates for track in tracks]


def track_frames(frames, interval_s=0.2, start_s=0, **settings):
    pipeline = Pipeline(Settings(**settings))
    return feed_frames(pipeline, frames, interval_s, start_s) + pipeline.finish()


def render_walks(duration_s, *walks, fps=5):
    return list(clips.render_frames(duration_s, walks, fps=fps))


def convert_to_gray(rgb):
    return rgb.mean(2, keepdims=True).astype(np.uint8).repeat(3, 2)


def change_clothing(rgb, color, walk):
    """Paint everything below the chin that differs from the empty room."""
    is_body = (rgb != clips.render_room()).any(2)
    is_body[: round(walk.get_center(0)[1] + 0.55 * walk.head_px)] = False
    return np.where(is_body[..., None], np.uint8(color), rgb)


def test_track_follows_the_head_and_has_its_images():
    walk = Walk(1, 4)
    [track] = track_frames(render_walks(5, walk))
    for seconds, x1, y1, x2, y2 in track.trajectory.to_rows():
        assert ((x1 + x2) / 2, (y1 + y2) / 2) == pytest.approx(walk.get_center(seconds), abs=10)
    assert track.trajectory.times_s[[0, -1]] == pytest.approx([1, 3.8])
    images = {name: cv2.imdecode(np.frombuffer(image.data, np.uint8), -1) for name, image in track.images.items()}
    assert images["mask"].shape == images["thumbnail"].shape[:2]
    assert 0.02 < (images["mask"] == 1).mean() < 0.2
    for name, image in track.images.items():
        x1, y1, x2, y2 = image.region
        x, y = walk.get_center(image.seconds)
        assert x1 < x < x2
        assert y1 < y < y2
        assert (x2 - x1) / (y2 - y1) == pytest.approx(images[name].shape[1] / images[name].shape[0], rel=0.02)
    assert images["body"].shape[0] > 2 * images["body"].shape[1]
    assert sum(len(image.data) for image in track.images.values()) < 24_000
    assert track.hair.color in ("blond", "brown")
    assert not track.stationary


@pytest.mark.parametrize(
    ("settings", "expected_sides"),
    [({}, [0, 1]), ({"zones": [LEFT_HALF]}, [0]), ({"ignore": [LEFT_HALF]}, [1]), ({"min_head_px": 55}, [0])],
)
def test_zones_and_min_head_px_filter_the_tracks(settings, expected_sides):
    tracks = track_frames(render_walks(3, LEFT, RIGHT), **settings)
    assert sorted(int(track.best_box[0] > clips.SIZE[0] / 2) for track in tracks) == expected_sides


def test_walker_is_active_within_one_second_settles_within_two_and_ends_once():
    pipeline, frames = Pipeline(Settings()), render_walks(2, LEFT)
    feed_frames(pipeline, frames[:5])
    assert pipeline.has_recent_motion
    assert [(track.tracker_id, track.is_settled) for track in pipeline.list_active_tracks()] == [(0, False)]
    feed_frames(pipeline, frames[5:], start_s=1)
    [active] = pipeline.describe_tracks([0])
    assert (active.is_settled, active.stationary) == (True, False)
    assert [track.tracker_id for track in pipeline.finish()] == [0]
    assert pipeline.finish() == []


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize(("later_color", "expected_ids"), [((200, 30, 30), [0]), ((20, 40, 190), [0, 1])])
def test_track_is_relinked_after_an_occlusion_only_if_the_clothing_matches(later_color, expected_ids, is_live):
    walk = Walk(0, 6, x=(0.25, 0.75), y=0.15, head_px=36)
    frames = [
        change_clothing(rgb, (200, 30, 30) if i < 15 else later_color, walk)
        for i, rgb in enumerate(render_walks(6, walk))
    ]
    frames[10:20] = [clips.render_room()] * 10
    pipeline, tracks, reported_ids = Pipeline(Settings()), [], set()
    for index, rgb in enumerate(frames):
        tracks += pipeline.update(ArrayImage(rgb), index / 5)
        reported_ids |= {track.tracker_id for track in pipeline.list_active_tracks()} if is_live else set()
    tracks += pipeline.finish()
    assert sorted(track.tracker_id for track in tracks) == expected_ids
    assert sorted(reported_ids) == (expected_ids if is_live else [])
    assert max(track.trajectory.end_s for track in tracks) == pytest.approx(5.8)


def test_static_hour_is_one_small_track():
    pipeline = Pipeline(Settings())
    feed_frames(pipeline, [clips.render_frame(0, [LEFT])] * 5)
    for seconds in range(1, 3601):
        pipeline.hold(seconds)
    assert not pipeline.has_recent_motion
    [track] = pipeline.finish()
    assert track.trajectory.times_s[[0, -1]].tolist() == [0, 3600]
    assert len(pickle.dumps(track)) < 50_000


def test_track_retains_only_crops_and_one_downscaled_frame():
    pipeline = Pipeline(Settings())
    frames = [cv2.resize(rgb, (1920, 1080)) for rgb in render_walks(4, Walk(0, 4, head_px=30))]
    feed_frames(pipeline, frames[:1])
    tracemalloc.start()
    feed_frames(pipeline, frames[1:], start_s=0.2)
    retained_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "crop1" in pipeline.finish()[0].images
    assert retained_bytes < 3_000_000


def test_poster_is_one_stationary_track_however_often_it_is_occluded():
    [track] = track_frames(([clips.render_frame(0, [LEFT])] * 25 + [clips.render_room()] * 20) * 3)
    assert track.stationary


def test_person_who_walks_in_and_stands_is_not_stationary():
    frames = render_walks(1, LEFT)
    [track] = track_frames(frames + frames[-1:] * 50)
    assert not track.stationary


@pytest.mark.parametrize(("first_frame_count", "has_moved"), [(15, False), (5, False), (15, True)])
def test_merged_track_is_stationary_only_if_neither_part_moved(first_frame_count, has_moved):
    walking = render_walks(3, LEFT)
    [first] = track_frames(walking if has_moved else walking[-1:] * first_frame_count)
    [later] = track_frames(walking[-1:] * 15, start_s=3)
    merged = TrackResult.from_stored_track(first.to_stored_track("t0")).merge(later)
    assert merged.stationary == (not has_moved)
    assert merged.compute_similarity(later) > 0.9


def test_exposure_flicker_does_not_split_a_track():
    frames = [
        cv2.add(rgb, (round(45 * np.sin(3.4 * index)),) * 3) for index, rgb in enumerate(render_walks(6, Walk(0, 6)))
    ]
    assert len(track_frames(frames)) == 1


def test_one_frame_every_six_seconds_gives_a_settled_track():
    pipeline = Pipeline(Settings())
    feed_frames(pipeline, [clips.render_room(), clips.render_frame(0, [LEFT])], interval_s=6)
    assert [(track.is_settled, track.stationary) for track in pipeline.list_active_tracks()] == [(True, False)]


def test_track_does_not_span_an_outage():
    pipeline, frames = Pipeline(Settings()), render_walks(3, LEFT)
    tracks = feed_frames(pipeline, frames[:8]) + feed_frames(pipeline, frames[8:], start_s=300) + pipeline.finish()
    assert [track.trajectory.start_s for track in tracks] == [0, 300]


def test_infrared_footage_has_no_color():
    [track] = track_frames((convert_to_gray(rgb) * [1, 0.75, 0.95]).astype(np.uint8) for rgb in render_walks(3, LEFT))
    assert (track.hair.color, track.hair.rgb, track.clothing.upper_color) == (None, None, None)
    assert track.hair.length is not None


def test_color_comes_from_the_few_frames_that_have_it():
    frames = render_walks(6, Walk(0, 6))
    [track] = track_frames([*map(convert_to_gray, frames[:-5]), *frames[-5:]])
    assert track.hair.color in ("blond", "brown")


@pytest.mark.parametrize(
    ("quarter_turns", "head_px", "settings", "expected"),
    [
        (0, 60, {}, None),
        (1, 60, {}, "sideways; index it again with --rotate 90"),
        (2, 60, {"rotate": 270}, "upside down; index it again with --rotate 90"),
        (0, 30, {"min_head_px": 60}, "below min_head_px (60); index it again with --min-head-px 2"),
    ],
)
def test_rotated_or_small_heads_give_a_warning_with_the_remedy(quarter_turns, head_px, settings, expected):
    pipeline = Pipeline(Settings(**settings))
    frames = render_walks(4, Walk(0, 4, head_px=head_px))
    feed_frames(pipeline, [np.ascontiguousarray(np.rot90(rgb, quarter_turns)) for rgb in frames])
    pipeline.finish()
    warning = pipeline.collect_view_evidence().format_warning(Settings(**settings))
    assert expected in warning if expected else warning is None
