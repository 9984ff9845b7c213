import json

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

import streamproc
from streamproc.datasets.samples import read_split
from streamproc.stills.batch import IMAGES_PER_TASK, assign_mask_paths, find_images
from streamproc_detectors.boxes import compute_iou
from streamproc_segmenter.attributes import ATTRIBUTES
from tests.support import clips

ASTRONAUT = samples.astronaut()


def save_image(path, rgb=ASTRONAUT):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path)
    return path


def parse_json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("head_px", [20, 32, 64, 150, 400])
def test_heads_are_detected_from_20_px_to_a_close_up(head_px):
    walk, size = clips.Walk(0, 1, x=(0.5, 0.5), y=0.4, head_px=head_px), (960, 540)
    [head] = streamproc.detect(clips.render_frame(0, [walk], size))
    x, y = walk.get_center(0, size)
    assert (
        compute_iou(np.array([head.box]), np.array([[x, y, x, y]]) + head_px * np.array([-0.44, -0.5, 0.44, 0.5])) > 0.5
    )


@pytest.mark.parametrize("regression", ["lasso", "knn", "ridge", "least-squares"])
def test_hair_skin_and_background_have_their_labels(regression):
    labels = streamproc.segment(ASTRONAUT, regression=regression)
    assert (labels.shape, labels.dtype) == ((512, 512), np.uint8)
    assert [labels[40, 225], labels[125, 225], labels[100, 450], labels[400, 200]] == [1, 2, 0, 0]


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (300, 2), (64, 128), (200, 200)])
def test_single_gives_one_result_even_without_a_head(size):
    black = np.zeros((size[1], size[0], 3), np.uint8)
    [result] = streamproc.describe(black, single=True)
    assert result.hair.color is None
    assert np.isfinite(result.hair.vector).all()
    assert streamproc.segment(black, single=True).shape == black.shape[:2]
    assert streamproc.describe(black) == []


def test_single_takes_the_head_nearest_the_center():
    walks = [clips.Walk(0, 1, x=(x, x), y=0.45, head_px=size) for x, size in ((0.13, 80), (0.52, 60), (0.87, 70))]
    [result] = streamproc.describe(clips.render_frame(0, walks), single=True)
    assert result.box[0] < 0.52 * clips.SIZE[0] < result.box[2]


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.72, 0.95), (0.7, 1, 0.7)])
def test_monochrome_and_infrared_have_no_color(tint):
    tinted = (ASTRONAUT.mean(2, keepdims=True) * tint).astype(np.uint8)
    [result] = streamproc.describe(cv2.imencode(".jpg", tinted[..., ::-1])[1].tobytes(), single=True)
    assert (result.hair.color, result.hair.rgb, result.clothing.upper_color) == (None, None, None)


@pytest.mark.parametrize("light", [(1, 0.85, 0.65), (0.8, 0.9, 1), (0.4, 0.4, 0.4)])
def test_color_survives_warm_cool_and_dim_light(data, light):
    examples = read_split(data, "masks/street", "test")[:60]
    before, after = (
        [streamproc.describe((e.image * gain).astype(np.uint8), single=True)[0].hair.color for e in examples]
        for gain in (1, light)
    )
    assert np.mean(np.equal(before, after)) >= 0.75


def test_every_value_is_named_on_real_images(data, request):
    labels = request.config.rootpath / "labels"
    examples = [e for name in ("masks/lfw", "masks/figaro") for e in read_split(data, name, "test", labels)]
    for field in "color", "length", "style":
        for value in ATTRIBUTES[field].values:
            images = [e.image for e in examples if e.get_label(field) == value and e.get_label("hat") == "bare"][:12]
            predicted = [getattr(streamproc.describe(rgb, single=True)[0].hair, field) for rgb in images]
            assert predicted.count(value) >= len(predicted) / 3 > 0, (value, predicted)


def test_an_array_of_the_wrong_dtype_is_refused():
    with pytest.raises(streamproc.UsageError, match="RGB array of uint8"):
        streamproc.detect(ASTRONAUT / 255)


def test_bad_files_are_named_and_the_others_are_processed(cli, tmp_path):
    good = save_image(tmp_path / "in" / "deep" / "[b]good.JPG")
    (tmp_path / "in" / "empty.png").touch()
    (tmp_path / "nothing").mkdir()
    result = cli("detect", tmp_path / "in", tmp_path / "missing.jpg", tmp_path / "nothing", "--json")
    assert result.returncode == 1
    [record] = parse_json_lines(result)
    assert record["file"] == str(good)
    assert set(record["heads"][0]) == {"box", "score"}
    assert all(name in result.stderr for name in ("empty.png", "missing.jpg", "nothing"))
    assert "Traceback" not in result.stderr


def test_describe_prints_records_and_a_table(cli, tmp_path):
    path = save_image(tmp_path / "a.png")
    [record] = parse_json_lines(cli("describe", path, "--single", "--json"))
    assert list(record) == ["file", "box", "hair", "clothing"]
    assert list(record["hair"]) == ["color", "length", "style", "hat", "hat_color", "glasses", "rgb", "confidence"]
    assert list(record["clothing"]) == ["upper_color", "lower_color", "lower_type", "backpack", "bag", "confidence"]
    assert record["clothing"]["lower_color"] is None  # the portrait ends at the waist
    assert record["hair"]["rgb"] in cli("describe", path, "--single").stdout


def test_segment_keeps_subdirectories_and_separates_colliding_stems(cli, tmp_path):
    for name in "a.jpg", "a.png", "sub/b.webp":
        save_image(tmp_path / name)
    out = tmp_path / "masks"
    for _ in range(2):  # the second run must not take the first one's masks for images
        assert cli("segment", tmp_path, "--out", out, "--overlay").returncode == 0
    written = {path.relative_to(out).as_posix() for path in out.rglob("*.*")}
    assert written == {f"{name}.{kind}" for name in ("a.jpg", "a.png", "sub/b") for kind in ("png", "overlay.jpg")}
    mask = Image.open(out / "sub" / "b.png")
    assert (mask.mode, mask.size) == ("L", (512, 512))


def test_masks_overwrite_neither_each_other_nor_an_input(tmp_path):
    files = [tmp_path / name for name in ("x/a.jpg", "y/a.jpg", "x/A.png", "x/a.jpg.png")]
    assert len({str(path).lower() for path in assign_mask_paths(find_images(files), tmp_path / "out").values()}) == 4
    with pytest.raises(streamproc.UsageError, match="would overwrite"):
        assign_mask_paths(find_images([tmp_path / "a.png"]), tmp_path)


def test_workers_give_the_same_results_in_the_same_order(cli, tmp_path):
    for number in range(IMAGES_PER_TASK + 2):
        save_image(tmp_path / f"{number}.jpg", ASTRONAUT[number::3, ::3])
    one, two = (
        parse_json_lines(cli("describe", tmp_path, "--single", "--json", "--workers", count)) for count in (1, 2)
    )
    assert one == two
    assert len(one) == IMAGES_PER_TASK + 2
