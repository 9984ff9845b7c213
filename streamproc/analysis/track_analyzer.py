"""Runs the networks on the best views of track buffers, in batches. Each view is analyzed at most once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamproc.analysis import track_images
from streamproc.analysis.clothing import ClothingAnalyzer
from streamproc.analysis.hair import HairAnalyzer
from streamproc.analysis.heads import HeadAnalyzer
from streamproc.analysis.track_buffer import MAX_VIEW_COUNT, HeadCandidate, TrackBuffer
from streamproc.analysis.track_result import TrackResult
from streamproc.config.settings import Settings
from streamproc.inference.models import load_models
from streamproc.media.image import resample
from streamproc_retrieval.records import StoredImage
from streamproc_segmenter.alignment import VERIFIER_VIEW_PX
from streamproc_segmenter.clothing import ClothingObservation, fuse_clothing_observations, fuse_embeddings
from streamproc_segmenter.descriptor import HairDescriptor, fuse_observations

CONFIDENT_LOGIT_MARGIN = 2.0  # if the best view exceeds the required head logit by this much, no other is verified
VERIFIED_VIEW_COUNT = 3
EMBEDDED_VIEW_COUNT = 2
CLOTHING_TEMPERATURE = 1.65  # the network is calibrated on pedestrian crops, and is overconfident on video
STORED_CROP_COUNT = 1  # besides the thumbnail
CONFIDENT_PROBABILITY = 0.9  # with this confidence in hair color, length and hat, no further views are classified


class TrackAnalyzer:
    def __init__(self, settings: Settings) -> None:
        self._models = load_models(settings)
        self._head_analyzer, self._hair_analyzer = HeadAnalyzer(settings), HairAnalyzer(settings)
        self._clothing_analyzer = ClothingAnalyzer(settings)

    def verify_tracks(self, buffers: Sequence[TrackBuffer], required_logits: Sequence[float]) -> list[bool]:
        """Return for each track whether the mean head logit of its best views reaches its required logit."""
        self._verify_heads([buffer.heads[0] for buffer in buffers])
        selections = []
        for buffer, required_logit in zip(buffers, required_logits, strict=True):
            is_confident = _get_mean_head_logit(buffer.heads[:1]) >= required_logit + CONFIDENT_LOGIT_MARGIN
            selections.append(buffer.heads[: 1 if is_confident else VERIFIED_VIEW_COUNT])
        self._verify_heads([head for heads in selections for head in heads])
        return [_get_mean_head_logit(heads) >= logit for heads, logit in zip(selections, required_logits, strict=True)]

    def embed_tracks(self, buffers: Sequence[TrackBuffer]) -> list[np.ndarray | None]:
        """Return each track's clothing vector from its best few views, or None if they do not show the body."""
        return list(map(fuse_embeddings, self._observe_bodies(buffers, EMBEDDED_VIEW_COUNT)))

    def describe_tracks(self, buffers: Sequence[TrackBuffer]) -> list[TrackResult]:
        """Return each track as seen so far. Its `stationary` and `is_settled` are left to the caller."""
        stale = [buffer for buffer in buffers if buffer.description is None]
        clothing_descriptors = [
            fuse_clothing_observations(observations, CLOTHING_TEMPERATURE)
            for observations in self._observe_bodies(stale, MAX_VIEW_COUNT)
        ]
        for buffer, hair, clothing in zip(stale, self._describe_hair(stale), clothing_descriptors, strict=True):
            buffer.description = TrackResult(
                tracker_id=buffer.tracker_id,
                trajectory=buffer.build_trajectory(),
                hair=hair,
                clothing=clothing,
                model=self._models.model_id,
                best_s=buffer.heads[0].seconds,
                best_box=buffer.heads[0].crop.box,
                frame_size=buffer.frame_size,
                images=_encode_images(buffer),
            )
        return [
            description if buffer in stale else replace(description, trajectory=buffer.build_trajectory())
            for buffer in buffers
            if (description := buffer.description)
        ]

    def _describe_hair(self, buffers: Sequence[TrackBuffer]) -> list[HairDescriptor]:
        """The best view is segmented. The others are only classified, and only if the result is uncertain."""
        self._segment_heads([buffer.heads[0] for buffer in buffers])
        descriptors = {buffer: _fuse_heads(buffer.heads) for buffer in buffers}
        uncertain = [buffer for buffer in buffers if buffer.heads[1:] and not _is_confident(descriptors[buffer])]
        self._classify_heads([head for buffer in uncertain for head in buffer.heads])
        descriptors |= {buffer: _fuse_heads(buffer.heads) for buffer in uncertain}
        return list(descriptors.values())

    def _verify_heads(self, heads: list[HeadCandidate]) -> None:
        if heads := [head for head in heads if head.head_logit is None]:
            views = [resample(head.crop.aligned, (VERIFIER_VIEW_PX, VERIFIER_VIEW_PX)) for head in heads]
            detector_scores = np.array([head.detector_score for head in heads])
            logits = self._models.calibration.fuse_head_logits(detector_scores, self._head_analyzer.verify_views(views))
            for head, logit in zip(heads, logits.tolist(), strict=True):
                head.head_logit = logit

    def _segment_heads(self, heads: list[HeadCandidate]) -> None:
        if heads := [head for head in heads if head.labels is None]:
            crops, scenes = [head.crop for head in heads], [head.scene for head in heads]
            results = self._hair_analyzer.segment_and_classify(crops, scenes)
            for head, (observation, labels) in zip(heads, results, strict=True):
                head.observation, head.labels = replace(observation, weight=head.quality), labels

    def _classify_heads(self, heads: list[HeadCandidate]) -> None:
        if heads := [head for head in heads if head.observation is None]:
            crops, scenes = [head.crop for head in heads], [head.scene for head in heads]
            for head, observation in zip(heads, self._hair_analyzer.classify_attributes(crops, scenes), strict=True):
                head.observation = replace(observation, weight=head.quality)

    def _observe_bodies(self, buffers: Sequence[TrackBuffer], view_count: int) -> list[list[ClothingObservation]]:
        """Return each track's observations, once at least its best `view_count` views have been observed."""
        if bodies := [body for buffer in buffers for body in buffer.bodies[:view_count] if body.observation is None]:
            crops, scenes = [body.crop for body in bodies], [body.scene for body in bodies]
            for body, observation in zip(bodies, self._clothing_analyzer.observe_crops(crops, scenes), strict=False):
                body.observation = replace(observation, weight=body.quality)
        return [[body.observation for body in buffer.bodies if body.observation] for buffer in buffers]


