"""An evaluation as text, tables and pictures."""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd

from ..evaluation.evaluate import Evaluation, oriented
from ..evaluation.labelled import Labelled
from .csv_text import to_csv
from .output_folder import FORMAT_VERSION, safe_names, write_folder
from .text import format_table


def describe_summary(summary: pd.DataFrame) -> str:
    shown = summary[
        [
            "score",
            "targets",
            "pearson",
            "spearman",
            "loss",
            "auc",
            "first",
            "best_of_five",
            "z_first",
            "z_best_of_five",
        ]
    ].copy()
    for metric in ("loss", "pearson") if summary["targets"].max() > 1 else ():
        bounds = zip(summary[f"{metric}_low"], summary[f"{metric}_high"], strict=True)
        shown.insert(
            list(shown).index(metric) + 1,
            f"{metric} 95%",
            [f"{a:.3f} to {b:.3f}" for a, b in bounds],
        )
    return format_table(shown)


def describe_evaluation(found: Evaluation) -> str:
    truths = ", ".join(dict.fromkeys(target.column for target in found.targets))
    parts = [
        f"Against {truths}; means over targets, and sums of Z-scores",
        describe_summary(found.summary),
    ]
    if len(found.targets) > 2:
        parts += [
            f"Correlation of each pool measure with the results of {found.summary['score'][0]}",
            format_table(found.pool_effects),
        ]
    else:
        parts.append(format_table(found.pools))
    if len(found.sweep):
        best = found.sweep.loc[found.sweep["loss"].idxmin()]
        parts.append(
            f"Least loss at an icps weight of {best['icps_weight']:.2f} ({best['loss']:.3f})"
        )
    return "\n\n".join(parts)


def write_evaluation(found: Evaluation, folder: str | os.PathLike[str]) -> None:
    tables = ("summary", "by_target", "pools", "pool_effects", "sweep")
    files = {
        f"{name}.csv": to_csv(getattr(found, name)) for name in tables if len(getattr(found, name))
    }
    first_score = found.by_target.groupby("target")["score"].first()
    for name, target in zip(
        safe_names([t.name for t in found.targets]), found.targets, strict=True
    ):
        if target.name in first_score:
            files[f"plots/{name}.png"] = _picture(target, first_score[target.name])
    write_folder(Path(folder), files, {"format_version": FORMAT_VERSION})


def _picture(target: Labelled, score: str) -> bytes:
    from matplotlib.figure import Figure

    from .plots import MARK, draw_graph

    figure = Figure(figsize=(8 + 4 * (target.tm is not None), 3.6), layout="constrained")
    scatter, histogram, *graph = figure.subplots(1, 2 + (target.tm is not None))
    values, truth = oriented(target, score), target.truth
    pick = int(np.nanargmax(values))
    figure.suptitle(target.name, parse_math=False)
    scatter.plot(values, truth, ".")
    scatter.plot(values[pick], truth[pick], "o", mfc="none", mec=MARK, mew=2, ms=10)
    scatter.set(xlabel=score, ylabel=target.column)
    histogram.hist(truth, bins=25)
    histogram.axvline(truth[pick], color=MARK, label="the first pick")
    histogram.set(xlabel=target.column, ylabel="Models")
    histogram.legend(frameon=False)
    if target.tm is not None:
        some = np.arange(0, len(truth), -(-len(truth) // 400))
        places = draw_graph(graph[0], target.tm[np.ix_(some, some)])
        figure.colorbar(
            graph[0].scatter(*places.T, c=truth[some], s=14, zorder=2), label=target.column
        )
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=110)
    return buffer.getvalue()
