"""Cases over HTTP. A name is free text, so it is a query parameter or a key of the body, not part of the path."""

import re
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict

from streamproc.cases import operations
from streamproc.cases.report import write_report
from streamproc.server.http.downloads import create_zip_response, run_export_job
from streamproc.server.http.responses import Json
from streamproc_retrieval.sqlite.store import Store


class CaseUpdate(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    ids: list[str] = []
    note: str | None = None


def create_router(store: Store) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["cases"])

    @router.get("/cases")
    def list_cases(track: str | None = None) -> Response:
        """All cases, newest first, or those that contain the track with the id `track`."""
        return Json({"ok": True, "cases": [case.to_dict() for case in operations.list_cases(store, track)]})

    @router.get("/case")
    def get_case(name: str) -> Response:
        """A case with its tracks in time order."""
        return Json({"ok": True, "case": operations.get_case(store, name).to_dict()})

    @router.post("/case")
    def add_to_case(update: CaseUpdate) -> Response:
        """Add tracks to a case, creating it if needed. `note` replaces their notes or, without `ids`, the case's."""
        case = operations.add_to_case(store, update.name, update.ids, note=update.note)
        return Json({"ok": True, "case": case.to_dict()})

    @router.delete("/case")
    def remove_from_case(name: str, track_ids: Annotated[list[str] | None, Query(alias="id")] = None) -> Response:
        """Remove tracks from a case or, without `id`, delete the case. The tracks stay in the index."""
        if track_ids is None:
            operations.delete_case(store, name)
            return Json({"ok": True})
        return Json({"ok": True, "case": operations.remove_from_case(store, name, track_ids).to_dict()})

    @router.get("/case/report", response_class=Response)
    async def download_case_report(name: str, request: Request) -> Response:
        """The case's report as a ZIP file."""

        def build_report(directory: Path) -> Response:
            write_report(store, name, directory / "report.zip")
            file_stem = "-".join(["case", *re.findall(r"\w+", name)])
            return create_zip_response(directory / "report.zip", f"{file_stem}.zip")

        return await run_export_job(request, build_report)

    return router
