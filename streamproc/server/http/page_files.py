"""Serves the page. Its files are under a path that changes with their content, so a browser can cache them."""

import hashlib
from pathlib import Path
from string import Template

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

PAGE_DIRECTORY = Path(__file__).with_name("page")
CACHE_CONTROL = "private, max-age=31536000, immutable"


class ImmutableFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = CACHE_CONTROL
        return response


def mount_page(app: FastAPI) -> None:
    paths = sorted(path for path in PAGE_DIRECTORY.rglob("*") if path.is_file())
    content_hash = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
    prefix = f"page/{content_hash[:12]}"

    # Without these links, a browser discovers the modules one level of imports at a time.
    module_names = [path.relative_to(PAGE_DIRECTORY).as_posix() for path in paths if path.suffix == ".js"]
    preloads = "\n  ".join(f'<link rel="modulepreload" href="{prefix}/{name}">' for name in module_names)
    template = Template((PAGE_DIRECTORY / "index.html").read_text(encoding="utf-8"))
    html = template.substitute(prefix=prefix, preloads=preloads)

    app.add_api_route("/", lambda: HTMLResponse(html), include_in_schema=False)
    app.mount(f"/{prefix}", ImmutableFiles(directory=PAGE_DIRECTORY))
