"""Runs a `streamproc` command in this process, and prints the CPU seconds of each stage as JSON.

A profiling timer samples the call stack. The CPU time since the previous sample goes to the stage of the innermost
frame that belongs to one, so the stages add up to the process's total.
"""

import json
import signal
import sys
import time
from collections import Counter
from contextlib import redirect_stdout, suppress
from functools import cache
from types import FrameType

SAMPLE_INTERVAL_S = 0.002
START_UP, OTHER = "start-up: imports and models", "reading, hashing and the rest"
STAGES = {  # the prefixes of each stage's module names
    START_UP: ("importlib", "_frozen_importlib", "streamproc.inference.models"),
    "decoding": ("streamproc.media.decoder",),
    "YUV to RGB": ("streamproc.media.frame",),
    "head detection": ("streamproc_detectors.head", "streamproc_detectors.motion", "streamproc_detectors.camera"),
    "tracking": ("streamproc_detectors.tracking",),
    "verification, hair and clothing": ("streamproc_segmenter",),
    "crop selection and image encoding": ("streamproc.analysis", "streamproc.pipeline"),
    "storing": ("streamproc_retrieval",),
    OTHER: (),
}


@cache
def find_stage(module_name: str) -> str | None:
    """Return the stage with the longest matching prefix."""
    matches = [(len(p), stage) for stage, prefixes in STAGES.items() for p in prefixes if module_name.startswith(p)]
    return max(matches)[1] if matches else None


def main() -> None:
    cpu_s = Counter({START_UP: time.process_time()})

    def record_sample(_: int, frame: FrameType | None) -> None:
        stages = []
        while frame:
            stages.append(find_stage(frame.f_globals.get("__name__", "")))
            frame = frame.f_back
        stage = START_UP if START_UP in stages else next(filter(None, stages), OTHER)
        cpu_s[stage] += time.process_time() - cpu_s.total()

    signal.signal(signal.SIGPROF, record_sample)
    signal.setitimer(signal.ITIMER_PROF, SAMPLE_INTERVAL_S, SAMPLE_INTERVAL_S)
    from streamproc import cli

    with redirect_stdout(sys.stderr), suppress(SystemExit):
        cli.main()
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(json.dumps({stage: cpu_s[stage] for stage in STAGES}))


if __name__ == "__main__":
    main()
