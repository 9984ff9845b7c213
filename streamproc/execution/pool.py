"""An ordered parallel map: in this process, in worker processes, or on a Ray cluster."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice

from streamproc.errors import InputError, UsageError
from streamproc.execution.ray_cluster import connect_to_cluster
from streamproc.execution.threads import limit_threads

PENDING_JOBS_PER_WORKER = 2
MAX_TASK_RETRIES = 10  # of a Ray task whose node died
PARENT_POLL_INTERVAL_S = 0.5


@dataclass(frozen=True)
class WorkerPool[Job, Result]:
    submit: Callable[[Job], Future[Result]]
    worker_count: int

    def map(self, jobs: Iterable[Job]) -> Iterator[Result]:
        pending: deque[Future[Result]] = deque()
        for job in jobs:
            pending.append(self.submit(job))
            while pending and (len(pending) > PENDING_JOBS_PER_WORKER * self.worker_count or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def map_ordered[Job, Result](
    function: Callable[[Job], Result], jobs: Iterable[Job], workers: int | None = None, ray: str | None = None
) -> Generator[Result]:
    """Yield `function(job)` for each job, in order. Only a few jobs per worker are read ahead of their results.

    Args:
        function: Must be picklable, as must the jobs and the results.
        jobs: Consumed lazily, in the calling thread.
        workers: The number of processes. Default: one per usable core, or per CPU of the cluster.
        ray: The address of a Ray cluster, which replaces the local processes.
    """
    with limit_threads():
        if ray:
            with _open_cluster_pool(function, ray, workers) as pool:
                yield from pool.map(jobs)
            return
        if workers != 1:
            jobs, has_several_jobs = _peek_for_second_job(jobs)
            workers = (workers or _count_usable_cores()) if has_several_jobs else 1
        if workers == 1:
            yield from map(function, jobs)
            return
        with _open_process_pool(function, workers) as pool:
            yield from pool.map(jobs)


def _peek_for_second_job[Job](jobs: Iterable[Job]) -> tuple[Iterator[Job], bool]:
    """Return all of `jobs`, and whether there are at least two. A single job is not worth starting a process."""
    remaining_jobs = iter(jobs)
    first_jobs = list(islice(remaining_jobs, 2))
    return chain(iter(first_jobs), remaining_jobs), len(first_jobs) == 2  # an exhausted iterator frees its list


def _count_usable_cores() -> int:
    import loky

    return loky.cpu_count()  # respects a container's CPU quota


@contextmanager
def _open_process_pool[Job, Result](
    function: Callable[[Job], Result], worker_count: int
) -> Iterator[WorkerPool[Job, Result]]:
    """loky's workers, unlike the standard library's, neither fork this process nor import the user's script again.

    To kill them loky uses psutil, which is therefore a dependency. Without it loky runs `pgrep`, which may be absent.
    """
    import loky

    executor = loky.ProcessPoolExecutor(worker_count, initializer=_initialize_worker, initargs=(os.getpid(),))
    try:
        yield WorkerPool(lambda job: executor.submit(function, job), worker_count)
    except BrokenExecutor as error:
        raise InputError(
            f"one of {worker_count} worker processes died, possibly for lack of memory; retry with fewer --workers"
        ) from error
    finally:
        executor.shutdown(kill_workers=True)


def _initialize_worker(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()


def _exit_with_parent(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(PARENT_POLL_INTERVAL_S)
    os._exit(1)


@contextmanager
def _open_cluster_pool[Job, Result](
    function: Callable[[Job], Result], address: str, worker_count: int | None
) -> Iterator[WorkerPool[Job, Result]]:
    """Ray schedules the jobs, and retries those of a node that died."""

    def run_job(job: Job) -> Result:
        with limit_threads():
            return function(job)

    with connect_to_cluster(address) as ray:
        task = ray.remote(num_cpus=1, max_retries=MAX_TASK_RETRIES)(run_job)
        cpu_count = max(1, int(ray.cluster_resources().get("CPU", 1)))
        try:
            yield WorkerPool(lambda job: task.remote(job).future(), worker_count or cpu_count)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, ImportError):
                raise UsageError(f"--ray {address}: {error.cause}; install streamproc on every node") from error
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise InputError(f"--ray {address}: the cluster failed; run the command again to resume") from error
