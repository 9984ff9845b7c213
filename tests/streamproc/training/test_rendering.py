"""Training views agree with their targets, and with the crops of inference."""

import numpy as np
import pytest
from PIL import Image

from streamproc.analysis.crops import BodyCrop, HeadCrop
from streamproc.datasets.samples import LabeledSample
from streamproc.media.image import ArrayImage, resample

pytestmark = pytest.mark.training

HEAD_BOX = np.array([120.0, 60, 160, 110])


def make_corpus(directory, pixels):
    from streamproc.training.corpus import Corpus

    Image.fromarray(pixels).save(directory / "scene.png")
    sample = LabeledSample(directory / "scene.png", "heads", "own", boxes=HEAD_BOX[None])
    assert not sample.is_held_out
    return Corpus({"heads/own": [sample]})


def test_views_without_jitter_are_the_crops_of_inference(tmp_path):
    import torch

    from streamproc.training.subject_table import SubjectTable
    from streamproc.training.subjects import list_subjects
    from streamproc.training.views import ViewRenderer

    pixels = resample(np.random.default_rng(0).integers(256, size=(14, 10, 3), dtype=np.uint8), (300, 420))
    corpus = make_corpus(tmp_path, pixels)
    renderer = ViewRenderer(corpus, SubjectTable(corpus, list_subjects(corpus, corpus.get_annotated_boxes())))
    rows, image = torch.zeros_like(renderer.table.groups), ArrayImage(pixels)
    for views, expected in (
        (renderer.render_heads(rows, is_close=False, jitter=0).rgb, HeadCrop.from_image(image, HEAD_BOX).rgb),
        (renderer.render_heads(rows, is_close=True, jitter=0).rgb, HeadCrop.from_image(image, HEAD_BOX, 0).rgb),
        (renderer.render_bodies(rows, jitter=0)[0], BodyCrop.from_image(image, HEAD_BOX).view),
    ):
        actual = resample(255 * views[0].permute(1, 2, 0).cpu().numpy(), expected.shape[1::-1])
        assert abs(actual - expected).mean() < 3


def test_the_center_cells_of_a_canvas_lie_on_heads(tmp_path, monkeypatch):
    import torch

    from streamproc.training import canvases

    pixels = np.zeros((240, 300, 3), np.uint8)
    pixels[60:110, 120:160] = 255
    monkeypatch.setattr(canvases, "simulate_camera", lambda images, *_, **__: images)
    torch.manual_seed(0)
    images, targets = canvases.CanvasSampler(make_corpus(tmp_path, pixels), None, 128, scale=1).draw_batch(16)
    canvas, cell = targets.is_center.nonzero().T
    codes = targets.box_codes[canvas, cell]
    centers = 8 * (torch.stack([cell % 16, cell // 16], 1) + 0.5) + codes[:, :2] * 32 * codes[:, 2:].exp()
    x, y = centers.long().clamp(0, 127).T
    assert len(canvas.unique()) >= 10
    assert (images[canvas, 0, y, x] > 0.3).float().mean() > 0.95
