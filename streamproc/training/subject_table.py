"""The subjects as tensors on the device, and their sampling weights."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from streamproc.training.corpus import Corpus
from streamproc.training.networks import MASK_LABEL_COUNT
from streamproc.training.subjects import NEGATIVE_GROUP, Subject, encode_labels
from streamproc.training.tensors import DEVICE, draw_uniform
from streamproc_segmenter.alignment import BACKGROUND, HAIR, HAT, estimate_head_height
from streamproc_segmenter.clothing import CLOTHING_OUTPUTS
from streamproc_segmenter.hair_outputs import HAIR_OUTPUTS
from streamproc_segmenter.output_layout import HIDDEN, OutputLayout

DEFAULT_GROUP_WEIGHT = 3.0
BALANCING_EXPONENT = 0.4


class SubjectTable:
    """Each tensor has one row per subject."""

    def __init__(self, corpus: Corpus, subjects: Sequence[Subject]) -> None:
        samples = [corpus.samples[subject.sample_index] for subject in subjects]
        self.image_indices = _to_tensor([subject.sample_index for subject in subjects])
        boxes = np.array([subject.box for subject in subjects], np.float32)
        self.boxes, self.head_heights = _to_tensor(boxes), _to_tensor(estimate_head_height(boxes))
        self.group_names, groups = np.unique([subject.group for subject in subjects], return_inverse=True)
        self.groups = _to_tensor(groups)
        self.accepted_hair = _to_tensor([encode_labels(subject.labels, HAIR_OUTPUTS) for subject in subjects])
        self.accepted_clothing = _to_tensor([encode_labels(subject.labels, CLOTHING_OUTPUTS) for subject in subjects])
        self.is_head = _to_tensor([subject.group != NEGATIVE_GROUP for subject in subjects])
        self.is_box_estimated = _to_tensor([subject.is_box_estimated for subject in subjects])
        self.is_hair_hidden = _to_tensor([subject.labels.get("color") == {HIDDEN} for subject in subjects])
        self.is_held_out = _to_tensor([sample.is_held_out for sample in samples])
        self.is_in_scene = _to_tensor([sample.is_scene for sample in samples])
        self.is_pedestrian = _to_tensor([corpus.is_pedestrian(sample) for sample in samples])
        self.has_mask = _to_tensor([sample.kind == "masks" for sample in samples])
        self.background_labels = self._find_background_labels(corpus, subjects)

        names = [f"{sample.set_name}/{sample.person}" if sample.person else str(i) for i, sample in enumerate(samples)]
        _, people, counts = np.unique(names, return_inverse=True, return_counts=True)
        self.people = _to_tensor(people)
        self._rows_by_person, self._person_counts = self.people.argsort(stable=True), _to_tensor(counts)
        self._person_starts = self._person_counts.cumsum(0) - self._person_counts

    def _find_background_labels(self, corpus: Corpus, subjects: Sequence[Subject]) -> Tensor:
        """Return (n, 4): the labels that the background of each mask may contain, as its set does not annotate them."""
        is_unannotated = torch.ones(len(self.group_names), MASK_LABEL_COUNT, dtype=torch.bool, device=DEVICE)
        for subject, group in zip(subjects, self.groups.tolist(), strict=True):
            if corpus.samples[subject.sample_index].kind == "masks":
                labels = corpus.atlas.get_image(subject.sample_index)[3]
                is_unannotated[group].index_fill_(0, labels.flatten().long(), False)
        background_labels = is_unannotated[self.groups]
        background_labels[:, HAT] &= self.accepted_hair[:, HAIR_OUTPUTS.columns.index(("hat", "hat"))]
        background_labels[:, BACKGROUND], background_labels[:, HAIR] = True, False
        return background_labels

    def draw_same_person(self, rows: Tensor) -> Tensor:
        """Return a random subject of the person of each of `rows`."""
        people = self.people[rows]
        offsets = (draw_uniform(0, 0.9999, len(rows)) * self._person_counts[people]).long()
        return self._rows_by_person[self._person_starts[people] + offsets]

    def compute_weights(
        self, group_weights: Mapping[str, float], is_eligible: Tensor, distributions: Sequence[Tensor] = ()
    ) -> Tensor:
        """Divide each group's weight among its eligible training subjects, in favor of rare values and large heads.

        `distributions` has one (n, values) tensor per field to balance, with zeros for an unlabeled subject.
        """
        is_eligible = is_eligible & ~self.is_held_out
        weights = torch.zeros(len(self.groups), device=DEVICE)
        for group, name in enumerate(self.group_names):
            rows = (is_eligible & (self.groups == group)).nonzero()[:, 0]
            balance = torch.ones(len(rows), device=DEVICE)
            for distribution in distributions:
                rarity = (len(rows) / (distribution[rows].sum(0) + 20)) ** BALANCING_EXPONENT
                balance = balance.maximum(distribution[rows] @ rarity)
            balance *= torch.where(self.is_in_scene[rows], (self.head_heights[rows] / 40).clamp(max=1.5), 1)
            weights[rows] = group_weights.get(name, DEFAULT_GROUP_WEIGHT) * balance / balance.sum()
        return weights


def to_label_distributions(accepted: Tensor, layout: OutputLayout, fields: Sequence[str]) -> list[Tensor]:
    """Return, for each of `fields`, a uniform distribution over the accepted values; zeros if all are accepted."""
    parts = [accepted[:, layout.spans[field]] for field in fields]
    return [part / part.sum(1, keepdim=True) * ~part.all(1, keepdim=True) for part in parts]


def _to_tensor(values: Sequence[object] | np.ndarray) -> Tensor:
    return torch.from_numpy(np.array(values)).to(DEVICE)
