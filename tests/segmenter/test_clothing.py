from dataclasses import replace

import numpy as np
import pytest

from streamproc_segmenter.clothing import (
    CLOTHING_OUTPUTS,
    ClothingObservation,
    blend_clothing,
    fuse_clothing_observations,
    get_body_window,
)


def make_observation(upper_color="red", lower_color="blue", **fields):
    predicted = {
        "upper_color": upper_color,
        "lower_color": lower_color,
        "lower_type": "shorts",
        "backpack": "yes",
        "bag": "no",
    }
    logits = np.array([6.0 * (predicted[name] == value) for name, value in CLOTHING_OUTPUTS.columns])
    observation = ClothingObservation(logits=logits, embedding=np.eye(64)[0], extent_heads=8, is_monochrome=False)
    return replace(observation, **fields)


def get_values(clothing):
    return clothing.upper_color, clothing.lower_color, clothing.lower_type, clothing.backpack, clothing.bag


def test_body_window_starts_at_the_chin():
    assert get_body_window(np.array([100.0, 50, 116, 70])).tolist() == [78, 70, 138, 190]


@pytest.mark.parametrize(
    ("observation", "expected"),
    [
        (make_observation(), ("red", "blue", "shorts", True, False)),
        (make_observation(is_monochrome=True), (None, None, "shorts", True, False)),
        (make_observation(lower_color="hidden"), ("red", None, "shorts", True, False)),
        (make_observation(extent_heads=2), ("red", None, None, True, None)),
        (make_observation(extent_heads=0.2), (None,) * 5),
    ],
)
def test_attribute_that_is_cut_off_hidden_or_monochrome_is_null(observation, expected):
    clothing = fuse_clothing_observations([observation])
    assert get_values(clothing) == expected
    assert (clothing.vector is None) == (expected == (None,) * 5)


def test_temperature_lowers_the_confidence_but_keeps_the_values():
    clothing = fuse_clothing_observations([make_observation()], temperature=2)
    assert get_values(clothing) == ("red", "blue", "shorts", True, False)
    assert clothing.confidence["upper_color"] == pytest.approx(np.exp(3) / (np.exp(3) + 10), abs=1e-3)


def test_one_unoccluded_view_decides_an_attribute():
    clothing = fuse_clothing_observations([make_observation(lower_color="hidden")] * 3 + [make_observation()])
    assert clothing.lower_color == "blue"
    assert clothing.confidence["lower_color"] > 0.9


def test_blend_takes_the_body_from_the_part_that_shows_it():
    visible = fuse_clothing_observations([make_observation()])
    blended = blend_clothing(fuse_clothing_observations([]), visible, 0.1)
    assert get_values(blended) == get_values(visible)
    assert blended.vector.tolist() == visible.vector.tolist()
