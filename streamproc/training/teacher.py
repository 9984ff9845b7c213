"""Fine-tunes the teacher of the hair and clothing networks on the labeled subjects."""

import torch
from torch import Tensor

from streamproc.training import backbones, losses
from streamproc.training.augment import match_clothing_to_hair, simulate_resolutions
from streamproc.training.loop import Stage, fit_network
from streamproc.training.networks import PersonTeacher
from streamproc.training.subject_table import SubjectTable, to_label_distributions
from streamproc.training.tensors import draw_flags, draw_indices, use_mixed_precision
from streamproc.training.views import ViewRenderer
from streamproc_segmenter.clothing import CLOTHING_OUTPUTS
from streamproc_segmenter.hair_outputs import HAIR_OUTPUTS

# The relative frequency of each group of subjects in the three kinds of view.
MASK_WEIGHTS: dict[str, float] = {"lfw": 7, "figaro": 7, "street": 7, "street-whole": 2}
FAR_WEIGHTS = MASK_WEIGHTS | {"celeba": 5, "hair_types": 3, "headscarves": 1.5, "hardhat/labeled": 1.5, "peta": 16}
FAR_WEIGHTS |= {"pa100k": 18, "pa100k/labeled": 6, "market": 4, "market/labeled": 4, "crowdhuman/labeled": 20}
CLOSE_WEIGHTS = MASK_WEIGHTS | {"figaro": 10, "celeba": 1, "hair_types": 1, "headscarves": 1, "crowdhuman/labeled": 1}
CLOSE_WEIGHTS |= dict.fromkeys(["peta", "pa100k", "pa100k/labeled", "hardhat/labeled"], 0.1)
BODY_WEIGHTS = {"peta": 24, "pa100k": 48, "pa100k/labeled": 2, "market": 17, "market/labeled": 9}
BALANCED_HAIR_FIELDS, BALANCED_CLOTHING_FIELDS = ("color", "length", "style", "hat"), ("upper_color", "lower_color")
FAR_BATCH_SIZE, CLOSE_BATCH_SIZE, BODY_PAIR_COUNT = 192, 32, 96
MIN_CLOSE_HEAD_PX = 70
MIN_IDENTITY_VIEWS = 4
BACKBONE_RATE, LAYER_RATE_DECAY, HEAD_RATE = 7e-5, 0.85, 2e-3


def train_person_teacher(renderer: ViewRenderer, stage: Stage) -> PersonTeacher:
    table = renderer.table
    identities = number_identities(table)
    teacher = PersonTeacher(backbones.create_siglip(), identity_count=int(identities.max()) + 2)
    hair_labels = to_label_distributions(table.accepted_hair, HAIR_OUTPUTS, BALANCED_HAIR_FIELDS)
    clothing_labels = to_label_distributions(table.accepted_clothing, CLOTHING_OUTPUTS, BALANCED_CLOTHING_FIELDS)
    is_labeled = table.has_mask | ~table.accepted_hair.all(1)
    far_weights = table.compute_weights(FAR_WEIGHTS, is_labeled, hair_labels)
    close_weights = table.compute_weights(CLOSE_WEIGHTS, is_labeled & select_close_subjects(table), hair_labels)
    body_weights = table.compute_weights(BODY_WEIGHTS, select_clothed_subjects(table), clothing_labels)

    def compute_losses(_step: int) -> dict[str, Tensor]:
        far_rows = draw_indices(far_weights, stage.scale_batch(FAR_BATCH_SIZE))
        close_rows = draw_indices(close_weights, stage.scale_batch(CLOSE_BATCH_SIZE))
        body_rows = draw_indices(body_weights, stage.scale_batch(BODY_PAIR_COUNT))
        far_mask, far_attributes = _compute_hair_losses(teacher, renderer, far_rows, is_close=False)
        close_mask, close_attributes = _compute_hair_losses(teacher, renderer, close_rows, is_close=True)
        hair_losses = {"mask": far_mask + close_mask, "hair": far_attributes + 0.2 * close_attributes}
        return hair_losses | _compute_clothing_losses(teacher, renderer, body_rows, identities)

    def get_learning_rate(name: str) -> float:
        match name.split("."):
            case "backbone", "blocks", index, *_:
                return BACKBONE_RATE * LAYER_RATE_DECAY ** (len(teacher.backbone.blocks) - int(index))
            case "backbone", "patch_embed" | "pos_embed", *_:
                return BACKBONE_RATE * LAYER_RATE_DECAY ** len(teacher.backbone.blocks)
            case "backbone", *_:
                return BACKBONE_RATE
        return HEAD_RATE

    fit_network(teacher, compute_losses, get_learning_rate, stage, freeze_batch_norm=True)
    return teacher


