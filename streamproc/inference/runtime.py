"""ONNX Runtime sessions."""

import os
from pathlib import Path

from streamproc.errors import UsageError
from streamproc_segmenter.network import Network


def load_network(path: Path, provider: str) -> Network:
    """Load the ONNX file at `path` on the execution provider named `provider`, with one thread.

    Raises UsageError if the provider is absent or fails to start; ONNX Runtime itself would fall back to the CPU.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads
    import onnxruntime

    available_providers = onnxruntime.get_available_providers()
    if provider not in available_providers:
        raise UsageError(f"provider {provider!r} is not in this ONNX Runtime; use {' or '.join(available_providers)}")
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a memory plan for every input size
    if provider != "CPUExecutionProvider":
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    try:
        session = onnxruntime.InferenceSession(path, options, providers=[provider], enable_fallback=False)
    except Exception as error:  # ONNX Runtime's exceptions have no common base class
        raise UsageError(f"provider {provider!r} cannot run the model {path}: {error}") from error
    return lambda images: session.run(None, {"images": images})
