"""Limits the thread pools of native libraries. streamproc scales by processes, so more threads only contend."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

OPENCV_VARIABLE = "OPENCV_FOR_THREADS_NUM"
THREADPOOLCTL_API_BY_VARIABLE = {"OMP_NUM_THREADS": "openmp", "OPENBLAS_NUM_THREADS": "blas"}


@contextmanager
def limit_threads() -> Iterator[None]:
    """Give OpenMP, BLAS and OpenCV one thread each, except where the environment already sets a count.

    A library reads its variable only when it is loaded, which covers later imports and child processes. One that is
    already loaded, as in a program that calls the Python API, is limited through its own API and restored on exit.
    """
    variables = [name for name in (*THREADPOOLCTL_API_BY_VARIABLE, OPENCV_VARIABLE) if name not in os.environ]
    limits = {api: 1 for name, api in THREADPOOLCTL_API_BY_VARIABLE.items() if name in variables}
    with ExitStack() as stack:
        if limits and "numpy" in sys.modules:
            from threadpoolctl import threadpool_limits

            stack.enter_context(threadpool_limits(limits))
        if OPENCV_VARIABLE in variables and (cv2 := sys.modules.get("cv2")):
            stack.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
        for name in variables:
            os.environ[name] = "1"
            stack.callback(os.environ.pop, name, None)
        yield
