import shutil
from functools import partial
from pathlib import Path

import pytest

import streamproc
from streamproc.cli.models import train
from streamproc.errors import UsageError

pytestmark = pytest.mark.training

MODEL_FILES = "head.onnx", "hair.onnx", "hair.npz", "clothing.onnx", "wang2014.npz", "lee2008.npz"
STEP_COUNTS = {"teacher_steps": 2, "head_steps": 2, "hair_steps": 2, "clothing_steps": 2}
LABELS_DIRECTORY = Path(__file__).parents[3] / "labels"


@pytest.fixture
def small_data(data, tmp_path):
    """A few images of each kind."""
    for name, count in ("heads/hardhat", 8), ("heads/nobody", 4), ("masks/street", 40), ("attributes/peta", 8):
        source, target = data / name / "train", tmp_path / "data" / name / "train"
        target.mkdir(parents=True)
        stems = {path.stem for path in sorted(source.glob("*.webp"))[:count]}
        for path in source.iterdir():
            if path.suffix == ".csv":
                header, *rows = path.read_text().splitlines()
                (target / path.name).write_text("\n".join([header, *(r for r in rows if r.split(".")[0] in stems)]))
            elif path.stem in stems:
                shutil.copyfile(path, target / path.name)
    return tmp_path / "data"


@pytest.fixture
def untrained_backbones(monkeypatch):
    """The real teachers are downloads of 1.6 GB, and take minutes on a CPU."""
    from timm import create_model

    from streamproc.training import backbones

    for name, create_backbone in {
        "create_convnext": partial(create_model, "test_convnext", num_classes=0),
        "create_siglip": partial(create_model, "test_vit", num_classes=0, dynamic_img_size=True),
        "create_resnet": partial(create_model, "resnet18", features_only=True, layers=(2, 2, 2, 1)),
        "create_mobilenet": partial(create_model, "mobilenetv4_conv_small", features_only=True),
    }.items():
        monkeypatch.setattr(backbones, name, create_backbone)


@pytest.mark.usefixtures("untrained_backbones")
def test_training_writes_usable_models_and_refuses_to_resume_on_other_data(small_data, tmp_path):
    output_directory, portrait = tmp_path / "models", min(small_data.glob("masks/street/train/*.webp"))
    run_training = partial(train, small_data, output_directory, LABELS_DIRECTORY, batch_scale=0.01, **STEP_COUNTS)
    run_training()

    assert [name for name in MODEL_FILES if not (output_directory / name).exists()] == []
    [own], [shipped] = (streamproc.describe(portrait, single=True, models=path) for path in (output_directory, None))
    assert own.hair.probabilities != shipped.hair.probabilities

    min(small_data.glob("heads/nobody/train/*.webp")).unlink()
    with pytest.raises(UsageError, match="use a new --out"):
        run_training()


def test_a_directory_without_masks_is_refused(cli, tmp_path):
    result = cli("train", tmp_path, "--out", tmp_path / "out")
    assert result.returncode == 2
    assert "masks/SET/train" in result.stderr
