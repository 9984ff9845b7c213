"""Selects the cameras to watch: those on the command line, or else all in the configuration."""

import re
from collections.abc import Sequence
from typing import Any

from streamproc.config.live import Camera
from streamproc.config.loader import Config
from streamproc.errors import UsageError
from streamproc.live.camera_url import CameraUrl
from streamproc.live.messages import CameraJob

NAMED_SOURCE = re.compile(r"(?:(?P<name>[^:/@=]+)=)?(?P<url>.*)", re.DOTALL)


def build_camera_jobs(sources: Sequence[str], config: Config, **flags: Any) -> list[CameraJob]:
    """Return one job for each camera.

    Args:
        sources: Each is a URL or a device, optionally after `NAME=`, or the name of a camera in `config`.
        flags: Analysis settings that override the configuration's.
    """
    jobs: dict[str, CameraJob] = {}
    for position, source in enumerate(sources or config.cameras, 1):
        if source in config.cameras:
            name, camera, error_prefix = source, config.cameras[source], f"cameras.{source}"
        else:
            parts = NAMED_SOURCE.fullmatch(source)
            assert parts
            name, camera, error_prefix = parts["name"], Camera(url=parts["url"]), f"source {position}"
        try:
            url = CameraUrl.from_camera(camera)
        except UsageError as error:
            raise UsageError(f"{error_prefix}: {error}") from None
        name = name or url.redacted.rpartition("://")[2]
        if name in jobs:
            raise UsageError(f"two cameras are called {name}; give each its own name, as in lobby=rtsp://...")
        jobs[name] = CameraJob(name, url, config.resolve_settings(name, **flags), config.resolve_recording(name))
    if not jobs:
        raise UsageError("no camera to watch; give a URL, or --config with a file that lists `cameras`")
    return list(jobs.values())
