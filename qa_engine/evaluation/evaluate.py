"""Scores against true scores, over one target or many."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Array
from ..columns import ICPS_WEIGHT
from ..errors import PoolqaError
from ..scores.ranking import lower_is_better, multicom
from . import metrics
from .labelled import Labelled

_USUAL = (
    "quality",
    "fold_quality",
    "interface_quality",
    "pss",
    "icps",
    "multicom",
    "dimer_pss",
    "linear",
    "plddt",
)


@dataclass
class Evaluation:
    targets: list[Labelled]
    summary: pd.DataFrame  # for each score
    by_target: pd.DataFrame  # for each target and score
    pools: pd.DataFrame  # for each target: how hard it is
    pool_effects: pd.DataFrame  # each pool measure's correlation with the first score's results
    sweep: pd.DataFrame  # multicom at each weight of icps; empty without pss and icps


def oriented(target: Labelled, name: str) -> Array:
    """A score's values, higher being better. A minus in front of the name turns it round."""
    column = name.removeprefix("-")
    if not pd.api.types.is_numeric_dtype(target.table[column]):
        raise PoolqaError(f"{target.name}: column {column} holds text that is no number")
    turned = (column != name) != lower_is_better(target.table, column)
    return target.table[column].to_numpy(float, na_value=np.nan) * (-1 if turned else 1)


def _has(target: Labelled, name: str) -> bool:
    return (
        name.removeprefix("-") in target.table
        and target.table[name.removeprefix("-")].notna().any()
    )


def _blend(target: Labelled, weight: float) -> Array:
    return multicom(oriented(target, "pss"), np.nan_to_num(oriented(target, "icps")), weight)


def evaluate(targets: Sequence[Labelled], scores: Sequence[str] = ()) -> Evaluation:
    """Judge some columns (by default poolqa's main ones), each on the targets that have it."""
    targets = [replace(target, table=target.table.copy()) for target in targets]
    blendable = [target for target in targets if _has(target, "pss") and _has(target, "icps")]
    for target in blendable:
        if not _has(target, "multicom"):
            target.table["multicom"] = _blend(target, ICPS_WEIGHT)
    names = [name.lower() for name in scores] or [
        n for n in _USUAL if any(_has(t, n) for t in targets)
    ]
    if (
        unknown := [name for name in names if not any(_has(target, name) for target in targets)]
        or not names
    ):
        raise PoolqaError(
            f"no target has the scores {unknown if names else _USUAL}; name some with --scores"
        )
    rows = metrics.by_target(
        {t.name: ({n: oriented(t, n) for n in names if _has(t, n)}, t.truth) for t in targets}
    )
    pools = pd.DataFrame(
        {
            "target": t.name,
            "models": len(t.truth),
            **metrics.describe_pool(t.truth, oriented(t, "pss") if _has(t, "pss") else None),
        }
        for t in targets
    )
    joined = pools.merge(rows[rows["score"] == names[0]], on="target")
    effects = pd.DataFrame(
        {
            "measure": measure,
            **{
                r: metrics.pearson(joined[measure].to_numpy(float), joined[r].to_numpy())
                for r in ("pearson", "loss")
            },
        }
        for measure in pools.columns[2:]
    )
    sweep = pd.DataFrame(
        {
            "icps_weight": weight,
            **pd.DataFrame(metrics.judge(_blend(t, weight), t.truth) for t in blendable)[
                ["pearson", "loss"]
            ].mean(),
        }
        for weight in (np.linspace(0, 1, 51).round(2) if blendable else ())
    )
    return Evaluation(list(targets), metrics.summarise(rows, "pss"), rows, pools, effects, sweep)
