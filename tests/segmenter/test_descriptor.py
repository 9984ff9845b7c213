from dataclasses import replace

import numpy as np
import pytest

from streamproc_segmenter.attributes import CLOTHING_COLORS
from streamproc_segmenter.descriptor import HairObservation, blend_descriptors, fuse_observations
from streamproc_segmenter.hair_outputs import HAIR_OUTPUTS


def make_observation(color="blond", length="long", style="wavy", hat="bare", logit=4.0, tone=(200, 170, 110), **fields):
    predicted = {("color", color), ("length", length), ("style", style), ("hat", hat)}
    observation = HairObservation(
        logits=np.array([logit * (column in predicted) for column in HAIR_OUTPUTS.columns]),
        is_monochrome=False,
        head_px=60,
        shape_code=np.zeros(96),
        tones=np.array([tone, tone], float),
        hat_colors=np.equal(CLOTHING_COLORS, "red").astype(float),
        hair_fraction=1.0,
    )
    return replace(observation, **fields)


def test_clear_observation_gives_every_attribute():
    hair = fuse_observations([make_observation()])
    assert (hair.color, hair.length, hair.style, hair.hat, hair.rgb) == ("blond", "long", "wavy", False, "#c8aa6e")
    assert hair.confidence["color"] == pytest.approx(np.exp(4) / (np.exp(4) + 5), abs=1e-3)
    assert hair.vector.shape == (32,)
    assert np.linalg.norm(hair.vector) == pytest.approx(1)


def test_outlier_lowers_the_confidence_but_not_the_value():
    hair = fuse_observations([make_observation(), make_observation(), make_observation(color="brown")])
    assert hair.color == "blond"
    assert hair.confidence["color"] < fuse_observations([make_observation()]).confidence["color"]
    assert hair.probabilities["color"]["brown"] > hair.probabilities["color"]["black"]


@pytest.mark.parametrize(
    ("observation", "null_attribute"),
    [
        (make_observation(is_monochrome=True), "color"),
        (make_observation(is_monochrome=True, hat="hat"), "hat_color"),
        (make_observation(color="hidden"), "color"),
        (make_observation(logit=0.3), "length"),
        (make_observation(head_px=12), "style"),
        (make_observation(length="bald"), "style"),
        (make_observation(hat="bare"), "hat_color"),
    ],
)
def test_attribute_that_the_image_does_not_show_is_null(observation, null_attribute):
    hair = fuse_observations([observation])
    assert getattr(hair, null_attribute) is None
    assert hair.confidence[null_attribute] is None
    assert null_attribute not in hair.probabilities
    assert (hair.rgb is None) == (hair.color is None)


@pytest.mark.parametrize(("hair_fraction", "color", "length"), [(0.05, None, None), (0.5, "blond", "long")])
def test_hair_under_a_hat_is_described_only_if_visible(hair_fraction, color, length):
    hair = fuse_observations([make_observation(hat="hat", hair_fraction=hair_fraction)])
    assert (hair.hat, hair.hat_color, hair.color, hair.length) == (True, "red", color, length)


def test_similar_hair_has_the_nearer_vector():
    blond = fuse_observations([make_observation()])
    darker = fuse_observations([make_observation(style="straight", tone=(180, 150, 100))])
    black = fuse_observations([make_observation("black", "short", "cropped", tone=(20, 20, 20))])
    assert blond.vector @ darker.vector > 0.8 > 0.4 > blond.vector @ black.vector


def test_blend_weighs_the_two_parts():
    blond, brown = fuse_observations([make_observation()]), fuse_observations([make_observation(color="brown")])
    assert [blend_descriptors(blond, brown, fraction).color for fraction in (0.2, 0.8)] == ["blond", "brown"]


def test_blend_takes_color_from_the_part_that_has_it():
    infrared, blond = fuse_observations([make_observation(is_monochrome=True)]), fuse_observations([make_observation()])
    hair = blend_descriptors(infrared, blond, 0.1)
    assert (hair.color, hair.rgb) == ("blond", blond.rgb)
