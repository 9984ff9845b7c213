"""Converts labeled samples to the heads that the papers' models are fitted to."""

from collections.abc import Iterator

import numpy as np

from streamproc.datasets.samples import SampleSets, list_mask_labels
from streamproc.media.image import ArrayImage, crop_window
from streamproc_detectors.boxes import get_sizes
from streamproc_segmenter.alignment import OUTSIDE_GRAY, SKIN, STILL_CLOSE_UP_MIN_PX, get_head_window
from streamproc_segmenter.papers.adapters import WINDOW_PX
from streamproc_segmenter.papers.fitting import TrainingHead

BOX_ERROR = 0.03  # in head heights; the location priors must tolerate this error in the detector's boxes


def extract_training_heads(sets: SampleSets) -> Iterator[TrainingHead]:
    """Yield the close-up heads of every set that has masks."""
    rng = np.random.default_rng(0)
    for samples in (samples for samples in sets.values() if samples[0].kind == "masks"):
        has_skin_labels = SKIN in list_mask_labels(samples)
        for sample in samples:
            if (height := get_sizes(sample.boxes)[0, 1]) >= STILL_CLOSE_UP_MIN_PX:
                window = get_head_window(sample.boxes[0] + rng.normal(0, BOX_ERROR * height, 4))
                crop = crop_window(ArrayImage(sample.image), window, WINDOW_PX, OUTSIDE_GRAY)
                mask = sample.crop_mask(window, WINDOW_PX)
                yield TrainingHead(crop, mask, has_skin_labels, sample.get_label("color"), sample.get_label("length"))
