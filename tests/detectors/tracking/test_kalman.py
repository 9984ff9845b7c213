import numpy as np
import pytest

from streamproc_detectors.tracking import kalman


def test_filter_equals_the_matrix_form():
    rng = np.random.default_rng(0)
    states = kalman.initialize_states(np.zeros((1, 2)))
    mean, covariance = np.zeros(2), np.diag([kalman.MEASUREMENT_SIGMA[0] ** 2, kalman.INITIAL_VELOCITY_SIGMA[0] ** 2])
    for dt, measured in zip(rng.uniform(0.1, 1, 10), rng.normal(0, 5, 10), strict=True):
        states = kalman.correct_states(kalman.predict_states(states, np.array([dt])), np.array([[measured, 0]]))
        transition = np.array([[1, dt], [0, 1]])
        process_noise = kalman.ACCELERATION_SIGMA[0] ** 2 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        mean, covariance = transition @ mean, transition @ covariance @ transition.T + process_noise
        gain = covariance[0] / (covariance[0, 0] + kalman.MEASUREMENT_SIGMA[0] ** 2)
        mean, covariance = mean + gain * (measured - mean[0]), covariance - np.outer(gain, covariance[0])
    actual = [states[name][0, 0] for name in kalman.KALMAN_STATE.names]
    assert actual == pytest.approx([*mean, *covariance[0], covariance[1, 1]])
