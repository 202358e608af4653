"""Scoring a pool: the entry point that Python, the shell and PyMOL share."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from .assessment import Assessment
from .columns import ICPS_WEIGHT
from .evaluation.compare import compare
from .reading.entries import Source, as_entry
from .reading.loading import as_list
from .reading.pool import Pool
from .scores.pipeline import score_pool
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
    reference: Source | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Assessment:
    """Score and rank a pool.

    Parameters
    ----------
    only : compute these columns alone, and no other table
    method : the column to rank by; by default multicom, or pss without contact probabilities
    contacts : contact maps, each FILE or FILE:A,B; they replace the predictors' own
    group : chains that form one side, such as "H+L"; "none" turns the automatic groups off
    icps_weight : of icps in multicom; pss gets the rest
    reference : a known structure; adds the true_ columns, which never affect the ranking
    """
    workers = Workers(threads, progress)
    result = score_pool(pool, only, method, contacts, group, icps_weight, workers)
    result.inputs = pool.inputs
    result.options = {
        "method": method,
        "contacts": [as_entry(spec).path for spec in as_list(contacts)],
        "group": as_list(group),
        "reference": reference and as_entry(reference).path,
        "region": pool.region.text if pool.region else None,
        "region_of": pool.region.model if pool.region else None,
    }
    if reference is None:
        return result
    truth = compare(pool, reference, group=result.groups, threads=threads, progress=progress)
    return _with_true_scores(result, truth)


def _with_true_scores(result: Assessment, truth: pd.DataFrame) -> Assessment:
    columns = truth.set_index("model")[_TRUE_SCORES].add_prefix("true_")
    notes = [*result.notes, *(f"True scores: {note}" for note in truth.attrs["notes"])]
    return replace(result, models=result.models.join(columns, on="model"), notes=notes)
