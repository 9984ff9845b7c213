"""Runs the experiments, and fills in page.md."""

import argparse
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from benchmarks.measure import get_processor_name
from benchmarks.papers import experiments, stock
from benchmarks.papers.crops import WANG, crop_heads
from streamproc.datasets.samples import read_sets, read_split
from streamproc.training.papers import extract_training_heads
from streamproc_segmenter.papers import adapters, bayes, fitting, wang

ROOT = Path(__file__).parents[2]
AXES = {"ridge": "ridge weight", "knn": "neighbors k", "lasso": "lasso bound t"}
SIGNIFICANCE_LEVEL = 0.05
SAME_F = 0.005  # scores closer than this are taken as equal


def run_experiments(data: Path, labels: Path, count: int | None) -> dict:
    samples = read_split(data, "masks/lfw", "test", labels)[:count]
    crops = crop_heads(samples)
    sets = {name: part[:count] for name, part in read_sets(data, "train", labels).items() if name.startswith("masks/")}
    images, masks = fitting.stack_heads(fitting.select_basis_heads(fitting.crop_to_frame(extract_training_heads(sets))))
    whole = {name: experiments.score_whole_images(samples, name) for name in [*adapters.ENDINGS, *adapters.SOLVERS]}
    with patch.object(bayes, "LOCATION_WEIGHT", 1):
        whole["full-prior"] = experiments.score_whole_images(samples, "wang2014-coarse")
    return {
        "images": len(samples),
        "heads": len(images),
        "whole": whole,
        "length": experiments.measure_length_errors(samples, crops),
        "regressions": experiments.score_regressions(crops, images, masks),
        "cues": experiments.score_cues(crops),
        "horses": experiments.score_horses(data / "masks/horses", experiments.HORSE_MARGIN),
        "whole_horses": experiments.score_horses(data / "masks/horses", None),
        "speed": {name: (*r, r[1] / r[0]) for name, r in stock.compare_with_stock(crops, images, masks).items()},
    }


def check_claims(results: dict) -> dict[str, bool]:
    """Whether each claim of the papers holds in these results."""
    f, sweeps, cues = results["regressions"]["whole"], results["regressions"]["sweeps"], results["cues"]
    whole, sets = results["whole"], cues["sets"]

    def is_near_best(curve: dict, value: float) -> bool:
        return curve[value] > max(curve.values()) - SAME_F

    return {
        "ridge": f["ridge"] > f["least-squares"] + SAME_F,
        "knn": f["knn"] > f["ridge"] + SAME_F,
        "lasso": f["lasso"] > f["knn"] + SAME_F,
        "first": max(f, key=f.get) == "lasso",
        "k": is_near_best(sweeps["knn"], 8),
        "t": is_near_best(sweeps["lasso"], 4),
        "bayes": whole["wang2014"]["f"] > whole["full-prior"]["f"] + SAME_F,
        "lee": whole["wang2014"]["f"] > whole["lee2008-cut"]["f"] + SAME_F,
        "shape": sets["shape + color + texture"] > sets["color + texture"] + SAME_F,
        "color": sets["shape + color + texture"] > sets["shape + texture"] + SAME_F,
        "texture": sets["shape + color + texture"] > sets["shape + color"] + SAME_F,
        "pixels": whole["lee2008-cut"]["error"] < whole["lee2008-lbp"]["error"],
        "length": results["length"]["cut"] < results["length"]["lbp"],
    }


def write_plots(results: dict, directory: Path) -> None:
    figure = Figure((10, 3), layout="constrained")
    for axes, (name, curve) in zip(
        figure.subplots(1, 3, sharey=True), results["regressions"]["sweeps"].items(), strict=True
    ):
        axes.semilogx(*zip(*curve.items(), strict=True), "o-")
        axes.axvline(wang.REGRESSION_PARAMETERS[name], color="gray", linestyle=":")
        axes.set(xlabel=AXES[name], ylabel="hair F", xticks=[*curve], xticklabels=[*curve])
        axes.minorticks_off()
        axes.label_outer()
    figure.savefig(directory / "sweeps.png")

    figure, rows = Figure((7, 3), layout="constrained"), np.arange(len(wang.REGRESSION_PARAMETERS))
    axes = figure.subplots()
    for offset, key, label in (-0.2, "shipped", "shipped basis"), (0.2, "whole", "full-rank basis"):
        axes.bar_label(axes.bar(rows + offset, [*results["regressions"][key].values()], 0.4, label=label), fmt="%.3f")
    axes.set(xticks=rows, xticklabels=[*wang.REGRESSION_PARAMETERS], ylabel="hair F", ylim=(0, 0.9))
    axes.legend(ncols=2, loc="upper center", frameon=False)
    figure.savefig(directory / "regressions.png")

    figure = Figure((10, 3), layout="constrained")
    bars, curve = figure.subplots(1, 2)
    bars.bar_label(bars.barh(*zip(*results["cues"]["sets"].items(), strict=True)), fmt="%.3f")
    bars.set(xlabel="hair F", xlim=(0, 0.85))
    curve.plot(*zip(*results["cues"]["weights"].items(), strict=True), "o-")
    curve.axvline(wang.Weights().shape, color="gray", linestyle=":")
    curve.set(xlabel="shape weight", ylabel="hair F")
    figure.savefig(directory / "cues.png")


def format_page(results: dict) -> str:
    holds = {claim: "holds" if is_true else "**does not hold**" for claim, is_true in check_claims(results).items()}
    template = Path(__file__).with_name("page.md").read_text(encoding="utf-8")
    return template.format(
        **results,
        holds=holds,
        best={name: max(curve, key=curve.get) for name, curve in results["regressions"]["sweeps"].items()},
        best_weight=max(results["cues"]["weights"], key=results["cues"]["weights"].get),
        lead={name: results["whole"]["wang2014"]["f"] - other["f"] for name, other in results["whole"].items()},
        length_verdict="a tie" if results["length"]["p_value"] > SIGNIFICANCE_LEVEL else holds["length"],
        processor=get_processor_name(),
        basis=len(WANG.basis.coarse.codes),
        timed=min(stock.TIMED_CROPS, results["images"]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Reproduce both papers, and write the page with its plots.")
    parser.add_argument("data", type=Path, help="the data directory, with masks/lfw and masks/horses")
    parser.add_argument("--labels", type=Path, default=ROOT / "labels", help="head boxes and lengths")
    parser.add_argument("--out", type=Path, default=ROOT / "docs")
    parser.add_argument("--count", type=int, help="use only this many images of each set of heads, as a quick check")
    options = parser.parse_args()
    if not (options.data / "masks/lfw/test").is_dir():
        parser.error(f"{options.data} has no masks/lfw/test")
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        results = run_experiments(options.data, options.labels, options.count)
    (options.out / "images").mkdir(parents=True, exist_ok=True)
    write_plots(results, options.out / "images")
    page = format_page(results)
    (options.out / "reproduction.md").write_text(page, encoding="utf-8")
    print(page)


if __name__ == "__main__":
    main()
