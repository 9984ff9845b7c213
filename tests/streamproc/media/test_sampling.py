import pytest

from streamproc.media.sampling import FrameSampler


@pytest.mark.parametrize(("video_fps", "expected_indices"), [(30, range(0, 60, 6)), (1, range(60))])
def test_first_frame_of_each_slot_is_accepted_despite_rounded_timestamps(video_fps, expected_indices):
    sampler = FrameSampler(5)
    times_s = [index / video_fps - 0.001 for index in range(60)]
    assert [index for index, seconds in enumerate(times_s) if sampler.accept(seconds)] == list(expected_indices)


def test_stride_skips_slots_and_is_due_changes_nothing():
    sampler = FrameSampler(5)
    assert [sampler.is_due(0), sampler.accept(0), sampler.is_due(0.1)] == [True, True, False]
    assert [sampler.accept(0.8, stride=5), sampler.accept(1, stride=5)] == [False, True]
