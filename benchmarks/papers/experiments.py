"""The experiments of both papers. Each gives plain numbers."""

from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import binomtest

from benchmarks.papers.crops import LEE, WANG, Crops
from streamproc.analysis.hair import HairAnalyzer
from streamproc.config.settings import Settings
from streamproc.datasets.samples import LabeledSample
from streamproc.evaluation.scores import compute_f_measure, compute_hair_f
from streamproc.media.image import ArrayImage
from streamproc.stills.object_model import ObjectModel, read_pairs
from streamproc_segmenter import alignment
from streamproc_segmenter.graphcut import log_odds
from streamproc_segmenter.imi import Basis, LowRank
from streamproc_segmenter.papers.wang import (
    REGRESSION_PARAMETERS,
    SHORTLIST_SIZE,
    Cues,
    ImageFeatures,
    Weights,
    downsample_map,
    upsample_map,
)

SWEEPS = {
    "ridge": (0.1, 1, 10, 100, 1000, 10_000),
    "knn": (1, 2, 4, 8, 16, 32, 64),
    "lasso": (0.5, 0.75, 1, 1.5, 2, 4, 8),
}
SHAPE_WEIGHTS = 0, 0.1, 0.2, 0.35, 0.5, 0.7, 1, 1.5, 2.5
BIASES = -0.1, 0.15, 0.35, 0.6
HORSE_MARGIN = 0.15  # of the mask's box, on each side


def score_whole_images(samples: list[LabeledSample], method: str) -> dict[str, float]:
    """What `segment --single` scores. Precision and recall are means over the images that have hair."""
    analyzer = HairAnalyzer(Settings(method=method))
    pairs = [(analyzer.segment_image(ArrayImage(e.image), e.boxes), e.mask) for e in samples]
    hair = [
        (predicted == alignment.HAIR, expected == alignment.HAIR)
        for predicted, expected in pairs
        if alignment.HAIR in expected
    ]
    return {
        "f": compute_hair_f(pairs),
        "precision": np.mean([(predicted & expected).sum() / max(predicted.sum(), 1) for predicted, expected in hair]),
        "recall": np.mean([predicted[expected].mean() for predicted, expected in hair]),
        "error": np.mean([(predicted != expected).mean() for predicted, expected in pairs]),
    }


def measure_length_errors(samples: list[LabeledSample], crops: Crops) -> dict[str, float]:
    """Compare Lee's two solvers on the heads that are labeled only long or only short."""
    lengths = [sample.get_label("length") for sample in samples]
    labeled = [(length, rgb) for length, rgb in zip(lengths, crops.images, strict=True) if length in ("long", "short")]
    is_long = np.array([length == "long" for length, _ in labeled])
    cut_errors, lbp_errors = (
        is_long != [LEE.segment(rgb, solver).long for _, rgb in labeled] for solver in ("cut", "lbp")
    )
    discordant_count = int((cut_errors != lbp_errors).sum())
    return {
        "cut": cut_errors.mean(),
        "lbp": lbp_errors.mean(),
        "cut_errors": int(cut_errors.sum()),
        "lbp_errors": int(lbp_errors.sum()),
        "p_value": binomtest(int((cut_errors & ~lbp_errors).sum()), discordant_count).pvalue if discordant_count else 1,
        "constant": is_long.mean(),
        "count": len(labeled),
    }


def compute_coarse_map(rgb: np.ndarray) -> np.ndarray:
    features = ImageFeatures.from_rgb(rgb)
    return downsample_map(WANG.bayes.compute_coarse_map(features.colors, features.regions))


