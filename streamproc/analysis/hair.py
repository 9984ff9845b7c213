"""Hair segmentation and attributes, over batches of head crops."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

import cv2
import numpy as np

from streamproc.analysis.crops import HeadCrop
from streamproc.config.settings import Settings
from streamproc.inference.models import Models, load_models
from streamproc.media.image import ImageSource, crop_window
from streamproc_segmenter.alignment import HAIR, HAT, OUTSIDE_GRAY, paste_labels
from streamproc_segmenter.base import Segmentation
from streamproc_segmenter.color import SceneSample, classify_hat_color, compute_hair_tones
from streamproc_segmenter.descriptor import HairObservation
from streamproc_segmenter.hair_outputs import HAIR_OUTPUTS
from streamproc_segmenter.network import MAX_BATCH_SIZE

MAX_MASK_SIDE_PX = 768  # the finest grid that a head's labels are computed on
# The probabilities of bald, short, long and hidden, by the answer of Lee's method, counted on LFW's validation split.
LEE_LENGTH_PROBABILITIES = {"short": (0.06, 0.82, 0.11, 0.01), "long": (0.02, 0.28, 0.69, 0.01)}


class HairAnalyzer:
    def __init__(self, settings: Settings, models: Models | None = None) -> None:
        self._models = models or load_models(settings)
        self._uses_paper_method = settings.method != "default"

    def segment_crops(self, crops: Sequence[HeadCrop]) -> list[Segmentation]:
        return self._models.segmenter.segment(crops)

    def segment_image(self, image: ImageSource, xyxy: np.ndarray) -> np.ndarray:
        """Return the labels (height, width) of the heads `xyxy` (n, 4). A larger head covers a smaller one."""
        canvas = np.zeros(image.size[::-1], np.uint8)
        for boxes in batched(sorted(xyxy, key=lambda box: box[3] - box[1]), MAX_BATCH_SIZE, strict=False):
            crops = [crop_with_detail(image, box) for box in boxes]
            for crop, segmentation in zip(crops, self.segment_crops(crops), strict=True):
                paste_labels(segmentation.labels, crop.window, canvas)
        return canvas

    def observe_still(self, crop: HeadCrop, scene: SceneSample) -> HairObservation:
        """Average a crop with its mirror image, because a still image has no other view to reduce errors with."""
        [(observation, _)] = self.segment_and_classify([crop], [scene])
        if self._uses_paper_method:
            return observation
        [mirrored] = self._models.hair_network.predict([cv2.flip(crop.rgb, 1)])
        logits = self._models.calibration.calibrate_attributes(mirrored.attribute_logits, crop.head_px)
        return replace(observation, logits=(observation.logits + logits) / 2)

    def classify_attributes(self, crops: Sequence[HeadCrop], scenes: Sequence[SceneSample]) -> list[HairObservation]:
        """Observe each crop without segmenting it, at about half the cost. `scenes` has one entry for each crop."""
        if self._uses_paper_method:
            return [observation for observation, _ in self.segment_and_classify(crops, scenes)]
        predictions = self._models.hair_network.predict([crop.rgb for crop in crops])
        logits = [prediction.attribute_logits for prediction in predictions]
        return list(map(self._classify, crops, scenes, logits, strict=True))

    def segment_and_classify(
        self, crops: Sequence[HeadCrop], scenes: Sequence[SceneSample]
    ) -> list[tuple[HairObservation, np.ndarray]]:
        """Return the observation and the labels of each crop. `scenes` has one entry for each crop."""
        predictions = self._models.hair_network.predict([crop.rgb for crop in crops])
        results = []
        for crop, scene, prediction in zip(crops, scenes, predictions, strict=True):
            observation = self._classify(crop, scene, prediction.attribute_logits)
            # The outline and the hat always come from the default segmenter: the papers' methods have neither.
            learned = self._models.learned_segmenter.segment_prediction(crop, prediction)
            selected = self.segment_crops([crop])[0] if self._uses_paper_method else learned
            if selected.length:
                observation.logits[HAIR_OUTPUTS.spans["length"]] = np.log(LEE_LENGTH_PROBABILITIES[selected.length])
            is_hat = learned.labels == HAT
            hair_area, hat_area = np.count_nonzero(learned.labels == HAIR), np.count_nonzero(is_hat)
            observation = replace(
                observation,
                shape_code=learned.shape_code,
                tones=compute_hair_tones(crop.detail, selected.labels == HAIR),
                hat_colors=classify_hat_color(crop.detail, is_hat) if hat_area else None,
                hair_fraction=hair_area / (hair_area + hat_area + 1),
                lee_style=selected.lee_style,
            )
            results.append((observation, selected.labels))
        return results

    def _classify(self, crop: HeadCrop, scene: SceneSample, attribute_logits: np.ndarray) -> HairObservation:
        return HairObservation(
            logits=self._models.calibration.calibrate_attributes(attribute_logits, crop.head_px),
            is_monochrome=scene.is_monochrome(crop.get_head_pixels()),
            head_px=crop.head_px,
        )


def crop_with_detail(image: ImageSource, box: np.ndarray) -> HeadCrop:
    """Crop the head `box` (4,) for labels at the image's own resolution, up to MAX_MASK_SIDE_PX."""
    crop = HeadCrop.from_image(image, box)
    side = min(int(crop.window[2] - crop.window[0]), MAX_MASK_SIDE_PX)
    return replace(crop, detail=crop_window(image, crop.window, side, OUTSIDE_GRAY))
