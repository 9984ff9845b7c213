"""What a client needs to build a search form and to display times."""

import os
import time
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from fastapi import APIRouter, Response

from streamproc.server.http.responses import Json
from streamproc_segmenter.attributes import ATTRIBUTES


def get_time_zone_name() -> str:
    """Return the IANA name of this process's time zone, or its current UTC offset ("+01:00") if it has no name."""
    zone_path = os.environ.get("TZ", str(Path("/etc/localtime").resolve()))
    name = zone_path.removeprefix(":").rpartition("zoneinfo/")[2].removeprefix("posix/")
    try:
        ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError:
        return datetime.now().astimezone().strftime("%:z")
    return "UTC" if name == "Etc/UTC" else name


def create_router() -> APIRouter:
    router = APIRouter(prefix="/api", tags=["search"])

    @router.get("/schema")
    def get_schema() -> Response:
        """The searchable attributes with their values, and the server's time zone and clock in Unix seconds."""
        attributes = [asdict(attribute) for attribute in ATTRIBUTES.values()]
        return Json({"ok": True, "attributes": attributes, "time_zone": get_time_zone_name(), "timestamp": time.time()})

    return router
