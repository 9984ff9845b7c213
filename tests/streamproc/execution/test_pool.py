import os
import subprocess
import sys

import pytest

from streamproc import InputError
from streamproc.execution.pool import map_ordered

SCRIPT_WITHOUT_MAIN_GUARD = """
import os
from streamproc.execution.pool import map_ordered
results = list(map_ordered(lambda number: (number, os.getppid()), range(9), 2))
print(results == [(number, os.getpid()) for number in range(9)])
"""
THREAD_COUNT_SCRIPT = """
import cv2, numpy, os
from threadpoolctl import threadpool_info, threadpool_limits
from streamproc.execution.pool import map_ordered

def get_thread_counts(_=None):
    import cv2
    return {cv2.getNumThreads(), *(library["num_threads"] for library in threadpool_info())}

threadpool_limits(3), cv2.setNumThreads(3)
for workers in 1, 2:
    print(*map_ordered(get_thread_counts, range(2), workers))
print(get_thread_counts(), "OMP_NUM_THREADS" in os.environ)
"""


def run_script(directory, source, environment):
    script = directory / "script.py"
    script.write_text(source)
    return subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment, timeout=300)


def test_script_without_main_guard_uses_workers_and_exits_without_pgrep(tmp_path):
    result = run_script(tmp_path, SCRIPT_WITHOUT_MAIN_GUARD, os.environ | {"PATH": str(tmp_path)})
    assert (result.returncode, result.stdout, result.stderr) == (0, "True\n", "")


def test_jobs_run_on_one_thread_and_the_callers_limits_are_restored(tmp_path):
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    result = run_script(tmp_path, THREAD_COUNT_SCRIPT, environment)
    assert result.stdout.splitlines() == ["{1} {1}", "{1} {1}", "{3} False"], result.stderr


def test_worker_death_raises_input_error():
    with pytest.raises(InputError, match="one of 2 worker processes died"):
        list(map_ordered(os._exit, [1, 1], 2))
