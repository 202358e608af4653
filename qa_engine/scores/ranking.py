"""Blending scores and putting the models in order."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Array
from ..assessment import Assessment
from ..columns import CLUSTERS, COLUMNS, HADDOCK_SCORE
from ..errors import PoolqaError

METHODS = [name for name in COLUMNS if name not in ("rank", "quality", "shortlist", *CLUSTERS)]
_DECIMALS = 6  # further digits are float32 noise, which must not break ties


def check_weight(icps_weight: float) -> None:
    if not 0 <= icps_weight <= 1:
        raise PoolqaError(f"the icps weight must lie between 0 and 1, not {icps_weight:g}")


def multicom(pss: Array, icps: Array, weight: float) -> Array:
    return (1 - weight) * pss + weight * icps


def rank(
    assessment: Assessment, method: str | None = None, icps_weight: float | None = None
) -> Assessment:
    """The assessment ranked anew, without computing any score again."""
    weight = assessment.icps_weight if icps_weight is None else icps_weight
    check_weight(weight)
    table = assessment.models.copy()
    if "pss" in table and "icps" in table:
        ranks = table[["pss", "icps"]].round(_DECIMALS).rank(ascending=False, method="min")
        table["multicom"] = multicom(table["pss"], table["icps"], weight)
        table["multicom_rank"] = multicom(ranks["pss"], ranks["icps"], weight)
    filled = [name for name in METHODS if name in table and table[name].notna().any()]
    if method in (None, "", "quality"):
        usual = [name for name in ("combined", "multicom", "pss") if name in filled]
        method = usual[0] if usual else "pss" if "pss" in table else next(iter(filled), "")
    elif method not in filled:
        raise PoolqaError(
            f"cannot rank by {method}: it has no values here; use {', '.join(filled)}"
        )
    elif method == "ranking_score" and table["ranking_score_type"].replace("", None).nunique() > 1:
        raise PoolqaError("cannot rank by ranking_score: each predictor has its own formula")
    table["quality"] = as_share(table, method) if method else np.nan

    position = {name: index for index, name in enumerate(assessment.names)}
    keys = [table[name].round(_DECIMALS) for name in ("pss", "quality") if name in table]
    order = np.lexsort([table["model"].map(position), *(-key.fillna(-1) for key in keys)])
    table = table.iloc[order].reset_index(drop=True)
    table["rank"] = np.arange(1, len(table) + 1)
    return replace(assessment, models=table, method=method, icps_weight=weight)


def lower_is_better(table: pd.DataFrame, column: str) -> bool:
    if column == "ranking_score" and "ranking_score_type" in table:
        return bool((table["ranking_score_type"] == HADDOCK_SCORE).any())
    return column in COLUMNS and COLUMNS[column].lower_is_better


def as_share(table: pd.DataFrame, column: str) -> pd.Series:
    """A column on a scale from 0 to 1, best; one without bounds is stretched over the pool."""
    values = table[column].astype(float) * (-1 if lower_is_better(table, column) else 1)
    if top := COLUMNS[column].top:
        return values / top
    span = values.max() - values.min()
    return (values - values.min()) / span if span > 0 else values * 0 + 1
