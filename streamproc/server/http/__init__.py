"""The HTTP API, and the web page that uses it."""

from streamproc.server.http.server import serve_http

__all__ = ["serve_http"]
