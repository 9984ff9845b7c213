"""The lasso with an L1 bound, by least angle regression (Wang 2014, Eq. 3)."""

import numpy as np

JITTER = 1e-9  # added to the Gram matrix's diagonal, relative to it, so that equal samples stay solvable
SIGNS = np.array([[1.0], [-1.0]])


def solve_lasso(samples: np.ndarray, target: np.ndarray, bound: float) -> np.ndarray:
    """Return the coefficients (n,) of `samples` (n, d) that best fit `target` (d,), of L1 norm at most `bound`.

    Follows the path from zero, on which all active samples have the same absolute correlation with the
    residual. The Gram matrix is kept swept on the active samples, so that one product gives the next direction and
    one rank-one update adds or removes a sample.
    """
    samples = samples.astype(np.float64)
    swept = samples @ samples.T
    swept.flat[:: len(swept) + 1] *= 1 + JITTER
    state = samples @ target  # the coefficient of an active sample, the correlation of an inactive one
    signs, is_inactive = np.zeros(len(state)), np.ones(len(state))
    event = int(abs(state).argmax())
    correlation = abs(state[event])
    min_correlation = correlation * 1e-6
    for _ in range(8 * len(state)):
        if correlation <= min_correlation or bound <= 0:
            break
        is_entering = is_inactive[event]
        column, pivot = swept[event].copy(), swept[event, event]
        swept -= np.dot(column[:, None], column[None] / pivot)
        swept[event] = swept[:, event] = column / abs(pivot)
        swept[event, event] = -1 / pivot
        if is_entering:
            signs[event] = 1 if state[event] > 0 else -1
            state[event] = signs[event] * 1e-30
        else:
            state[event], signs[event] = signs[event] * correlation * (1 - 1e-12), 0
        is_inactive[event] = 1 - is_entering

        slope = swept @ signs
        # The next event: an inactive correlation reaches the active one in either sign, or a coefficient reaches zero.
        inverse_step_length = (is_inactive - SIGNS * slope) / (correlation * is_inactive - SIGNS * state + 1e-300)
        nearest_event = inverse_step_length.argmax()
        norm_growth = -(signs @ slope)
        step = min(1 / max(inverse_step_length.item(nearest_event), 1 / correlation), bound / norm_growth)
        state -= step * slope
        correlation -= step
        bound -= step * norm_growth + 1e-12
        event = int(nearest_event) % len(state)
    return state * (1 - is_inactive)
