"""What one live camera costs in CPU time and disk. A video's reports are replayed as those of many cameras.

python -m benchmarks.sizing VIDEO [--cameras 500]
"""

import argparse
import gc
import heapq
import math
import pickle
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby, takewhile
from pathlib import Path
from typing import NamedTuple

import zmq

from benchmarks.live import print_figures
from streamproc.alerts.history import AlertHistory
from streamproc.alerts.watchlists import WatchListRegistry
from streamproc.config.loader import Config
from streamproc.execution.threads import limit_threads
from streamproc.inference.models import load_models
from streamproc.live.archive import SegmentArchive
from streamproc.live.cameras import build_camera_jobs
from streamproc.live.events import publish_events
from streamproc.live.frame_scheduler import FrameScheduler
from streamproc.live.ingest import ReportIngestor
from streamproc.live.messages import WorkerReport
from streamproc.live.recorder import Recorder
from streamproc.live.service import BATCH_INTERVAL_S, GC_THRESHOLD
from streamproc.live.session import StreamSession
from streamproc.live.stream_reader import ReceivedPacket
from streamproc.live.worker import REPORT_INTERVAL_S
from streamproc.media.video_file import open_file
from streamproc.store import open_store
from tests.support.factories import make_live_source

CONFIG = Config(cameras={"camera": "0"}, watchlists={"blond": "long blond hair"}, record="continuous")


class TimedReport(NamedTuple):
    seconds: float
    report: WorkerReport


def read_packets(path: Path, max_seconds: float) -> list[ReceivedPacket]:
    with open_file(path) as video:
        packets = takewhile(lambda packet: packet.display_slot_s < max_seconds, video.packets)
        return [ReceivedPacket(packet, video.codec, index + 1, 0, 0) for index, packet in enumerate(packets)]


def analyze_packets(packets: list[ReceivedPacket]) -> list[TimedReport]:
    """Return the reports that a worker would send."""
    [job] = build_camera_jobs([], CONFIG)
    scheduler, session = FrameScheduler(job.settings), None
    reports, report, reported_s = [], WorkerReport(job.camera), 0.0
    for received in packets:
        for frame in scheduler.select_frames(received, now_s=0):
            session = session or StreamSession(job, frame)
            if session.update(frame, report) or frame.seconds - reported_s >= REPORT_INTERVAL_S:
                reports.append(TimedReport(frame.seconds, report))
                report, reported_s = WorkerReport(job.camera), frame.seconds
    assert session
    session.finish(report)
    return [*reports, TimedReport(packets[-1].packet.seconds, report)]


def record_packets(packets: list[ReceivedPacket], directory: Path) -> None:
    """Do all the work of continuous recording, including the transfer from the worker."""
    recorder, source = Recorder(CONFIG.record), make_live_source("recording", time.time())
    with open_store(directory, create=True) as store:
        archive = SegmentArchive(store, CONFIG.retention)
        for received in packets:
            recorder.add_packet(received)
            if received is packets[-1]:
                recorder.close_segment()
            if received.packet.is_keyframe or received is packets[-1]:
                report = WorkerReport(source.camera, source, segments=recorder.pop_segments(0))
                archive.save_segments(pickle.loads(pickle.dumps(report)))
    assert not archive.get_problem()


def iter_messages(
    reports: list[TimedReport], camera: str, delay_s: float, origin: float
) -> Iterator[tuple[float, bytes]]:
    """Yield the time and the pickle of each report, as `camera` would send it."""
    for seconds, report in reports:
        renamed = replace(
            report,
            camera=camera,
            source=report.source and replace(report.source, key=camera, camera=camera),
            updates=[u._replace(track=replace(u.track, id=f"{u.track.id}{camera}")) for u in report.updates],
            positions={f"{track_id}{camera}": position for track_id, position in report.positions.items()},
            frame_times=[origin + delay_s + seconds] * len(report.frame_times),
        )
        yield delay_s + seconds, pickle.dumps(renamed)


def measure_writer(reports: list[TimedReport], camera_count: int, directory: Path) -> dict[str, float]:
    """Run the service's ingest loop on a simulated clock. The CPU time includes unpickling and publishing."""
    cameras, origin = [f"camera{index}" for index in range(camera_count)], time.time()
    jobs = build_camera_jobs([f"{camera}=0" for camera in cameras], CONFIG)
    streams = [iter_messages(reports, camera, index / camera_count, origin) for index, camera in enumerate(cameras)]
    cpu_s = sent_bytes = 0
    gc.set_threshold(GC_THRESHOLD)
    with open_store(directory, create=True) as store, closing(zmq.Context.instance().socket(zmq.PUB)) as publisher:
        watchlists = WatchListRegistry(store, CONFIG.watchlists, cameras)
        ingestor = ReportIngestor(store, jobs, AlertHistory(store), watchlists)
        for batch_index, batch in groupby(heapq.merge(*streams), lambda message: message[0] // BATCH_INTERVAL_S):
            messages = [message for _, message in batch]
            started_s = time.process_time()
            now = origin + batch_index * BATCH_INTERVAL_S
            publish_events(publisher, ingestor.ingest_reports(list(map(pickle.loads, messages)), now))
            cpu_s += time.process_time() - started_s
            sent_bytes += sum(map(len, messages))
        used_bytes = store.get_used_bytes()
    track_count = sum(camera.tracks for camera in ingestor.get_status().cameras)
    camera_seconds = camera_count * reports[-1].seconds
    return {
        "Tracks a camera and hour": track_count / camera_seconds * 3600,
        "Disk a track, kB": used_bytes / track_count / 1e3,
        "Index a camera and day, GB": used_bytes / camera_seconds * 86400 / 1e9,
        "Reports from a worker, kB/s": sent_bytes / camera_seconds / 1e3,
        "Cameras that the ingest loop holds on one core": camera_seconds / cpu_s,
    }


@limit_threads()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--cameras", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=25, help="how much of the video to use")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    load_models(CONFIG.resolve_settings()).load_all()
    packets = read_packets(options.video, options.seconds)

    started_s = time.process_time()
    reports = analyze_packets(packets)
    analysis_s = time.process_time() - started_s
    with tempfile.TemporaryDirectory() as directory:
        started_s = time.process_time()
        record_packets(packets, Path(directory, "recording"))
        recording_s = time.process_time() - started_s
        figures = {
            "Cores a camera, for decoding and analysis": analysis_s / reports[-1].seconds,
            "Continuous recording, % more CPU": 100 * recording_s / analysis_s,
            **measure_writer(reports, options.cameras, Path(directory, "index")),
        }
    figures |= {
        "1,000 cameras: cores, before headroom": 1000 * analysis_s / reports[-1].seconds,
        "1,000 cameras: index a day, GB": 1000 * figures["Index a camera and day, GB"],
        "1,000 cameras: writers": math.ceil(1000 / figures["Cameras that the ingest loop holds on one core"]),
    }
    print_figures(figures, options.json)


if __name__ == "__main__":
    main()
