"""Scoring what is in PyMOL."""

import os
from dataclasses import replace
from itertools import groupby
from typing import Any

from pymol import CmdException, cmd

from qa_engine import Assessment, Pool, PoolqaError, assess
from qa_engine.columns import ICPS_WEIGHT
from qa_engine.reading.atom_records import CHAIN, INSERTION, NUMBER, unpack
from qa_engine.reading.entries import Entry
from qa_engine.reading.loading import with_models
from qa_engine.reading.merged_chains import reconcile_chains
from qa_engine.reading.models import Model, read_models, structure_of
from qa_engine.reading.region import restrict
from qa_engine.reporting.text import describe
from qa_engine.scores.ranking import rank

from . import scene, showing
from .opening import adopt_objects, contact_maps, source_pool
from .state import IN_PYMOL, OpenPool, pools
from .syntax import progress, say


def score(selection: str, given: dict[str, Any], threads: int | None, scheduler: str) -> Assessment:
    pool, chosen = _pool_for(selection, given.get("reference", ""))
    options = pool.stored.options | given
    if "region" in given:
        options.pop("region_of", None)
    current = _as_it_is_now(pool, options.get("rejected", True))
    if chosen is not None:
        options |= _region_of(chosen, pool, current)
    current = _in_region(current, options)
    result = assess(
        current,
        method=options.get("method") or None,
        contacts=contact_maps(options.get("contacts", ())),
        group=options.get("group", ()),
        icps_weight=options.get("weight", ICPS_WEIGHT),
        predictions=options.get("predictions", ()),
        esm=options.get("esm") or None,
        weights=options.get("weights") or None,
        reference=_reference(options.get("reference", "")),
        threads=threads,
        scheduler=scheduler,
        progress=progress.get(),
    )
    result.name = pool.name
    options |= {name: result.options[name] for name in ("contacts", "predictions")}  # absolute
    pool.result, pool.scored_pool, pool.stored.options = result, current, options
    pool.anchors.clear()
    say(describe(result))
    showing.refresh(pool, load_best=True)
    return result


def _in_region(pool: Pool, options: dict[str, Any]) -> Pool:
    like = options.get("region_of")
    return (
        restrict(pool, options["region"], like if like in pool.names else None)
        if options.get("region")
        else pool
    )


def scored_pool(pool: OpenPool) -> Pool:
    """The models behind the scores, read again if a session was opened since."""
    if pool.scored_pool is None:
        pool.scored_pool = _in_region(source_pool(pool), pool.stored.options)
    return pool.scored_pool


def rerank(pool: OpenPool, method: str, weight: float | None) -> Assessment:
    options = pool.stored.options
    method = {"": options.get("method"), "auto": None}.get(method.lower(), method.lower()) or ""
    pool.result = rank(pool.scores, method, weight)
    options |= {"method": method, "weight": pool.result.icps_weight}
    showing.refresh(pool, residues_changed=False)
    return pool.result


def _pool_for(
    selection: str, reference: str
) -> tuple[OpenPool, dict[str, set[scene.Address]] | None]:
    """The pool that a selection means, and the residues that it picks in each object."""
    known = {pool.name: pool for pool in pools().all()}
    if selection in known or (known and not selection):
        return pools().get(selection), None
    chosen: dict[str, set[scene.Address]] = {}
    try:
        cmd.iterate(
            f"({selection or 'all'}) and polymer",
            "chosen.setdefault(model, set()).add((segi, chain, resi))",
            space={"chosen": chosen},
        )
    except CmdException as error:
        raise PoolqaError(f"{selection!r} is no pool, object or selection") from error
    chosen.pop(reference, None)
    if not chosen:
        raise PoolqaError("no protein or nucleic acid is selected; load models with qa_load")
    for pool in reversed(known.values()):
        own = set(pool.objects().values())
        # Part of one model stands for a region of its whole pool.
        if own and (own == set(chosen) or (len(chosen) == 1 and own >= set(chosen))):
            return pools().get(pool.name), chosen
    return adopt_objects(list(chosen)), chosen


def _as_it_is_now(pool: OpenPool, with_rejected: bool) -> Pool:
    """The pool with edited objects in place of their files, and perhaps without rejected models."""
    source, objects, stored = source_pool(pool), pool.objects(), pool.stored
    models, edited = [], scene.edited(pool, objects)
    for model in source.models:
        name = objects.get(model.name)
        is_object = model.entry.path.startswith(IN_PYMOL) and model.number is None
        if (is_object and not name) or (
            not with_rejected and stored.marks.get(model.name) == "reject"
        ):
            continue
        if name and model.name in edited:
            model = _from_object(model, name)
        models.append(model)
    if not models:
        raise PoolqaError(f"every model of {pool.name} is rejected or deleted")
    if not edited and len(models) == len(source):
        return source
    models = [replace(model) for model in models]
    reconcile_chains(models)
    current = with_models(source, models)
    if not with_rejected and len(models) < len(source):
        current.notes.append(f"{len(source) - len(models)} rejected models were left out.")
    return current


def _from_object(model: Model, name: str) -> Model:
    entry = scene.object_entry(name)
    try:
        fresh = read_models(entry, entry.read())[0]
    except PoolqaError as error:
        raise PoolqaError(f"{name}: {error}") from error
    return replace(fresh, name=model.name, origin=model.origin)


def _region_of(
    chosen: dict[str, set[scene.Address]], pool: OpenPool, current: Pool
) -> dict[str, str]:
    """A selection's residues as a region, in the numbering of one model that it covers."""
    objects = pool.objects()
    for index in (current.typical, *range(len(current))):
        model = current.models[index]
        if picked := chosen.get(objects.get(model.name) or model.entry.path.partition("/")[2]):
            break
    else:
        return {}
    structure = structure_of(model)
    parts, whole = [], True
    for chain in filter(None, current.chains[index]):
        labels = structure.labels[chain.residues][:, [CHAIN, NUMBER, INSERTION]].tolist()
        segments = structure.segments[chain.residues].tolist()
        inside = [
            ((unpack(segment), unpack(chain_id), f"{number}{unpack(code)}") in picked, number)
            for segment, (chain_id, number, code) in zip(segments, labels, strict=True)
        ]
        runs = [[n for _, n in run] for is_in, run in groupby(inside, lambda r: r[0]) if is_in]
        complete = sum(map(len, runs)) == len(chain)
        parts += [chain.label] if complete else [f"{chain.label}:{r[0]}-{r[-1]}" for r in runs]
        whole &= complete
    return {} if whole else {"region": ",".join(parts), "region_of": model.name}


def _reference(reference: str) -> Entry | str | None:
    name = reference.removeprefix(f"{IN_PYMOL}/")
    if name in cmd.get_names("public_objects"):
        return scene.object_entry(name)
    if reference and not os.path.exists(os.path.expanduser(reference)):
        raise PoolqaError(f"the reference {reference!r} is neither an object nor a file")
    return reference or None
