"""The search function over HTTP."""

import io
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Depends, Request, Response
from PIL import Image

from streamproc.errors import UsageError
from streamproc.media.image_file import read_image
from streamproc.output.text import format_csv
from streamproc.search.backend import SearchBackend
from streamproc.search.query import Query
from streamproc.search.results import SearchReply
from streamproc.search.searcher import Searcher
from streamproc.server.http.responses import Json
from streamproc.server.protocol import check_request_size, parse_request

MAX_BIN_COUNT = 1000
MAX_PHOTO_SIDE_PX = 2048
PHOTO_JPEG_QUALITY = 92
QUERY_SCHEMA_POINTER = "#/paths/~1api~1query/post/requestBody/content/application~1json/schema"  # in openapi.json


async def _read_body(request: Request) -> bytes:
    """Read the body within the size limit. A chunked request has no Content-Length to check in advance."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        check_request_size(len(body))
    return bytes(body)


RequestBody = Annotated[bytes, Depends(_read_body)]


def _parse_query(body: bytes) -> Query:
    """Validate with `Query` instead of FastAPI, so that every interface gives the same messages."""
    return Query.from_json(parse_request(body or b"{}"))


def _describe_query_body() -> dict[str, Any]:
    schema = Query.model_json_schema(ref_template=QUERY_SCHEMA_POINTER + "/$defs/{model}")
    schema["description"] = "The search's text and filters. All are optional."
    schema["examples"] = [{"text": "long blond hair, red jacket", "since": "yesterday"}]
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}


def create_router(searcher: Searcher, backend: SearchBackend) -> APIRouter:
    """`backend` answers searches. It is either `searcher`, the local index, or a federation that includes it."""
    router = APIRouter(prefix="/api", tags=["search"])
    query_body = _describe_query_body()

    @router.post("/query", openapi_extra=query_body, response_model=SearchReply, operation_id="query")
    def search_page(
        body: RequestBody, histogram: Annotated[int, fastapi.Query(ge=0, le=MAX_BIN_COUNT)] = 0
    ) -> Response:
        """One page of matches. `histogram` asks for that many counts of all matches over time."""
        return Json({"ok": True, **backend.search_page(_parse_query(body), histogram).to_dict()})

    @router.post("/query.csv", openapi_extra=query_body, response_class=Response, operation_id="query_csv")
    def search_as_csv(body: RequestBody) -> Response:
        """The matches as a table for a spreadsheet."""
        query = _parse_query(body)
        result = backend.search_page(query)
        # A CSV file has nowhere to say that it is incomplete.
        if result.failed_servers:
            names = ", ".join(failure["server"] for failure in result.failed_servers)
            raise UsageError(f"the table would be incomplete, because {names} did not answer; try again")
        if result.next and len(result) != query.limit:
            raise UsageError(f"{result.total:,} tracks match, and a table holds {len(result):,}; narrow the search")
        return Response(format_csv(result), media_type="text/csv")

    @router.post("/photo", response_class=Response)
    def convert_photo(body: RequestBody) -> Response:
        """The image file in the body as an upright sRGB JPEG, for formats that a browser cannot decode."""
        image, jpeg = Image.fromarray(read_image(body)), io.BytesIO()
        image.thumbnail((MAX_PHOTO_SIDE_PX, MAX_PHOTO_SIDE_PX))
        image.save(jpeg, "JPEG", quality=PHOTO_JPEG_QUALITY)
        return Response(jpeg.getvalue(), media_type="image/jpeg")

    @router.get("/cameras", operation_id="cameras")
    def list_cameras() -> Response:
        """Each camera, with its number of tracks and the times of its first and last."""
        return Json({"ok": True, "cameras": backend.list_cameras()})

    @router.get("/stats", operation_id="stats")
    def get_stats() -> Response:
        """The size of this server's index."""
        return Json({"ok": True, "stats": searcher.get_stats()})

    return router
