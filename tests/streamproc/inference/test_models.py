import hashlib
import shutil
from importlib.resources import files

import pytest
from skimage import data

import streamproc
from streamproc.config.settings import Settings
from streamproc.inference.models import load_models
from streamproc.media.image import ArrayImage
from streamproc.pipeline import Pipeline
from tests.support import clips


@pytest.fixture
def model_directory(tmp_path):
    for package in "streamproc_detectors", "streamproc_segmenter":
        shutil.copytree(files(package) / "models", tmp_path, dirs_exist_ok=True)
    return tmp_path


def test_cameras_with_different_analysis_settings_share_models():
    assert load_models(Settings()) is load_models(Settings(fps=4, min_head_px=40, ignore=[[(0, 0), (1, 0), (1, 1)]]))
    assert load_models(Settings()) is not load_models(Settings(regression="knn"))


def test_model_id_covers_the_vector_weights_and_analysis_id_also_the_detector(model_directory):
    (model_directory / "head.onnx").write_bytes(b"other weights")
    shipped, changed = load_models(Settings()), load_models(Settings(models=model_directory))
    assert changed.model_id == shipped.model_id
    assert changed.analysis_id != shipped.analysis_id
    with pytest.raises(streamproc.UsageError, match=r"head\.onnx"):
        changed.load_all()


def test_directory_of_release_0_1_describes_hair_without_clothing(model_directory):
    (model_directory / "clothing.onnx").unlink()
    [person] = streamproc.describe(data.astronaut(), single=True, models=model_directory)
    pipeline = Pipeline(Settings(models=model_directory))
    for index, rgb in enumerate(clips.render_frames(2, [clips.Walk(0, 2)], fps=5)):
        pipeline.update(ArrayImage(rgb), index / 5)
    [track] = pipeline.finish()
    for result in person, track:
        assert result.hair.length == "short"
        assert (result.clothing.probabilities, result.clothing.vector) == ({}, None)
    hair_bytes = b"".join((model_directory / name).read_bytes() for name in ("hair.onnx", "hair.npz"))
    assert track.model == f"hair-{hashlib.sha256(hair_bytes).hexdigest()[:12]}"


@pytest.mark.parametrize("provider", ["NoSuchExecutionProvider", "AzureExecutionProvider"])
def test_provider_that_cannot_run_the_models_is_an_error_and_not_a_fallback(provider):
    with pytest.raises(streamproc.UsageError, match=provider):
        streamproc.detect(data.astronaut(), provider=provider)
