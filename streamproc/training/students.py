"""Distills the shipped hair and clothing networks: the teacher sees a clean view, and the student a degraded one."""

import torch
from torch import Tensor
from torch.nn import functional as F

from streamproc.training import backbones, losses
from streamproc.training import teacher as teacher_training
from streamproc.training.augment import add_lamps, match_clothing_to_hair, simulate_resolutions
from streamproc.training.loop import Stage, fit_network
from streamproc.training.networks import ClothingNetwork, HairNetwork, PersonTeacher
from streamproc.training.subject_table import to_label_distributions
from streamproc.training.subjects import NEGATIVE_GROUP
from streamproc.training.tensors import (
    DEVICE,
    draw_flags,
    draw_indices,
    draw_uniform,
    get_constant,
    resize_images,
    use_mixed_precision,
)
from streamproc.training.views import FAR_PX, ViewRenderer
from streamproc_segmenter.alignment import CLOSE_VIEW_PX, FAR_VIEW_PX, HEAD_CENTER, VERIFIER_VIEW_PX
from streamproc_segmenter.clothing import BODY_VIEW_SIZE, CLOTHING_OUTPUTS
from streamproc_segmenter.hair_outputs import HAIR_OUTPUTS

# The relative frequency of each group of subjects. The teacher labels the heads of the scenes.
SCENE_WEIGHTS = {"crowdhuman": 34, "voc": 4, "cctv": 1.5, "night": 0.5, "scut": 2, "crowd": 3, "hardhat": 1.5}
FAR_WEIGHTS = teacher_training.FAR_WEIGHTS | SCENE_WEIGHTS | {"crowdhuman/labeled": 10, NEGATIVE_GROUP: 16}
CLOSE_WEIGHTS = teacher_training.CLOSE_WEIGHTS | {"celeba": 6, "hair_types": 6, "crowdhuman": 6, "voc": 2}
CLOSE_WEIGHTS |= dict.fromkeys(["cctv", "night", "scut", "crowd", "hardhat"], 0.1)
BODY_WEIGHTS = teacher_training.BODY_WEIGHTS | SCENE_WEIGHTS | {"hardhat/labeled": 0, "crowdhuman/labeled": 2}
FAR_BATCH_SIZE, CLOSE_BATCH_SIZE, BODY_BATCH_SIZE = 384, 96, 384
# The heights at which views are recorded. A head window of 48 px holds a head of 20 px.
FAR_HEIGHTS_PX, CLOSE_HEIGHTS_PX, BODY_HEIGHTS_PX = [40, 56, 80, 112, 160, 160], [160, 256], [80, 128, 160, 224]
HAIR_LEARNING_RATE, CLOTHING_LEARNING_RATE = 8e-4, 2e-3


def train_hair_network(renderer: ViewRenderer, teacher: PersonTeacher, stage: Stage) -> HairNetwork:
    network, table = HairNetwork(backbones.create_resnet()), renderer.table
    far_batch_size, close_batch_size = stage.scale_batch(FAR_BATCH_SIZE), stage.scale_batch(CLOSE_BATCH_SIZE)
    predicted = _predict_hair_distributions(renderer, teacher, far_batch_size)
    far_weights = table.compute_weights(FAR_WEIGHTS, torch.ones_like(table.is_head), predicted)
    close_weights = table.compute_weights(CLOSE_WEIGHTS, teacher_training.select_close_subjects(table), predicted)

    def compute_losses(step: int) -> dict[str, Tensor]:
        """Far views train in every step. Close views and the verifier's small views alternate."""
        rows = draw_indices(far_weights, far_batch_size)
        views, far_losses = _compute_hair_losses(network, teacher, renderer, rows, is_close=False)
        if step % 2:
            with use_mixed_precision():
                logits = network(resize_images(views, VERIFIER_VIEW_PX)).is_head
            return far_losses | {"small verifier": _compute_verifier_loss(logits, renderer, rows)}
        rows = draw_indices(close_weights, close_batch_size)
        _, close_losses = _compute_hair_losses(network, teacher, renderer, rows, is_close=True)
        return far_losses | {f"close {name}": loss for name, loss in close_losses.items()}

    fit_network(network, compute_losses, lambda _: HAIR_LEARNING_RATE, stage, freeze_batch_norm=True)
    return network


