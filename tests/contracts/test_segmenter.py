"""The contract of every `Segmenter`."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from skimage import data

from streamproc.analysis.crops import HeadCrop
from streamproc.analysis.hair import crop_with_detail
from streamproc.config.choices import MethodName
from streamproc.config.settings import Settings
from streamproc.inference.models import load_models
from streamproc.media.image import ArrayImage
from streamproc_segmenter.alignment import BACKGROUND, HAIR, HAT, SKIN, paste_labels
from tests.support import clips

PORTRAIT, HEAD_BOX = ArrayImage(data.astronaut()), np.array(clips.HEAD, float)


@pytest.fixture(scope="module", params=get_args(MethodName))
def segmenter(request):
    return load_models(Settings(method=request.param)).segmenter


def test_hair_is_on_the_head_and_not_on_the_background(segmenter):
    crop, canvas = crop_with_detail(PORTRAIT, HEAD_BOX), np.zeros((512, 512), np.uint8)
    [segmentation] = segmenter.segment([crop])
    paste_labels(segmentation.labels, crop.window, canvas)
    assert (canvas[30:55, 200:250] == HAIR).mean() > 0.6
    assert (canvas[:, 400:] == HAIR).mean() < 0.02


@pytest.mark.parametrize("box", [(0, 0, 9, 12), (490, 495, 512, 512), (0, 0, 512, 512), (200, 100, 203, 103)])
def test_labels_have_the_size_of_the_detail_for_any_box(segmenter, box):
    crop = crop_with_detail(PORTRAIT, np.array(box, float))
    [segmentation] = segmenter.segment([crop])
    assert (segmentation.labels.shape, segmentation.labels.dtype) == (crop.detail.shape[:2], np.uint8)
    assert set(np.unique(segmentation.labels)) <= {BACKGROUND, HAIR, SKIN, HAT}


def test_result_does_not_depend_on_the_batch_and_inputs_are_unchanged(segmenter):
    close_up = HeadCrop.from_image(PORTRAIT, HEAD_BOX)
    far = HeadCrop.from_image(PORTRAIT, HEAD_BOX, close_up_min_px=999)
    crops = [far, replace(far, rgb=far.rgb[::-1].copy()), close_up]
    original_rgb = far.rgb.copy()
    for crop, in_batch in zip(crops, segmenter.segment(crops), strict=True):
        assert (segmenter.segment([crop])[0].labels == in_batch.labels).mean() > 0.999
    assert (far.rgb == original_rgb).all()
    assert segmenter.segment([]) == []
