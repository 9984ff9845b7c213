import cv2
import numpy as np
import pytest
from skimage import data

from streamproc_segmenter.alignment import HAIR, HAT, SKIN
from streamproc_segmenter.hair_transfer import Portrait, estimate_face_alignment, transfer_hair

SKY, GRASS, FACE, BLACK, RED = (90, 150, 220), (40, 200, 40), (215, 160, 130), (20, 20, 20), (190, 40, 20)


def draw_portrait(background, color, axes, label=HAIR):
    labels = np.zeros((300, 300), np.uint8)
    cv2.ellipse(labels, (150, 130), axes, 0, 0, 360, label, -1)
    cv2.ellipse(labels, (150, 160), (36, 48), 0, 0, 360, SKIN, -1)
    cv2.circle(labels, (150, 192), 8, HAIR, -1)  # a beard
    return Portrait(np.uint8([background, color, FACE, color])[labels], labels, np.array([105.0, 90, 195, 210]))


def is_close(rgb, color):
    return abs(rgb.astype(int) - color).max(-1) < 25


@pytest.mark.parametrize("covering", [HAIR, HAT])
def test_original_hair_or_hat_is_replaced_by_background_and_the_beard_stays(covering):
    target, donor = draw_portrait(SKY, BLACK, (75, 70), covering), draw_portrait(GRASS, RED, (44, 40))
    result = transfer_hair(target, donor)
    assert not is_close(result[:175], BLACK).any()
    assert is_close(result[100, 150], RED) and is_close(result[70, 150], SKY) and is_close(result[130, 85], SKY)
    assert is_close(result[160, 150], FACE) and is_close(result[192, 150], BLACK)


def test_edge_is_soft_and_brings_none_of_the_donors_background():
    donor = draw_portrait(GRASS, RED, (60, 55))
    result = transfer_hair(
        draw_portrait(SKY, BLACK, (44, 40)), donor._replace(rgb=cv2.GaussianBlur(donor.rgb, (0, 0), 1))
    )
    edge = result[60:90, 150].astype(float)
    fraction = (edge[:, 0] - SKY[0]) / (RED[0] - SKY[0])
    assert ((fraction > 0.1) & (fraction < 0.9)).sum() >= 2
    assert abs(edge - (SKY + fraction[:, None] * np.subtract(RED, SKY))).max() < 25


def test_bald_scalp_above_the_new_hair_is_kept():
    target = draw_portrait(SKY, FACE, (44, 60), SKIN)
    result = transfer_hair(target, draw_portrait(GRASS, RED, (40, 26)))
    assert not is_close(result[target.labels == SKIN], SKY).any()
    assert is_close(result[76, 150], FACE)


@pytest.mark.parametrize(("degrees", "scale"), [(0, 0.5), (8, 1.0), (-8, 2.0)])
def test_faces_are_aligned_although_the_box_is_wrong(degrees, scale):
    rgb = data.astronaut()
    donor = Portrait(rgb, np.zeros(rgb.shape[:2], np.uint8), np.array([152.0, 17, 298, 180]))
    expected_transform = cv2.getRotationMatrix2D((225, 100), degrees, scale)
    expected_transform[:, 2] += 20, 120
    target = donor.warp(expected_transform, (512, 512))
    target = target._replace(box=target.box - [0, 20 * scale, 0, 0])  # as under a tall hairstyle
    eyes_and_mouth = np.array([[203, 100, 1], [246, 103, 1], [224, 146, 1]]).T
    assert abs((estimate_face_alignment(donor, target) - expected_transform) @ eyes_and_mouth).max() < 4 * scale
