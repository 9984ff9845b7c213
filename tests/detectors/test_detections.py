import numpy as np
import pytest

from streamproc_detectors.detections import Detections
from streamproc_detectors.nms import apply_weighted_nms


def test_mismatched_shapes_are_rejected():
    with pytest.raises(ValueError, match=r"got \(2, 5\) and \(2,\)"):
        Detections(np.zeros((2, 5)), np.zeros(2))


def test_scale_and_translate_treat_x_and_y_separately():
    detections = Detections(np.array([[1.0, 2, 3, 4]]), np.array([0.5]))
    assert detections.scale((2, 10)).translate((1, -1)).xyxy.tolist() == [[3, 19, 7, 39]]


def test_nms_averages_duplicates_and_removes_a_weak_nested_box():
    xyxy = np.array([[0.0, 0, 40, 40], [2, 0, 42, 40], [10, 10, 20, 20], [100, 0, 140, 40]])
    kept = apply_weighted_nms(Detections(xyxy, np.array([0.9, 0.9, 0.3, 0.5])))
    assert kept.xyxy == pytest.approx(np.array([[1, 0, 41, 40], [100, 0, 140, 40]]))
    assert kept.scores.tolist() == [0.9, 0.5]
