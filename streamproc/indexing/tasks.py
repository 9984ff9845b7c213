"""The interface between the indexer and the kinds of footage that it analyzes."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from streamproc.config.settings import Settings
from streamproc.indexing.chunks import VideoChunk
from streamproc.indexing.results import Outcome
from streamproc.indexing.span import AnalyzedSpan


class ChunkJob(NamedTuple):
    chunk: VideoChunk
    settings: Settings
    store_result: Callable[[VideoChunk, AnalyzedSpan], None]  # runs in the main process; the chunk has no packets


class IndexingTask(Protocol):
    """One file, or the recorded footage of one live source."""

    @property
    def size(self) -> int:
        """In bytes."""

    def iter_jobs(self) -> Iterator[ChunkJob]:
        """Yield the chunks that the index lacks. Their results are stored in the same order."""

    def build_outcome(self) -> Outcome:
        """Called after the result of the last job has been stored."""
