"""`streamproc train` and `evaluate`."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from streamproc.cli import options
from streamproc.errors import UsageError

DataDirectory = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, help="A data directory, as docs/training.md lays it out.")
]
LabelsDirectory = Annotated[
    Path | None,
    typer.Option(metavar="DIR", exists=True, file_okay=False, help="More label tables, in the data's layout."),
]
OutputDirectory = Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="For models and checkpoints.")]


def train(
    data: DataDirectory,
    out: OutputDirectory = Path("runs"),
    labels: LabelsDirectory = None,
    teacher_steps: Annotated[int, typer.Option(min=1, help="Training steps of each of the two teachers.")] = 2_000,
    head_steps: Annotated[int, typer.Option(min=1, help="Training steps of the head detector.")] = 12_000,
    hair_steps: Annotated[int, typer.Option(min=1, help="Training steps of the hair network.")] = 5_000,
    clothing_steps: Annotated[int, typer.Option(min=1, help="Training steps of the clothing network.")] = 5_000,
    stage_minutes: Annotated[
        float | None, typer.Option(min=0.01, help="Shorten each network's schedule to at most this time.")
    ] = None,
    batch_scale: Annotated[float, typer.Option(min=0, help="Multiplies every batch size. Try 0.1 on a CPU.")] = 1.0,
    seed: Annotated[int, typer.Option(min=0, help="On a CPU, the same seed and data give the same models.")] = 0,
    skip: Annotated[list[str] | None, typer.Option(metavar="SET", help="A set that does not show people.")] = None,
) -> None:
    """Train every model from labeled images, on a GPU if there is one. Run it again to resume."""
    try:
        from streamproc.training.run import TrainingOptions, train_models
    except ImportError as error:
        raise UsageError(f"training needs streamproc's `train` extra: {error}") from error
    from streamproc.datasets.samples import read_sets

    training_options = TrainingOptions(
        output_directory=out,
        teacher_steps=teacher_steps,
        head_steps=head_steps,
        hair_steps=hair_steps,
        clothing_steps=clothing_steps,
        time_limit_s=60 * (stage_minutes or math.inf),
        batch_scale=batch_scale,
        seed=seed,
    )
    train_models(read_sets(data, "train", labels, skip or ()), training_options)
    print(f"The models are in {out}. To use them, put `models: {out.resolve()}` in a configuration file.")


def evaluate(
    data: DataDirectory,
    labels: LabelsDirectory = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Score only this, such as masks, heads/scut or video/street."),
    ] = None,
    split: Annotated[
        str, typer.Option(help="test, val, or held-out: the part of train that no network is trained on.")
    ] = "test",
    groups: Annotated[bool, typer.Option("--groups", help="Also score by hair color, length and view.")] = False,
    ablation: Annotated[
        bool, typer.Option("--ablation", help="Also score each stage of the default segmenter.")
    ] = False,
    as_json: options.Json = False,
    detector: options.Detector = None,
    method: options.Method = None,
    regression: options.Regression = None,
    config: options.Config = None,
) -> None:
    """Score the product on labeled images and clips."""
    from streamproc.evaluation.run import evaluate_directory

    overrides = {"detector": detector, "method": method, "regression": regression, "config": config}
    results = evaluate_directory(data, labels, split, overrides, only=only or [], groups=groups, ablation=ablation)
    for name, scores in results:
        rounded = {score: round(value, 3) for score, value in scores.items()}
        cells = "  ".join(f"{score} {value:g}" for score, value in rounded.items())
        print(json.dumps({"set": name} | rounded) if as_json else f"{name:22}{cells}", flush=True)
