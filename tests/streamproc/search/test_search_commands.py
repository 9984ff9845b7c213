import csv
import io
import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from PIL import Image, ImageColor
from skimage import data

import streamproc
from streamproc.output.text import format_csv, format_table
from streamproc.store import open_store
from tests.support.factories import LOBBY, RGB, make_image, make_stored_track, populate_index

HEAVY_MODULES = {"av", "cv2", "faiss", "fastapi", "onnxruntime", "PIL", "pydantic", "rich", "scipy", "sklearn", "zmq"}


@pytest.fixture
def db(tmp_path):
    return populate_index(tmp_path / "db")


def test_results_go_to_stdout_and_notes_to_stderr(db, cli):
    process = cli("query", "woman", "with", "long", "BLONDE", "hair", env=os.environ | {"STREAMPROC_DB": str(db)})
    first_columns = [line.split()[:2] for line in process.stdout.splitlines()]
    assert first_columns == [["id", "score"], ["t1", "0.90"], ["t5", "0.70"]]
    assert process.stderr.splitlines()[:3] == [
        "searched for: hair color blond; hair length long; score at least 0.3",
        "ignored: woman (sex, age and ethnicity are never searched: woman)",
        "2 matches",
    ]
    assert "1 track not judged" in process.stderr
    assert "gap in side-door/0900.mp4" in process.stderr


def test_printed_cursor_continues_the_list(db, cli):
    first = cli("query", "--limit", 5, "--json", "--db", db)
    second = cli("query", "--cursor", re.search(r"--cursor (\w+)", first.stderr)[1], "--json", "--db", db)
    track_ids = [json.loads(line)["id"] for line in (first.stdout + second.stdout).splitlines()]
    assert track_ids == [track.id for track in streamproc.query(db=db)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["woman in a yellow jacket", "--strict"], "can't search for 'woman'"),
        (["woman in a yellow van"], "'woman', 'yellow' or 'van'"),
        (["--since", "03/04/2027"], "ambiguous"),
        (["--json", "--csv"], "choose one"),
        (["--min-score", "30"], "from 0 to 1"),
    ],
)
def test_wrong_usage_is_one_line_and_status_2(db, cli, arguments, message):
    process = cli("query", *arguments, "--db", db)
    assert (process.returncode, process.stdout, len(process.stderr.splitlines())) == (2, "", 1)
    assert message in process.stderr


def test_attribute_options_and_configuration_file_reach_the_search(db, cli, tmp_path):
    with open_store(db) as store:
        clothing = {"upper_color": "red", "lower_color": "blue", "lower_type": "shorts", "backpack": True, "bag": False}
        store.put_source(LOBBY, [make_stored_track("new", hat=True, hat_color="green", glasses=True, **clothing)])
    (tmp_path / "config.yaml").write_text("db: db")
    options = "--upper-color", "maroon", "--lower-type", "shorts", "--backpack", "--no-bag", "--hat-color", "pink"
    process = cli("query", *options, "--direction", "right", "--config", tmp_path / "config.yaml")
    [cells] = [re.split(" {2,}", line) for line in process.stdout.splitlines()[1:]]
    assert cells[2:4] == ["short straight brown, green hat, glasses", "red top, blue shorts, backpack"]
    assert cells[-1] == "4/5; differs: hat color"
    [row] = csv.DictReader(io.StringIO(cli("query", "--glasses", "--csv", "--db", db).stdout))
    assert (row["upper_color"], row["hat_color"], row["bag"], row["bag_confidence"]) == ("red", "green", "False", "0.9")


def test_table_shows_every_time_in_one_named_zone(central_european_time):
    starts = map(datetime.fromisoformat, ["2026-01-05T03:00-05:00", "2026-01-05T08:00Z", "2026-07-05T08:00Z"])
    tracks = [make_stored_track("t").to_track(replace(LOBBY, start=start)) for start in starts]
    assert re.findall(r"time \S+|\d\d:00:00", format_table(tracks[:2])) == ["time (CET)", "09:00:00", "09:00:00"]
    times = re.findall(r"time \S+|\d\d:00:00 \w+", format_table(tracks[1:]))
    assert times == ["time (CET/CEST)", "09:00:00 CET", "10:00:00 CEST"]


