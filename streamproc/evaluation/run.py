"""Scores every set and clip of a data directory."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import streamproc
from streamproc.datasets.samples import read_sets
from streamproc.errors import UsageError
from streamproc.evaluation import images
from streamproc.evaluation.attributes import score_attributes, score_groups
from streamproc.evaluation.images import EvaluatedSample, Overrides, Scores
from streamproc.evaluation.tracks import compute_track_scores


def evaluate_directory(
    data_directory: Path,
    labels_directory: Path | None,
    split: str,
    overrides: Overrides,
    *,
    only: Sequence[str],
    groups: bool,
    ablation: bool,
) -> Iterator[tuple[str, Scores]]:
    """Yield the name and the scores of each set, group and clip. `only` holds prefixes such as "masks"."""

    def is_selected(name: str) -> bool:
        return not only or any(Path(name).is_relative_to(prefix) for prefix in only)

    sets = read_sets(data_directory, split, labels_directory)
    sets = {name: samples for name, samples in sets.items() if is_selected(name) and samples[0].kind != "scenes"}
    clip_names = sorted(path.name.removesuffix(".bodies.csv") for path in data_directory.glob("video/*.bodies.csv"))
    clip_names = [f"video/{name}" for name in clip_names if is_selected(f"video/{name}")]
    if not sets and not clip_names:
        raise UsageError(f"{data_directory} has no such set with a {split!r} split; docs/training.md gives the layout")
    mask_results: list[EvaluatedSample] = []
    for name, samples in sets.items():
        if samples[0].kind == "heads":
            yield name, images.score_heads(samples, overrides)
            continue
        results = [images.evaluate_sample(sample, overrides, measure_detection=groups) for sample in samples]
        scores = images.score_masks(results) | score_attributes(results)
        if samples[0].kind == "masks":
            mask_results += results
            scores |= images.score_ablation(samples, overrides) if ablation else {}
        yield name, scores
    if groups:
        yield from score_groups(mask_results)
    for name in clip_names:
        yield name, evaluate_clip(data_directory / f"{name}.mp4", overrides)


def evaluate_clip(clip: Path, overrides: Overrides) -> Scores:
    with tempfile.TemporaryDirectory() as db:
        streamproc.index(clip, db=db, **overrides)
        tracks = [track.to_dict() for track in streamproc.query(db=db, limit=0)]
    return compute_track_scores(tracks, clip)
