"""How well a score ranks the models of each target, judged by their true scores."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..arrays import Array

GOOD = 0.8  # TM-score
_RESAMPLES = 2000
SUMMED = ("z_first", "z_best_of_five")


def pearson(first: Array, second: Array) -> float:
    """0 for a score that does not vary, since it ranks nothing."""
    known = ~np.isnan(first + second)
    first, second = first[known], second[known]
    if len(first) < 2 or np.ptp(second) == 0:
        return np.nan
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) > 0 else 0.0


def judge(score: Array, truth: Array) -> dict[str, float]:
    """One target. Higher scores are better, and an empty one ranks last. Ties share the pick."""
    score = np.where(
        np.isnan(score), np.nanmin(score, initial=np.inf, where=np.isfinite(score)), score
    )
    score = np.nan_to_num(score, posinf=0)
    first = truth[score == score.max()].mean()
    five = truth[np.argsort(-score, kind="stable")[:5]].max()
    spread = truth.std() or np.nan
    top = truth >= np.quantile(truth, 0.75)
    pairs = top.sum() * (~top).sum()
    ranks = rankdata(score)
    return {
        "pearson": pearson(score, truth),
        "spearman": pearson(ranks, rankdata(truth)),
        "loss": truth.max() - first,
        "auc": (ranks[top].sum() - top.sum() * (top.sum() + 1) / 2) / pairs if pairs else np.nan,
        "first": first,
        "best_of_five": five,
        "z_first": (first - truth.mean()) / spread,
        "z_best_of_five": (five - truth.mean()) / spread,
    }


def describe_pool(truth: Array, pss: Array | None) -> dict[str, float]:
    """The measures of Roy et al. 2023 of how hard a pool is to rank."""
    count, spread = len(truth), truth.std(ddof=1) if len(truth) > 1 else 0
    middle = (truth.min() + truth.max()) / 2
    return {
        "mean_true": truth.mean(),
        "share_good": (truth > GOOD).mean(),
        "skewness": ((truth - truth.mean()) ** 3).sum() / ((count - 1) * spread**3)
        if spread
        else np.nan,
        "difficulty_index": np.nan if pss is None else pss @ (truth - middle) / (2 * count),
        "mean_similarity": np.nan if pss is None else pss.mean(),
    }


def interval(values: Array) -> tuple[float, float]:
    """The 95% bootstrap interval of a mean over targets."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return np.nan, np.nan
    means = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))).mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def by_target(targets: Mapping[str, tuple[Mapping[str, Array], Array]]) -> pd.DataFrame:
    """A row for each target and score, from each target's scores by name and its true scores."""
    return pd.DataFrame(
        {"target": target, "score": name, **judge(np.asarray(values, float), truth)}
        for target, (scores, truth) in targets.items()
        for name, values in scores.items()
    )


def summarise(
    rows: pd.DataFrame, baseline: str | None = None, bounded: Sequence[str] = ("pearson", "loss")
) -> pd.DataFrame:
    """Means over targets, or sums of Z-scores, with intervals; and paired gains over a baseline."""
    tables = {
        name: own.set_index("target").drop(columns="score")
        for name, own in rows.groupby("score", sort=False)
    }
    summary = []
    for name, own in tables.items():
        row = {"score": name, "targets": len(own), **own.mean(), **own[list(SUMMED)].sum()}
        for metric in bounded:
            row[f"{metric}_low"], row[f"{metric}_high"] = interval(own[metric].to_numpy())
            if baseline in tables:
                change = (own[metric] - tables[baseline][metric]).to_numpy()
                row[f"{metric}_change_low"], row[f"{metric}_change_high"] = interval(change)
        summary.append(row)
    return pd.DataFrame(summary)
