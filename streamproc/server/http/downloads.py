"""Responses that are built from temporary files: clips, exports and reports."""

import asyncio
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

MAX_CONCURRENT_JOBS = 2  # the same cores may be analyzing cameras
BLOCK_BYTES = 1 << 20


def create_job_limiter() -> asyncio.Semaphore:
    """Create the value of `app.state.job_limiter`, which `run_export_job` acquires."""
    return asyncio.Semaphore(MAX_CONCURRENT_JOBS)


async def run_export_job(request: Request, job: Callable[[Path], Response]) -> Response:
    """Run `job` in a worker thread, unless the client disconnects while it is queued.

    `job` receives a private directory. That is deleted before the response is sent, so no copy of an image outlives
    its track.
    """

    def run_job() -> Response:
        with TemporaryDirectory() as directory:
            return job(Path(directory))

    async with request.app.state.job_limiter:
        if await request.is_disconnected():
            return Response()
        return await run_in_threadpool(run_job)


def create_zip_response(archive: Path, filename: str) -> Response:
    """Stream `archive` as a download named `filename`. The file is opened now, so it may be deleted afterwards."""
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}",
        "Content-Length": str(archive.stat().st_size),
    }
    return StreamingResponse(_iter_blocks(archive.open("rb")), headers=headers, media_type="application/zip")


def _iter_blocks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while block := file.read(BLOCK_BYTES):
            yield block
