import numpy as np
import pytest
from scipy.special import softmax

pytestmark = pytest.mark.training


def test_logit_scaling_recovers_the_true_scale_and_offsets():
    from streamproc.training.calibration import fit_logit_scaling

    rng = np.random.default_rng(0)
    logits, expected_offset = rng.normal(0, 3, (4000, 3)), np.array([1, 0, -1])
    accepted = rng.multinomial(1, softmax(0.5 * logits + expected_offset, axis=1)).astype(bool)
    accepted[:500] = True  # unlabeled
    scale, offset = fit_logit_scaling(logits, accepted, np.ones(4000), balancing_exponent=0)
    assert scale == pytest.approx(0.5, abs=0.05)
    assert offset == pytest.approx(expected_offset, abs=0.12)
