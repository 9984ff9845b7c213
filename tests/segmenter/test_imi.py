import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import Ridge, lars_path

from streamproc_segmenter import serialization
from streamproc_segmenter.imi import REGRESSION_PARAMETERS, Basis
from streamproc_segmenter.lars import solve_lasso


def solve_exact_lasso(samples, target, bound):
    """scikit-learn's whole path, read off where its L1 norm is the bound."""
    path = lars_path(samples.T.astype(float), target.astype(float), method="lasso")[2]
    return np.array([np.interp(bound, abs(path).sum(0), row) for row in path])


def make_discs(count, seed):
    """Noisy maps of discs, their masks and their radii."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((24, 20))
    cx, cy, radius = rng.uniform([7, 8, 3], [13, 16, 7], (count, 3)).T[..., None, None]
    masks = np.hypot(x - cx, y - cy) < radius
    return (0.3 + 0.4 * masks + rng.normal(0, 0.2, masks.shape)).clip(0, 1), masks, radius.ravel()


@pytest.fixture(scope="module")
def basis():
    return Basis.fit(*make_discs(500, 0)[:2])


@pytest.mark.parametrize("shape", [(1, 5), (10, 30), (40, 40), (60, 20)])
@pytest.mark.parametrize("bound", [0.1, 1.0, 4.0, 12.0])
def test_lars_gives_scikit_learns_coefficients(shape, bound):
    rng = np.random.default_rng(0)
    for _ in range(10):
        samples, target = rng.normal(size=shape) + rng.normal(size=shape[1]), rng.normal(size=shape[1])
        assert np.allclose(solve_lasso(samples, target, bound), solve_exact_lasso(samples, target, bound), atol=1e-3)


def test_lars_takes_equal_samples_and_a_zero_target():
    rng = np.random.default_rng(0)
    for _ in range(50):
        samples, target = rng.normal(size=(8, 12)), rng.normal(size=12)
        twice = solve_lasso(np.tile(samples, (2, 1)), target, 1.0)
        assert np.allclose(twice[:8] + twice[8:], solve_exact_lasso(samples, target, 1.0), atol=1e-3)
    assert not solve_lasso(samples, 0 * target, 1.0).any()


def test_shortlisted_lasso_is_close_to_the_exact_one_on_the_whole_basis(basis):
    errors = []
    for coarse, mask, _ in zip(*make_discs(20, 1), strict=True):
        exact = solve_exact_lasso(basis.coarse.codes, basis.coarse.encode(coarse), REGRESSION_PARAMETERS["lasso"])
        ours, theirs = basis.infer(coarse).refined > 0.5, basis.combine(np.arange(500), exact).refined > 0.5
        errors.append([(ours != theirs).mean(), (ours != mask).mean(), (theirs != mask).mean()])
    disagreement, our_error, their_error = np.mean(errors, 0)
    assert disagreement < 0.02
    assert our_error < their_error + 0.003


@pytest.mark.parametrize("regression", ["ridge", "least-squares"])
def test_global_regressions_give_scikit_learns_coefficients(basis, regression):
    coarse = make_discs(1, 1)[0][0]
    reference = Ridge(REGRESSION_PARAMETERS[regression], fit_intercept=False, solver="svd")
    reference.fit(basis.coarse.codes.T, basis.coarse.encode(coarse))
    assert np.allclose(basis.infer(coarse, regression).coefficients, reference.coef_, atol=1e-4)


@pytest.mark.parametrize("regression", REGRESSION_PARAMETERS)
def test_every_regression_removes_noise(basis, regression):
    coarse, masks, _ = make_discs(30, 1)
    results = [basis.infer(one, regression) for one in coarse]
    refined = np.array([one.refined for one in results])
    assert ((refined > 0.5) != masks).mean() < ((coarse > 0.5) != masks).mean() / 3


@pytest.mark.parametrize("regression", REGRESSION_PARAMETERS)
@pytest.mark.parametrize("count", [1, 3])
def test_basis_of_equal_maps_gives_their_mask(regression, count):
    mask = np.eye(4)
    basis = Basis.fit(np.zeros((count, 5, 5)), np.array([mask] * count))
    assert np.allclose(basis.infer(np.ones((5, 5)), regression).refined, mask)


def test_stored_basis_runs_without_scikit_learn_or_scipy(basis, tmp_path):
    serialization.save_model(basis, tmp_path / "basis.npz")
    script = """
import sys
from streamproc_segmenter import graphcut, imi, serialization
basis = serialization.load_model(imi.Basis, sys.argv[1])
print(basis.infer(basis.masks.mean).refined.sum(), "sklearn" in sys.modules, "scipy" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "basis.npz"], text=True).split()
    assert float(output[0]) == pytest.approx(basis.infer(basis.masks.mean).refined.sum(), rel=1e-4)
    assert output[1:] == ["False", "False"]
