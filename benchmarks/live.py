"""Lag, memory, CPU and disk of `streamproc watch` against a real RTSP server. Linux only.

python -m benchmarks.live VIDEO [--cameras 3] [--cores 1] [--minutes 1] [--record continuous]
python -m benchmarks.live --soak --minutes 30 --cores 2

Without VIDEO the cameras show a small generated clip. --soak records within a size limit, delivers alerts to a
webhook, and makes the cameras fail in turn. It exits with 1 if memory grows or the disk exceeds its bound.
"""

import argparse
import itertools
import json
import os
import re
import signal
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.support.camera_servers import Publisher, RtspServer
from tests.support.clips import Walk, write_clip
from tests.support.notification_servers import WebhookReceiver
from tests.support.watch_process import WatchProcess

SAMPLE_INTERVAL_S = 2
WARM_UP_S = 300  # or a quarter of a shorter run
PACKET_STAGGER = 83  # real cameras are out of step
FAULT_DURATION_S, FAULT_INTERVAL_S = 15, 30
SOAK_LIMIT_MB = 20
MAX_MEMORY_GROWTH = 0.05
MAX_DISK_OVERSHOOT = 0.1  # retention runs after the data is written
SOAK_WATCHLIST = "black, brown, blond, red or gray hair"


class Sample(NamedTuple):
    seconds: float
    memory_mb: float  # of all processes; a shared page counts once
    service_memory_mb: float
    cpu_s: float  # of all processes that are alive
    service_cpu_s: float
    disk_mb: float  # of the database and the recordings


def take_sample(watch: WatchProcess, seconds: float) -> Sample:
    memory_mb, cpu_s, leader = {}, {}, watch.process.pid
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            fields = (process / "stat").read_text().rpartition(")")[2].split()
            if int(fields[2]) == leader:
                pid = int(process.name)
                cpu_s[pid] = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
                memory_mb[pid] = int(re.findall(r"Pss: +(\d+)", (process / "smaps_rollup").read_text())[0]) / 1000
    disk_bytes = 0
    for path in [watch.db / "index.sqlite", *watch.db.glob("recordings/**/*.mkv*")]:
        with suppress(FileNotFoundError):
            disk_bytes += path.stat().st_size
    total_memory_mb, total_cpu_s = sum(memory_mb.values()), sum(cpu_s.values())
    return Sample(seconds, total_memory_mb, memory_mb[leader], total_cpu_s, cpu_s[leader], disk_bytes / 1e6)


def count_frames(watch: WatchProcess) -> np.ndarray:
    """Return the totals of analyzed and of dropped frames."""
    cameras = watch.http.get("health").json()["cameras"]
    return np.array([sum(camera[key] for camera in cameras) for key in ("frames_analysed", "frames_dropped")])


