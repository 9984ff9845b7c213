import numpy as np
import pytest

from streamproc.config.settings import Settings
from streamproc.inference.models import load_models
from streamproc_segmenter.alignment import BACKGROUND, HAIR, get_head_window
from streamproc_segmenter.base import HeadView
from streamproc_segmenter.hair_outputs import HAIR_OUTPUTS
from streamproc_segmenter.network import HairPrediction


@pytest.mark.parametrize(
    ("length", "is_attached", "expected"),
    [("long", True, HAIR), ("long", False, BACKGROUND), ("short", True, BACKGROUND)],
)
def test_region_below_the_neck_is_hair_only_if_attached_to_long_hair(length, is_attached, expected):
    box, rgb = np.array([30.0, 16, 64, 56]), np.zeros((96, 96, 3), np.uint8)
    label_logits = np.zeros((4, 48, 48), np.float32)
    label_logits[BACKGROUND] = 10
    label_logits[HAIR, 8:24, 14:34] = label_logits[HAIR, (24 if is_attached else 36) : 46, 14:34] = 20
    attribute_logits = np.array([20.0 * (column == ("length", length)) for column in HAIR_OUTPUTS.columns])
    view, prediction = (
        HeadView(box, get_head_window(box), rgb, rgb, rgb),
        HairPrediction(label_logits, attribute_logits, 5),
    )
    labels = load_models(Settings()).learned_segmenter.segment_prediction(view, prediction).labels
    assert (labels[30, 48], labels[82, 48]) == (HAIR, expected)
