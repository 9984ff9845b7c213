"""Shows `index` in the terminal: a progress bar and errors on standard error, results on standard output."""

import json
import sys
import time
from collections import Counter
from contextlib import ExitStack, redirect_stdout
from dataclasses import asdict
from datetime import timedelta
from typing import Self

from rich import progress
from rich.console import Console

from streamproc.indexing.results import IndexingEvent, Outcome, Progress, StageStart
from streamproc.output.text import escape_unprintable

PARTLY_READ = "read only in part"
SUMMARY_LABELS = {
    "indexed": "indexed",
    "already indexed": "already indexed",
    PARTLY_READ: PARTLY_READ,
    "failed": "failed",
    "not video": "skipped as not video",
}


class ProgressDisplay:
    def __init__(self, as_json: bool) -> None:
        self._as_json, self._results_file = as_json, sys.stdout
        self._stack = ExitStack()
        self._bar = progress.Progress(
            progress.SpinnerColumn(),
            "{task.description}",
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            "{task.fields[speed]}",
            progress.TimeRemainingColumn(),
            "left",
            console=Console(stderr=True),
            refresh_per_second=4,
            speed_estimate_period=300,
        )
        self._stage_started_at, self._analyzed_s = time.monotonic(), 0.0
        self._outcomes: list[Outcome] = []

    def __enter__(self) -> Self:
        self._stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints its warnings on standard output
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar.tasks:
            self._bar.stop()
        self._stack.close()
        if self._bar.tasks and not self._as_json and (self._outcomes or not any(exception)):
            print(format_summary(self._outcomes))

    def handle_event(self, event: IndexingEvent) -> None:
        match event:
            case StageStart(name, total_bytes):
                self._stage_started_at, self._analyzed_s = time.monotonic(), 0.0
                self._bar.add_task(name, total=total_bytes, speed="")
                self._bar.start()
            case Progress(byte_count, analyzed_s):
                self._analyzed_s += analyzed_s
                elapsed_s = time.monotonic() - self._stage_started_at
                speed = f"{self._analyzed_s / elapsed_s:.1f}x real time" if self._analyzed_s else ""
                self._bar.update(self._bar.task_ids[-1], advance=byte_count, speed=speed)
            case Outcome():
                self._outcomes.append(event)
                self._print_outcome(event)

    def _print_outcome(self, outcome: Outcome) -> None:
        if outcome.problem:
            print(f"error: {escape_unprintable(outcome.problem)}", file=sys.stderr)
        if self._as_json:
            shares_terminal = self._results_file.isatty() and sys.stderr.isatty()  # Rich then prints above the bar
            print(json.dumps(asdict(outcome)), file=sys.stderr if shares_terminal else self._results_file, flush=True)


def format_summary(outcomes: list[Outcome]) -> str:
    file_counts = Counter(PARTLY_READ if outcome.gaps else outcome.status for outcome in outcomes)
    totals = [f"{file_counts[status]} {label}" for status, label in SUMMARY_LABELS.items() if file_counts[status]]
    lines = [f"Files: {', '.join(totals) or 'none'}."]
    indexed = [outcome for outcome in outcomes if outcome.status == "indexed"]
    if duration_s := sum(outcome.duration_s for outcome in indexed):
        track_count = sum(outcome.tracks for outcome in indexed)
        lines.append(f"Tracks: {track_count} in {timedelta(seconds=round(duration_s))} of video.")
    if undated_count := sum(outcome.started_at is None for outcome in indexed):
        lines.append(f"Start time unknown: {undated_count}. To search by time, add --start or --name-time.")
    return "\n".join(lines)
