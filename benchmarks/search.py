"""Query latency over ZeroMQ, recall and memory on an index of synthetic records, and the start-up of `query`.

    python -m benchmarks.search [--tracks 1000000] [--db DIR] [--json]

Server and client share one core. With --db the index is kept, and the next run with the same --tracks reuses it.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zmq

from benchmarks.measure import ENVIRONMENT, STREAMPROC, measure_process
from streamproc.store import open_store
from streamproc_retrieval.columns import CLOTHING_VECTOR_SIZE
from streamproc_retrieval.records import VECTOR_SIZE, Gap, Source, format_iso, to_local_time
from streamproc_retrieval.similarity import APPEARANCE_METRIC
from streamproc_retrieval.sqlite.coverage import record_heartbeat
from streamproc_segmenter.attributes import ATTRIBUTES

Request = dict[str, Any]

CAMERA_COUNT = 100  # so that one camera has 1% of the tracks
TRACKS_PER_FILE = 100  # in each recording of an hour
TRACKS_PER_HOUR = CAMERA_COUNT * TRACKS_PER_FILE
ORIGIN = 1_750_000_000  # the POSIX time of the first hour
NULL_FRACTION = 0.1  # of each attribute
# Few axes dominate, as in real tracks, so that the cosine of two people has a similar mean (0.15) and deviation (0.24).
CLOTHING_VARIANCES = 0.12 * 0.87 ** np.arange(CLOTHING_VECTOR_SIZE)
PATH_COUNT = 997
RECALL_QUERY_COUNT = 5
INSERT_TRACK = f"""
    INSERT INTO tracks
        (id, revision, source, start_s, end_s, model, rgb, probabilities, vector, clothing_vector, details)
    VALUES (printf('t%016d', ?1), ?2, ?1 / {TRACKS_PER_FILE} + 1, ?3, ?3 + 7, 'synthetic', ?4, ?5, ?6, ?7, ?8)"""


class SyntheticHour(NamedTuple):
    probabilities: np.ndarray
    hair_vectors: np.ndarray
    clothing_vectors: np.ndarray


def generate_hour(hour: int) -> SyntheticHour:
    rng = np.random.default_rng(hour)
    distributions = [rng.dirichlet(np.full(len(each.values), 0.4), TRACKS_PER_HOUR) for each in ATTRIBUTES.values()]
    hair = rng.normal(0, 0.1, (TRACKS_PER_HOUR, VECTOR_SIZE))
    hair[:, :16] = np.sqrt(np.hstack(distributions)[:, :16])
    clothing = rng.normal(0.05, np.sqrt(CLOTHING_VARIANCES), (TRACKS_PER_HOUR, CLOTHING_VECTOR_SIZE))
    for distribution in distributions:
        distribution[rng.random(TRACKS_PER_HOUR) < NULL_FRACTION] = np.nan
    unit_vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True) for vectors in (hair, clothing))
    return SyntheticHour(*(array.astype("<f4") for array in (np.hstack(distributions), *unit_vectors)))


def generate_details(seed: int) -> str:
    """Return the JSON of a track whose head takes a random walk of eight points."""
    rng = np.random.default_rng(seed)
    corners = rng.uniform([0, 0], [1920, 1080]) + rng.normal(rng.normal(0, 40, 2), 20, (8, 2)).cumsum(0)
    path = np.column_stack([np.arange(8), corners, corners + 50]).round(1).tolist()
    hair = {"color": "brown", "length": "long", "style": "wavy", "hat": False, "rgb": "#5a3d2b"}
    clothing = {"upper_color": "red", "lower_color": "blue", "lower_type": "trousers", "backpack": False, "bag": False}
    groups = {"hair": hair, "clothing": clothing}
    details = {name: values | {"confidence": dict.fromkeys(values, 0.812)} for name, values in groups.items()}
    return json.dumps(details | {"path": path, "best_s": 2.0, "best_box": path[2][1:], "frame_size": [1920, 1080]})


def create_index(db: Path, hour_count: int) -> None:
    """Insert the records in bulk, without images, which no query reads. Each hour has one gap and one outage."""
    details = list(map(generate_details, range(PATH_COUNT)))
    with open_store(db, create=True) as store:
        for hour in range(hour_count):
            started_at, first = ORIGIN + 3600 * hour, hour * TRACKS_PER_HOUR
            colors = np.random.default_rng(hour).integers(1 << 24, size=TRACKS_PER_HOUR).tolist()
            with store.database.write() as connection:
                for camera in range(CAMERA_COUNT):
                    name, start = f"cam-{camera}/{hour}.mp4", to_local_time(started_at)
                    source = Source(name, f"cam-{camera}", name, f"/{name}", start, duration_s=3600, done=True)
                    store.put_source(source, gaps=[Gap(100, 130, "damaged")] * (camera == hour % CAMERA_COUNT))
                record_heartbeat(store, "gate", started_at, "timed out", np.inf)
                record_heartbeat(store, "gate", started_at + 60)
                [(revision,)] = connection.execute("UPDATE state SET revision = revision + 1 RETURNING revision")
                rows = (
                    (
                        first + n,
                        revision,
                        n % TRACKS_PER_FILE * 35,
                        colors[n],
                        *blobs,
                        details[(first + n) % PATH_COUNT],
                    )
                    for n, blobs in enumerate(zip(*generate_hour(hour), strict=True))
                )
                connection.executemany(INSERT_TRACK, rows)


def define_requests(hour_count: int) -> dict[str, Callable[[], Request]]:
    """Return a generator of random requests for each kind of query."""
    rng = np.random.default_rng(0)

    def choose(name: str) -> str:
        return str(rng.choice(ATTRIBUTES[name].values))

    def make_description() -> Request:
        hair = f"{rng.choice(['short', 'long'])} {choose('color')} hair"
        return {"text": f"She had {hair}, no hat, a {choose('upper_color')} coat and {choose('lower_color')} bottoms."}

    def make_camera() -> Request:
        return {"camera": f"cam-{rng.integers(CAMERA_COUNT)}"}

    def make_period() -> Request:
        length_hours = max(1, hour_count // 100)
        since = ORIGIN + 3600 * int(rng.integers(hour_count - length_hours + 1))
        return {
            "since": format_iso(to_local_time(since)),
            "until": format_iso(to_local_time(since + 3600 * length_hours)),
        }

    def make_example(match: str = "appearance") -> Request:
        return {"like": f"t{rng.integers(hour_count * TRACKS_PER_HOUR):016}", "match": match}

    def make_feedback() -> Request:
        return {key: [make_example()["like"] for _ in range(3)] for key in ("like", "unlike")} | {"match": "appearance"}

    return {
        "Newest": dict,
        "Five terms": make_description,
        "Five terms, one camera": lambda: make_description() | make_camera(),
        "Five terms, 1% of the time": lambda: make_description() | make_period(),
        "Hex color": lambda: {"color": f"#{rng.integers(1 << 24):06x}"},
        "Region, one camera": lambda: {"region": [0.4, 0.4, 0.6, 0.6]} | make_camera(),
        "Similar hair": lambda: make_example("hair"),
        "Appearance": make_example,
        "Appearance, three confirmed and three rejected": make_feedback,
        "Appearance, one camera": lambda: make_example() | make_camera(),
    }


def measure_recall(search: Callable[[Request], list[str]], hour_count: int) -> float:
    """Compare the first 20 matches by appearance with NumPy's exact search of the same vectors."""
    examples, weight = generate_hour(0), APPEARANCE_METRIC.clothing_weight
    similarities = np.vstack(
        [
            (1 - weight) * hour.hair_vectors @ examples.hair_vectors[:RECALL_QUERY_COUNT].T
            + weight * hour.clothing_vectors @ examples.clothing_vectors[:RECALL_QUERY_COUNT].T
            for hour in map(generate_hour, range(hour_count))
        ]
    )
    recalls = []
    for number, column in enumerate(similarities.T):
        expected = {f"t{index:016}" for index in np.argpartition(column, -21)[-21:] if index != number}
        recalls.append(len(expected.intersection(search({"like": f"t{number:016}", "match": "appearance"}))) / 20)
    return statistics.mean(recalls)


