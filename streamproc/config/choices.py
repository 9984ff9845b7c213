"""The selectable algorithms and a default, kept apart from the settings so that `--help` imports nothing heavy."""

from typing import Literal

DetectorName = Literal["head", "mediapipe"]
MethodName = Literal["default", "wang2014", "wang2014-threshold", "wang2014-coarse", "lee2008-cut", "lee2008-lbp"]
RegressionName = Literal["lasso", "knn", "ridge", "least-squares"]

MIN_HEAD_SCORE = 0.75  # of a head in an image: chosen so that 90% of empty validation images give none
