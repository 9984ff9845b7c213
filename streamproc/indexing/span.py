"""The result of analyzing one chunk, as it travels from a worker to the index."""

from dataclasses import dataclass, replace

from streamproc.analysis.track_result import TrackResult
from streamproc.analysis.view_evidence import ViewEvidence
from streamproc.config.settings import Settings
from streamproc.indexing.chunk_processor import process_chunk
from streamproc.indexing.chunks import VideoChunk
from streamproc.indexing.frame_digests import ChunkDigests
from streamproc.indexing.stitching import MAX_OCCLUSION_S
from streamproc.indexing.transforms import shift_track
from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.records import Gap


@dataclass(frozen=True, kw_only=True)
class AnalyzedSpan:
    """Times are on the source's axis. Tracks may run past `end_s`, by the overlap with the next chunk."""

    start_s: float
    end_s: float
    is_last: bool  # of the file
    tracks: list[TrackResult]
    gaps: list[Gap]
    digests: ChunkDigests
    view_evidence: ViewEvidence

    def shift(self, offset_s: float) -> AnalyzedSpan:
        """Return the span with `offset_s` added to all of its times."""
        return replace(
            self,
            start_s=self.start_s + offset_s,
            end_s=self.end_s + offset_s,
            tracks=[shift_track(track, offset_s) for track in self.tracks],
            gaps=[
                Gap(gap.start_s + offset_s, None if gap.end_s is None else gap.end_s + offset_s, gap.reason)
                for gap in self.gaps
            ],
            digests=replace(self.digests, times_s=self.digests.times_s + offset_s),
        )

    def is_open(self, trajectory: Trajectory) -> bool:
        """Whether a track may continue after the span."""
        return trajectory.end_s >= self.end_s - MAX_OCCLUSION_S


def analyze_chunk(job: tuple[VideoChunk, Settings]) -> AnalyzedSpan:
    """Run in a worker."""
    chunk, settings = job
    analysis = process_chunk(chunk, settings)
    return AnalyzedSpan(
        start_s=chunk.start_s,
        end_s=chunk.end_s,
        is_last=chunk.is_last,
        tracks=analysis.tracks,
        gaps=analysis.gaps,
        digests=ChunkDigests.from_chunk(chunk),
        view_evidence=analysis.diagnostics,
    )
