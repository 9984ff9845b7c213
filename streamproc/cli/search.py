"""`streamproc query`."""

import base64
import inspect
import json
import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from streamproc.cli import options
from streamproc.errors import UsageError
from streamproc.search.options import (
    DEFAULT_LIMIT,
    DEFAULT_MIN_SCORE,
    UNDETECTED_ATTRIBUTES,
    Direction,
    MatchMode,
    SortOrder,
)
from streamproc_segmenter.attributes import ATTRIBUTES, Attribute

if TYPE_CHECKING:
    from streamproc.search.backend import SearchBackend
    from streamproc.search.results import GroupPhotoError, SearchResult

MAX_SHEET_TILES = 200
SHEET_SUFFIXES = ".png", ".jpg", ".jpeg"
Names = list[str] | None
log = logging.getLogger(__name__)


def _define_attribute_option(attribute: Attribute) -> inspect.Parameter:
    flag = attribute.name.replace("_", "-")
    annotation: Any
    if attribute.is_boolean:
        caveat = " The models do not detect it." * (attribute.name in UNDETECTED_ATTRIBUTES)
        description = f"{attribute.label.capitalize()}: with, or without.{caveat}"
        annotation = Annotated[bool | None, Option(f"--{flag}/--no-{flag}", help=description)]
    else:
        values = ", ".join(attribute.values) + ", or '#rrggbb'" * (attribute.name == "color")
        annotation = Annotated[
            Names, Option(f"--{flag}", metavar="NAME", help=f"{attribute.label.capitalize()}: {values}.")
        ]
    return inspect.Parameter(attribute.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _add_attribute_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer one option for each attribute of the schema, in place of the command's `**attribute_filters`."""
    text, *other_options, _ = inspect.signature(command).parameters.values()
    parameters = [text, *map(_define_attribute_option, ATTRIBUTES.values()), *other_options]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


@_add_attribute_options
def query(
    text: Annotated[Names, Argument(help='A description: "long blond hair, red coat, yesterday around 9:00".')] = None,
    *,
    strict: Annotated[bool, Option("--strict", help="Refuse words that can't be searched; don't ignore them.")] = False,
    camera: Annotated[Names, Option(metavar="NAME", help="Only this camera.")] = None,
    since: Annotated[str | None, Option(metavar="TIME", help="ISO 8601, 09:00, yesterday, '2h ago'...")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="The same forms. A day counts to its end.")] = None,
    now: Annotated[str | None, Option(metavar="TIME", help="What 'yesterday' and '2h ago' count from.")] = None,
    source: Annotated[str | None, Option(metavar="TEXT", help="Only recordings whose name contains this.")] = None,
    region: Annotated[
        str | None, Option(metavar="X1,Y1,X2,Y2", help="Only heads that pass through it, in fractions of the frame.")
    ] = None,
    direction: Annotated[Direction | None, Option(help="Only tracks that move this way in the image.")] = None,
    min_duration: Annotated[float | None, Option(metavar="SECONDS", help="Only tracks this long or longer.")] = None,
    include_stationary: Annotated[
        bool, Option("--include-stationary", help="Also match tracks that never move, such as posters.")
    ] = False,
    like: Annotated[Names, Option(metavar="ID_OR_IMAGE", help="Rank by similarity to this track or photo.")] = None,
    unlike: Annotated[Names, Option(metavar="ID", help="Leave out this track, and rank similar ones lower.")] = None,
    head: Annotated[list[int] | None, Option(metavar="N", help="Which head of a group photo, from the left.")] = None,
    match: Annotated[MatchMode, Option(help="What --like compares; appearance is hair and clothing.")] = "hair",
    sort: Annotated[SortOrder, Option(help="Best first, or oldest first.")] = "score",
    min_score: Annotated[float, Option(metavar="P", help="The lowest score that matches.")] = DEFAULT_MIN_SCORE,
    limit: Annotated[int, Option(metavar="N", help="The most tracks to show; 0 for all.")] = DEFAULT_LIMIT,
    cursor: Annotated[str | None, Option("--cursor", metavar="CURSOR", help="Continue the same query.")] = None,
    db: options.Db = None,
    config: options.Config = None,
    connect: Annotated[Names, Option(metavar="ENDPOINT", help="Ask a server; repeat it to search several.")] = None,
    timeout: Annotated[float, Option(metavar="SECONDS", help="How long to wait for a server.")] = 10,
    key: Annotated[Path | None, Option(metavar="FILE", help="For CURVE: your .key_secret file.")] = None,
    server_key: Annotated[
        list[Path] | None, Option(metavar="FILE", help="For CURVE: the servers' .key file, or one for each.")
    ] = None,
    as_json: options.Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV for a spreadsheet.")] = False,
    sheet: Annotated[Path | None, Option(metavar="FILE.png", help="Also write the matches as one image.")] = None,
    **attribute_filters: Any,
) -> None:
    """Find tracks by hair, clothing, camera and time. Repeat an attribute or --camera to accept any of several."""
    from streamproc.search.query import Query
    from streamproc.search.results import GroupPhotoError, fetch_all_pages

    if as_json and as_csv:
        raise UsageError("choose one of --json and --csv")
    if connect and db:
        raise UsageError("choose one of --db and --connect")
    if sheet and sheet.suffix.lower() not in SHEET_SUFFIXES:
        raise UsageError(f"{sheet}: --sheet writes an image; end its name in .png or .jpg")
    search_query = Query.from_arguments(
        " ".join(text or ()),
        strict=strict,
        camera=camera,
        since=since,
        until=until,
        now=now,
        source=source,
        region=region,
        direction=direction,
        min_duration=min_duration,
        include_stationary=include_stationary,
        like=like,
        unlike=unlike,
        head=head,
        match=match,
        sort=sort,
        min_score=min_score,
        limit=limit,
        cursor=cursor,
        **attribute_filters,
    )
    with ExitStack() as stack:
        if connect:
            backend = _connect_to_servers(stack, connect, timeout, key, server_key or [])
        else:
            backend = _open_configured_backend(stack, db, config)
        try:
            result = fetch_all_pages(backend.search_page, search_query)
        except GroupPhotoError as error:
            raise UsageError(_show_heads(error, search_query.photo, sheet)) from error
        _print_result(result, as_json=as_json, as_csv=as_csv)
        if sheet:
            _write_match_sheet(sheet, result, backend)
    if result.failed_servers:
        raise Exit(1)