def inject_faults(watch: WatchProcess, publishers: dict[str, Publisher], stop: threading.Event) -> None:
    """Give each camera each kind of fault in turn, provided that their numbers have no common factor."""
    faults = itertools.cycle(["disconnect", "freeze", "kill", "hang"])
    for (camera, publisher), fault in zip(itertools.cycle(publishers.items()), faults):
        if stop.wait(FAULT_INTERVAL_S - FAULT_DURATION_S):
            return
        if fault in ("kill", "hang"):
            with suppress(ProcessLookupError):
                os.kill(watch.get_worker_pid(camera), signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
        elif fault == "disconnect":
            publisher.close()
        publisher.is_frozen = fault == "freeze"
        stop.wait(FAULT_DURATION_S)
        publisher.is_frozen = False
        if fault == "disconnect":
            publisher.start()


def summarize_memory(samples: Sample) -> dict[str, float]:
    """Compare the medians of the first and the last fifth after the warm-up. Each field of `samples` is an array."""
    is_warm = samples.seconds >= min(WARM_UP_S, samples.seconds[-1] / 4)
    figures = {}
    for label, values in ("Memory", samples.memory_mb), ("Memory of the service process", samples.service_memory_mb):
        first, *_, last = map(np.median, np.array_split(values[is_warm], 5))
        figures |= {f"{label} after warm-up, MB": first, f"{label}, growth after warm-up, %": 100 * (last / first - 1)}
    return figures


def run_benchmark(options: argparse.Namespace, stack: ExitStack) -> dict[str, float]:
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    video = options.video or write_clip(directory / "clip.ts", 10, [Walk(1, 5)], noise=2.0)
    server, receiver = stack.enter_context(closing(RtspServer(directory))), WebhookReceiver()
    stack.callback(receiver.close)
    urls = {f"camera{index}": server.make_url(f"camera{index}") for index in range(options.cameras)}
    publishers = {
        camera: stack.enter_context(closing(Publisher(url, video, PACKET_STAGGER * index)))
        for index, (camera, url) in enumerate(urls.items())
    }
    config = {"cameras": urls, "record": {"mode": options.record}}
    if options.soak:
        config |= {"record": {"mode": "continuous"}, "retention": {"gigabytes": SOAK_LIMIT_MB / 1000}}
        config |= {"watchlists": {"anyone": SOAK_WATCHLIST}, "webhooks": [receiver.url]}

    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[: options.cores])
    watch = stack.enter_context(closing(WatchProcess(directory, config=config)))
    os.sched_setaffinity(0, cores)
    for camera in urls:
        watch.wait_for_event(f"camera/{camera}", up=True)
    stop_faults = threading.Event()
    stack.callback(stop_faults.set)
    if options.soak:
        threading.Thread(target=inject_faults, args=(watch, publishers, stop_faults)).start()

    started_at, initial_counts, rows = time.time(), count_frames(watch), []
    while (elapsed_s := time.time() - started_at) < 60 * options.minutes:
        rows.append(take_sample(watch, elapsed_s))
        print(
            f"\r{elapsed_s:.0f} s, {rows[-1].memory_mb:.0f} MB, disk {rows[-1].disk_mb:.1f} MB", end="", file=sys.stderr
        )
        time.sleep(SAMPLE_INTERVAL_S)
    print(file=sys.stderr)
    analyzed_count, dropped_count = count_frames(watch) - initial_counts
    stop_faults.set()
    outage_count = sum(len(watch.get_events(f"camera/{camera}", started_at, up=False)) for camera in urls)
    reconnect_count = sum(len(watch.get_events(f"camera/{camera}", started_at, up=True)) for camera in urls)
    if watch.terminate() or "Traceback" in watch.read_log():
        sys.exit(watch.read_log())

    new_tracks = [event for camera in urls for event in watch.get_events(f"track.new/{camera}", started_at)]
    # A new track's last point is the frame that confirmed it.
    lags_s = [event["received_at"] - datetime.fromisoformat(event["ended_at"]).timestamp() for event in new_tracks]
    samples = Sample(*np.array(rows).T)
    figures = {
        "Cameras": options.cameras,
        "Frames analyzed a second and camera": analyzed_count / elapsed_s / options.cameras,
        "Frames dropped": dropped_count,
        "Tracks": len(new_tracks),
        "Frame to event, median, s": np.median(lags_s),
        "Frame to event, 95th percentile, s": np.percentile(lags_s, 95),
        "CPU of the service process, cores": np.ptp(samples.service_cpu_s) / samples.seconds[-1],
        **summarize_memory(samples),
    }
    if not options.soak:
        return figures | {"CPU of all processes, cores": np.ptp(samples.cpu_s) / samples.seconds[-1]}
    raised_ids = {event["alert_id"] for event in watch.get_events("alert/anyone")}
    return figures | {
        "Times a camera went down or changed its reason": outage_count,
        "Times a camera came back": reconnect_count,
        "Alerts raised": len(raised_ids),
        "Alerts not delivered to the webhook": len(raised_ids - {alert["id"] for alert in receiver.alerts}),
        "Disk limit, MB": SOAK_LIMIT_MB,
        "Disk at its peak, MB": samples.disk_mb.max(),
    }


def print_figures(figures: dict[str, float], as_json: bool) -> None:
    rounded = {label: float(f"{value:.3g}") if abs(value) < 100 else round(value) for label, value in figures.items()}
    print(json.dumps(rounded) if as_json else "\n".join(f"{label}: {value:g}" for label, value in rounded.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", type=Path, nargs="?")
    parser.add_argument("--cameras", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--cores", type=int, default=1, help="how many `watch` may use")
    parser.add_argument("--record", choices=["off", "tracks", "continuous"], default="off")
    parser.add_argument("--soak", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        figures = run_benchmark(options, stack)
    print_figures(figures, options.json)
    if options.soak:
        has_leak = figures["Memory, growth after warm-up, %"] > 100 * MAX_MEMORY_GROWTH
        sys.exit(bool(has_leak or figures["Disk at its peak, MB"] > (1 + MAX_DISK_OVERSHOOT) * SOAK_LIMIT_MB))


if __name__ == "__main__":
    main()
