"""One camera, from packets to reports. A worker has its own process, on this machine or on a Ray node."""

import time

from streamproc.errors import InputError
from streamproc.inference.models import load_models
from streamproc.live.frame_scheduler import FrameScheduler
from streamproc.live.messages import CameraJob, WorkerReport
from streamproc.live.reasons import NO_KEYFRAME, DisconnectReason
from streamproc.live.recorder import Recorder
from streamproc.live.session import StreamSession
from streamproc.live.stream_reader import ReceivedPacket, StreamReader
from streamproc.media.codec import CodecParameters
from streamproc.media.decoder import Decoder

REPORT_INTERVAL_S = 0.5
KEYFRAME_TIMEOUT_S = 10.0  # receiving packets but no frame for this long is an outage
KEYFRAME_TIMEOUT_PACKETS = 8  # and for at least this many packets, as a decoder delays a slow camera's frames


class CameraWorker:
    def __init__(self, job: CameraJob) -> None:
        self._job = job
        self._reader = StreamReader(job)
        self._session: StreamSession | None = None
        self._reset_connection_state()

    def start(self) -> WorkerReport:
        """Load the models, which would otherwise cost frames. Raises UsageError for settings that cannot work here."""
        load_models(self._job.settings).load_all()
        Decoder(CodecParameters("h264"), self._job.settings.hwaccel)
        return WorkerReport(self._job.camera)

    def collect_report(self) -> WorkerReport:
        """Work for REPORT_INTERVAL_S, or until there is something that must not wait."""
        report, deadline_s = WorkerReport(self._job.camera), time.monotonic() + REPORT_INTERVAL_S
        is_urgent = False
        while not is_urgent and (remaining_s := deadline_s - time.monotonic()) > 0:
            match self._reader.read(remaining_s):
                case ReceivedPacket() as received:
                    is_urgent = self._process_packet(received, report)
                case DisconnectReason() as reason:
                    self._end_stream(report)
                    report.disconnect, is_urgent = reason, True
        self._collect_segments(report)
        report.frame_interval_s = self._reader.frame_interval_s or 0.0
        return report

    def finish(self) -> WorkerReport:
        """Stop reading, and end the active tracks."""
        self._reader.close()
        self._end_stream(report := WorkerReport(self._job.camera))
        return report

    def _reset_connection_state(self) -> None:
        self._scheduler = FrameScheduler(self._job.settings)
        self._recorder = None if self._job.recording.mode == "off" else Recorder(self._job.recording)
        self._first_undecoded: ReceivedPacket | None = None  # the first packet since the last selected frame

    def _process_packet(self, received: ReceivedPacket, report: WorkerReport) -> bool:
        """Returns whether the report must be sent now."""
        if self._recorder:
            self._recorder.add_packet(received)
        frames = self._scheduler.select_frames(received, time.monotonic())
        report.dropped_frame_count += self._scheduler.pop_dropped_count()

        first = self._first_undecoded = None if frames else self._first_undecoded or received
        if (
            first
            and received.arrival_s - first.arrival_s > KEYFRAME_TIMEOUT_S
            and received.sequence - first.sequence >= KEYFRAME_TIMEOUT_PACKETS
        ):
            self._end_session(report)
            self._first_undecoded, report.disconnect = None, NO_KEYFRAME
            return True

        is_urgent = False
        for frame in frames:
            self._session = self._session or StreamSession(self._job, frame)
            if not self._session.accepts(frame):
                if self._recorder:
                    self._recorder.close_before_keyframe()
                self._end_session(report)
                return True
            is_urgent |= self._session.update(frame, report)
        return is_urgent

    def _end_stream(self, report: WorkerReport) -> None:
        if self._recorder:
            self._recorder.close_segment()
        self._end_session(report)
        self._reset_connection_state()

    def _end_session(self, report: WorkerReport) -> None:
        if self._session:
            self._session.finish(report)
            self._collect_segments(report)
        self._session = None

    def _collect_segments(self, report: WorkerReport) -> None:
        """Have the recorder keep the footage of the report's tracks, and add its finished segments to the report."""
        if not self._recorder:
            return
        if not self._session:
            self._recorder.discard_closed()
            return
        origin_s = self._session.origin_s
        spans = [(update.track.trajectory.start_s, update.track.trajectory.end_s) for update in report.updates]
        spans += [(position[0], position[0]) for position in report.positions.values()]
        for start_s, end_s in spans:
            self._recorder.keep_span(origin_s + start_s, origin_s + end_s)
        try:
            report.segments += self._recorder.pop_segments(origin_s)
        except InputError as error:
            report.recording_error = str(error)
        if report.segments:
            report.source = self._session.source
