"""The resumable optimization loop of every network."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from streamproc.training.tensors import DEVICE

log = logging.getLogger(__name__)

CHECKPOINT_INTERVAL_S = 60.0
WARMUP_STEPS = 150
MAX_GRADIENT_NORM = 3.0
WEIGHT_DECAY = 0.04
FROZEN_BATCH_NORM_PROGRESS = 0.8


@dataclass(frozen=True)
class Stage:
    """The training of one network. It ends after `step_count` steps or `time_limit_s`, whichever is first."""

    checkpoint_path: Path
    step_count: int
    time_limit_s: float = math.inf
    batch_scale: float = 1.0
    seed: int = 0

    def scale_batch(self, batch_size: int) -> int:
        return max(round(batch_size * self.batch_scale), 2)


def fit_network(
    network: nn.Module,
    compute_losses: Callable[[int], dict[str, Tensor]],
    get_learning_rate: Callable[[str], float],
    stage: Stage,
    *,
    freeze_batch_norm: bool = False,
) -> None:
    """Train `network` from the stage's last checkpoint, and leave it on the device in evaluation mode.

    `compute_losses` maps a step number to named losses. Each step is seeded, so resuming does not change the result.
    `get_learning_rate` maps a parameter's name to its peak rate. `freeze_batch_norm` ends the training on the running
    statistics, which a network needs if its batches differ in resolution.
    """
    network.to(DEVICE, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = _create_optimizer(network, get_learning_rate)
    step, elapsed_s = 0, 0.0
    if stage.checkpoint_path.exists():
        checkpoint = torch.load(stage.checkpoint_path, map_location=DEVICE)
        network.load_state_dict(checkpoint["network"])
        optimizer.load_state_dict(checkpoint["optimizer"])
        step, elapsed_s = checkpoint["step"], checkpoint["elapsed_s"]
    saved_at_s = elapsed_s

    def get_progress() -> float:
        return max(step / stage.step_count, elapsed_s / stage.time_limit_s)

    while (progress := get_progress()) < 1:
        start_s = time.monotonic()
        torch.manual_seed(stage.seed * 1_000_003 + step)
        for group in optimizer.param_groups:
            group["lr"] = group["peak_lr"] * min((step + 1) / WARMUP_STEPS, (1 + math.cos(math.pi * progress)) / 2)
        if freeze_batch_norm and progress >= FROZEN_BATCH_NORM_PROGRESS:
            for module in network.modules():
                module.training &= not isinstance(module, nn.BatchNorm2d)
        losses = compute_losses(step)
        torch.stack([*losses.values()]).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimizer.step()
        optimizer.zero_grad()
        step, elapsed_s = step + 1, elapsed_s + time.monotonic() - start_s
        if elapsed_s - saved_at_s >= CHECKPOINT_INTERVAL_S or get_progress() >= 1:
            state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
            save_checkpoint(state | {"step": step, "elapsed_s": elapsed_s}, stage.checkpoint_path)
            saved_at_s = elapsed_s
            summary = ", ".join(f"{name} {loss.item():.3f}" for name, loss in losses.items())
            log.info("%s: step %d, %.0f%%; losses: %s", stage.checkpoint_path.stem, step, 100 * progress, summary)
    network.eval()


def save_checkpoint(state: object, path: Path) -> None:
    """Write `state` atomically."""
    temporary_path = path.with_suffix(".tmp")
    torch.save(state, temporary_path)
    temporary_path.replace(path)


def _create_optimizer(network: nn.Module, get_learning_rate: Callable[[str], float]) -> torch.optim.Optimizer:
    """Return AdamW without weight decay on biases and normalization parameters."""
    groups: dict[tuple[float, bool], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        groups.setdefault((get_learning_rate(name), parameter.ndim > 1), []).append(parameter)
    settings = [
        {"params": parameters, "peak_lr": rate, "weight_decay": WEIGHT_DECAY * has_decay}
        for (rate, has_decay), parameters in groups.items()
    ]
    return torch.optim.AdamW(settings, betas=(0.9, 0.98))
