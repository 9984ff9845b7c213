"""The contract of every `Detector`."""

import cv2
import numpy as np
import pytest
from skimage import data

import streamproc
from streamproc.config.settings import Settings
from streamproc.inference.models import load_models
from streamproc_detectors.boxes import compute_iou
from tests.support import clips


@pytest.fixture(scope="module", params=["head", pytest.param("mediapipe", marks=pytest.mark.mediapipe)])
def detector_name(request):
    return request.param


@pytest.fixture(scope="module")
def detector(detector_name):
    return load_models(Settings(detector=detector_name)).detector


@pytest.mark.parametrize("scale", [0.4, 1, 3])
def test_best_detection_in_a_portrait_is_its_subject(detector, scale):
    detections = detector(cv2.resize(data.astronaut(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    assert compute_iou(detections.xyxy[:1], scale * np.array([clips.HEAD]))[0, 0] > 0.55


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (500, 3), (97, 131), (512, 200)])
def test_detections_lie_inside_the_image_and_are_sorted_by_score(detector, size):
    detections = detector(data.astronaut()[: size[1], : size[0]])
    assert ((detections.xyxy >= 0) & (detections.xyxy <= np.array([*size, *size]) + 1e-6)).all()
    assert ((detections.scores > 0) & (detections.scores <= 1)).all()
    assert (detections.sizes > 0).all()
    assert (np.diff(detections.scores) <= 0).all()


def test_empty_room_has_no_heads(detector_name):
    assert streamproc.detect(clips.render_room(), detector=detector_name) == []


def test_one_walker_is_one_track(detector_name, tmp_path):
    clip = clips.write_clip(tmp_path / "walk.mp4", walks=[clips.Walk(1, 3, head_px=90)])
    streamproc.index(clip, db=tmp_path / "db", detector=detector_name)
    [track] = streamproc.query(db=tmp_path / "db")
    assert (track.start_s, track.end_s) == pytest.approx((1, 3), abs=0.45)
