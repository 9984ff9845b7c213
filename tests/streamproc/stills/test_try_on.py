import numpy as np
import pytest
from PIL import Image
from skimage import data

import streamproc
from streamproc.errors import InputError

PHOTO = data.astronaut()[:320, 60:400]
FRINGE, NOSE = np.s_[35:55, 145:185], np.s_[115:135, 155:175]


def test_try_on_takes_the_other_photos_hair_and_leaves_the_rest(cli, tmp_path):
    darker = Image.fromarray((PHOTO * [0.7, 0.55, 0.55]).astype(np.uint8))
    Image.fromarray(PHOTO).save(tmp_path / "me.png")
    darker.resize((255, 240)).save(tmp_path / "other.png")
    process = cli("try-on", "me.png", "--hair", "other.png", "--out", "new/me.png", cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    result = np.asarray(Image.open(tmp_path / "new" / "me.png"))
    assert abs(result[FRINGE].mean((0, 1)) - np.asarray(darker)[FRINGE].mean((0, 1))).max() < 20
    assert (result[NOSE] == PHOTO[NOSE]).all() and (result[260:] == PHOTO[260:]).all()


def test_head_at_the_images_edge_can_wear_and_give_hair():
    cropped = PHOTO[25:, 100:]
    assert streamproc.try_on(cropped, PHOTO).shape == cropped.shape
    assert (streamproc.try_on(PHOTO, cropped, method="wang2014")[NOSE] == PHOTO[NOSE]).all()


@pytest.mark.parametrize("side", [1, 200])
def test_photo_without_a_head_is_named(side, tmp_path):
    Image.new("RGB", (side, side)).save(black := tmp_path / "black.png")
    for photos in (black, PHOTO), (PHOTO, black):
        with pytest.raises(InputError, match=r"black\.png: no head found"):
            streamproc.try_on(*photos)


@pytest.mark.parametrize(("out", "message"), [("me.png", "one of the two photos"), ("me.txt", "must end in")])
def test_bad_output_is_refused_and_the_photo_kept(cli, tmp_path, out, message):
    (tmp_path / "me.png").write_bytes(b"precious")
    process = cli("try-on", "me.png", "--hair", "other.png", "--out", out, cwd=tmp_path)
    assert process.returncode == 2 and message in process.stderr
    assert (tmp_path / "me.png").read_bytes() == b"precious"
