"""A constant-velocity Kalman filter over many tracks, with independent x and y axes.

Positions are in pixels and velocities in pixels per second. Variances are in head heights, so that one set of noise
parameters fits heads of every size.
"""

import numpy as np

MEASUREMENT_SIGMA = np.array([0.13, 0.11])  # head heights
INITIAL_VELOCITY_SIGMA = np.array([4.0, 1.6])  # head heights per second
ACCELERATION_SIGMA = np.array([2.0, 0.6])  # head heights per second^1.5

KALMAN_STATE = np.dtype(
    [
        ("position", float, 2),
        ("velocity", float, 2),
        ("position_variance", float, 2),
        ("cross_covariance", float, 2),
        ("velocity_variance", float, 2),
    ]
)


def initialize_states(positions: np.ndarray) -> np.ndarray:
    """Return the states (n,) of tracks that were first measured at `positions` (n, 2)."""
    states = np.zeros(len(positions), KALMAN_STATE)
    states["position"] = positions
    states["position_variance"], states["velocity_variance"] = MEASUREMENT_SIGMA**2, INITIAL_VELOCITY_SIGMA**2
    return states


def predict_states(states: np.ndarray, elapsed_s: np.ndarray) -> np.ndarray:
    """Return `states` (n,) advanced by `elapsed_s` (n,)."""
    dt, predicted = elapsed_s[:, None], states.copy()
    process_variance = ACCELERATION_SIGMA**2 * dt
    velocity_variance = states["velocity_variance"]
    predicted["position"] += dt * states["velocity"]
    predicted["position_variance"] += 2 * dt * states["cross_covariance"]
    predicted["position_variance"] += dt**2 * (velocity_variance + process_variance / 3)
    predicted["cross_covariance"] += dt * (velocity_variance + process_variance / 2)
    predicted["velocity_variance"] += process_variance
    return predicted


def get_innovation_variances(states: np.ndarray) -> np.ndarray:
    """Return the variances (n, 2) of the next measurements, in head heights squared."""
    return states["position_variance"] + MEASUREMENT_SIGMA**2


def correct_states(states: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the predicted `states` (n,) updated with the measured `positions` (n, 2)."""
    innovation, innovation_variance = positions - states["position"], get_innovation_variances(states)
    position_gain = states["position_variance"] / innovation_variance
    velocity_gain = states["cross_covariance"] / innovation_variance
    corrected = states.copy()
    corrected["position"] += position_gain * innovation
    corrected["velocity"] += velocity_gain * innovation
    corrected["position_variance"] *= 1 - position_gain
    corrected["cross_covariance"] *= 1 - position_gain
    corrected["velocity_variance"] -= velocity_gain * states["cross_covariance"]
    return corrected
