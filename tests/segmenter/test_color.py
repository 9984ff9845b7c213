import cv2
import numpy as np
import pytest
from skimage import data

from streamproc_segmenter.attributes import CLOTHING_COLORS
from streamproc_segmenter.color import SceneSample, classify_hat_color

PORTRAIT = data.astronaut()


def add_chroma_noise(rgb, sigma, grain_px):
    grain = np.random.default_rng(0).normal(0, sigma, (512 // grain_px, 512 // grain_px, 2))
    ycrcb = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb).astype(float)
    ycrcb[..., 1:] += cv2.resize(grain, (512, 512))
    return cv2.cvtColor(ycrcb.round().clip(0, 255).astype(np.uint8), cv2.COLOR_YCrCb2RGB)


@pytest.mark.parametrize("sigma", [0, 2, 5, 10])
@pytest.mark.parametrize("grain_px", [2, 8])
def test_chroma_noise_neither_adds_nor_removes_color(sigma, grain_px):
    gray = cv2.cvtColor(cv2.cvtColor(PORTRAIT, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    for rgb, expected in (gray, True), (PORTRAIT, False):
        noisy = add_chroma_noise(rgb, sigma, grain_px)
        assert SceneSample.from_rgb(noisy).is_monochrome(noisy[40:100, 190:250]) == expected


@pytest.mark.parametrize(
    ("rgb", "expected"),
    [
        ((25, 22, 26), "black"),
        ((230, 228, 222), "white"),
        ((170, 30, 40), "red"),
        ((30, 60, 140), "blue"),
        ((190, 165, 125), "brown"),
        ((235, 200, 30), "yellow"),
        ((110, 112, 110), "gray"),
        ((40, 120, 60), "green"),
    ],
)
def test_hat_color_is_named_from_the_masked_pixels(rgb, expected):
    image, is_hat = np.full((40, 40, 3), (255, 0, 255), np.uint8), np.zeros((40, 40), bool)
    is_hat[5:15, 10:30] = True
    image[is_hat] = rgb
    assert CLOTHING_COLORS[classify_hat_color(image, is_hat).argmax()] == expected