def score_regressions(crops: Crops, images: np.ndarray, labels: np.ndarray) -> dict[str, dict]:
    """Hair F of the refined map at 0.5: by regression, also on a full-rank basis, and along each sweep."""
    queries, maps = (
        [compute_coarse_map(rgb) for rgb in crops.images],
        np.array([compute_coarse_map(rgb) for rgb in images]),
    )
    masks = LowRank.fit(
        np.array([downsample_map(mask == alignment.HAIR) for mask in labels]), len(WANG.basis.masks.axes)
    )
    whole = Basis(LowRank.fit(maps, len(maps)), masks)

    def score_basis(basis: Basis, regression: str, setting: float) -> float:
        return crops.score_hair_f(
            upsample_map(basis.infer(query, regression, setting, SHORTLIST_SIZE).refined) > 0.5 for query in queries
        )

    def score_divided(bound: float) -> float:
        results = (WANG.basis.infer(query, "lasso", bound, SHORTLIST_SIZE) for query in queries)
        results = (WANG.basis.combine(one.indices, one.coefficients / one.coefficients.sum()) for one in results)
        return crops.score_hair_f(upsample_map(one.refined) > 0.5 for one in results)

    bases = {"ridge": whole, "knn": WANG.basis, "lasso": WANG.basis}  # the shipped basis hardly needs a ridge
    return {
        "shipped": {name: score_basis(WANG.basis, name, setting) for name, setting in REGRESSION_PARAMETERS.items()},
        "whole": {name: score_basis(whole, name, setting) for name, setting in REGRESSION_PARAMETERS.items()},
        "sweeps": {
            name: {value: score_basis(bases[name], name, value) for value in values} for name, values in SWEEPS.items()
        },
        "divided": {bound: score_divided(bound) for bound in (1, 4)},
    }


def score_cues(crops: Crops) -> dict[str, dict]:
    """The best hair F over `BIASES` for each set of cues and each shape weight, and the accuracy on the crops."""
    guided, unguided = [], []
    for features in map(ImageFeatures.from_rgb, crops.images):
        coarse = WANG.bayes.compute_coarse_map(features.colors, features.regions)
        guided.append(WANG.compute_cues(features, WANG.refine(coarse, "lasso", REGRESSION_PARAMETERS["lasso"])))
        unguided.append(guided[-1]._replace(color=log_odds(coarse[..., 0])))

    def cut_masks(source: list[Cues], weights: Weights) -> list[np.ndarray]:
        return [one.cut(rgb, weights) for one, rgb in zip(source, crops.images, strict=True)]

    def score_best_bias(**changes: float) -> float:
        weights = Weights(**changes)
        source = guided if weights.shape else unguided  # the refitted colors would bring IMI back in
        scale = sum(Weights()[:3]) / sum(weights[:3])
        weights = Weights(*np.multiply(weights[:3], scale))
        return max(crops.score_hair_f(cut_masks(source, weights._replace(bias=bias))) for bias in BIASES)

    sets = [chosen for count in (1, 2, 3) for chosen in combinations(Cues._fields, count)]
    hair, visible = np.array(crops.labels) == alignment.HAIR, np.array(crops.visible)
    return {
        "sets": {
            " + ".join(chosen): score_best_bias(**dict.fromkeys({*Cues._fields} - {*chosen}, 0)) for chosen in sets
        },
        "weights": {weight: score_best_bias(shape=weight) for weight in SHAPE_WEIGHTS},
        "accuracy": {
            "ours": (cut_masks(guided, Weights()) == hair)[visible].mean(),
            "constant": 1 - hair[visible].mean(),
        },
    }


def score_horses(directory: Path, margin: float | None) -> dict[str, float]:
    """With the settings for hair. Without a margin the images stay whole."""

    def load_pairs(split: str) -> list[tuple[np.ndarray, np.ndarray]]:
        whole = list(read_pairs(directory / split, directory / split, None))
        return (
            whole
            if margin is None
            else [(rgb[box := get_margin_slices(mask, margin)], mask[box]) for rgb, mask in whole]
        )

    model = ObjectModel.fit(load_pairs("train"))
    results = [(model.segment(rgb) > 0, mask > 0) for rgb, mask in load_pairs("test")]
    return {
        "accuracy": np.mean([(predicted == expected).mean() for predicted, expected in results]),
        "f": np.mean([compute_f_measure(predicted, expected) for predicted, expected in results]),
        "constant": np.mean([1 - expected.mean() for _, expected in results]),
    }


def get_margin_slices(mask: np.ndarray, margin: float) -> tuple[slice, slice]:
    x, y, width, height = cv2.boundingRect(mask)
    across, down = round(margin * width), round(margin * height)
    return np.s_[max(y - down, 0) : y + height + down, max(x - across, 0) : x + width + across]
