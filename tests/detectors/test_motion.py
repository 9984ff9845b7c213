import cv2
import numpy as np
import pytest
from skimage import data

from streamproc.config.settings import Settings
from streamproc.inference.models import load_models
from streamproc_detectors.boxes import get_areas
from streamproc_detectors.camera_motion import estimate_camera_motion
from streamproc_detectors.detections import Detections
from streamproc_detectors.motion import MotionGate, detect_in_regions
from tests.support import clips

SIZE = 960, 540


def detect_frames(frames):
    """Yield each frame's confident detections, and the area of the regions that were selected."""
    detector, gate, detections = load_models(Settings()).detector, MotionGate(), Detections.empty()
    for rgb in frames:
        regions = gate.update(rgb, detections, 0.2).regions
        detections = detect_in_regions(detector, rgb, regions, detections)
        yield detections[detections.scores > 0.4], get_areas(regions).sum()


def test_sensor_noise_selects_no_region_and_a_static_head_is_kept():
    standing = clips.Walk(0, 9, x=(0.5, 0.5))
    results = list(detect_frames(clips.render_frames(2, [standing], SIZE, fps=5, noise=4)))
    assert [len(detections) for detections, _ in results] == [1] * 10
    assert [area for _, area in results[1:]] == [0] * 9


@pytest.mark.parametrize("brightness", [1, 0.3])
def test_walker_is_detected_in_a_small_region(brightness):
    walk = clips.Walk(0.2, 3, head_px=30)
    frames = ((rgb * brightness).astype(np.uint8) for rgb in clips.render_frames(3.2, [walk], SIZE, fps=5))
    _, *during, (after, _) = detect_frames(frames)
    for index, (detections, area) in enumerate(during, 1):
        assert detections.centers == pytest.approx(np.array([walk.get_center(index / 5, SIZE)]), abs=8)
        assert area < 0.1 * np.prod(SIZE)
    assert not len(after)


def test_pan_with_zoom_is_estimated():
    scene, expected = cv2.resize(data.camera(), (240, 136)), np.array([[1.02, 0, 5], [0, 1.02, -3]])
    estimated = estimate_camera_motion(scene, cv2.warpAffine(scene, expected, (240, 136)))
    assert estimated @ [120, 68, 1] == pytest.approx(expected @ [120, 68, 1], abs=0.5)
    assert estimated[0, 0] == pytest.approx(1.02, abs=0.005)
