"""Scoring a pool: the entry point that Python, the shell and PyMOL share."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from .assessment import Assessment
from .cluster import Scheduler, connected
from .columns import ICPS_WEIGHT, WEIGHT_SETS
from .errors import PoolqaError
from .evaluation.compare import compare_in_detail
from .predictions.user_maps import split_spec
from .reading.entries import Source, absolute, as_entry, list_entries
from .reading.loading import PathLike, as_list
from .reading.models import checksum_of
from .reading.pool import Pool
from .scores.pipeline import Options, score_pool
from .work import Progress, Workers

_TRUE_SCORES = ["tm", "gdt_ts", "rmsd", "lddt", "dockq"]
_SHARED_OUT_FROM = 500  # models; a larger pool would keep one worker busy for minutes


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
    scheduler: Scheduler = None,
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
    scheduler : the address of a Dask scheduler, or a client, to do the heavy work
    """
    options = Options(
        None if only is None else as_list(only), method, as_list(contacts), as_list(group),
        icps_weight, as_list(predictions), esm, weights,
    )  # fmt: skip
    with connected(scheduler) as cluster:
        workers = Workers(threads, progress, cluster)
        try:
            result = score_pool(pool, options, workers)
        except MemoryError as error:
            raise PoolqaError(f"{pool.name}: not enough memory: {error}") from error
    result.checksums |= _checksums(pool, options, reference)
    result.inputs = pool.inputs
    result.options = {
        "only": options.only,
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


def assess_all(
    pools: Sequence[Pool],
    *,
    threads: int | None = None,
    scheduler: Scheduler = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Assessment]:
    """`assess` for each target of a screen. On a cluster, small pools go whole to one worker."""
    with connected(scheduler) as cluster:
        apart = cluster is not None and len(pools) > 1
        small = [pool for pool in pools if apart and len(pool) < _SHARED_OUT_FROM]
        on_worker = partial(assess, threads=1, **_from_any_folder(options))
        found = Workers(threads, progress, cluster).spread("Targets", on_worker, small, len(small))
        done = dict(zip(small, list(found), strict=True))
        options |= {"threads": threads, "scheduler": cluster and cluster.client}
        for pool in (pool for pool in pools if pool not in done):
            named = _naming(progress, pool.name) if progress and len(pools) > 1 else progress
            done[pool] = assess(pool, progress=named, **options)
    return [done[pool] for pool in pools]


def _naming(progress: Progress, target: str) -> Progress:
    return lambda stage, done, total: progress(f"{target}: {stage}", done, total)


def _from_any_folder(options: dict[str, Any]) -> dict[str, Any]:
    """Workers start in folders and environments of their own."""
    options = options | {"esm": options.get("esm") or os.environ.get("POOLQA_ESM")}

    def anchored(value: Any) -> Any:
        is_path = isinstance(value, str | os.PathLike) and value not in (*WEIGHT_SETS, "none", "")
        return absolute(value) if is_path else value

    lists = {
        n: list(map(anchored, as_list(options.get(n, ())))) for n in ("contacts", "predictions")
    }
    return options | lists | {n: anchored(options.get(n)) for n in ("esm", "weights", "reference")}


def _checksums(pool: Pool, options: Options, reference: Source | None) -> dict[str, str]:
    """Of the files that options name."""
    weights = None if options.weights in WEIGHT_SETS else options.weights
    entries = [
        *(split_spec(spec)[0] for spec in options.contacts),
        *list_entries(options.predictions),
        *(as_entry(file) for file in (pool.inputs.get("fasta"), weights, reference) if file),
    ]
    found = {}
    for entry in entries:
        with suppress(PoolqaError):  # then it was not used either
            found[entry.path] = checksum_of(entry.read())
    return found


def _with_true_scores(result: Assessment, truth: pd.DataFrame) -> Assessment:
    columns = truth.set_index("model")[_TRUE_SCORES].add_prefix("true_")
    notes = [*result.notes, *(f"True scores: {note}" for note in truth.attrs["notes"])]
    return replace(result, models=result.models.join(columns, on="model"), notes=notes)
