"""The product against the figures that its model card publishes."""

import json
import re
from pathlib import Path

import pytest

import streamproc

MODEL_CARD = (Path(__file__).parents[1] / "docs" / "model-card.md").read_text()
PUBLISHED = re.findall(r"^\| `([\w/-]+)` \| `(\w+)` \| ([\d.]+) \|", MODEL_CARD, re.MULTILINE)
LOWER_IS_BETTER = {"false_heads", "color_ece", "length_ece"}
# Processors round differently, which can change the answer for an image of a small class.
TOLERANCES = {"heads": 0.015, "masks": 0.01, "attributes": 0.015}


@pytest.fixture(scope="module")
def measured(cli, data):
    selection = [f"--only={kind}" for kind in TOLERANCES]
    result = cli("evaluate", data, *selection, "--ablation", "--json", timeout=1500)
    assert result.returncode == 0, result.stderr
    return {line["set"]: line for line in map(json.loads, result.stdout.splitlines())}


def test_every_set_has_a_published_figure(measured):
    assert {name for name, _, _ in PUBLISHED} == set(measured)


@pytest.mark.parametrize(("name", "score", "figure"), PUBLISHED)
def test_a_published_figure_is_reproduced(measured, name, score, figure):
    regression = (measured[name][score] - float(figure)) * (1 if score in LOWER_IS_BETTER else -1)
    assert regression <= TOLERANCES[name.split("/")[0]]


def test_imi_and_the_graph_cut_do_not_lower_hair_f(measured):
    gains = {name: s["hair_f"] - s["hair_f_coarse"] for name, s in measured.items() if name.startswith("masks/")}
    assert min(gains.values()) >= -0.003, gains


def test_the_room_has_six_visits_and_a_search_finds_the_two_blond_ones(data, tmp_path):
    streamproc.index(data / "video" / "room.mp4", db=tmp_path)
    visits = sorted(streamproc.query(db=tmp_path), key=lambda track: track.start_s)
    assert [track.hair.length for track in visits] == ["long", "short"] * 3
    assert [track.hair.color == "blond" for track in visits] == [True, False, True, False, False, False]
    assert {track.id for track in streamproc.query("long blond hair", db=tmp_path)} == {visits[0].id, visits[2].id}
