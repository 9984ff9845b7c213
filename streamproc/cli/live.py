"""Commands for live cameras."""

from pathlib import Path
from typing import Annotated

import typer

from streamproc.cli import options
from streamproc.cli.signals import install_stop_handlers
from streamproc.errors import UsageError

SOURCE_HELP = "An RTSP or HTTP URL, a local camera (0, /dev/video0), or a camera's name in the configuration."
SNAPSHOT_SUFFIXES = ".jpg", ".jpeg", ".png", ".webp"


def watch(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="SOURCE", help=f"{SOURCE_HELP} NAME=URL names a camera. Default: all configured."),
    ] = None,
    config: options.Config = None,
    db: options.Db = None,
    bind: options.Bind = None,
    events: Annotated[
        str | None, typer.Option(metavar="ENDPOINT", help="Where to publish events. Default: tcp://127.0.0.1:5556.")
    ] = None,
    http: options.Http = None,
    key: options.ServerKey = None,
    client: options.ClientKeys = None,
    allow_user: options.AllowUser = None,
    duration: Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop after this long.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the cameras over a Ray cluster.")] = None,
    detector: options.Detector = None,
    method: options.Method = None,
    regression: options.Regression = None,
) -> None:
    """Index live cameras, raise alerts, publish events and answer queries, until stopped."""
    stop = install_stop_handlers()

    from streamproc.config.loader import resolve_config
    from streamproc.live.cameras import build_camera_jobs
    from streamproc.live.service import watch_cameras

    if duration is not None and not duration > 0:
        raise UsageError(f"--duration must be above 0 seconds, got {duration:g}; leave it out to run until stopped")
    resolved = resolve_config(
        config, db=db, bind=bind, events=events, http=http, key=key, clients=client, allowed_users=allow_user
    )
    jobs = build_camera_jobs(sources or [], resolved, detector=detector, method=method, regression=regression)
    watch_cameras(jobs, resolved, stop, duration, ray)


def snapshot(
    source: Annotated[str, typer.Argument(help=SOURCE_HELP)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The image to write: .jpg, .png or .webp.")],
    config: options.Config = None,
    detector: options.Detector = None,
) -> None:
    """Save a frame with the zones and the heads with their sizes, for aiming a camera."""
    from PIL import Image

    from streamproc.config.loader import resolve_config
    from streamproc.live.cameras import build_camera_jobs
    from streamproc.live.snapshot import take_snapshot

    if out.suffix.lower() not in SNAPSHOT_SUFFIXES:
        raise UsageError(f"--out {out}: give a name that ends in .jpg, .png or .webp")
    [job] = build_camera_jobs([source], resolve_config(config), detector=detector)
    rgb, heads = take_snapshot(job)
    out.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(out, quality=90)
    labels = ", ".join(head.format_label() for head in heads)
    print(f"{out}: {rgb.shape[1]}x{rgb.shape[0]}, heads: {labels or 'none'}")
