"""The image scores against the data's reference implementation."""

import runpy

import numpy as np
import pytest

from streamproc.evaluation import scores


@pytest.fixture(scope="module")
def reference(data):
    return runpy.run_path(str(data / "score.py"))


@pytest.mark.parametrize("seed", range(5))
def test_image_scores_equal_the_reference(reference, seed):
    rng = np.random.default_rng(seed)
    masks = rng.integers(3, size=(6, 2, 9, 9))
    masks[0, 1] = 0
    assert scores.compute_hair_f(masks) == pytest.approx(reference["hair_f"](masks))

    predicted = rng.choice(["black", "red", None], 60).tolist()
    expected = rng.choice(["black", "red"], 60, p=[0.8, 0.2]).tolist()
    assert scores.compute_macro_f1(predicted, expected) == pytest.approx(reference["macro_f1"](predicted, expected))

    corners = rng.uniform(0, 150, (4, 15, 2))
    boxes = np.concatenate([corners, corners + rng.uniform(12, 50, corners.shape)], -1)
    detections = [np.column_stack([np.tile(b, (2, 1)) + rng.normal(0, 3, (30, 4)), rng.random(30)]) for b in boxes]
    images = list(zip(detections, boxes, strict=True))
    assert scores.compute_head_ap(images) == pytest.approx(reference["head_ap"](images))


def test_calibration_error_is_the_difference_of_confidence_and_accuracy():
    answers = [(0.95, True), (0.95, False), (0.55, True), (0.45, False)]
    assert scores.compute_calibration_error(answers) == pytest.approx((0.9 + 0.45 + 0.45) / 4)
