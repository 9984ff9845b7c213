"""One function for each table of the speed page. A table is a list of rows, whose keys are the column titles."""

import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import STREAMPROC, Measurement, measure_process
from benchmarks.speed.footage import Footage

Row = dict[str, object]

CROP_COUNT = 2000
EXPORTED_TRACK_COUNT = 10
METHODS = "default", "wang2014", "lee2008-cut", "lee2008-lbp"
DECODE_SCRIPT = """
import av, pathlib, sys
for path in sorted(pathlib.Path(sys.argv[1]).glob("*")) or sys.argv[1:]:
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for frame in container.decode(video=0):
            pass
"""
INPUTS: dict[str, tuple[str, Callable[[Footage], Path]]] = {
    "busy": ("Busy", Footage.make_busy),
    "moving": ("Busy, moving camera", Footage.make_moving),
    "empty": ("Empty nine tenths of the time", Footage.make_mostly_empty),
    "360p": ("Busy, 360p", lambda footage: footage.make_scaled(360)),
    "4k": ("Busy, 4K", lambda footage: footage.make_scaled(2160, 6)),
    "h265": ("Busy, H.265", Footage.make_h265),
    "files": ("1,000 files of one second, 360p", lambda footage: footage.make_short_files(1000)),
    "start-up": ("One such file: start-up", lambda footage: footage.make_short_files(100) / "0.mp4"),
    "annotate": ("The source, with `--annotate`", lambda footage: footage.source),
}


@cache
def measure_decoding(path: Path) -> Measurement:
    return measure_process(sys.executable, "-c", DECODE_SCRIPT, path)


@cache
def measure_indexing(path: Path, *, annotate: bool = False, core_count: int = 1) -> Measurement:
    with TemporaryDirectory() as directory:
        options = ["--json", "--db", f"{directory}/db", *(["--annotate", directory] if annotate else [])]
        return measure_process(*STREAMPROC, "index", path, *options, core_count=core_count)


def measure_ratio(name: str, footage: Footage) -> list[Row]:
    """Return the row of one of INPUTS in the table of indexing against decoding."""
    title, make_input = INPUTS[name]
    path = make_input(footage)
    decoding_s = measure_decoding(path).cpu_s
    indexing = measure_indexing(path, annotate=True) if name == "annotate" else measure_indexing(path)
    outcomes = indexing.parse_records()
    video_s = sum(outcome["duration_s"] for outcome in outcomes)
    row: Row = {
        "Footage": title,
        "Video, s": round(video_s),
        "Decoding, CPU s": round(decoding_s, 2),
        "`index`, CPU s": round(indexing.cpu_s, 2),
        "Ratio": f"**{indexing.cpu_s / decoding_s:.2f}**",
        "Times real time": round(video_s / indexing.cpu_s, 1),
        "Tracks": sum(outcome["tracks"] for outcome in outcomes),
        "Peak MB": round(indexing.peak_mb),
    }
    return [row]


def measure_stages(footage: Footage) -> list[Row]:
    path = footage.make_busy()
    with TemporaryDirectory() as db:
        [cpu_s] = measure_process(sys.executable, "-m", "benchmarks.stages", "index", path, "--db", db).parse_records()
    cpu_s = {stage: round(seconds, 2) for stage, seconds in cpu_s.items()}
    cpu_s["**total**"] = round(sum(cpu_s.values()), 2)
    return [_compare_with_decoding("Stage", stage, seconds, path) for stage, seconds in cpu_s.items()]


def measure_peer(footage: Footage, peer_python: Path) -> list[Row]:
    path = footage.make_busy()
    measure_process(peer_python, "-c", "import mediapipe")  # compiles its bytecode
    peer = measure_process(peer_python, Path(__file__).with_name("peer.py"), path)
    return [_compare_with_decoding("Peer", "OpenCV and MediaPipe: faces only", peer.cpu_s, path)]


def measure_workers(footage: Footage) -> list[Row]:
    rows: list[Row] = []
    for title, path in (
        ("One file of 140 s", footage.make_busy(140)),
        ("100 short files", footage.make_short_files(100)),
    ):
        one, two = measure_indexing(path), measure_indexing(path, core_count=2)
        rows.append(
            {
                "Input": title,
                "One core, s": round(one.wall_s, 1),
                "Two cores, s": round(two.wall_s, 1),
                "Speed-up": round(one.wall_s / two.wall_s, 2),
                "Peak MB, one core": round(one.peak_mb),
            }
        )
    return rows


def measure_image_commands(data: Path) -> list[Row]:
    crops = sorted(data.glob("attributes/peta/*/*.webp"))[:CROP_COUNT]
    inputs = {
        "One portrait of 250 px, with start-up": [min(data.glob("masks/lfw/test/*.webp"))],
        "Each of 30 crowd scenes": sorted(data.glob("heads/crowd/test/*.webp"))[:30],
        f"Each of {len(crops):,} pedestrian crops, `--single`": crops,
    }
    rows: list[Row] = []
    with TemporaryDirectory() as directory:
        for title, paths in inputs.items():
            single = ["--single"] if paths is crops else []
            commands = ["detect"], ["segment", "--out", directory, *single], ["describe", *single]
            cells = {f"`{command[0]}`": _measure_ms_per_image(command, paths) for command in commands}
            rows.append({"CPU ms": title, **cells})
    return rows


def measure_methods(data: Path) -> list[Row]:
    columns = {"A head of 32 px": "street-32px", "A close-up": "lfw"}
    paths = {title: sorted(data.glob(f"masks/{name}/test/*.webp"))[:149] for title, name in columns.items()}
    rows: list[Row] = []
    with TemporaryDirectory() as directory:
        for method in METHODS:
            command = ["segment", "--single", "--method", method, "--out", directory]
            cells = {title: _measure_ms_per_image(command, paths[title]) for title in columns}
            rows.append({"CPU ms an image": f"`{method}`", **cells})
    return rows


def measure_export(footage: Footage) -> list[Row]:
    with TemporaryDirectory() as directory:
        db = "--db", f"{directory}/db"
        measure_process(*STREAMPROC, "index", footage.source, *db)
        tracks = measure_process(*STREAMPROC, "query", "--json", "--limit", EXPORTED_TRACK_COUNT, *db).parse_records()
        export = measure_process(*STREAMPROC, "export", *(track["id"] for track in tracks), "--out", directory, *db)
    duration_s = sum(track["end_s"] - track["start_s"] for track in tracks)
    return [{"Tracks": len(tracks), "Their length, s": round(duration_s), "`export`, CPU s": round(export.cpu_s, 1)}]


def run_json_benchmark(module: str, *arguments: object, core_count: int = 1) -> list[Row]:
    """Run another benchmark, whose last line maps labels to figures."""
    measurement = measure_process(sys.executable, "-m", module, *arguments, "--json", core_count=core_count)
    return [{"Measure": label, "Value": value} for label, value in json.loads(measurement.output_lines[-1]).items()]


def _compare_with_decoding(column: str, title: str, cpu_s: float, path: Path) -> Row:
    return {column: title, "CPU s": round(cpu_s, 2), "Times decoding": round(cpu_s / measure_decoding(path).cpu_s, 2)}


def _measure_ms_per_image(command: list[str], paths: list[Path]) -> float:
    return round(1000 * measure_process(*STREAMPROC, *command, *paths).cpu_s / len(paths), 1)
