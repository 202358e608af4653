"""Making models agree on where one chain ends and the next begins."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .chains import Chain, join_chains, with_unique_labels
from .models import Model

_WORD = 6  # a part is found in a longer chain by this many residues at each of its ends
_COVERED = 0.7  # of the longer chain; the rest is linkers and tags


class _Span(NamedTuple):
    start: int
    stop: int
    sequence: str


def reconcile_chains(models: Sequence[Model], given: Sequence[str] = ()) -> dict[Model, str]:
    """Where one model's chain is several chains of another, split it or join those.

    It is split if its backbone is broken at the seams, if the parts are `given` (from a FASTA
    file), or if more models have it in parts. Changes `model.chains` and returns notes.
    """
    layouts = Counter(tuple(chain.sequence for chain in model.chains) for model in models)
    if given:
        layouts[tuple(given)] += len(models) + 1
    if len(layouts) < 2:
        return {}
    holders: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    by_start: dict[str, set[str]] = defaultdict(set)
    for layout in layouts:
        for sequence in set(layout):
            holders[sequence].append(layout)
            if len(layout) > 1:
                by_start[sequence[:_WORD]].add(sequence)

    splits: dict[str, list[_Span]] = {}
    joins: dict[tuple[str, ...], list[list[_Span]]] = defaultdict(list)
    examples = {chain.sequence: chain for model in models for chain in model.chains}
    for whole in holders:
        spans = _parts_of(whole, by_start)
        needed = Counter(span.sequence for span in spans)
        parted = [
            layout
            for layout in (min((holders[s] for s in needed), key=len) if spans else [])
            if needed <= Counter(layout) and whole not in layout
        ]
        if not parted:
            continue
        votes = sum(layouts[layout] for layout in parted)
        if whole not in given and (
            votes > sum(layouts[layout] for layout in holders[whole])
            or _broken_at_seams(examples[whole], spans)
        ):
            splits[whole] = spans
        elif all(b.start - a.stop >= 0 for a, b in pairwise(spans)) and len(needed) == len(spans):
            for layout in parted:
                joins[layout].append(spans)

    notes = {}
    for model in models:
        chains = model.chains
        for spans in joins.get(tuple(chain.sequence for chain in chains), []):
            chains = _join(chains, spans)
        chains = [part for chain in chains for part in _split(chain, splits.get(chain.sequence))]
        if chains != model.chains:
            verb = "split" if len(chains) > len(model.chains) else "joined"
            notes[model] = f"{model.name}: chains were {verb} to match the other structures."
            model.chains = with_unique_labels(chains)
    return notes


def _parts_of(whole: str, by_start: dict[str, set[str]]) -> list[_Span]:
    """Two or more shorter chains that lie side by side in `whole`, or nothing."""
    spans = []
    at = 0
    while at < len(whole):
        found = []
        for part in by_start.get(whole[at : at + _WORD], ()):
            end = part[-_WORD:]
            if len(part) > len(whole) - _WORD:
                continue
            if whole.startswith(part, at):
                found.append((True, _Span(at, at + len(part), part)))
            # Either may lack some residues in the middle.
            elif (last := whole.find(end, at + int(0.7 * len(part)), at + 2 * len(part))) >= 0:
                found.append((False, _Span(at, last + len(end), part)))
        found = [option for option in found if option[1].stop - at <= len(whole) - _WORD]
        if found:
            spans.append(max(found)[1])
        at = spans[-1].stop if found else at + 1
    covered = sum(span.stop - span.start for span in spans)
    return spans if len(spans) > 1 and covered >= _COVERED * len(whole) else []


def _broken_at_seams(chain: Chain, spans: list[_Span]) -> bool:
    """Broken with no residues missing by the numbering, or further than those could reach."""
    distance = np.linalg.norm(np.diff(chain.anchors, axis=0), axis=1)
    step = np.diff(chain.numbers)
    broken = chain.unbonded() & ((step <= 1) | (step > 100) | (distance > 4.0 * step))
    return all(broken[a.stop - 1 : b.start].any() for a, b in pairwise(spans))


def _split(chain: Chain, spans: list[_Span] | None) -> list[Chain]:
    return [chain.take(np.arange(span.start, span.stop)) for span in spans] if spans else [chain]


def _join(chains: list[Chain], spans: list[_Span]) -> list[Chain]:
    parts = [[chain for chain in chains if chain.sequence == span.sequence] for span in spans]
    for pieces in zip(*parts, strict=False):
        joined = join_chains(pieces)
        chains = [joined if c is pieces[0] else c for c in chains if c not in pieces[1:]]
    return chains
