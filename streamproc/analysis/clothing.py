"""Clothing attributes and embeddings, over batches of body crops."""

from collections.abc import Sequence

from streamproc.analysis.crops import BodyCrop
from streamproc.config.settings import Settings
from streamproc.inference.models import Models, load_models
from streamproc_segmenter.clothing import (
    MIN_EXTENT_HEADS,
    ClothingDescriptor,
    ClothingObservation,
    fuse_clothing_observations,
)
from streamproc_segmenter.color import SceneSample


class ClothingAnalyzer:
    def __init__(self, settings: Settings, models: Models | None = None) -> None:
        self._models = models or load_models(settings)

    def describe_still(self, crop: BodyCrop, scene: SceneSample) -> ClothingDescriptor:
        """Describe the clothing in the one crop that a still image has."""
        is_visible = crop.extent_heads >= min(MIN_EXTENT_HEADS.values())
        return fuse_clothing_observations(self.observe_crops([crop], [scene]) if is_visible else [])

    def observe_crops(self, crops: Sequence[BodyCrop], scenes: Sequence[SceneSample]) -> list[ClothingObservation]:
        """Return the observation of each crop, or none without a clothing network. `scenes` parallels `crops`."""
        if (network := self._models.clothing_network) is None:
            return []
        predictions = network.predict([crop.view for crop in crops])
        return [
            ClothingObservation(
                logits=prediction.logits,
                embedding=prediction.embedding,
                extent_heads=crop.extent_heads,
                is_monochrome=scene.is_monochrome(crop.get_upper_body_pixels()),
            )
            for crop, scene, prediction in zip(crops, scenes, predictions, strict=True)
        ]
