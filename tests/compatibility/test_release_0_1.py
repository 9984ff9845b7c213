"""What release 0.1 stored or documented. `release_0_1/` was written by that release; never regenerate it.

walk.mp4 is a generated clip with three tracks. The release indexed it, and then forgot the second track.
"""

import base64
import inspect
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from operator import attrgetter
from pathlib import Path

import httpx
import numpy as np
import pytest

import streamproc

ROOT = Path(__file__).parents[2]
RELEASE = Path(__file__).with_name("release_0_1")
NAMES = json.loads((RELEASE / "names.json").read_text())
TRACKS = [json.loads(line) for line in (RELEASE / "tracks.jsonl").read_text().splitlines()]
STORED_TRACKS = TRACKS[::2]
CONFIGURATION = """
{detector: head, method: default, regression: lasso, fps: 5, min_head_px: 20, zones: [], ignore: [], models: null,
 provider: CPUExecutionProvider, hwaccel: null, db: index, watchlists: {blond: long blond hair},
 retention: {days: 30, gigabytes: 1}, bind: "tcp://127.0.0.1:5555", events: "tcp://127.0.0.1:5556",
 http: "127.0.0.1:8080", key: null, clients: [],
 cameras: {door: {url: "rtsp://192.0.2.1/a", username: a, password: b, transport: udp, fps: 8}}}
"""


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    (tmp_path / "index").mkdir()
    shutil.copy(RELEASE / "index.sqlite", tmp_path / "index")
    return tmp_path / "index"


@contextmanager
def connect_to_server(db):
    arguments = ["serve", "--db", db, "--bind", "tcp://127.0.0.1:*", "--http", "127.0.0.1:0"]
    with subprocess.Popen(
        [sys.executable, "-m", "streamproc", *arguments], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = next(word for line in server.stderr for word in line.split() if word.startswith("http://"))
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def select_released_keys(actual, released):
    """Return `actual` without the keys that later releases added."""
    if isinstance(released, dict):
        return {key: select_released_keys(actual[key], value) for key, value in released.items()}
    return actual


def query_records(cli, db):
    result = cli("query", "--db", db, "--json")
    assert result.returncode == 0, result.stderr
    return sorted(map(json.loads, result.stdout.splitlines()), key=lambda record: record["start_s"])


def test_released_index_returns_every_record_unchanged(cli, db):
    records = query_records(cli, db)
    assert [select_released_keys(*pair) for pair in zip(records, STORED_TRACKS, strict=True)] == STORED_TRACKS


def test_released_index_is_searchable_by_attribute_and_by_example(db):
    first, second = (track["id"] for track in STORED_TRACKS)
    assert {track.id for track in streamproc.query("short blond hair, no hat", db=db)} == {first, second}
    assert not streamproc.query(hat=True, db=db)
    assert [track.id for track in streamproc.query(like=first, db=db)] == [second]


def test_released_index_keeps_every_image(db):
    with closing(sqlite3.connect(db / "index.sqlite")) as connection:
        images = connection.execute("SELECT id, name, data FROM pictures JOIN tracks ON number = track").fetchall()
    assert len(images) >= 6
    with connect_to_server(db) as client:
        for track_id, name, data in images:
            assert client.get(f"/api/tracks/{track_id}/pictures/{name}").content == data
            if name == "thumbnail":
                assert base64.b64decode(client.get(f"/api/tracks/{track_id}").json()["thumbnail"]) == data


def test_released_recording_is_not_analyzed_again(db):
    [outcome] = streamproc.index(RELEASE / "walk.mp4", db=db)
    assert (outcome.status, outcome.tracks) == ("already indexed", 2)
    assert all(hasattr(outcome, key) for key in NAMES["outcome_keys"])


def test_released_tombstone_survives_a_change_of_settings(db, tmp_path):
    (tmp_path / "config.yaml").write_text("fps: 10")
    [outcome] = streamproc.index(RELEASE / "walk.mp4", db=db, config=tmp_path / "config.yaml")
    assert outcome.status == "indexed"
    assert sorted(round(track.end_s) for track in streamproc.query(db=db)) == [2, 14]


def test_released_clip_gives_the_released_tracks(cli, tmp_path):
    streamproc.index(RELEASE / "walk.mp4", db=tmp_path)
    for record, released in zip(query_records(cli, tmp_path), TRACKS, strict=True):
        assert [record["start_s"], record["end_s"]] == pytest.approx([released["start_s"], released["end_s"]], abs=0.25)
        assert record["path"][0][1:] == pytest.approx(released["path"][0][1:], abs=10)
        assert (record["hair"]["length"], record["hair"]["hat"]) == ("short", False)


@pytest.mark.parametrize("command", NAMES["commands"])
def test_released_command_keeps_its_options(cli, command):
    help_words = set(cli(*command.split(), "--help").stdout.replace(",", " ").split())
    assert set(NAMES["commands"][command]) | {"--help"} <= help_words


@pytest.mark.parametrize("name", NAMES["python"])
def test_released_function_keeps_its_parameters(name):
    assert set(NAMES["python"][name]) <= set(inspect.signature(attrgetter(name)(streamproc)).parameters)


def test_released_routes_and_reply_keys_remain(db):
    with connect_to_server(db) as client:
        paths = client.get("/openapi.json").json()["paths"]
        reply = client.post("/api/query", json={}).json()
        assert set(NAMES["routes"]) <= {f"{method.upper()} {path}" for path in paths for method in paths[path]}
        assert set(NAMES["reply_keys"]) <= set(reply)
        assert set(NAMES["understood_keys"]) <= set(reply["understood"])
        assert set(NAMES["stats_keys"]) <= set(client.get("/api/stats").json()["stats"])
        assert set(NAMES["camera_keys"]) <= set(client.get("/api/cameras").json()["cameras"][0])


def test_released_configuration_keys_are_accepted(db):
    (db.parent / "config.yaml").write_text(CONFIGURATION)
    [outcome] = streamproc.index(RELEASE / "walk.mp4", config=db.parent / "config.yaml")
    assert outcome.status == "already indexed"


@pytest.mark.parametrize("file_name", NAMES["npz_keys"])
def test_released_model_files_keep_their_keys(file_name):
    [path] = (ROOT / "segmenter").rglob(file_name)
    with np.load(path) as arrays:
        assert list(arrays) == NAMES["npz_keys"][file_name]
