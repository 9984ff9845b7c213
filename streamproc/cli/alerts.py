"""The command that lists and acknowledges alerts."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamproc.cli import options
from streamproc.errors import UsageError

if TYPE_CHECKING:
    from streamproc_retrieval.alert_records import Alert


def list_alerts(
    since: Annotated[str | None, typer.Option(metavar="TIME", help="As for query, such as '2h ago'.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME")] = None,
    watchlist: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    camera: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    unacknowledged: Annotated[bool, typer.Option("--unacknowledged", help="Leave out acknowledged alerts.")] = False,
    after: Annotated[
        str | None, typer.Option(metavar="ID", help="Only the alerts raised after this one, oldest first.")
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=0, help="0 lists all.")] = 0,
    acknowledge: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Acknowledge this alert, and list only it.")
    ] = None,
    as_json: options.Json = False,
    connect: Annotated[str | None, typer.Option(metavar="ENDPOINT", help="Ask a running server.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="For CURVE: your .key_secret file.")] = None,
    server_key: Annotated[Path | None, typer.Option(metavar="FILE", help="For CURVE: the server's .key file.")] = None,
    db: options.Db = None,
    config: options.Config = None,
) -> None:
    """List the alerts that watch lists raised, newest first, or acknowledge some."""
    from streamproc.alerts import api

    filters: dict[str, Any] = {"since": since, "until": until, "watchlist": watchlist, "camera": camera, "after": after}
    filters["acknowledged"] = False if unacknowledged else None
    if acknowledge and any(value is not None for value in filters.values()):
        raise UsageError("--acknowledge takes no filter; give it the id of each alert")
    if connect and db:
        raise UsageError("give either --connect or --db")

    alerts: Sequence[Alert]
    if connect:
        from streamproc.server.zeromq.client import Client

        with Client(connect, key=key, server_key=server_key) as client:
            if acknowledge:
                alerts = [client.acknowledge(alert_id) for alert_id in acknowledge]
            else:
                alerts = api.fetch_all_pages(client.alerts, limit, **filters)
    elif acknowledge:
        alerts = api.acknowledge_alerts(acknowledge, db=db, config=config)
    else:
        alerts = api.list_alerts(**filters, limit=limit, db=db, config=config)

    if as_json:
        sys.stdout.writelines(f"{json.dumps(alert.to_dict())}\n" for alert in alerts)
    elif alerts:
        print(_format_table(alerts), end="")
    if not alerts:
        print("no alerts", file=sys.stderr)


def _format_table(alerts: Sequence[Alert]) -> str:
    from streamproc.output.text import format_clothing, format_hair, format_local_time, format_rows, format_zone_name

    zone_name = format_zone_name(alert.at for alert in alerts)
    rows = [["id", f"time ({zone_name})", "watch list", "camera", "score", "state", "track", "hair", "clothing"]]
    for alert in alerts:
        track = alert.track
        state = ("acknowledged" if alert.acknowledged else "new") + (", overturned" if alert.overturned else "")
        cells = [alert.id, format_local_time(alert.at), alert.watchlist, track.camera, f"{alert.score:.2f}", state]
        rows.append([*cells, track.id, format_hair(track.hair), format_clothing(track.clothing)])
    return format_rows(rows)
