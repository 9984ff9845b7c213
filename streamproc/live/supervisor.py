"""Runs each camera's worker in its own process or Ray actor, and replaces one that dies or hangs."""

import gc
import logging
import multiprocessing
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from typing import Any

from streamproc.errors import InputError, UsageError
from streamproc.execution.backoff import Backoff
from streamproc.execution.ray_cluster import connect_to_cluster
from streamproc.live.messages import CameraJob, WorkerReport
from streamproc.live.reasons import WORKER_DIED, WORKER_HUNG, DisconnectReason, ServiceCause

START_TIMEOUT_S = 120  # for loading the models, which all workers do at once
WORKER_TIMEOUT_S = 8  # a healthy worker reports twice a second
MAX_RESTART_DELAY_S = 30.0
STABLE_REPORT_COUNT = 10  # a worker that sent more resets the backoff

# Starts a worker, and yields its reports until the event is set.
WorkerHost = Callable[[CameraJob, threading.Event], Iterator[WorkerReport]]

log = logging.getLogger(__name__)
# Workers are forks of a server that has the libraries loaded, so they start at once and share that memory.
process_context = multiprocessing.get_context("forkserver")


class WorkerLostError(Exception):
    def __init__(self, reason: DisconnectReason) -> None:
        self.reason = reason


def supervise_worker(host: WorkerHost, job: CameraJob, stop: threading.Event) -> Iterator[WorkerReport]:
    """Yield the reports of successive workers. Raises UsageError if the first cannot start with its settings."""
    backoff, delay_s, has_started = Backoff(), 0.0, False
    while not stop.wait(delay_s):
        try:
            for report_count, report in enumerate(host(job, stop)):
                has_started = True
                if report_count == STABLE_REPORT_COUNT:
                    backoff.reset()
                yield report
        except Exception as error:
            if isinstance(error, UsageError) and not has_started:
                raise UsageError(f"camera {job.camera}: {error}") from error
            yield WorkerReport(job.camera, disconnect=_explain_failure(job, error))
        delay_s = backoff.increase_delay(MAX_RESTART_DELAY_S)


@contextmanager
def open_worker_host(ray_address: str | None) -> Iterator[WorkerHost]:
    """Yield a host that runs workers on this machine, or on the Ray cluster at `ray_address`."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    with ExitStack() as stack:
        if ray_address:
            stack.enter_context(connect_to_cluster(ray_address))  # replaces the SIGTERM handler
        else:
            # Only the service handles a signal to the process group. The fork server and its workers inherit this.
            for number in handlers:
                signal.signal(number, signal.SIG_IGN)
            process_context.set_forkserver_preload(["streamproc.live.worker"])
            forkserver.ensure_running()
            stack.callback(_kill_remaining_workers)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        yield _host_on_ray if ray_address else _host_in_process


def _explain_failure(job: CameraJob, error: Exception) -> DisconnectReason:
    if isinstance(error, WorkerLostError):
        return error.reason
    if isinstance(error, InputError | UsageError):
        return DisconnectReason(ServiceCause.WORKER_FAILED, str(error))
    log.debug("%s: the worker failed", job.camera, exc_info=error)
    return DisconnectReason(ServiceCause.WORKER_FAILED, f"its worker failed with {error!r}")


def _wait_for_worker(poll: Callable[[float], Any], timeout_s: int) -> None:
    """Poll in steps of a second, so that a suspension of this process does not count against the worker."""
    if not any(poll(1) for _ in range(timeout_s)):
        raise WorkerLostError(WORKER_HUNG)


def _kill_remaining_workers() -> None:
    for process in process_context.active_children():
        process.kill()


def _host_in_process(job: CameraJob, stop: threading.Event) -> Iterator[WorkerReport]:
    service_end, worker_end = process_context.Pipe()
    process = process_context.Process(target=_run_worker, args=(job, worker_end))
    with worker_end:
        process.start()
    log.debug("%s: the worker is process %d", job.camera, process.pid)
    try:
        _wait_for_worker(service_end.poll, START_TIMEOUT_S)
        is_stopping = False
        while (message := service_end.recv()) is not None:
            if isinstance(message, Exception):
                raise message
            yield message
            if stop.is_set() and not is_stopping:
                is_stopping = True
                service_end.send("finish")
            _wait_for_worker(service_end.poll, WORKER_TIMEOUT_S)
    except EOFError, OSError:
        raise WorkerLostError(WORKER_DIED) from None
    finally:
        service_end.close()
        process.kill()
        process.join()


def _run_worker(job: CameraJob, pipe: Connection) -> None:
    """Send reports until the service asks for the last one, or exits. None follows the last report."""
    from streamproc.live.worker import CameraWorker

    gc.freeze()  # otherwise the collector writes to the fork server's objects, which copies their pages
    with suppress(ConnectionError):
        try:
            worker = CameraWorker(job)
            pipe.send(worker.start())
            while not pipe.poll():
                pipe.send(worker.collect_report())
            pipe.recv()
            pipe.send(worker.finish())
            pipe.send(None)
        except Exception as error:
            error.add_note(traceback.format_exc())
            pipe.send(error)


def _host_on_ray(job: CameraJob, stop: threading.Event) -> Iterator[WorkerReport]:
    import ray

    from streamproc.live.worker import CameraWorker

    def fetch_report(reference: Any, timeout_s: int) -> WorkerReport:
        _wait_for_worker(lambda step_s: ray.wait([reference], timeout=step_s)[0], timeout_s)
        return ray.get(reference)

    # A small fraction of a CPU keeps the actor off nodes that have none, and still admits every camera.
    actor: Any = ray.remote(num_cpus=0.01, scheduling_strategy="SPREAD")(CameraWorker).remote(job)
    try:
        yield fetch_report(actor.start.remote(), START_TIMEOUT_S)
        while not stop.is_set():
            yield fetch_report(actor.collect_report.remote(), WORKER_TIMEOUT_S)
        yield fetch_report(actor.finish.remote(), WORKER_TIMEOUT_S)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayActorError:
        raise WorkerLostError(WORKER_DIED) from None
    finally:
        ray.kill(actor)