def _get_mean_head_logit(heads: list[HeadCandidate]) -> float:
    return sum(head.head_logit or 0 for head in heads) / len(heads)


def _fuse_heads(heads: list[HeadCandidate]) -> HairDescriptor:
    return fuse_observations([head.observation for head in heads if head.observation])


def _is_confident(hair: HairDescriptor) -> bool:
    return min(hair.confidence[name] or 0 for name in ("color", "length", "hat")) >= CONFIDENT_PROBABILITY


def _encode_images(buffer: TrackBuffer) -> dict[str, StoredImage]:
    def build_image(seconds: float, data: bytes, region: np.ndarray) -> StoredImage:
        x1, y1, x2, y2 = region.round(1).tolist()
        return StoredImage(seconds, data, (x1, y1, x2, y2))

    best, *others = buffer.heads
    body = buffer.bodies[0]
    assert best.labels is not None
    thumbnail_jpeg = track_images.encode_jpeg(best.crop.rgb, track_images.THUMBNAIL_QUALITY)
    body_jpeg = track_images.encode_jpeg(body.crop.rgb, track_images.BODY_QUALITY)
    images = {
        "thumbnail": build_image(best.seconds, thumbnail_jpeg, best.crop.window),
        "mask": build_image(best.seconds, track_images.encode_mask(best.labels), best.crop.window),
        "context": build_image(best.seconds, buffer.context.jpeg, np.array([0.0, 0.0, *buffer.frame_size])),
        "body": build_image(body.seconds, body_jpeg, body.crop.region),
    }
    for number, head in enumerate(others[:STORED_CROP_COUNT], 1):
        crop_jpeg = track_images.encode_jpeg(head.crop.rgb, track_images.CROP_QUALITY)
        images[f"crop{number}"] = build_image(head.seconds, crop_jpeg, head.crop.window)
    return images
