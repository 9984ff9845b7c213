"""The same steps through stock scikit-learn calls, timed beside ours.

Only three steps are swapped. They get the same sampled pixels, the same low-rank basis and the same histograms as
ours, and scikit-learn only fits the mixtures: all of that favors the stock side.
"""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from sklearn import mixture
from sklearn.linear_model import LogisticRegression, lars_path
from sklearn.svm import SVC

from benchmarks.papers.crops import LEE, WANG, Crops
from streamproc_segmenter import alignment
from streamproc_segmenter.imi import Basis, Inference
from streamproc_segmenter.papers import gmm, texture
from streamproc_segmenter.papers.gmm import GaussianMixture
from streamproc_segmenter.papers.regions import compute_region_means
from streamproc_segmenter.papers.wang import ImageFeatures

TIMED_CROPS = 120
LARS_STEPS = 40  # lars_path has no L1 bound to stop at; this is enough to pass it


def fit_stock_mixture(colors: np.ndarray) -> GaussianMixture:
    if colors.shape[1] < gmm.COMPONENT_COUNT:
        return GaussianMixture.from_sums(np.zeros((1, 16)))
    fitted = mixture.GaussianMixture(gmm.COMPONENT_COUNT, reg_covar=gmm.COVARIANCE_FLOOR[1, 1], random_state=0)
    fitted.fit(colors[1:4].T.astype(float))
    means = np.insert(fitted.means_, 0, 1, axis=1)
    moments = (
        means[:, None] * means[..., None] + np.pad(fitted.covariances_, [(0, 0), (1, 0), (1, 0)]) - gmm.COVARIANCE_FLOOR
    )
    return GaussianMixture.from_sums(moments * fitted.weights_[:, None, None] * colors.shape[1])


class StockBasis(Basis):
    def infer(self, coarse_map: np.ndarray, regression: str, setting: float, shortlist: int) -> Inference:
        path = lars_path(self.coarse.codes.T, self.coarse.encode(coarse_map), method="lasso", max_iter=LARS_STEPS)[2]
        used = np.flatnonzero(path.any(1))
        norms = abs(path[used]).sum(0)
        return self.combine(used, np.array([np.interp(setting, norms, row) for row in path[used]]))


class StockSvm:
    def __init__(self, images: np.ndarray, labels: np.ndarray) -> None:
        histograms, is_hair = [], []
        for features, mask in zip(map(ImageFeatures.from_rgb, images), labels == alignment.HAIR, strict=True):
            histograms.append(WANG.texture.textons.compute_histograms(features.lab, features.regions))
            is_hair.append(compute_region_means(features.regions, mask) > 0.5)
        chosen = texture.sample_balanced_regions(np.concatenate(is_hair))
        samples, targets = np.concatenate(histograms)[chosen], np.concatenate(is_hair)[chosen]
        self.svc = SVC(C=texture.SVM_C, gamma=texture.KERNEL_GAMMA).fit(samples, targets)
        self.platt = LogisticRegression().fit(self.svc.decision_function(samples[::5])[:, None], targets[::5])

    def predict_log_odds(self, histograms: np.ndarray) -> np.ndarray:
        return self.platt.coef_.item() * self.svc.decision_function(histograms) + self.platt.intercept_


def compare_with_stock(
    crops: Crops, images: np.ndarray, labels: np.ndarray
) -> dict[str, tuple[float, float, float, float]]:
    """For each method: our milliseconds a crop, the stock ones, our hair F and the stock one. The two take turns."""
    basis, svm = StockBasis(WANG.basis.coarse, WANG.basis.masks), StockSvm(images, labels)
    stock_wang = replace(WANG, basis=basis, texture=replace(WANG.texture, svm=svm))

    def segment_lee(rgb: np.ndarray) -> np.ndarray:
        return LEE.segment(rgb).labels

    def measure_cpu_time(method: Callable[[np.ndarray], np.ndarray], rgb: np.ndarray) -> tuple[float, np.ndarray]:
        started, results = time.process_time(), method(rgb)
        return 1000 * (time.process_time() - started), results

    results = {}
    for name, ours, theirs in ("wang2014", WANG.segment, stock_wang.segment), ("lee2008-cut", segment_lee, segment_lee):
        runs = []
        for rgb in crops.images[:TIMED_CROPS]:
            first = measure_cpu_time(ours, rgb)
            with patch.object(GaussianMixture, "fit", fit_stock_mixture), warnings.catch_warnings(action="ignore"):
                runs.append((*first, *measure_cpu_time(theirs, rgb)))
        our_ms, our_masks, their_ms, their_masks = zip(*runs, strict=True)
        results[name] = (
            float(np.mean(our_ms)),
            float(np.mean(their_ms)),
            crops.score_hair_f(our_masks),
            crops.score_hair_f(their_masks),
        )
    return results
