import numpy as np
import pytest

from streamproc_detectors.tracking.movement import MovementDetector
from tests.support import clips

HEAD_PX = 40


def render_head(offset_px=0):
    x = 0.5 + offset_px / clips.SIZE[0]
    walk = clips.Walk(0, 1, x=(x, x), head_px=HEAD_PX)
    box = np.tile(walk.get_center(0), 2) + HEAD_PX * np.array([-0.44, -0.5, 0.44, 0.5])
    return clips.render_frame(0, [walk]), box


def has_moved(views):
    detector = MovementDetector(*views[0])
    return any(detector.update(rgb, box) or detector.has_moved for rgb, box in views[1:])


@pytest.mark.parametrize("seed", range(5))
def test_noise_flicker_box_jitter_and_a_brief_occlusion_are_not_movement(seed):
    rng, (rgb, box) = np.random.default_rng(seed), render_head()
    noisy = [
        (rgb * rng.uniform(0.7, 1.1) + rng.normal(0, 8, rgb.shape)).clip(0, 255).astype(np.uint8) for _ in range(20)
    ]
    for occluded in noisy[10:13]:
        occluded[:, :235] = 20
    assert not has_moved([(frame, box + rng.normal(0, 3, 4)) for frame in noisy])


@pytest.mark.parametrize("offset_px", [2, 6, 15, 100])
def test_a_shift_after_a_long_rest_is_movement(offset_px):
    assert has_moved([render_head()] * 150 + [render_head(offset_px)] * 2)
