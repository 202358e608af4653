"""Targets whose models have both scores and true scores."""

import io
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import PoolqaError
from ..reading.confidence import read_arrays
from ..reading.entries import file_entry
from ..reading.fasta import read_text
from ..reading.loading import PathLike, as_list, load_pool
from ..reading.predictors import STRUCTURE_EXTENSION
from ..reporting.output_folder import read_manifest
from ..reporting.results import read_results
from ..scores.consensus import pss
from ..scoring import assess

_TRUE_COLUMNS = ("true_tm", "tm", "true_gdt_ts", "gdt_ts", "true_dockq", "dockq")


@dataclass(eq=False)
class Labelled:
    name: str
    table: pd.DataFrame  # a row for each model that has a true score
    truth: Array
    column: str  # that the truth came from
    tm: Array | None = None  # between those rows


def load_labelled(
    paths: Sequence[PathLike],
    *,
    truth: str | None = None,
    column: str | None = None,
    matrix: str = "tm",
    **options: Any,
) -> list[Labelled]:
    """Each path is one target: a CSV table, a folder of results, or models to score now.

    True scores come from the table itself, from the table `truth` (by default truth.csv), or from
    the `reference` among the `options` of `assess`. Those two files are looked for in each target's
    folder first. `matrix` names the array to use from a TABLE.pairwise_tm.npz beside a table.
    """
    targets: list[Labelled] = []
    for path in map(Path, as_list(paths)):
        folder = path if path.is_dir() else path.parent

        def near(name: str, folder: Path = folder) -> Path:
            return folder / name if (folder / name).exists() else Path(name)

        tm = None
        if path.suffix.lower() in (".csv", ".tsv"):
            name, table = path.stem, read_table(path)
            if (beside := path.with_suffix(".pairwise_tm.npz")).exists():
                tm = _matrix_of(beside, matrix, table)
                table["pss"] = table.get("pss", pss(tm.T))
                tm = np.minimum(tm, tm.T)  # which normalises by the longer model
        else:
            own = (
                options | {"reference": near(options["reference"])}
                if options.get("reference")
                else options
            )
            result = (
                read_results(path)[0] if read_manifest(path) else assess(load_pool(path), **own)
            )
            name, table, tm = result.name, result.models, result.matrix_of(result.models)
        labels = table
        if truth or (
            not any(name.startswith("true_") for name in table.columns) and column not in table
        ):
            labels = read_table(near(truth or "truth.csv"))
        chosen = next(
            (
                c
                for c in ([column.lower(), f"true_{column.lower()}"] if column else _TRUE_COLUMNS)
                if c in labels
            ),
            None,
        )
        if chosen is None:
            raise PoolqaError(
                f"{path}: no true scores named {column or ' or '.join(_TRUE_COLUMNS)}; use --column"
            )
        values = (
            _stems(table)
            .map(dict(zip(_stems(labels), _numbers(labels[chosen], path), strict=True)))
            .to_numpy(float)
        )
        known = ~np.isnan(values)
        if known.sum() < 2:
            raise PoolqaError(
                f"{path}: fewer than two of its models have a true score; do the names match?"
            )
        while any(target.name == name for target in targets):
            name += "_"
        targets.append(
            Labelled(
                name,
                table[known].reset_index(drop=True),
                values[known],
                chosen,
                None if tm is None else tm[np.ix_(known, known)],
            )
        )
    return targets


def _stems(table: pd.DataFrame) -> pd.Series:
    return table["model"].str.removeprefix("'").str.replace(STRUCTURE_EXTENSION, "", regex=True)


def _numbers(column: pd.Series, path: Path) -> pd.Series:
    try:
        return pd.to_numeric(column)
    except ValueError as error:
        raise PoolqaError(f"{path}: column {column.name}: {error}") from error


def read_table(path: PathLike) -> pd.DataFrame:
    """A table with a column `model`, whatever its separator, and with any title above it."""
    lines = read_text(path).splitlines()
    cells = [
        [
            cell.strip("\"' ").lower()
            for cell in line.replace(";", ",").replace("\t", ",").split(",")
        ]
        for line in lines[:50]
    ]
    header = next((n for n, row in enumerate(cells) if "model" in row and len(row) > 1), None)
    if header is None:
        raise PoolqaError(f"{os.fspath(path)}: no header with a column named model")
    separator = max(",;\t", key=lines[header].count)
    text = io.StringIO("\n".join(lines[header:]))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)  # of a row that is too long
            table = pd.read_csv(
                text, sep=separator, dtype=str, keep_default_na=False, index_col=False
            )
    except (ValueError, pd.errors.ParserWarning) as error:
        raise PoolqaError(f"{os.fspath(path)}: {str(error).strip()}") from error
    table = table.rename(columns=lambda name: name.strip().lower()).fillna("").map(str.strip)
    table = table[table["model"] != ""].reset_index(drop=True)
    if table["model"].duplicated().any():
        raise PoolqaError(
            f"{os.fspath(path)}: {table['model'][table['model'].duplicated()].iloc[0]} has two rows"
        )
    for name in table.columns.drop("model"):
        texts = table[name] if separator == "," else table[name].str.replace(",", ".")
        numbers = pd.to_numeric(texts, errors="coerce")
        if (numbers.notna() | texts.str.lower().isin(["", "na", "n/a", "nan", "-"])).all():
            table[name] = numbers.where(numbers.abs() < 1e30)  # some programs mark a failure so
    return table


def _matrix_of(path: Path, key: str, table: pd.DataFrame) -> Array:
    """If it is not symmetric, a model's scores against the others are its column."""
    try:
        arrays = read_arrays(file_entry(path))
        rows = pd.Index(arrays["names"]).get_indexer(table["model"])
        if (rows < 0).any():
            raise PoolqaError("it lacks some models of the table")
        tm = arrays[key].astype(np.float32)[np.ix_(rows, rows)]
    except (PoolqaError, KeyError, IndexError) as error:
        raise PoolqaError(f"{path}: {error}") from error
    return tm
