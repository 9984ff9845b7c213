"""The papers' methods through the product's interfaces, and their targets on the test splits."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from skimage.data import astronaut

import streamproc
from benchmarks.papers import experiments
from benchmarks.papers.crops import crop_heads
from streamproc.datasets.samples import read_split
from streamproc.evaluation.scores import compute_f_measure
from streamproc_segmenter.alignment import HAIR
from streamproc_segmenter.papers.adapters import ENDINGS, SOLVERS
from tests.support import clips

METHODS = [*ENDINGS, *SOLVERS]


@pytest.mark.parametrize("method", METHODS)
def test_configured_method_finds_the_hair_that_the_default_does(method, tmp_path):
    (config := tmp_path / "config.yaml").write_text(f"method: {method}\nregression: knn\n")
    photo = astronaut()[:260, 100:350]
    labels, default = streamproc.segment(photo, single=True, config=config), streamproc.segment(photo, single=True)
    assert (labels == streamproc.segment(photo, single=True, method=method, regression="knn")).all()
    assert 0.5 < compute_f_measure(labels == HAIR, default == HAIR) < 1


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", METHODS)
def test_black_tiny_and_cut_off_images_give_a_result(method):
    for rgb in np.zeros((90, 90, 3), np.uint8), np.zeros((1, 1, 3), np.uint8), astronaut()[50:260, 200:400]:
        assert streamproc.segment(rgb, single=True, method=method).shape == rgb.shape[:2]
        (head,) = streamproc.describe(rgb, single=True, method=method)
        assert np.isfinite(head.hair.vector).all()


@pytest.mark.parametrize("method", ["wang2014", *SOLVERS])
def test_video_is_indexed_with_each_method(method, tmp_path):
    streamproc.index(clips.write_clip(tmp_path / "walk.mp4"), db=tmp_path / "db", method=method, workers=1)
    (track,) = streamproc.query(db=tmp_path / "db")
    streamproc.index(tmp_path / "walk.mp4", db=tmp_path / "default", workers=1)
    (default_track,) = streamproc.query(db=tmp_path / "default")
    assert track.hair.rgb not in (None, default_track.hair.rgb)  # it is measured under the method's own mask


def test_lfw_targets_are_met(data):
    crop_heads(samples := read_split(data, "masks/lfw", "test"))
    scores = {name: experiments.score_whole_images(samples, name) for name in ["wang2014", "wang2014-coarse", *SOLVERS]}
    assert scores["wang2014"]["f"] >= max(0.70, scores["wang2014-coarse"]["f"] + 0.08)
    assert scores["lee2008-cut"]["error"] <= 0.088 and scores["lee2008-lbp"]["error"] <= 0.094


def test_horses_reach_the_papers_figures(data):
    scores = experiments.score_horses(data / "masks/horses", experiments.HORSE_MARGIN)
    assert scores["accuracy"] >= 0.931 and scores["f"] >= 0.839


def test_one_command_writes_the_reproduction_page_and_its_plots(data, tmp_path):
    command = [sys.executable, "-m", "benchmarks.papers", data, "--count", "12", "--out", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    page = (tmp_path / "reproduction.md").read_text(encoding="utf-8")
    plots = list(tmp_path.glob("images/*.png"))
    assert len(plots) == 3 and all(f"(images/{plot.name})" in page for plot in plots)
    assert " nan" not in page
