"""LFW's test heads as the methods see them: found by the detector, and cut to the 80x100 frame."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from streamproc.analysis.crops import HeadCrop
from streamproc.analysis.heads import HeadAnalyzer
from streamproc.config.settings import Settings
from streamproc.datasets.samples import LabeledSample
from streamproc.evaluation.scores import compute_hair_f
from streamproc.media.image import ArrayImage
from streamproc_segmenter import alignment, serialization
from streamproc_segmenter.papers import adapters
from streamproc_segmenter.papers.fitting import crop_labels_to_frame
from streamproc_segmenter.papers.lee import Lee2008Model
from streamproc_segmenter.papers.wang import Wang2014Model

WANG = serialization.load_model(Wang2014Model, adapters.MODELS / adapters.WANG_FILE)
LEE = serialization.load_model(Lee2008Model, adapters.MODELS / adapters.LEE_FILE)


@dataclass
class Crops:
    images: list[np.ndarray] = field(default_factory=list)
    labels: list[np.ndarray] = field(default_factory=list)
    visible: list[np.ndarray] = field(default_factory=list)  # where the frame lies within the image

    def score_hair_f(self, results: Iterable[np.ndarray]) -> float:
        """Hair F of as many of the crops as were segmented."""
        return compute_hair_f(zip(results, self.labels, strict=False))


def crop_heads(samples: list[LabeledSample]) -> Crops:
    """Also gives each example the box that `--single` would."""
    analyzer, crops = HeadAnalyzer(Settings()), Crops()
    for sample in samples:
        still = ArrayImage(sample.image)
        sample.boxes = analyzer.select_primary_head(still)[None]
        window = alignment.get_head_window(sample.boxes[0])
        image = np.ones((max(still.size),) * 2, np.uint8), np.array([0, 0, *still.size])
        crops.images.append(adapters.to_frame(HeadCrop.from_image(still, sample.boxes[0]).aligned))
        crops.labels.append(crop_labels_to_frame(sample.crop_mask(window, adapters.WINDOW_PX)))
        crops.visible.append(alignment.resample_to_window(*image, window, adapters.WINDOW_PX)[adapters.FRAME] > 0)
    return crops
