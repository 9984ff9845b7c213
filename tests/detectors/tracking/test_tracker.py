import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamproc_detectors.camera_motion import NO_MOTION
from streamproc_detectors.detections import Detections
from streamproc_detectors.tracking.appearance import compute_appearances
from streamproc_detectors.tracking.tracker import Tracker

HEAD_PX = 20
RED, BLUE = (200, 30, 30), (30, 30, 200)


def make_frame(*people):
    """Return the detections and the image of people, each given as (x, y, clothing color)."""
    rgb = np.full((300, 900, 3), 128, np.uint8)
    for x, y, color in people:
        rgb[int(y) + HEAD_PX : int(y) + 4 * HEAD_PX, int(x) : int(x) + HEAD_PX] = color
    xyxy = np.reshape([(x, y, x + HEAD_PX, y + HEAD_PX) for x, y, _ in people], (-1, 4)).astype(float)
    return Detections(xyxy, np.full(len(people), 0.8)), rgb


def track_frames(frames, camera_motion=NO_MOTION, interval_s=0.2):
    """Return the boxes of each track."""
    tracker, boxes_by_id = Tracker(), {}
    for index, (detections, rgb) in enumerate(frames):
        appearances = compute_appearances(rgb, detections.xyxy)
        tracked = tracker.update(detections, appearances, index * interval_s, camera_motion)
        assert len(set(tracked.tracker_ids)) == len(tracked.tracker_ids)
        for tracker_id, box in zip(tracked.tracker_ids, tracked.detections.xyxy, strict=True):
            boxes_by_id.setdefault(tracker_id, []).append(box)
    return [np.array(boxes) for boxes in boxes_by_id.values()]


@given(speed=st.floats(0, 1.6), occluded_count=st.integers(0, 2), seed=st.integers(0, 99))
def test_walker_is_one_track_at_any_speed_through_a_short_occlusion(speed, occluded_count, seed):
    jitter = np.random.default_rng(seed).normal(0, 0.05 * HEAD_PX, (25, 2))
    frames = [make_frame((20 + speed * HEAD_PX * i + dx, 100 + dy, RED)) for i, (dx, dy) in enumerate(jitter)]
    frames[8 : 8 + occluded_count] = [make_frame()] * occluded_count
    [track] = track_frames(frames)
    assert len(track) == 25 - occluded_count


@given(speed=st.floats(0.3, 1.2), y_offset=st.integers(0, 10))
def test_people_who_cross_keep_their_tracks(speed, y_offset):
    offsets = (np.arange(20) - 9.5) * speed * HEAD_PX
    rightward, leftward = track_frames(
        make_frame((400 + x, 100, RED), (400 - x, 100 + y_offset, BLUE)) for x in offsets
    )
    assert (np.diff(rightward[:, 0]) > 0).all()
    assert (np.diff(leftward[:, 0]) < 0).all()


@given(seed=st.integers(0, 999))
def test_each_detection_belongs_to_at_most_one_track(seed):
    rng = np.random.default_rng(seed)
    frames = [make_frame(*[(*rng.uniform(0, 200, 2), RED) for _ in range(rng.integers(6))]) for _ in range(15)]
    assigned = [tuple(box) for track in track_frames(frames) for box in track]
    assert len(set(assigned)) == len(assigned)
    assert set(assigned) <= {tuple(box) for detections, _ in frames for box in detections.xyxy}


def test_different_person_at_the_same_position_gets_a_new_track():
    frames = [make_frame((100, 100, RED))] * 8 + [make_frame()] * 5 + [make_frame((100, 100, BLUE))] * 8
    assert len(track_frames(frames)) == 2


def test_resting_track_has_longer_timeout_than_moving_track():
    poster, walker = [make_frame((100, 100, RED))] * 25, [make_frame((10 * i, 100, RED)) for i in range(11)]
    assert len(track_frames(poster + [make_frame()] * 50 + poster)) == 1
    assert len(track_frames(walker + [make_frame()] * 50 + poster)) == 2


def test_camera_motion_is_compensated():
    frames = [make_frame((20 + 140 * i, 20 + 45 * i, RED)) for i in range(5)]
    assert len(track_frames(frames, np.array([[1, 0, 140], [0, 1, 45]]))) == 1
    assert len(track_frames(frames)) > 1


def test_walker_is_one_track_at_one_frame_per_second():
    assert len(track_frames([make_frame((20 + 6 * HEAD_PX * i, 100, RED)) for i in range(7)], interval_s=1)) == 1
