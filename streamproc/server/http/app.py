"""The ASGI application: the API's routers and the page's files."""

from collections.abc import Mapping
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from streamproc.interface import current_interface
from streamproc.search.backend import SearchBackend
from streamproc.search.federation import FederatedSearcher
from streamproc.search.searcher import Searcher
from streamproc.server.http import alerts, cases, monitoring, schema, search, tracks
from streamproc.server.http.downloads import create_job_limiter
from streamproc.server.http.page_files import mount_page
from streamproc.server.http.responses import ErrorReply, Json, make_error_response

LOCAL_SERVER_NAME = "local"


def create_app(
    searcher: Searcher,
    live: monitoring.LiveStatusProvider | None = None,
    remote_servers: Mapping[str, SearchBackend] | None = None,
) -> FastAPI:
    """Create the application, without access control.

    Args:
        searcher: The local index.
        live: The status of the cameras, if this process watches any.
        remote_servers: Other servers, by name, that every search includes.
    """
    app = FastAPI(
        title="streamproc",
        summary="Find people in surveillance video by their hair and clothing.",
        version=version("streamproc"),
        docs_url=None,  # both viewers load their scripts from the internet
        redoc_url=None,
        default_response_class=Json,
        responses={"4XX": {"model": ErrorReply}},
        generate_unique_id_function=lambda route: route.name,
        # Spans and logs would carry track ids and errors to any OpenTelemetry exporter that the environment sets up.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.job_limiter = create_job_limiter()

    backend = FederatedSearcher({LOCAL_SERVER_NAME: searcher, **remote_servers}) if remote_servers else searcher
    app.include_router(schema.create_router())
    app.include_router(search.create_router(searcher, backend))
    app.include_router(tracks.create_router(searcher, backend))
    app.include_router(cases.create_router(searcher.store))
    app.include_router(monitoring.create_router(searcher.store, live))
    app.include_router(alerts.create_router(searcher.store, live))
    mount_page(app)

    for error_type in HTTPException, RequestValidationError:
        app.add_exception_handler(error_type, lambda _, error: make_error_response(error))
    app.add_middleware(_wrap_requests)
    return app


def _wrap_requests(app: ASGIApp) -> ASGIApp:
    """Attribute audit events to HTTP, and convert exceptions to error responses.

    An exception handler is not used for the latter, because Starlette re-raises after it, which prints a traceback.
    """

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            with current_interface.set("http"):
                await app(scope, receive, send)
        except Exception as error:
            await make_error_response(error)(scope, receive, send)

    return handle_request
