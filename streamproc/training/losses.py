"""The loss functions."""

import torch
from torch import Tensor
from torch.nn import functional as F

from streamproc.training.canvases import DetectorTargets
from streamproc.training.networks import MASK_LABEL_COUNT
from streamproc_segmenter.alignment import HAIR
from streamproc_segmenter.output_layout import OutputLayout

FIELD_WEIGHTS = {"color": 1.0, "length": 1.0, "style": 1.0, "hat": 1.4, "upper_color": 1.0, "lower_color": 1.0}
DEFAULT_FIELD_WEIGHT = 0.5
LABEL_SMOOTHING = 0.03
EMBEDDING_TEMPERATURE = 0.07
EXCLUDED_LOGIT = -1e4


def compute_detector_loss(outputs: tuple[Tensor, Tensor], targets: DetectorTargets) -> Tensor:
    """Return the focal loss of the scores plus the L1 loss of the box codes."""
    logits, codes = outputs[0].float().flatten(1), outputs[1].float().flatten(2).mT
    entropy = F.binary_cross_entropy_with_logits(logits, targets.is_center, reduction="none")
    focus = ((logits.sigmoid() - targets.is_center).abs() + 1e-4) ** 1.5
    score_loss = (targets.score_weights * focus * entropy).sum()
    box_loss = (targets.box_weights * (codes - targets.box_codes).abs().sum(2)).sum()
    return (score_loss + 0.7 * box_loss) / (targets.is_center * targets.score_weights).sum().clamp(min=len(logits))


def compute_attribute_loss(
    logits: Tensor,
    accepted: Tensor,
    layout: OutputLayout,
    is_monochrome: Tensor,
    teacher_logits: Tensor | None = None,
) -> Tensor:
    """Return each view's loss, (n,). Colors are not trained on monochrome views.

    Without a teacher it is the log loss of the `accepted` values. With one, it is the cross-entropy to the mean of the
    teacher's distribution and that distribution restricted to the accepted values.
    """
    losses = []
    for field, span in layout.spans.items():
        log_probabilities, is_rejected = logits[:, span].float().log_softmax(1), ~accepted[:, span]
        if teacher_logits is None:
            log_likelihood = log_probabilities.masked_fill(is_rejected, EXCLUDED_LOGIT).logsumexp(1)
            loss = -log_likelihood.lerp(log_probabilities.mean(1), LABEL_SMOOTHING) * is_rejected.any(1)
        else:
            teacher = teacher_logits[:, span].float()
            target = (teacher.softmax(1) + teacher.masked_fill(is_rejected, EXCLUDED_LOGIT).softmax(1)) / 2
            loss = -(target * log_probabilities).sum(1)
        if field.endswith("color"):
            loss = loss * ~is_monochrome
        losses.append(FIELD_WEIGHTS.get(field, DEFAULT_FIELD_WEIGHT) * loss)
    return torch.stack(losses).sum(0)


def to_label_fractions(mask_labels: Tensor) -> Tensor:
    """Convert (n, h, w) labels to (n, 4, h, w) one-hot floats."""
    return (mask_labels[:, None] == torch.arange(MASK_LABEL_COUNT, device=mask_labels.device).view(-1, 1, 1)).float()


def compute_mask_loss(
    logits: Tensor, fractions: Tensor, is_used: Tensor, background_labels: Tensor | None = None
) -> Tensor:
    """Return the cross-entropy to `fractions` (n, 4, h, w) plus the hair's Dice loss, over the views in `is_used`.

    `background_labels` (n, 4) flags the labels that count as correct on the target's background.
    """
    probabilities = logits.float().softmax(1)
    target = F.interpolate(fractions, logits.shape[2:], mode="bilinear", antialias=True)
    hair, target_hair = probabilities[:, HAIR], target[:, HAIR]
    if background_labels is not None:
        background = (probabilities * background_labels[..., None, None]).sum(1, keepdim=True)
        probabilities = torch.cat([background, probabilities[:, 1:]], 1)
    entropy = -(target * (probabilities + 1e-6).log()).sum(1).mean((1, 2))
    dice = 2 * (hair * target_hair).sum((1, 2)) / ((hair.square() + target_hair.square()).sum((1, 2)) + 1)
    has_hair = target_hair.amax((1, 2)) > 0.5
    return compute_masked_mean(3 * entropy + (1 - dice) * has_hair, is_used)


def compute_hidden_hair_loss(logits: Tensor, is_hair_hidden: Tensor) -> Tensor:
    """Penalize hair in the center of views whose labels say that none is visible, such as under a headscarf."""
    quarter = logits.shape[3] // 4
    hair = logits[:, :, : 3 * quarter, quarter:-quarter].float().softmax(1)[:, HAIR].mean((1, 2))
    return compute_masked_mean(hair, is_hair_hidden)


def compute_contrastive_loss(embeddings: Tensor, people: Tensor) -> Tensor:
    """Return the InfoNCE loss of a batch whose second half shows the people of the first."""
    (first, second), (first_people, second_people) = embeddings.chunk(2), people.chunk(2)
    logits, is_other = first @ second.T / EMBEDDING_TEMPERATURE, first_people[:, None] != second_people
    matches = [logits.log_softmax(axis).masked_fill(is_other, EXCLUDED_LOGIT).logsumexp(axis) for axis in (0, 1)]
    return -torch.cat(matches).mean()


def compute_identity_loss(embeddings: Tensor, proxies: Tensor, identities: Tensor) -> Tensor:
    """Return the cross-entropy of matching each embedding to its person's proxy. An identity of -1 is ignored."""
    logits = embeddings @ F.normalize(proxies).T / EMBEDDING_TEMPERATURE
    return F.cross_entropy(logits, identities, ignore_index=-1, reduction="sum") / len(identities)


def compute_masked_mean(values: Tensor, is_used: Tensor) -> Tensor:
    return (values * is_used).sum() / is_used.sum().clamp(min=1)
