"""One track over HTTP. A request names a track, never a file: only the index determines which recording is read."""

import base64
import shutil
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from streamproc.audit import record_event
from streamproc.deletion import forget_ids
from streamproc.errors import NotFoundError
from streamproc.output.drawing import render_mask_overlay
from streamproc.output.export import export_track
from streamproc.output.footage import NoFootageError, find_footage
from streamproc.search.backend import SearchBackend
from streamproc.search.searcher import Searcher
from streamproc.server.http.downloads import create_zip_response, run_export_job
from streamproc.server.http.responses import Json, RequestRejectedError
from streamproc.store import TrackNotFoundError
from streamproc_retrieval.sqlite.store import Store

CLIP_PART_S = 10  # a longer track is served in parts, so that playback starts as soon as for a short one
CLIP_MAX_SIDE_PX = 1280
REMOTE_IMAGE_NAMES = "thumbnail", "mask", "body", "context"  # those in the reply of SearchBackend.get


def _create_clip_response(store: Store, track_id: str, part_index: int, directory: Path) -> Response:
    footage = find_footage(store, track_id)
    part_count = int((footage.track.end_s - footage.track.start_s) // CLIP_PART_S) + 1
    if part_index >= part_count:
        raise NotFoundError(f"part must be at most {part_count - 1} for this track, got {part_index}")
    part_start_s = footage.start_s + part_index * CLIP_PART_S
    part_end_s = footage.end_s if part_index == part_count - 1 else part_start_s + CLIP_PART_S
    path = directory / "clip.mp4"
    clip_start_s = footage.write_clip(path, start_s=part_start_s, end_s=part_end_s, max_side_px=CLIP_MAX_SIDE_PX)
    record_event(store, "export", {"track": track_id, "clip_part": part_index})
    headers = {"Clip-Start": f"{clip_start_s:.3f}", "Clip-Parts": str(part_count)}
    return Response(path.read_bytes(), headers=headers, media_type="video/mp4")


def _create_export_response(store: Store, track_id: str, directory: Path) -> Response:
    export_track(store, track_id, directory)
    archive = shutil.make_archive(str(directory / "export"), "zip", directory, track_id)
    return create_zip_response(Path(archive), f"{track_id}.zip")


def create_router(searcher: Searcher, backend: SearchBackend) -> APIRouter:
    """A track that the local index, `searcher`, lacks is looked up in `backend`, which has no clips."""
    router = APIRouter(prefix="/api/tracks/{id}", tags=["tracks"])
    store = searcher.store

    def read_image(track_id: str, name: str) -> bytes:
        if image := store.get_image(track_id, name):
            return image.data
        if name in REMOTE_IMAGE_NAMES and (encoded := backend.get(track_id).get(name)):
            return base64.b64decode(encoded)
        raise NotFoundError(f"track {track_id!r} has no image named {name!r}")

    @router.get("", operation_id="track")
    def get_track(id: str) -> Response:
        """The record, the main images in base64, and in `pictures` the name and second of each stored image."""
        if stored_track := store.get_stored_track(id):
            reply = searcher.get(id)
            image_times = {name: image.seconds for name, image in stored_track.images.items()}
        else:
            reply = backend.get(id)
            image_times = {name: reply["track"]["best_s"] for name in REMOTE_IMAGE_NAMES if reply.get(name)}
        return Json({"ok": True, **reply, "pictures": image_times})

    @router.delete("", operation_id="forget")
    def forget_track(id: str) -> Response:
        """Erase the track permanently. `remaining_footage` lists the video files that still show the person."""
        if not store.get_track(id):
            raise TrackNotFoundError(id)
        result = forget_ids(store, [id])
        remaining_footage = [str(path) for path in result.remaining_footage]
        return Json({"ok": True, "forgotten": result.track_count, "remaining_footage": remaining_footage})

    @router.get("/pictures/{name}", response_class=Response, operation_id="picture")
    def get_image(id: str, name: str) -> Response:
        """A stored image: `thumbnail`, `body`, `context`, `crop1` and so on as JPEG, or `mask` as PNG."""
        return Response(read_image(id, name), media_type="image/png" if name == "mask" else "image/jpeg")

    @router.get("/overlay", response_class=Response, operation_id="overlay")
    def get_mask_overlay(id: str) -> Response:
        """The mask as a translucent PNG of the thumbnail's size."""
        return Response(render_mask_overlay(read_image(id, "mask")), media_type="image/png")

    @router.get("/clip", response_class=Response, operation_id="clip")
    async def get_clip(request: Request, id: str, part: Annotated[int, Query(ge=0)] = 0) -> Response:
        """One part of the track's clip, as H.264 in MP4.

        The header `Clip-Start` is the second of the source at which it starts, and `Clip-Parts` is the number of
        parts. Status 409 gives the reason why a track has no clip.
        """
        try:
            return await run_export_job(request, lambda directory: _create_clip_response(store, id, part, directory))
        except NoFootageError as error:
            raise RequestRejectedError(409, str(error)) from error

    @router.get("/export", response_class=Response, operation_id="export")
    async def get_export(request: Request, id: str) -> Response:
        """The track's clip, images and record, as a ZIP file."""
        return await run_export_job(request, lambda directory: _create_export_response(store, id, directory))

    return router
