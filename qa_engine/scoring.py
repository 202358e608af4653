"""Scoring a pool: the entry point that Python, the shell and PyMOL share."""

import os
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from .assessment import Assessment
from .columns import ICPS_WEIGHT
from .evaluation.compare import compare_in_detail
from .reading.entries import Source, as_entry
from .reading.loading import PathLike, absolute, as_list
from .reading.pool import Pool
from .scores.pipeline import Options, score_pool
from .work import Progress, Workers

_TRUE_SCORES = ["tm", "gdt_ts", "rmsd", "lddt", "dockq"]


def assess(
    pool: Pool,
    *,
    only: Sequence[str] | None = None,
    method: str | None = None,
    contacts: Sequence[Source] = (),
    group: Sequence[str] = (),
    icps_weight: float = ICPS_WEIGHT,
    predictions: Sequence[PathLike] = (),
    esm: PathLike | None = None,
    weights: PathLike | None = None,
    reference: Source | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Assessment:
    """Score and rank a pool.

    Parameters
    ----------
    only : compute these columns alone, and no other table
    method : the column to rank by; by default combined
    contacts : contact maps, each FILE or FILE:A,B; they replace the predictors' own
    group : chains that form one side, such as "H+L"; "none" turns the automatic groups off
    icps_weight : of icps in multicom; pss gets the rest
    predictions : folders or files from outside predictors; they replace the built-in ones
    esm : a folder with the ESM-2 model instead of Hugging Face's copy, or "none"
    weights : of `linear`: "default", "searched", "regressed", or a file from `poolqa fit`
    reference : a known structure; adds the true_ columns, which never affect the ranking
    """
    workers = Workers(threads, progress)
    options = Options(
        None if only is None else as_list(only), method, as_list(contacts), as_list(group),
        icps_weight, as_list(predictions), esm, weights,
    )  # fmt: skip
    result = score_pool(pool, options, workers)
    result.inputs = pool.inputs
    result.options = {
        "method": method,
        "contacts": [as_entry(spec).path for spec in as_list(contacts)],
        "group": options.group,
        "predictions": [absolute(path) for path in options.predictions],
        "esm": esm and os.fspath(esm),
        "weights": weights and os.fspath(weights),
        "reference": reference and as_entry(reference).path,
        "region": pool.region.text if pool.region else None,
        "region_of": pool.region.model if pool.region else None,
    }
    if reference is None:
        return result
    truth, by_residue = compare_in_detail(pool, reference, result.groups, False, workers)
    if not result.residues.empty:
        model = pd.Index(pool.names).get_indexer(result.residues["model"])
        result.residues["true_lddt"] = by_residue[model, result.residues["place"]]
    return _with_true_scores(result, truth)


def _with_true_scores(result: Assessment, truth: pd.DataFrame) -> Assessment:
    columns = truth.set_index("model")[_TRUE_SCORES].add_prefix("true_")
    notes = [*result.notes, *(f"True scores: {note}" for note in truth.attrs["notes"])]
    return replace(result, models=result.models.join(columns, on="model"), notes=notes)
