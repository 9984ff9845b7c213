"""The product against the clip scores that docs/tracking.md publishes."""

import re
from pathlib import Path

import pytest

from streamproc.evaluation.run import evaluate_clip

PAGE = (Path(__file__).parents[1] / "docs" / "tracking.md").read_text()
CLIP_NAMES = "street", "sidewalk", "plaza", "night"  # the table's columns
ROWS = re.findall(r"^\| `(\w+)` \|((?: [\d.]+ \|){4})$", PAGE, re.MULTILINE)
LOWER_IS_BETTER = {"false_tracks", "tracks_per_person"}
TOLERATED_PEOPLE = 1.5  # processors round differently, which can change one person's tracks


@pytest.mark.parametrize("clip_name", CLIP_NAMES)
def test_clip_scores_hold(data, clip_name):
    [clip] = data.parent.glob(f"*/video/{clip_name}.mp4")
    measured = evaluate_clip(clip, {})
    published = {score: float(cells.split("|")[CLIP_NAMES.index(clip_name)]) for score, cells in ROWS}
    assert {"people", "purity", "idf1"} <= published.keys()
    losses = {
        score: (value - measured[score]) * (-1 if score in LOWER_IS_BETTER else 1) for score, value in published.items()
    }
    assert max(losses.values()) <= TOLERATED_PEOPLE / published["people"], losses
