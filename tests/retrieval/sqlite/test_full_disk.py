import json
import random
import shutil
import sys
from pathlib import Path

import pytest

from streamproc.store import open_store
from tests.support.factories import LOBBY, make_stored_track
from tests.support.small_disk import mount_small_disk

FORMAT_1_DIRECTORY = Path(__file__).with_name("format1")
TRACK_COUNT = 60
# Writes until the disk is full, then exits without closing the index, so that the WAL is not checkpointed.
FILL_WITH_TRACKS = """
import os, sys
from tests.support.factories import LOBBY, make_stored_track, open_store
store = open_store(sys.argv[1], create=True)
try:
    for number in range(10_000):
        store.put_source(LOBBY, [make_stored_track(f"t{number}", number * 5.0, images={"context": os.urandom(30_000)})])
except OSError as error:
    print(number, error, flush=True)
os._exit(0)
"""
EXPIRE_ALL = """
import sys
from streamproc.deletion import enforce_retention, open_store
with open_store(sys.argv[1], create=True) as store:
    print(enforce_retention(store, max_age_s=1))
"""


@pytest.fixture
def disk(tmp_path):
    with mount_small_disk(tmp_path / "disk", 6_000_000) as small_disk:
        yield small_disk


@pytest.fixture(scope="module")
def large_index(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("index"), random.Random(0)
    tracks = [
        make_stored_track(f"t{n}", n * 5.0, images={"context": rng.randbytes(60_000)}) for n in range(TRACK_COUNT)
    ]
    with open_store(directory, create=True) as store:
        store.put_source(LOBBY, tracks)
    return directory


def run_command(disk, *arguments):
    return disk.run(sys.executable, "-m", "streamproc", *arguments, "--db", disk.mount_point / "index")


def query_ids(disk, *arguments):
    result = run_command(disk, "query", *arguments, "--json", "--limit", 0)
    assert result.returncode == 0, result.stderr
    return [json.loads(line)["id"] for line in result.stdout.splitlines()]


@pytest.mark.parametrize("fault", ["fill", "make_read_only"])
def test_format_1_index_answers_queries_without_being_migrated(disk, fault):
    shutil.copytree(FORMAT_1_DIRECTORY, disk.path / "index")
    getattr(disk, fault)()
    assert query_ids(disk, "long blond hair", "--since", "2026-01-01")[:2] == ["t1", "t5"]
    assert query_ids(disk, "--like", "t1")[0] == "t5"
    assert (disk.path / "index/index.sqlite").read_bytes() == (FORMAT_1_DIRECTORY / "index.sqlite").read_bytes()


def test_forget_on_a_read_only_disk_is_a_clear_error(disk, large_index):
    shutil.copytree(large_index, disk.path / "index")
    disk.make_read_only()
    result = run_command(disk, "forget", "t1")
    assert result.returncode == 1
    assert "it is read-only" in result.stderr
    assert len(query_ids(disk)) == TRACK_COUNT


def test_forget_frees_a_full_disk_repeatedly(disk, large_index):
    shutil.copytree(large_index, disk.path / "index")
    disk.fill()
    assert run_command(disk, "forget", "t0").stdout == "forgot 1 track\n"
    disk.fill()
    assert len(query_ids(disk)) == TRACK_COUNT - 1
    assert run_command(disk, "forget", "--camera", "lobby").stdout == f"forgot {TRACK_COUNT - 1} tracks\n"
    assert disk.get_free_bytes() > 3_300_000


@pytest.mark.parametrize("is_read_only", [False, True])
def test_disk_that_a_killed_writer_filled_can_be_queried_and_freed_by_retention(disk, is_read_only):
    writer = disk.run(sys.executable, "-c", FILL_WITH_TRACKS, disk.mount_point / "index")
    stored_count, message = writer.stdout.split(maxsplit=1)
    assert "the disk is full" in message
    disk.fill()
    if is_read_only:
        disk.make_read_only()
    assert len(query_ids(disk)) == int(stored_count) > 50
    if not is_read_only:
        retention = disk.run(sys.executable, "-c", EXPIRE_ALL, disk.mount_point / "index")
        assert retention.stdout.strip() == stored_count, retention.stderr
        assert disk.get_free_bytes() > 5_000_000


def test_writer_can_start_on_a_full_disk_and_free_it_by_retention(disk, large_index):
    shutil.copytree(large_index, disk.path / "index")
    disk.fill()
    retention = disk.run(sys.executable, "-c", EXPIRE_ALL, disk.mount_point / "index")
    assert retention.stdout.strip() == str(TRACK_COUNT), retention.stderr