def train_clothing_network(renderer: ViewRenderer, teacher: PersonTeacher, stage: Stage) -> ClothingNetwork:
    network, table = ClothingNetwork(backbones.create_mobilenet()), renderer.table
    fields = teacher_training.BALANCED_CLOTHING_FIELDS
    labels = to_label_distributions(table.accepted_clothing, CLOTHING_OUTPUTS, fields)
    is_eligible = teacher_training.select_clothed_subjects(table) | (table.is_in_scene & table.is_head)
    weights = table.compute_weights(BODY_WEIGHTS, is_eligible, labels)

    def compute_losses(_step: int) -> dict[str, Tensor]:
        views, accepted = renderer.render_bodies(draw_indices(weights, stage.scale_batch(BODY_BATCH_SIZE)))
        with torch.no_grad(), use_mixed_precision():
            target = teacher.predict_clothing(views)
        is_monochrome = draw_flags(0.04, len(views))
        views = resize_images(simulate_resolutions(views, is_monochrome, BODY_HEIGHTS_PX, 0.8), BODY_VIEW_SIZE[::-1])
        with use_mixed_precision():
            logits, embeddings = network(views)
        attribute_loss = losses.compute_attribute_loss(
            logits, accepted, CLOTHING_OUTPUTS, is_monochrome, target.attribute_logits
        )
        similarity = (embeddings * target.embeddings).sum(1)
        return {"attributes": attribute_loss.mean(), "embedding": 5 * (1 - similarity).mean()}

    fit_network(network, compute_losses, lambda _: CLOTHING_LEARNING_RATE, stage)
    return network


@torch.no_grad()
def _predict_hair_distributions(renderer: ViewRenderer, teacher: PersonTeacher, batch_size: int) -> list[Tensor]:
    """Return the teacher's distribution of each balanced field for every subject, to oversample rare values."""
    subject_count, batches = len(renderer.table.is_head), []
    for start in range(0, subject_count, batch_size):
        rows = torch.arange(start, start + batch_size, device=DEVICE) % subject_count  # one shape compiles once
        views = renderer.render_heads(rows, is_close=False, jitter=0).rgb
        with use_mixed_precision():
            batches.append(teacher.predict_hair(views)[1].float())
    logits, is_head = torch.cat(batches)[:subject_count], renderer.table.is_head[:, None]
    spans = [HAIR_OUTPUTS.spans[field] for field in teacher_training.BALANCED_HAIR_FIELDS]
    return [logits[:, span].softmax(1) * is_head for span in spans]


def _compute_hair_losses(
    network: HairNetwork, teacher: PersonTeacher, renderer: ViewRenderer, rows: Tensor, *, is_close: bool
) -> tuple[Tensor, dict[str, Tensor]]:
    """Return the degraded views and the losses."""
    table, count, rendering = renderer.table, len(rows), renderer.render_heads(rows, is_close=is_close)
    with torch.no_grad(), use_mixed_precision():
        teacher_mask, teacher_attributes = teacher.predict_hair(rendering.rgb)
    teacher_fractions, is_head = teacher_mask.float().softmax(1), table.is_head[rows]
    is_monochrome = draw_flags(0.05, count)
    views = match_clothing_to_hair(rendering.rgb, teacher_fractions, draw_flags(0.1, count))
    if not is_close:
        centers = FAR_PX * get_constant(*HEAD_CENTER).expand(count, 2)
        views = add_lamps(views, centers, FAR_PX * draw_uniform(0.1, 0.22, count), ~is_head & draw_flags(0.06, count))
    views = simulate_resolutions(views, is_monochrome, CLOSE_HEIGHTS_PX if is_close else FAR_HEIGHTS_PX, 0.8)
    with use_mixed_precision():
        logits = network(resize_images(views, CLOSE_VIEW_PX if is_close else FAR_VIEW_PX))
    fractions = losses.to_label_fractions(rendering.mask_labels)
    annotated = losses.compute_mask_loss(logits.mask, fractions, table.has_mask[rows], table.background_labels[rows])
    attribute_loss = losses.compute_attribute_loss(
        logits.attributes, table.accepted_hair[rows], HAIR_OUTPUTS, is_monochrome, teacher_attributes
    )
    return views, {
        "mask": 1.5 * losses.compute_mask_loss(logits.mask, teacher_fractions, is_head) + annotated,
        "attributes": (0.5 if is_close else 1) * losses.compute_masked_mean(attribute_loss, is_head),
        "verifier": _compute_verifier_loss(logits.is_head, renderer, rows),
    }


def _compute_verifier_loss(logits: Tensor, renderer: ViewRenderer, rows: Tensor) -> Tensor:
    target = 0.005 + 0.99 * renderer.table.is_head[rows]
    entropy = F.binary_cross_entropy_with_logits(logits[:, 0].float(), target, reduction="none")
    return losses.compute_masked_mean(entropy, ~renderer.table.is_box_estimated[rows])
