"""Fits what refines the hair network's coarse map: the IMI basis and the weights of the graph cut."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from streamproc.analysis.crops import HeadCrop
from streamproc.analysis.hair import crop_with_detail
from streamproc.datasets.samples import LabeledSample
from streamproc.evaluation.scores import compute_f_measure
from streamproc.media.image import ArrayImage, resample
from streamproc.training.calibration import simulate_low_resolution
from streamproc_segmenter.alignment import HAIR, get_head_window
from streamproc_segmenter.imi import Basis
from streamproc_segmenter.learned import (
    SHAPE_PX,
    LearnedSegmenter,
    SegmenterCalibration,
    align_coarse_map,
    compute_hair_logits,
)
from streamproc_segmenter.network import HairNetwork

log = logging.getLogger(__name__)

BASIS_SAMPLE_COUNT, BASIS_RANK = 2000, 96
MAX_CUT_SAMPLES_PER_SET = 50
# Shape weight, smoothness and bias. IMI and the cut are always enabled, so no candidate has a zero weight.
CUT_CANDIDATES = list(product((0.05, 0.15), (0.5, 1.0, 2.0), (0.0, 0.4)))


def fit_basis(network: HairNetwork, samples: Sequence[LabeledSample]) -> Basis:
    """Fit the basis to coarse maps and true masks of `samples`, half of them at a low resolution."""
    coarse_maps, masks = [], []
    for number, index in enumerate(np.random.default_rng(0).permutation(len(samples))[:BASIS_SAMPLE_COUNT]):
        sample = samples[int(index)]
        shown = simulate_low_resolution(sample) if number % 2 else sample
        crop = HeadCrop.from_image(ArrayImage(shown.image), shown.boxes[0])
        hair_logits = compute_hair_logits(network.predict([crop.rgb])[0].label_logits)
        coarse_maps.append(align_coarse_map(hair_logits, crop.window, get_head_window(crop.box)))
        is_hair = sample.crop_mask(get_head_window(sample.boxes[0]), 2 * SHAPE_PX) == HAIR
        masks.append(resample(is_hair.astype(np.float32), (SHAPE_PX, SHAPE_PX)))
    return Basis.fit(np.array(coarse_maps), np.array(masks), rank=BASIS_RANK)


def select_cut_weights(
    network: HairNetwork, calibration: SegmenterCalibration, sets: Sequence[Sequence[LabeledSample]]
) -> SegmenterCalibration:
    """Return `calibration` with the candidate of the best hair F, averaged over `sets` and a low-resolution set."""
    sets = [samples[:MAX_CUT_SAMPLES_PER_SET] for samples in sets]
    sets.append([simulate_low_resolution(sample) for samples in sets for sample in samples[::2]])
    segmenters = [
        LearnedSegmenter(network, replace(calibration, shape_weight=shape_weight, smoothness=smoothness, bias=bias))
        for shape_weight, smoothness, bias in CUT_CANDIDATES
    ]
    scores = np.zeros(len(segmenters))
    for samples in sets:
        for sample in samples:
            crop = crop_with_detail(ArrayImage(sample.image), sample.boxes[0])
            expected = sample.crop_mask(crop.window, len(crop.detail)) == HAIR
            label_logits = network.predict([crop.rgb])[0].label_logits
            for index, segmenter in enumerate(segmenters):
                predicted = segmenter.refine(crop, label_logits).labels == HAIR
                scores[index] += compute_f_measure(predicted, expected) / len(samples) / len(sets)
    log.debug("hair F by cut candidate: %s", dict(zip(CUT_CANDIDATES, scores.round(4).tolist(), strict=True)))
    return segmenters[scores.argmax()].calibration