def _open_configured_backend(stack: ExitStack, db: Path | None, config_path: Path | None) -> SearchBackend:
    """Open the local index, together with the configuration's `servers` if it has any and --db is not given."""
    from streamproc.config.loader import resolve_config
    from streamproc.search.searcher import Searcher

    config = resolve_config(config_path, db=db)
    if db or not config.servers:
        return stack.enter_context(Searcher(config=config))

    from streamproc.search.federation import FederatedSearcher
    from streamproc.server.zeromq.client import connect_servers

    local = {"local": stack.enter_context(Searcher(config=config))} if config.db.exists() else {}
    return FederatedSearcher({**local, **stack.enter_context(connect_servers(config.servers))})


def _connect_to_servers(
    stack: ExitStack, endpoints: Sequence[str], timeout_s: float, key: Path | None, server_keys: Sequence[Path]
) -> SearchBackend:
    from streamproc.search.federation import FederatedSearcher
    from streamproc.server.zeromq.client import Client

    if len(server_keys) not in (0, 1, len(endpoints)):
        raise UsageError(
            f"give one --server-key, or one for each --connect; got {len(server_keys)} for {len(endpoints)}"
        )
    keys: Sequence[Path | None] = (
        server_keys if len(server_keys) > 1 else [next(iter(server_keys), None)] * len(endpoints)
    )
    clients = {
        endpoint: stack.enter_context(Client(endpoint, timeout_s, key=key, server_key=server_key))
        for endpoint, server_key in zip(endpoints, keys, strict=True)
    }
    return FederatedSearcher(clients) if len(clients) > 1 else clients[endpoints[0]]


def _print_result(result: SearchResult, *, as_json: bool, as_csv: bool) -> None:
    from streamproc.output.text import escape_unprintable, format_csv, format_table

    log.info("searched for: %s", escape_unprintable(result.understood["summary"]))
    # The ignored words belong beside the summary, where a long table does not push them away from it.
    ignored_count = int(bool(result.understood.get("ignored")))
    for note in result.notes[:ignored_count]:
        log.warning("%s", escape_unprintable(note))
    if as_json:
        sys.stdout.writelines(json.dumps(match.to_dict()) + "\n" for match in result)
    elif as_csv:
        sys.stdout.buffer.write(format_csv(result).encode())
    elif result:
        sys.stdout.write(format_table(result))
    sys.stdout.flush()
    continuation = f"; for more, raise --limit or add --cursor {result.next}" if result.next else ""
    log.info("%s%s", _format_match_count(len(result), result.total), continuation)
    for note in result.notes[ignored_count:]:
        log.warning("note: %s", escape_unprintable(note))


def _format_match_count(shown_count: int, total: int) -> str:
    from streamproc.output.text import format_count

    matches = format_count(total, "match", "matches")
    return matches if shown_count == total else f"{shown_count:,} of {matches}"


def _write_match_sheet(path: Path, result: SearchResult, backend: SearchBackend) -> None:
    from streamproc.output.contact_sheet import make_match_tile, write_sheet

    tiles = []
    for match in result[:MAX_SHEET_TILES]:
        reply = backend.get(match.id)
        thumbnail, body = (base64.b64decode(reply.get(name) or "") for name in ("thumbnail", "body"))
        tiles.append(make_match_tile(match, thumbnail, body))
    match_count = _format_match_count(len(tiles), result.total)
    write_sheet(path, [f"{match_count}: {result.understood['summary']}", *result.notes[:3]], tiles)
    log.info("wrote %s with %s", path, match_count)


def _show_heads(error: GroupPhotoError, photos: Sequence[bytes], sheet: Path | None) -> str:
    """Return the error's message with the position of each head, and draw the heads if there is a sheet."""
    positions = [
        f"--head {head['number']}: {(head['box'][0] + head['box'][2]) / 2:.0%} from the left, "
        f"{(head['box'][1] + head['box'][3]) / 2:.0%} from the top"
        for head in error.heads
    ]
    if sheet:
        from PIL import Image

        from streamproc.media.image_file import read_image
        from streamproc.output.contact_sheet import make_head_tile, write_sheet

        photo = Image.fromarray(read_image(photos[error.heads[0]["photo"] - 1]))
        write_sheet(
            sheet,
            [str(error)],
            [make_head_tile(photo, head["box"], f"--head {head['number']}") for head in error.heads],
        )
    return "\n  ".join([str(error), *positions, f"{sheet} shows them" if sheet else "add --sheet FILE.png to see them"])
