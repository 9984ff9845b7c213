import cv2
import numpy as np
import pytest
from skimage import data, measure

from streamproc_segmenter.papers.regions import MIN_REGION_PX, segment_mean_shift, segment_superpixels

PICTURES = {
    "portrait": cv2.resize(data.astronaut(), (80, 100), interpolation=cv2.INTER_AREA),
    "noise": np.random.default_rng(0).integers(256, size=(100, 80, 3), dtype=np.uint8),
    "checks": np.dstack([np.indices((100, 80)).sum(0) % 2 * 255] * 3).astype(np.uint8),
    "black": np.zeros((100, 80, 3), np.uint8),
}


@pytest.mark.parametrize("name", PICTURES)
def test_regions_are_connected_and_never_small(name):
    lab = cv2.cvtColor(PICTURES[name], cv2.COLOR_RGB2Lab)
    fine, coarse = segment_mean_shift(lab), segment_superpixels(lab, 60)
    for regions in fine, coarse:
        assert np.bincount(regions.ravel()).min() >= MIN_REGION_PX
        assert measure.label(regions + 1, connectivity=1).max() == regions.max() + 1
    assert coarse.max() + 1 == min(60, fine.max() + 1)


def test_regions_follow_the_edges_of_a_noisy_image():
    expected = cv2.circle(np.zeros((100, 80), np.uint8), (40, 50), 25, 1, -1)
    lab = (80 + 60 * expected[..., None] + np.random.default_rng(0).normal(0, 4, (100, 80, 3))).astype(np.uint8)
    regions = segment_superpixels(lab, 2)
    assert ((regions == regions[50, 40]) == expected).all()
