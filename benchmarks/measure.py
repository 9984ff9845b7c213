"""Measures the CPU time and memory of a whole process that is pinned to its cores. Linux only."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STREAMPROC = sys.executable, "-m", "streamproc"
# Bytecode is compiled once, as it is when pip installs a package.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | {
    "PYTHONPYCACHEPREFIX": str(ROOT / "build" / "bytecode"),
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"),
}
# Linux reports a child's peak memory as at least its parent's, so a small intermediate process starts the command.
LAUNCHER_SCRIPT = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Measurement:
    cpu_s: float
    wall_s: float
    peak_mb: float
    output_lines: list[str]

    def parse_records(self) -> list[dict]:
        """Return the objects that a command printed with --json."""
        return [json.loads(line) for line in self.output_lines]


def measure_process(*command: object, core_count: int = 1) -> Measurement:
    cores = sorted(os.sched_getaffinity(0))[-core_count:]
    start_s = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-Sc", LAUNCHER_SCRIPT, *map(str, command)],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=ENVIRONMENT,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    if process.returncode:
        raise RuntimeError(f"{command[:5]} failed:\n{process.stderr}")
    *output_lines, usage = process.stdout.splitlines()
    cpu_s, peak_mb = map(float, usage.split())
    return Measurement(cpu_s, time.perf_counter() - start_s, peak_mb, output_lines)


def get_processor_name() -> str:
    """Return the model name, and the widest instructions that the 8-bit networks can use."""
    description = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", description)
    extension = "VNNI" if "vnni" in description else "AVX2 without VNNI" if "avx2" in description else "no AVX2"
    return f"{model[1] if model else os.uname().machine} ({extension})"
