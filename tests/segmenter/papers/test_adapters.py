import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamproc.evaluation.scores import compute_f_measure
from streamproc_segmenter.alignment import BACKGROUND, HAIR, HAT, SKIN
from streamproc_segmenter.imi import REGRESSION_PARAMETERS
from streamproc_segmenter.papers import adapters
from streamproc_segmenter.papers.fitting import TrainingHead, fit_papers

NAMES = [*adapters.ENDINGS, *adapters.SOLVERS]


def draw_head(rng, long=False, bald=False, side=160):
    """A cartoon in the head's window."""
    mask = np.zeros((side, side), np.uint8)

    def ellipse(label, y, half_width, half_height):
        x, y, *axes = ((np.array([0.5, y, half_width, half_height]) + rng.normal(0, 0.004, 4)) * side).astype(int)
        cv2.ellipse(mask, (x, y), axes, 0, 0, 360, label, -1)

    if not bald:
        ellipse(HAIR, *((0.46, 0.23, 0.3) if long else (0.31, 0.165, 0.145)))
    ellipse(SKIN, 0.42, 0.135, 0.165)
    colors = np.array([(90, 150, 200), (55, 40, 30), (215, 160, 130)]) + rng.normal(0, 8, (3, 3))
    crop = (colors[mask] + rng.normal(0, 5, (side, side, 3))).clip(0, 255).astype(np.uint8)
    return TrainingHead(crop, mask)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("side", [48, 160, 401])
def test_each_shipped_method_finds_plain_hair_at_any_size(name, side):
    head = draw_head(np.random.default_rng(0), side=side)
    labels = adapters.load_method(name)(head.crop).labels
    assert labels.shape == (side, side) and labels.dtype == np.uint8
    assert compute_f_measure(labels == HAIR, head.mask == HAIR) > 0.7
    if name in adapters.SOLVERS:
        assert compute_f_measure(labels == SKIN, head.mask == SKIN) > 0.9


def test_each_regression_gives_its_own_good_mask():
    head = draw_head(np.random.default_rng(0), long=True)
    masks = [adapters.load_method("wang2014-threshold", name)(head.crop).labels for name in REGRESSION_PARAMETERS]
    assert len({mask.tobytes() for mask in masks}) == 4
    assert min(compute_f_measure(mask == HAIR, head.mask == HAIR) for mask in masks) > 0.6


@pytest.mark.parametrize("name", adapters.SOLVERS)
def test_lee_tells_long_hair_from_short(name):
    rng, method = np.random.default_rng(0), adapters.load_method(name)
    short, long = method(draw_head(rng).crop), method(draw_head(rng, long=True).crop)
    assert (short.length, long.length) == ("short", "long")
    assert 0 <= short.hair_style < long.hair_style <= 5


@pytest.mark.filterwarnings("error")  # a NaN announces itself with a warning
@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=15)
@given(side=st.sampled_from([1, 2, 128]), low=st.sampled_from([0, 128, 255]), noise=st.sampled_from([0, 2, 255]))
def test_flat_tiny_and_noisy_crops_give_labels(name, side, low, noise):
    crop = (low + np.random.default_rng(0).integers(noise + 1, size=(side, side, 3))).clip(0, 255).astype(np.uint8)
    labels = adapters.load_method(name)(crop).labels
    assert labels.shape == (side, side) and labels.max() <= SKIN


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_bald_head_gives_labels_and_lee_keeps_its_face(name):
    head = draw_head(np.random.default_rng(0), bald=True)
    labels = adapters.load_method(name)(head.crop).labels
    assert (labels[head.mask == BACKGROUND] == BACKGROUND).mean() > 0.8
    if name in adapters.SOLVERS:
        assert (labels[head.mask == SKIN] == SKIN).mean() > 0.8


def test_shipped_models_are_small_plain_arrays():
    paths = [adapters.MODELS / name for name in (adapters.WANG_FILE, adapters.LEE_FILE)]
    assert sum(path.stat().st_size for path in paths) < 4e6
    for path in paths:
        with np.load(path, allow_pickle=False) as arrays:
            assert all(np.isfinite(array).all() for array in arrays.values())


def test_models_fitted_to_other_heads_learn_their_shapes_and_lengths(tmp_path):
    rng = np.random.default_rng(0)
    heads = [draw_head(rng, long=n % 2) for n in range(24)] + [draw_head(rng, bald=True)]
    heads[0].mask[:20] = HAT
    heads[1] = heads[1]._replace(color="red", length="long")
    heads[3] = heads[3]._replace(mask=np.where(heads[3].mask == SKIN, BACKGROUND, heads[3].mask), skin_labelled=False)
    fit_papers(heads, tmp_path)
    for name in NAMES:
        for long in False, True:
            head = draw_head(rng, long)
            results = adapters.load_method(name, directory=tmp_path)(head.crop)
            assert compute_f_measure(results.labels == HAIR, head.mask == HAIR) > 0.85
            assert results.length == (("long" if long else "short") if name in adapters.SOLVERS else None)


def test_fitting_needs_a_head_for_each_style(tmp_path):
    with pytest.raises(ValueError, match="at least 6 heads"):
        fit_papers([draw_head(np.random.default_rng(0))] * 5, tmp_path)