def measure_server(db: Path, hour_count: int, round_count: int, *, use_cpu_time: bool) -> dict[str, float]:
    command = [*STREAMPROC, "serve", "--db", str(db), "--bind", "tcp://127.0.0.1:*"]
    snapshot_state, started_s = "with" if any(db.glob("derived.*")) else "without", time.perf_counter()
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as server,
        zmq.Context().socket(zmq.REQ) as socket,
    ):

        def search(request: Request) -> list[str]:
            socket.send_json({"op": "query", **request})
            return [track["id"] for track in json.loads(socket.recv())["results"]]

        def read_clock_s() -> float:
            if not use_cpu_time:
                return time.perf_counter()
            threads = Path(f"/proc/{server.pid}/task").glob("*/schedstat")
            return time.process_time() + sum(int(path.read_text().split()[0]) for path in threads) / 1e9

        try:
            assert server.stderr
            socket.connect(server.stderr.readline().split()[-1])
            figures = {f"Server start-up {snapshot_state} derived files, s": time.perf_counter() - started_s}
            for name, make_request in define_requests(hour_count).items():
                latencies_ms = []
                for request in [make_request() for _ in range(round_count)]:
                    sent_s = read_clock_s()
                    search(request)
                    latencies_ms.append(1000 * (read_clock_s() - sent_s))
                figures[f"{name}, p95 ms"] = float(np.percentile(latencies_ms, 95))
            figures["Appearance, recall of the first 20"] = measure_recall(search, hour_count)
            [peak_kb] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            return figures | {"Server's peak memory, MB": int(peak_kb) / 1024}
        finally:
            server.terminate()


def measure_start_up(db: Path) -> dict[str, float]:
    create_index(db, 1)
    commands = {
        "Importing NumPy and Typer": [sys.executable, "-c", "import numpy, typer"],
        "`--help`": [*STREAMPROC, "--help"],
        "`query` on 10,000 tracks": [*STREAMPROC, "query", "long blond hair, red coat", "--db", db],
        "The same with a time": [*STREAMPROC, "query", "long blond hair, yesterday around 9", "--db", db],
    }
    return {
        f"{name}, CPU ms": 1000 * statistics.median(measure_process(*command).cpu_s for _ in range(5))
        for name, command in commands.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=200, help="queries of each kind")
    parser.add_argument("--db", type=Path)
    parser.add_argument("--cpu-time", action="store_true", help="measure latency as CPU time, on a busy machine")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    hour_count = max(1, arguments.tracks // TRACKS_PER_HOUR)
    with tempfile.TemporaryDirectory() as temporary_directory:
        db = arguments.db or Path(temporary_directory, "large")
        if not db.exists():
            create_index(db, hour_count)
        figures = measure_server(db, hour_count, arguments.rounds, use_cpu_time=arguments.cpu_time)
        figures |= measure_start_up(Path(temporary_directory, "small"))
    rounded = {label: round(value, 2) for label, value in figures.items()}
    print(
        json.dumps(rounded)
        if arguments.json
        else "\n".join(f"{label:60}{value:10}" for label, value in rounded.items())
    )


if __name__ == "__main__":
    main()
