import io

import av
import numpy as np
import pytest
from PIL import Image

from streamproc.media.frame import Frame
from streamproc.output import drawing
from streamproc_segmenter.alignment import HAIR, HAT

RED = 220, 30, 30


def make_gray_image():
    return np.full((120, 160, 3), 100, np.uint8)


@pytest.mark.parametrize("origin", [(-10, -10), (20, 30), (150, 110), (500, 0), (-500, 0)])
def test_mask_is_clipped_to_the_image(origin):
    rgb, (x, y) = make_gray_image(), origin
    drawing.tint_mask(rgb, np.ones((20, 20), bool), RED, origin, opacity=0.5)
    expected = make_gray_image()
    expected[max(y, 0) : max(y + 20, 0), max(x, 0) : max(x + 20, 0)] = 160, 65, 65
    assert np.array_equal(rgb, expected)


@pytest.mark.parametrize("position", [(-50, -50), (500, 500)])
def test_label_is_moved_inside_the_image(position):
    inside, outside = make_gray_image(), make_gray_image()
    drawing.draw_label(inside, "short hair", (20, 60), RED)
    drawing.draw_label(outside, "short hair", position, RED)
    assert (outside != 100).sum() == (inside != 100).sum() > 0


def test_yuv_canvas_draws_what_the_rgb_functions_draw():
    rgb, box, mask = make_gray_image(), (40, 40, 100, 100), np.ones((30, 30), np.uint8)
    yuv = av.VideoFrame.from_ndarray(rgb).reformat(format="yuv420p", dst_colorspace="itu709")
    canvas = drawing.YuvCanvas(yuv)
    canvas.tint_mask(mask, RED, (50, 50))
    canvas.draw_box(box, RED, "hat")
    drawing.tint_mask(rgb, mask, RED, (50, 50))
    drawing.draw_box(rgb, box, RED, "hat")
    error = np.abs(Frame(yuv, 0, (160, 120)).to_rgb().astype(int) - rgb)
    assert error[55:75, 55:75].max() <= 3
    assert error.mean() < 0.5 * np.abs(rgb.astype(int) - 100).mean()  # thin lines lose chroma


def test_overlay_colors_hair_and_hat_and_dims_the_rest():
    Image.fromarray(np.uint8([[0, HAIR, HAT]])).save(mask_png := io.BytesIO(), "PNG")
    rgba = np.asarray(Image.open(io.BytesIO(drawing.render_mask_overlay(mask_png.getvalue()))).convert("RGBA"))[0]
    assert list(map(tuple, rgba[:, :3])) == [(0, 0, 0), drawing.MASK_COLORS[HAIR], drawing.MASK_COLORS[HAT]]
    assert 0 < rgba[0, 3] < rgba[1, 3] < 255