def test_sheet_shows_the_head_and_the_body_of_each_match(db, cli, tmp_path):
    images = {"thumbnail": make_image(RGB["red"]), "body": make_image("#0000ff", size=(32, 64))}
    with open_store(db) as store:
        store.put_source(LOBBY, [make_stored_track("new", color="red", images=images)])
    assert cli("query", "blond or red", "--sheet", tmp_path / "sheet.png", "--db", db).returncode == 0
    pixels = np.asarray(Image.open(tmp_path / "sheet.png"), int)
    colors = RGB["blond"], RGB["red"], RGB["brown"], "#0000ff"
    areas = [(np.abs(pixels - ImageColor.getrgb(color)).max(2) < 4).sum() for color in colors]
    assert [round(area / 200**2, 1) for area in areas] == [2, 2, 0, 0.5]


def test_group_photo_lists_and_draws_its_heads(db, cli, tmp_path):
    Image.fromarray(np.hstack([data.astronaut()] * 2)).save(tmp_path / "group.jpg")
    process = cli("query", "--like", tmp_path / "group.jpg", "--sheet", tmp_path / "heads.png", "--db", db)
    assert (process.returncode, process.stdout) == (2, "")
    assert re.search(r"--head 1: 2\d% from the left.*\n.*--head 2: 7\d% from the left", process.stderr)
    assert np.asarray(Image.open(tmp_path / "heads.png")).std() > 30


def test_csv_keeps_accents_commas_and_formulas_as_text(db, cli):
    with open_store(db) as store:
        store.put_source(replace(LOBBY, camera='=SUM(1,2) "Entrée"', name="-2+3.mp4"))
    process = cli("query", "--camera", '=SUM(1,2) "Entrée"', "--hat", "--csv", "--db", db, encoding="utf-8")
    assert process.stdout.startswith("\ufeffid,")  # without which Excel misreads the accent
    [row] = csv.DictReader(io.StringIO(process.stdout))
    assert (row["camera"], row["source"]) == ('\'=SUM(1,2) "Entrée"', "'-2+3.mp4")
    assert (row["color"], row["hat"], row["start_s"], row["score"]) == ("", "True", "3000.0", "0.9")


def test_names_cannot_break_a_row_or_send_terminal_escapes():
    track = make_stored_track("t1").to_track(replace(LOBBY, camera="[red]a\x1b[2J\n=b", name="caf\udce9.mp4"))
    for text in format_table([track]), format_csv([track]):
        assert "[red]a\\x1b[2J\\n=b" in text
        assert len(text.encode().splitlines()) == 2


@pytest.mark.parametrize(
    ("arguments", "expected"), [(["--help"], set()), (["query", "long blond hair, lobby, yesterday"], {"pydantic"})]
)
def test_heavy_modules_are_imported_only_when_needed(db, cli, arguments, expected):
    process = cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "STREAMPROC_DB": str(db)})
    imported = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert process.returncode == 0
    assert "typer" in imported
    assert imported & HEAVY_MODULES == expected


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGINT])
def test_serve_finds_new_tracks_without_a_restart_and_stops_cleanly(db, stop_signal):
    command = [sys.executable, "-m", "streamproc", "serve", "--db", db, "--bind", "tcp://127.0.0.1:*"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            with streamproc.Client(server.stderr.readline().split()[-1], 60) as client, open_store(db) as store:
                assert client.query("bald") == []
                store.put_source(LOBBY, [make_stored_track("new", length="bald")])
                assert [track.id for track in client.query("bald")] == ["new"]
        finally:
            server.send_signal(stop_signal)
        assert server.wait(60) == 0
