import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

import streamproc
from streamproc.errors import InputError, UsageError
from streamproc.evaluation.scores import compute_f_measure
from streamproc.stills.object_model import read_mask


def draw_mushroom(rng, size=(90, 70)):
    mask = np.zeros(size[::-1], np.uint8)
    x, y, radius = rng.integers([40, 30, 20], [50, 38, 30])
    cv2.ellipse(mask, (x, y), (radius, 20), 0, 180, 360, 1, -1)
    mask[y : y + 25, x - 6 : x + 6] = 1
    colors = rng.normal([(70, 130, 80), (190, 80, 70)], 15)
    return (colors[mask] + rng.normal(0, 8, (*mask.shape, 3))).clip(0, 255).astype(np.uint8), mask


@pytest.fixture
def directory(tmp_path):
    rng, directory = np.random.default_rng(0), tmp_path / "mushrooms"
    directory.mkdir()
    for n in range(8):
        rgb, mask = draw_mushroom(rng)
        Image.fromarray(rgb).save(directory / f"{n}.jpg")
        Image.fromarray(mask * 255).save(directory / f"{n}.png")
    return directory


def matches_mask(labels, mask):
    return labels.shape == mask.shape and compute_f_measure(labels == 1, mask == 1) > 0.9


def test_commands_fit_a_class_and_apply_it_past_a_bad_image(cli, directory, tmp_path):
    rgb, mask = draw_mushroom(np.random.default_rng(1))
    Image.fromarray(rgb).save(tmp_path / "new.png")
    (tmp_path / "bad.jpg").write_text("not an image")
    model = tmp_path / "models" / "mushroom.npz"
    assert cli("imi", "fit", directory, "--out", model, "--mirror").returncode == 0
    process = cli(
        "imi", "apply", model, tmp_path / "bad.jpg", tmp_path / "new.png", "--out", tmp_path / "out", "--overlay"
    )
    assert process.returncode == 1 and "bad.jpg: not an image" in process.stderr
    assert matches_mask(np.asarray(Image.open(tmp_path / "out" / "new.png")), mask)
    assert (tmp_path / "out" / "new.overlay.jpg").exists()


def test_masks_in_a_directory_of_their_own_can_mark_several_classes(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "masks").mkdir()
    for n in range(6):
        rgb, mask = draw_mushroom(rng)
        mask *= 7
        mask[:10] = 3
        Image.fromarray(rgb).save(tmp_path / f"{n}.png")
        Image.fromarray(mask).save(tmp_path / "masks" / f"{n}.PNG")
    model = streamproc.ObjectModel.fit_folder(tmp_path, masks=tmp_path / "masks", label=7)
    rgb, mask = draw_mushroom(rng)
    assert matches_mask(model.segment(rgb, regression="knn"), mask)
    assert model.segment(rgb[:1, :1]).shape == (1, 1)
    with pytest.raises(UsageError, match="use lasso, knn"):
        model.segment(rgb, regression="median")
    with pytest.raises(UsageError, match="--masks"):
        streamproc.ObjectModel.fit_folder(tmp_path)


@pytest.mark.parametrize("form", ["1", "L", "P", "RGB", "RGBA", "I;16", "cut out"])
def test_mask_reads_the_same_however_it_was_saved(form, tmp_path):
    rgb, mask = draw_mushroom(np.random.default_rng(0))
    image = Image.fromarray(mask * 255)
    image = Image.fromarray(np.dstack([rgb, mask * 255])) if form == "cut out" else image.convert(form)
    image.save(tmp_path / "mask.png")
    assert ((read_mask(tmp_path / "mask.png") != 0) == mask).all()


@pytest.mark.parametrize(
    ("corrupt", "error", "message"),
    [
        (lambda directory: (directory / "3.png").unlink(), InputError, "3.jpg has no mask"),
        (lambda directory: (directory / "3.png").write_bytes(b""), InputError, "3.png: not an image"),
        (lambda directory: Image.new("L", (5, 5)).save(directory / "3.png"), InputError, "make it 90x70"),
        (lambda directory: [path.unlink() for path in directory.glob("[0-4].*")], UsageError, "at least 5"),
        (
            lambda directory: [Image.new("L", (90, 70)).save(path) for path in directory.glob("*.png")],
            UsageError,
            "nothing",
        ),
        (
            lambda directory: [Image.new("L", (90, 70), 9).save(p) for p in directory.glob("*.png")],
            UsageError,
            "everything",
        ),
        (shutil.rmtree, UsageError, "not a directory"),
    ],
)
def test_faulty_directory_is_refused_with_the_cause(directory, corrupt, error, message):
    corrupt(directory)
    with pytest.raises(error, match=message):
        streamproc.ObjectModel.fit_folder(directory)


def test_what_is_not_a_model_is_refused_and_never_unpickled(tmp_path):
    (tmp_path / "empty.npz").touch()
    (tmp_path / "text.npz").write_text("hello")
    np.savez(tmp_path / "other.npz", x=[1])
    np.savez(tmp_path / "pickled.npz", **{"bayes.location": np.array([{}])})
    np.save(tmp_path / "array.npy", [1])
    for path in [*tmp_path.iterdir(), tmp_path / "missing.npz", tmp_path]:
        with pytest.raises(UsageError, match="imi fit"):
            streamproc.ObjectModel.load(path)
