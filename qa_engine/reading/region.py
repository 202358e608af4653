"""Limiting a pool to part of its target."""

import re
from dataclasses import replace

import numpy as np

from ..errors import PoolqaError
from .pool import Pool, Region

_PART = re.compile(
    r"(?:(?P<chain>[^:]+):)?(?P<first>-?\d{1,9})(?:(?:-|–|\.\.)(?P<last>-?\d{1,9}))?"
)


def restrict(pool: Pool, region: str, like: str | None = None) -> Pool:
    """The pool with only the residues of a region such as "A:10-200,B".

    Chain ids and residue numbers are those of the model named `like`, by default the typical
    one. They pick residues of a sequence, so they apply to each copy of it in every model.
    """
    model = pool.typical if like is None else pool.names.index(like)
    target = pool.target
    chosen = np.zeros(target.entity_start[-1], bool)
    labels = [chain.label for chain in pool.chains[model] if chain]
    label = labels[0] if len(labels) == 1 else None
    tidy = re.sub(r"\s*(:|(?<=\d)\s*[-–])\s*", lambda match: match[1].strip(), region)
    for part in filter(None, re.split(r"[,;+\s]+", tidy)):
        span = None if part in labels else _PART.fullmatch(part)
        label = (span["chain"] or label) if span else part.rstrip(":")
        if label is None or ":" in label:
            raise PoolqaError(f"region {part!r} is unclear; write it like A:10-200,B")
        entity, chain = pool.find_chain(label, model)
        sites = chosen[target.entity_start[entity] : target.entity_start[entity + 1]]
        if not span:
            sites[:] = True
            continue
        first, last = int(span["first"]), int(span["last"] or span["first"])
        positions = target.entities[entity].place(chain).positions
        inside = positions[(chain.numbers >= first) & (chain.numbers <= last) & (positions >= 0)]
        if len(inside) == 0:
            raise PoolqaError(
                f"region {part!r} is empty: chain {label} of {pool.models[model].name} runs "
                f"from {chain.numbers.min()} to {chain.numbers.max()}"
            )
        sites[inside.min() : inside.max() + 1] = True  # with any residues that this model lacks
    keep = chosen[target.site]
    if keep.sum() < 3:
        raise PoolqaError(f"region {region!r} has fewer than three residues")
    used = Region(region, pool.models[model].name)
    copies = " It applies to every copy of those chains." * (max(target.slots) > 1)
    note = f"Only the region {region} is scored, as numbered in {used.model}.{copies}"
    return replace(
        pool,
        anchors=np.where(keep[:, None], pool.anchors, np.float32(np.nan)),
        residues=np.where(keep, pool.residues, np.int32(-1)),
        region=used,
        notes=[*pool.notes, note],
    )
