"""Trains the head detector: a teacher on the annotated boxes, and the shipped network on the teacher's too."""

from collections.abc import Callable

from torch import Tensor, nn

from streamproc.training import backbones
from streamproc.training.canvases import CanvasSampler
from streamproc.training.corpus import Corpus, HeadBoxes
from streamproc.training.loop import Stage, fit_network
from streamproc.training.losses import compute_detector_loss
from streamproc.training.networks import DetectorNetwork, DetectorTeacher
from streamproc.training.tensors import use_mixed_precision

TEACHER_CANVAS_PX, TEACHER_BATCH_SIZE = 384, 48
CANVAS_PX, BATCH_SIZE = 224, 192


def train_detector_teacher(corpus: Corpus, stage: Stage) -> DetectorTeacher:
    teacher = DetectorTeacher(backbones.create_convnext())
    sampler = CanvasSampler(corpus, None, TEACHER_CANVAS_PX, scale=2)
    compute_losses = _make_loss_function(teacher, sampler, stage.scale_batch(TEACHER_BATCH_SIZE))
    fit_network(teacher, compute_losses, lambda name: 1.5e-4 if name.startswith("backbone") else 1.5e-3, stage)
    return teacher


def train_detector(corpus: Corpus, heads: HeadBoxes, stage: Stage) -> DetectorNetwork:
    network = DetectorNetwork()
    sampler = CanvasSampler(corpus, heads, CANVAS_PX, scale=1)
    fit_network(network, _make_loss_function(network, sampler, stage.scale_batch(BATCH_SIZE)), lambda _: 4e-3, stage)
    return network


def _make_loss_function(
    network: nn.Module, sampler: CanvasSampler, batch_size: int
) -> Callable[[int], dict[str, Tensor]]:
    def compute_losses(_step: int) -> dict[str, Tensor]:
        canvases, targets = sampler.draw_batch(batch_size)
        with use_mixed_precision():
            outputs = network(canvases)
        return {"detection": compute_detector_loss(outputs, targets)}

    return compute_losses
