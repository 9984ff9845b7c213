"""The `streamproc` command. Each command imports what it needs when it runs, so start-up stays short."""

import logging
import sys
from typing import Annotated

import typer

from streamproc.cli import alerts, cases, export, index, live, maintenance, models, papers, search, serve, stills
from streamproc.errors import InputError, UsageError
from streamproc.execution.threads import limit_threads
from streamproc.interface import current_interface

app = typer.Typer(
    help="Find people in surveillance video by their hair and clothing.",
    epilog="Add --debug anywhere to see an error's traceback.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(index.index)
app.command()(live.watch)
app.command()(live.snapshot)
app.command()(search.query)
app.command()(serve.serve)
app.command("alerts")(alerts.list_alerts)
app.command()(export.export)
app.command()(maintenance.forget)
app.add_typer(cases.case, name="case")
app.command()(maintenance.backup)
app.command()(maintenance.audit)
app.command()(serve.keygen)
app.command()(stills.detect)
app.command()(stills.segment)
app.command()(stills.describe)
app.command()(papers.try_on)
app.add_typer(papers.imi, name="imi")
app.command()(models.train)
app.command()(models.evaluate)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"streamproc {version('streamproc')}")
        raise typer.Exit


@app.callback()
def _accept_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run a command, and turn its failure into one message and an exit status."""
    current_interface.set("cli")
    debug = "--debug" in sys.argv
    logging.basicConfig(format="%(message)s")
    logging.getLogger("streamproc").setLevel(logging.DEBUG if debug else logging.INFO)
    try:
        with limit_threads():
            app([word for word in sys.argv[1:] if word != "--debug"], prog_name="streamproc")
    except Exception as error:
        if debug:
            raise
        is_expected = isinstance(error, InputError | UsageError | OSError)
        print(f"error: {error}" if is_expected else f"error: {error!r}; --debug shows where", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
