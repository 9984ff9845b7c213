"""`streamproc serve` and `keygen`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamproc.cli import options
from streamproc.cli.signals import install_stop_handlers

STOP_POLL_INTERVAL_S = 0.5  # a signal that is delivered to another thread does not interrupt a wait without timeout


def serve(
    db: options.Db = None,
    bind: options.Bind = None,
    http: options.Http = None,
    key: options.ServerKey = None,
    client: options.ClientKeys = None,
    allow_user: options.AllowUser = None,
    connect: Annotated[
        list[str] | None, Option(metavar="ENDPOINT", help="Another server that the page also searches.")
    ] = None,
    config: options.Config = None,
) -> None:
    """Answer queries over ZeroMQ, and with --http serve the web page, until Ctrl-C."""
    stop = install_stop_handlers()

    from streamproc.config.loader import resolve_config
    from streamproc.search.searcher import Searcher
    from streamproc.server.zeromq.keys import get_server_keys
    from streamproc.server.zeromq.server import serve_zeromq

    resolved = resolve_config(
        config, db=db, bind=bind, http=http, key=key, clients=client, allowed_users=allow_user, servers=connect
    )
    keys = get_server_keys(resolved.key, resolved.clients)
    with Searcher(config=resolved) as searcher, ExitStack() as stack:
        stack.enter_context(serve_zeromq(searcher, resolved.bind, keys, resolved.allowed_users))
        if resolved.http:
            from streamproc.server.http import serve_http

            stack.enter_context(serve_http(searcher, resolved.http, None, resolved.allowed_users, resolved.servers))
        while not stop.wait(STOP_POLL_INTERVAL_S):
            pass


def keygen(name: Annotated[Path, Argument(help="Such as keys/server or keys/clients/reception.")]) -> None:
    """Make a CURVE key pair: the public NAME.key, and the private NAME.key_secret."""
    from streamproc.server.zeromq.keys import generate_key_pair

    print(*generate_key_pair(name), sep="\n")
