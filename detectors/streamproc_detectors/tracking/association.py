"""The cost of assigning a detection to a track, and the assignment. Costs approximate negative log-likelihoods."""

import numpy as np

from streamproc_detectors.detections import Detections
from streamproc_detectors.tracking.kalman import MEASUREMENT_SIGMA, get_innovation_variances

STUDENT_T_DOF = 20.0  # of the position error
UNCERTAINTY_WEIGHT = 0.35  # favors a track with a precise prediction over one that was lost long ago
SIZE_SIGMA, SIZE_SIGMA_PER_S = 0.17, 0.05  # of the logarithm of the size ratio
LOW_SCORE_WEIGHT = 8.0


def compute_geometry_costs(
    predicted: np.ndarray, head_px: np.ndarray, elapsed_s: np.ndarray, detections: Detections
) -> np.ndarray:
    """Return the costs (n, m) of position, size and score.

    `predicted` are the tracks' Kalman states (n,), `head_px` their head sizes (n,), and `elapsed_s` the time (n,)
    since their last detection. Heads move further than their width between frames, so IoU is not used.
    """
    variances = get_innovation_variances(predicted)
    offsets = (detections.centers - predicted["position"][:, None]) / head_px[:, None, None]
    squared_distances = (offsets**2 / variances[:, None]).sum(-1)
    position_costs = (STUDENT_T_DOF / 2 + 1) * np.log1p(squared_distances / STUDENT_T_DOF)
    uncertainty_costs = UNCERTAINTY_WEIGHT * np.log(variances / MEASUREMENT_SIGMA**2).sum(1, keepdims=True)
    size_errors = np.log(detections.sizes.max(1) / head_px[:, None])
    size_costs = 0.5 * (size_errors / (SIZE_SIGMA + SIZE_SIGMA_PER_S * elapsed_s[:, None])) ** 2
    score_costs = LOW_SCORE_WEIGHT * (1 + 2 * elapsed_s[:, None]) * np.maximum(0.5 - detections.scores, 0)
    return position_costs + uncertainty_costs + size_costs + score_costs


def match_greedily(costs: np.ndarray, max_cost: float) -> tuple[np.ndarray, np.ndarray]:
    """Match the rows and columns of `costs` (n, m) one to one, cheapest first, below `max_cost`.

    Returns the row indices and the column indices of the matches.
    """
    is_allowed = costs < max_cost
    column_by_row: dict[int, int] = {}
    matched_columns = set()
    for row, column in np.argwhere(is_allowed)[np.argsort(costs[is_allowed], kind="stable")].tolist():
        if row not in column_by_row and column not in matched_columns:
            column_by_row[row] = column
            matched_columns.add(column)
    return np.array(list(column_by_row), int), np.array(list(column_by_row.values()), int)
