"""The results for one pool."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Array
from .columns import COLUMNS, ICPS_WEIGHT
from .reading.entities import Entity
from .reading.pool import Target

TABLES = (
    "models",
    "residues",
    "chains",
    "interfaces",
    "contacts",
    "sequences",
    "contact_map",
    "expected_contacts",
)


@dataclass(eq=False, repr=False)
class Assessment:
    """Tables are described in docs/results.md; those that were not asked for are empty."""

    name: str
    stoichiometry: str
    names: list[str]  # of the models, in the order of `tm` and `transforms`
    models: pd.DataFrame  # best first
    residues: pd.DataFrame = field(default_factory=pd.DataFrame)
    chains: pd.DataFrame = field(default_factory=pd.DataFrame)
    interfaces: pd.DataFrame = field(default_factory=pd.DataFrame)
    contacts: pd.DataFrame = field(default_factory=pd.DataFrame)
    sequences: pd.DataFrame = field(default_factory=pd.DataFrame)
    contact_map: pd.DataFrame = field(default_factory=pd.DataFrame)
    expected_contacts: pd.DataFrame = field(default_factory=pd.DataFrame)
    tm: Array | None = None  # (models, models)
    transforms: Array | None = None  # (models, 4, 4), onto the model `frame`
    frame: str = ""
    method: str = ""  # the column that `quality` was made from
    verdict: str = ""  # on the pick of the default ranking
    trusted: bool = False
    icps_weight: float = ICPS_WEIGHT
    contact_source: str = ""  # of the contact probabilities; empty if there are none
    prediction_sources: dict[str, dict[str, str]] = field(default_factory=dict)  # by chain, kind
    groups: list[str] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)  # the arguments of load_pools
    options: dict[str, Any] = field(default_factory=dict)  # and of assess, with the region
    checksums: dict[str, str] = field(default_factory=dict)  # of each file that was read
    notes: list[str] = field(default_factory=list)
    set_aside: list[dict[str, str]] = field(default_factory=list)  # source and reason

    def __repr__(self) -> str:
        return f"<Assessment {self.name}: {len(self.names)} models, best {self.best}>"

    @property
    def best(self) -> str:
        return str(self.models["model"].iloc[0])

    @property
    def shortlist(self) -> list[str]:
        """The first pick, and up to four models that stand for the other answers."""
        if "shortlist" not in self.models:
            return []
        return self.models.dropna(subset="shortlist").sort_values("shortlist")["model"].tolist()

    @property
    def scores(self) -> list[str]:
        """The numeric columns of `models` that have any value."""
        return [c for c in self.models if c in COLUMNS and self.models[c].notna().any()]

    @cached_property
    def target(self) -> Target:
        """The residue index that the `place` columns refer to."""
        table = self.sequences
        entities = (
            Entity(polymer, sequence, np.arange(1, len(sequence) + 1))
            for polymer, sequence in zip(table["polymer"], table["sequence"], strict=True)
        )
        return Target(tuple(entities), tuple(table["copies"]), tuple(table["most_copies"]))

    def rows(self, table: str, model: str) -> pd.DataFrame:
        """One model's rows of "residues", "chains", "interfaces" or "contacts"."""
        whole: pd.DataFrame = getattr(self, table)
        return whole[whole["model"] == model] if len(whole.columns) else whole

    def matrix_of(self, table: pd.DataFrame) -> Array | None:
        """`tm` between some rows of `models`, in their order."""
        rows = pd.Index(self.names).get_indexer(table["model"])
        return None if self.tm is None else self.tm[np.ix_(rows, rows)]

    def clusters(self, column: str = "cluster") -> pd.DataFrame:
        """One row for each distinct answer: its size, its best model, the predictors behind it."""
        return self.models.groupby(column, as_index=False).agg(
            size=("model", "size"),
            best=("model", "first"),
            rank=("rank", "first"),
            quality=("quality", "first"),
            predictors=("predictor", _tally),
        )


def _tally(predictors: pd.Series) -> str:
    counts = predictors[predictors != ""].value_counts()
    return ", ".join(f"{name} ({count})" for name, count in counts.items())
