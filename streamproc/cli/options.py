"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from streamproc.config import choices

Db = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The index directory. Default: STREAMPROC_DB, the configuration's, or your data directory."
    ),
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A YAML configuration.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Detector = Annotated[choices.DetectorName | None, typer.Option(help="The detector. Default: head.")]
Method = Annotated[choices.MethodName | None, typer.Option(help="The segmenter.")]
Regression = Annotated[
    choices.RegressionName | None, typer.Option(help="How IMI finds its coefficients. Default: lasso.")
]
Workers = Annotated[int | None, typer.Option(metavar="N", min=1, help="Processes. Default: one for each usable core.")]

Bind = Annotated[
    str | None, typer.Option(metavar="ENDPOINT", help="Where to answer queries. Default: tcp://127.0.0.1:5555.")
]
Http = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Also serve the web page and the HTTP API.")]
ServerKey = Annotated[Path | None, typer.Option(metavar="FILE", help="For CURVE: the server's .key_secret file.")]
ClientKeys = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="For CURVE: a client's .key file, or a directory of them.")
]
AllowUser = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Admit this local account without a token or keys; '*' admits all."),
]
