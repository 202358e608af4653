"""An Assessment as a set of files, and back. docs/results.md describes them."""

import io
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import __version__
from ..arrays import load_arrays
from ..assessment import TABLES, Assessment
from ..errors import PoolqaError
from ..files import Content
from .casp import casp_qa
from .csv_text import from_csv, to_csv, write_csv
from .output_folder import (
    FORMAT_VERSION,
    MANIFEST,
    manifest_text,
    read_manifest,
    safe_names,
    write_folder,
)

_TABLE_FILES = {table: "scores.csv" if table == "models" else f"{table}.csv" for table in TABLES}
_ARRAY_FILES = {"tm": "pairwise_tm.npz", "transforms": "transforms.npz"}
_PLAIN = [f.name for f in fields(Assessment) if f.name not in (*TABLES, *_ARRAY_FILES)]


def to_files(assessment: Assessment) -> tuple[dict[str, Content], dict[str, Any]]:
    """The files that hold an assessment, and what its manifest says."""
    files, types = dict[str, Content](), {}
    for name, file in _TABLE_FILES.items():
        table = getattr(assessment, name)
        if len(table.columns):
            files[file] = partial(write_csv, table)
            types[name] = {column: str(kind) for column, kind in table.dtypes.items()}
    for name, file in _ARRAY_FILES.items():
        if (array := getattr(assessment, name)) is not None:
            files[file] = partial(np.savez, names=np.array(assessment.names), **{name: array})
    manifest = {"format_version": FORMAT_VERSION, "poolqa_version": __version__, "tables": types}
    manifest["rows"] = {name: len(getattr(assessment, name)) for name in types}
    return files, manifest | {name: getattr(assessment, name) for name in _PLAIN}


def from_files(read: Callable[[str], bytes | None], manifest: Mapping[str, Any]) -> Assessment:
    """`read` gives a file's content, or None if it is absent."""
    if manifest["format_version"] > FORMAT_VERSION:
        raise PoolqaError(f"written by poolqa {manifest['poolqa_version']}; upgrade to open it")
    parts: dict[str, Any] = {name: manifest[name] for name in _PLAIN if name in manifest}
    for name, types in manifest["tables"].items():
        if (content := read(_TABLE_FILES[name])) is None:
            raise PoolqaError(f"{_TABLE_FILES[name]} is missing")
        table = parts[name] = from_csv(content, types)
        if len(table) != manifest.get("rows", {}).get(name, len(table)):
            raise PoolqaError(f"{_TABLE_FILES[name]} has lost or gained rows")
    for name, file in _ARRAY_FILES.items():
        if content := read(file):
            parts |= load_arrays(io.BytesIO(content), [name])
    return Assessment(**parts)


def write_results(
    assessments: Assessment | Sequence[Assessment], folder: str | os.PathLike[str]
) -> None:
    """Write one target's results, or a folder for each of several and a summary.csv."""
    several = [assessments] if isinstance(assessments, Assessment) else assessments
    if len(several) == 1:
        write_folder(Path(folder), *_output_files(several[0]))
        return
    names, files = safe_names(one.name for one in several), dict[str, Content]()
    for name, assessment in zip(names, several, strict=True):
        own, manifest = _output_files(assessment)
        own[MANIFEST] = manifest_text(manifest, own, complete=True)
        files |= {f"{name}/{file}": content for file, content in own.items()}
    files["summary.csv"] = to_csv(summary(several).assign(folder=names))
    write_folder(Path(folder), files, {"format_version": FORMAT_VERSION, "folders": names})


def _output_files(assessment: Assessment) -> tuple[dict[str, Content], dict[str, Any]]:
    files, manifest = to_files(assessment)
    if not assessment.residues.empty:
        for mode in (1, 2):
            files[f"casp_qmode{mode}.txt"] = casp_qa(assessment, mode).encode(errors="replace")
        files["clusters.csv"] = to_csv(assessment.clusters())
    return files, manifest


def read_results(folder: str | os.PathLike[str]) -> list[Assessment]:
    """The assessment of each target in a folder that `write_results` wrote."""
    folder = Path(folder).expanduser()
    manifest = read_manifest(folder)
    if manifest is None or not manifest.get("complete", True):
        raise PoolqaError(f"{folder}: holds no complete poolqa results")
    if "folders" in manifest:
        return [
            found
            for name in manifest["folders"]
            for found in read_results(folder / Path(name).name)
        ]
    try:
        return [
            from_files(
                lambda f: (folder / f).read_bytes() if f in manifest["files"] else None, manifest
            )
        ]
    except Exception as error:  # a damaged type or table surfaces in any part of pandas
        raise PoolqaError(f"{folder}: results cannot be read: {error}") from error


def summary(assessments: Sequence[Assessment]) -> pd.DataFrame:
    """The best model of each target."""
    best = pd.concat([assessment.models.head(1) for assessment in assessments], ignore_index=True)
    targets = pd.DataFrame(
        [(a.name, a.stoichiometry, len(a.names), a.method, a.verdict) for a in assessments],
        columns=["target", "stoichiometry", "models", "method", "verdict"],
    )
    return pd.concat([targets, best.drop(columns="rank")], axis=1)
