"""Runs indexing tasks: their chunks go to the workers, and the results are stored in order by this process."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from streamproc.config.settings import Settings
from streamproc.execution.pool import map_ordered
from streamproc.indexing.chunks import VideoChunk
from streamproc.indexing.results import EventHandler, Outcome, Progress
from streamproc.indexing.span import AnalyzedSpan, analyze_chunk
from streamproc.indexing.tasks import IndexingTask
from streamproc.output.text import escape_unprintable

log = logging.getLogger(__name__)


@dataclass
class TaskState:
    task: IndexingTask
    remaining_bytes: int
    pending_chunk_count: int = 0
    is_fully_submitted: bool = False


@dataclass(frozen=True)
class PendingChunk:
    state: TaskState
    chunk: VideoChunk  # without its packets
    store_result: Callable[[VideoChunk, AnalyzedSpan], None]


class Indexer:
    def __init__(self, on_event: EventHandler) -> None:
        self._on_event = on_event
        self._pending_chunks: deque[PendingChunk] = deque()
        self._outcomes: list[Outcome] = []

    def run(self, tasks: Iterable[IndexingTask], workers: int | None, ray: str | None) -> list[Outcome]:
        """Return the outcome of each task, in the order in which they finished."""
        with closing(map_ordered(analyze_chunk, self._iter_worker_jobs(tasks), workers, ray)) as spans:
            for span in spans:
                pending = self._pending_chunks.popleft()
                pending.store_result(pending.chunk, span)
                state = pending.state
                byte_count = min(pending.chunk.size, state.remaining_bytes)
                state.remaining_bytes -= byte_count
                state.pending_chunk_count -= 1
                self._on_event(Progress(byte_count, span.end_s - span.start_s))
                self._report_if_finished(state)
        return self._outcomes

    def _iter_worker_jobs(self, tasks: Iterable[IndexingTask]) -> Iterator[tuple[VideoChunk, Settings]]:
        for task in tasks:
            state = TaskState(task, task.size)
            for chunk, settings, store_result in task.iter_jobs():
                state.pending_chunk_count += 1
                self._pending_chunks.append(PendingChunk(state, replace(chunk, packets=[]), store_result))
                yield chunk, settings
            state.is_fully_submitted = True
            self._report_if_finished(state)

    def _report_if_finished(self, state: TaskState) -> None:
        if state.is_fully_submitted and not state.pending_chunk_count:
            outcome = state.task.build_outcome()
            if outcome.warning:
                log.warning("%s: %s", escape_unprintable(outcome.file), outcome.warning)
            self._outcomes.append(outcome)
            self._on_event(Progress(state.remaining_bytes))
            self._on_event(outcome)
