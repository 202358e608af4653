"""Which seeds the TM-score search tries for a target, and how quickly it narrows them down."""

from collections.abc import Sequence
from itertools import permutations, product
from math import factorial, prod

import numpy as np

from ..arrays import Array
from .blocks import aligned_zeros
from .fitting import QUEUED, ROW
from .lanes import WIDTH
from .tm_search import COARSE, FINE, MEDIUM, PIECES, Plan, Scratch

_SEED_PAIRS = 48  # with more pairs of identical chains than this, only some chains are anchors
_WHOLE_MAPPINGS = 24
_FRAGMENT_SHARE = 16  # fragments go down to this fraction of the target

# Before each round: how many candidates go on, how far they may trail, and the round's detail.
_ONE_CHAIN = [(12, 0.2, COARSE), (5, 0.1, FINE), (3, 0.04, FINE), (2, 0.015, FINE), (1, 0, FINE)]
_FINALS = [(2, 0.025, FINE), (2, 0.008, FINE), (1, 0, FINE)]
_COMPLEX = [(14, 0.25, COARSE), (7, 0.15, MEDIUM), (4, 0.08, MEDIUM), *_FINALS]
_MANY_COPIES = [(99, 1, COARSE), (32, 0.3, COARSE), (16, 0.1, COARSE), (8, 0.05, MEDIUM), *_FINALS]


def plan_search(first_block: Array, copies: Sequence[int]) -> Plan:
    first_copy = np.cumsum([0, *copies])
    groups = [range(first_copy[n], first_copy[n + 1]) for n in range(len(copies))]
    sequence = np.repeat(np.arange(len(copies)), copies)
    sizes, blocks = np.diff(first_block), int(first_block[-1])

    anchor_share = min(1.0, _SEED_PAIRS / sum(count**2 for count in copies))
    seed_row: dict[tuple[int, int], int] = {}
    fragments = []
    for group in groups:
        anchors = group[: max(1, round(anchor_share * len(group)))]
        for pair in product(anchors, group):
            seed_row[pair] = len(seed_row)
        # The anchors share the windows out: copies mostly have one shape.
        for n, window in enumerate(_windows(sizes[group[0]] / blocks, blocks)):
            fragments += [(seed_row[anchors[n % len(anchors)], b], *window) for b in group]

    mappings = []
    if len(sizes) > 1 and anchor_share == 1 and prod(map(factorial, copies)) <= _WHOLE_MAPPINGS:
        for parts in product(*map(permutations, groups)):
            mappings.append([seed_row[pair] for pair in enumerate(sum(parts, ()))])

    # About how many blocks a COARSE, a MEDIUM and a FINE round see.
    if len(sizes) == 1:
        schedule, seen = _ONE_CHAIN, [7, blocks, blocks]
    else:
        schedule = _MANY_COPIES if max(copies) > 4 else _COMPLEX
        seen = [max(8, len(sizes)), max(20, 5 * len(sizes)), blocks]
    steps = np.maximum(1, np.round(blocks / np.array(seen))).astype(np.intp)
    sampled = -(-sizes // steps[:, None])
    return Plan(
        first_block=first_block,
        first_copy=first_copy,
        sequence=sequence,
        copy=np.arange(len(sizes)) - first_copy[sequence],
        steps=steps,
        first_sampled=first_block[:-1] + (sizes - 1 - (sampled - 1) * steps[:, None]) // 2,
        share=(sizes / sampled).astype(np.float32),
        schedule=np.array(schedule, float),
        seed_pairs=np.array(list(seed_row), np.intp),
        fragments=np.array(fragments, np.intp).reshape(-1, 3),
        mappings=np.array(mappings, np.intp).reshape(-1, len(sizes)),
    )


def _windows(share: float, blocks: int) -> list[tuple[int, int]]:
    """Runs of pieces for a chain that is `share` of the target; those of one length overlap."""
    return [
        (start, start + size)
        for size in (8, 4, 2, 1)
        if size / PIECES * share * _FRAGMENT_SHARE >= 1 + (blocks < 20)
        for start in range(0, PIECES - size + 1, max(1, size // 2))
    ]


def scratch_for(plan: Plan) -> Scratch:
    rows = len(plan.seed_pairs) + len(plan.fragments) + len(plan.mappings) + WIDTH
    chains, copies = len(plan.sequence), int(plan.copy.max()) + 1
    return Scratch(
        candidates=aligned_zeros((rows, ROW)),
        moments=aligned_zeros((rows, ROW)),
        mappings=np.tile(np.arange(chains), (rows, 1)),
        pieces=aligned_zeros((len(plan.seed_pairs) * (PIECES + 1), ROW)),
        queue=aligned_zeros((int(plan.first_block[-1]), QUEUED)),
        used=np.zeros(len(plan.first_copy) - 1, np.intp),
        gain=aligned_zeros((copies + 1, copies * WIDTH)),
        reals=np.zeros((4, copies + 1)),
        integers=np.zeros((4, copies + 1), np.intp),
    )
