"""What the pipeline reports of one track, and its conversion to and from the stored form."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamproc_detectors.boxes import get_centers, get_sizes
from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.records import StoredImage, StoredTrack
from streamproc_segmenter.attributes import ATTRIBUTES, Clothing, Hair, Probabilities
from streamproc_segmenter.clothing import ClothingDescriptor, blend_clothing
from streamproc_segmenter.descriptor import HairDescriptor, blend_descriptors

STATIONARY_AFTER_S = 2.0  # a track that ends sooner is too short to be called stationary
STATIONARY_RADIUS_HEADS = 0.3  # the jitter of the detector's boxes on a static head
CLOTHING_WEIGHT = 0.7  # in the similarity of two tracks; hair has the rest
SAME_PERSON_SIMILARITY = 0.65


@dataclass(frozen=True, kw_only=True)
class TrackResult:
    tracker_id: int  # unique in its pipeline
    trajectory: Trajectory
    hair: HairDescriptor
    clothing: ClothingDescriptor
    stationary: bool = False  # on an active track: it has not moved so far
    is_settled: bool = True  # False while the track is too young for its description to be relied on
    model: str  # the id of the weights that computed the vectors
    best_s: float
    best_box: np.ndarray
    frame_size: tuple[int, int]
    images: dict[str, StoredImage]  # as in `StoredTrack`

    @classmethod
    def from_stored_track(cls, track: StoredTrack) -> Self:
        hair_probabilities = _select_group(track.probabilities, "hair")
        clothing_probabilities = _select_group(track.probabilities, "clothing")
        width, height = track.frame_size
        return cls(
            tracker_id=0,
            trajectory=track.trajectory,
            hair=HairDescriptor(**vars(track.hair), probabilities=hair_probabilities, vector=track.hair_vector),
            clothing=ClothingDescriptor(
                **vars(track.clothing), probabilities=clothing_probabilities, vector=track.clothing_vector
            ),
            stationary=track.stationary,
            model=track.model,
            best_s=track.best_s,
            best_box=np.array(track.best_box),
            frame_size=(width, height),
            images=dict(track.images),
        )

    def to_stored_track(self, track_id: str) -> StoredTrack:
        return StoredTrack(
            id=track_id,
            trajectory=self.trajectory,
            hair=Hair(**self.hair.to_dict()),
            clothing=Clothing(**self.clothing.to_dict()),
            stationary=self.stationary,
            probabilities={**self.hair.probabilities, **self.clothing.probabilities},
            hair_vector=self.hair.vector,
            clothing_vector=self.clothing.vector,
            model=self.model,
            best_s=self.best_s,
            best_box=self.best_box.tolist(),
            frame_size=self.frame_size,
            images=self.images,
        )

    def compute_similarity(self, other: TrackResult) -> float:
        """Return the similarity, up to 1, of clothing and hair, or of hair alone if either body was not visible."""
        hair_similarity = float(self.hair.vector @ other.hair.vector)
        if self.clothing.vector is None or other.clothing.vector is None:
            return hair_similarity
        clothing_similarity = float(self.clothing.vector @ other.clothing.vector)
        return CLOTHING_WEIGHT * clothing_similarity + (1 - CLOTHING_WEIGHT) * hair_similarity

    def merge(self, later: TrackResult) -> TrackResult:
        """Join two parts of one track. The part with the better view supplies the images."""
        main, other = sorted((self, later), key=lambda part: -part._weight)
        other_fraction = other._weight / (main._weight + other._weight)
        trajectory = self.trajectory.concatenate(later.trajectory).simplify()
        first_box, later_box = (np.median(part.trajectory.xyxy, axis=0) for part in (self, later))
        has_moved = self._has_moved or later._has_moved or _is_displaced(np.array([first_box, later_box]))
        return replace(
            main,
            tracker_id=self.tracker_id,
            trajectory=trajectory,
            hair=blend_descriptors(main.hair, other.hair, other_fraction),
            clothing=blend_clothing(main.clothing, other.clothing, other_fraction),
            stationary=not has_moved and trajectory.duration_s >= STATIONARY_AFTER_S,
        )

    @property
    def _weight(self) -> float:
        return float(get_sizes(self.best_box)[1] * min(self.trajectory.duration_s + 0.2, 3))

    @property
    def _has_moved(self) -> bool:
        if self.trajectory.duration_s >= STATIONARY_AFTER_S:
            return not self.stationary
        return _is_displaced(self.trajectory.xyxy)


def _is_displaced(xyxy: np.ndarray) -> bool:
    return bool(np.ptp(get_centers(xyxy), axis=0).max() > STATIONARY_RADIUS_HEADS * get_sizes(xyxy).max())


def _select_group(probabilities: Probabilities, group: str) -> Probabilities:
    return {name: values for name, values in probabilities.items() if ATTRIBUTES[name].group == group}