def select_close_subjects(table: SubjectTable) -> Tensor:
    return table.is_head & (table.has_mask | (table.head_heights >= MIN_CLOSE_HEAD_PX))


def select_clothed_subjects(table: SubjectTable) -> Tensor:
    """Flag the subjects with clothing labels; without any such labels, flag all, to train the embedding."""
    is_labeled = ~table.accepted_clothing.all(1)
    return is_labeled if is_labeled.any() else table.is_head


def number_identities(table: SubjectTable) -> Tensor:
    """Number the people who have at least MIN_IDENTITY_VIEWS subjects from 0. Other subjects get -1."""
    is_frequent = table.people.bincount()[table.people] >= MIN_IDENTITY_VIEWS
    identities = torch.full_like(table.people, -1)
    identities[is_frequent] = table.people[is_frequent].unique(return_inverse=True)[1]
    return identities


def _compute_hair_losses(
    teacher: PersonTeacher, renderer: ViewRenderer, rows: Tensor, *, is_close: bool
) -> tuple[Tensor, Tensor]:
    table, rendering = renderer.table, renderer.render_heads(rows, is_close=is_close)
    fractions, is_monochrome = losses.to_label_fractions(rendering.mask_labels), draw_flags(0.02, len(rows))
    views = match_clothing_to_hair(rendering.rgb, fractions, draw_flags(0.12, len(rows)))
    views = simulate_resolutions(views, is_monochrome, [160, 256] if is_close else [56, 88, 160, 160], strength=0.7)
    with use_mixed_precision():
        mask, attributes = teacher.predict_hair(views)
    mask_loss = losses.compute_mask_loss(mask, fractions, table.has_mask[rows], table.background_labels[rows])
    mask_loss += 0.3 * losses.compute_hidden_hair_loss(mask, table.is_hair_hidden[rows] & ~table.has_mask[rows])
    attribute_loss = losses.compute_attribute_loss(attributes, table.accepted_hair[rows], HAIR_OUTPUTS, is_monochrome)
    return mask_loss, attribute_loss.mean()


def _compute_clothing_losses(
    teacher: PersonTeacher, renderer: ViewRenderer, rows: Tensor, identities: Tensor
) -> dict[str, Tensor]:
    rows = torch.cat([rows, renderer.table.draw_same_person(rows)])
    views, accepted = renderer.render_bodies(rows)
    is_monochrome = torch.zeros_like(rows, dtype=torch.bool)
    views = simulate_resolutions(views, is_monochrome, [128, 224, 224], strength=0.7)
    with use_mixed_precision():
        logits, embeddings = teacher.predict_clothing(views)
    return {
        "clothing": 0.7 * losses.compute_attribute_loss(logits, accepted, CLOTHING_OUTPUTS, is_monochrome).mean(),
        "contrastive": 0.4 * losses.compute_contrastive_loss(embeddings, renderer.table.people[rows]),
        "identity": 0.3 * losses.compute_identity_loss(embeddings, teacher.identity_proxies, identities[rows]),
    }
