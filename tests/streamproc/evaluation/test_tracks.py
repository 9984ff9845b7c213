import runpy

import numpy as np
import pytest

from streamproc.errors import UsageError
from streamproc.evaluation.tracks import compute_track_scores

HAIR = {"color": "black", "length": "long", "hat": False}


def make_track(start_s, end_s, x):
    return {"path": [[seconds, x + 20, 10, x + 40, 35] for seconds in (start_s, end_s)], "hair": HAIR}


@pytest.fixture
def clip(tmp_path):
    """Two people who stand at x = 0 and x = 100 for 40 frames."""
    rows = [
        f"{frame / 10},{person},{100 * person},5,{100 * person + 60},205,1,1"
        for frame in range(40)
        for person in (0, 1)
    ]
    (tmp_path / "a.bodies.csv").write_text("\n".join(["seconds,person,x1,y1,x2,y2,visible,counted", *rows]))
    return tmp_path / "a.mp4"


def test_split_and_false_tracks_lower_idf1(clip):
    whole = [make_track(0, 3.9, 0), make_track(0, 3.9, 100)]
    assert compute_track_scores(whole, clip)["idf1"] == 1
    scores = compute_track_scores(
        [whole[0], make_track(0, 2.9, 100), make_track(3, 3.9, 100), make_track(0, 1.9, 300)], clip
    )
    assert scores["idf1"] == pytest.approx(2 * 70 / (80 + 100))
    assert (scores["tracks_per_person"], scores["false_tracks"], scores["purity"]) == (1.5, 0.25, 1)


def test_clip_without_tracks_scores_zero(clip):
    scores = compute_track_scores([], clip)
    assert (scores["people_found"], scores["idf1"]) == (0, 0)


def test_tables_are_read_in_any_case_and_with_semicolons(clip):
    bodies = clip.with_suffix(".bodies.csv")
    bodies.write_text(bodies.read_text().replace(",", ";").replace(".", ","), encoding="utf-8-sig")
    clip.with_suffix(".hair.csv").write_text("Person;Colour;Length;Hat\r\n0;Black|brown;LONG;no\r\n")
    scores = compute_track_scores([make_track(0, 3.9, 0)], clip)
    assert [scores[f"{field}_right"] for field in HAIR] == [1, 1, 1]


def test_unknown_label_is_an_error_with_its_line(clip):
    clip.with_suffix(".hair.csv").write_text("person,length\n0,lung\n")
    with pytest.raises(UsageError, match="line 2: unknown length 'lung'"):
        compute_track_scores([], clip)


def test_scores_agree_with_the_reference_implementation(data):
    clip, rng = data / "video" / "street.mp4", np.random.default_rng(0)
    bodies = np.loadtxt(clip.with_suffix(".bodies.csv"), delimiter=",", skiprows=1)
    tracks = []
    for person_id in np.unique(bodies[:, 1]):
        seconds, _, x1, y1, x2, y2 = bodies[bodies[:, 1] == person_id][::6, :6].T
        x, half_side = (x1 + x2) / 2 + rng.normal(0, 25), (y2 - y1) / 14
        path = np.column_stack([seconds, x - half_side, y1, x + half_side, y1 + 2 * half_side])
        clothing = {"upper_color": None, "lower_color": None}
        parts = np.array_split(path, min(rng.integers(1, 3), len(path)))
        tracks += [{"path": part.tolist(), "hair": HAIR, "clothing": clothing} for part in parts]
    score_tracks = runpy.run_path(str(data / "score.py"))["track_scores"]
    expected = score_tracks(tracks, clip.with_suffix(""), clip.with_suffix(".hair.csv"))
    scores = compute_track_scores(tracks, clip)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
