import json
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from streamproc import UsageError
from tests.support.clips import Walk, write_clip
from tests.support.indexing import query_all_tracks
from tests.support.ray_cluster import start_two_nodes

INDEX_WITH_SHORT_CHUNKS = [
    *(sys.executable, "-c"),
    "from streamproc.indexing import chunks; chunks.CUT_AFTER = [(3, 0)]; from streamproc.cli import main; main()",
    "index",
]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hall")
    write_clip(directory / "a.mp4", 8, [Walk(1, 7)])
    write_clip(directory / "b.ts", 45, [Walk(start_s, start_s + 4, (0.2, 0.7)) for start_s in range(1, 41, 8)])
    return directory


@pytest.fixture
def single_worker_tracks(directory, index_and_get_tracks, short_chunks):
    tracks = index_and_get_tracks(directory)
    assert len(tracks) == 6
    return list(tracks)


def wait_until_second_file_has_tracks(db, process):
    while process.poll() is None:
        with suppress(UsageError):
            if len(query_all_tracks(db)) > 1:
                return
        time.sleep(0.02)
    assert process.returncode == 0


def test_two_workers_killed_and_resumed_give_the_index_of_one_worker(tmp_path, directory, single_worker_tracks):
    command = [*INDEX_WITH_SHORT_CHUNKS, directory, "--db", tmp_path / "db", "--workers", "2", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        wait_until_second_file_has_tracks(tmp_path / "db", process)
        process.kill()
        process.communicate(timeout=120)  # returns once the workers, which hold these pipes, have exited
    resumed = subprocess.run(command, capture_output=True, check=True)
    assert json.loads(resumed.stdout.splitlines()[0])["status"] == "already indexed"
    assert list(query_all_tracks(tmp_path / "db")) == single_worker_tracks


def test_cluster_gives_the_same_index_even_if_a_node_is_killed(tmp_path, directory, single_worker_tracks):
    with start_two_nodes() as cluster:
        command = [*INDEX_WITH_SHORT_CHUNKS, directory, "--ray", cluster.address, "--json", "--db", tmp_path / "db"]
        with subprocess.Popen(command, env=cluster.env, stdout=subprocess.PIPE) as process:
            wait_until_second_file_has_tracks(tmp_path / "db", process)
            cluster.kill_second_node()
            output, _ = process.communicate(timeout=500)
    assert (process.returncode, [json.loads(line)["tracks"] for line in output.splitlines()]) == (0, [1, 5])
    assert list(query_all_tracks(tmp_path / "db")) == single_worker_tracks


def test_address_without_a_cluster_is_rejected(directory, index_and_get_tracks):
    with socket.socket() as unconnected:
        unconnected.bind(("127.0.0.1", 0))
        with pytest.raises(UsageError, match="no cluster at that address"):
            index_and_get_tracks(directory, ray=f"127.0.0.1:{unconnected.getsockname()[1]}")
