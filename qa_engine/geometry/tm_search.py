"""The search for the chain mapping and superposition with the highest TM-score.

A *candidate* is a transform with a mapping. Seeds come from fitting whole chains, whole mappings
and, when those score poorly, fragments. Each round scores a candidate, reassigns identical chains
under its transform, and refits with weights that favour close residues. Early rounds look at a
sample of the residues; only the best distinct candidates go on to see them all.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..jit import as_index, as_single, helper, inlined, kernel
from .assignment import assign
from .fitting import (
    ROW,
    add_moments,
    combine_rows,
    load_mask,
    load_point,
    load_transform,
    moved,
    no_moments,
    queue_pair,
    solve,
    squared_distance,
    sum_queue,
)
from .lanes import WIDTH, load, scatter, splat, store, total

PIECES = 2 * WIDTH  # a chain's fragments are runs of its sixteen pieces
SCORE, OVERSHOOT = 12, 13  # kept beside the matrix in a candidate's row
COARSE, MEDIUM, FINE = range(3)

_EASY = 0.75  # share of the highest possible score above which fragments find nothing better
_CONVERGED = 0.0007
_MAX_ROUNDS = 30
_OVERSHOOT, _MAX_OVERSHOOT = 1.8, 1.0
# Candidates this close are one: about 10 degrees, or a third of d0.
_TURN_WEIGHT, _SHIFT_WEIGHT = 30.0, 8.0
_IS_TURN = np.array([1, 1, 1, 0] * 3 + [0] * 4, np.float32)
_IS_SHIFT = np.array([0, 0, 0, 1] * 3 + [0] * 4, np.float32)


class Plan(NamedTuple):
    """What the search tries, fixed for all pairs of one target."""

    first_block: Array  # (chains + 1,)
    first_copy: Array  # (sequences + 1,) the copies of a sequence are neighbouring chains
    sequence: Array  # (chains,)
    copy: Array  # (chains,) which copy of its sequence
    steps: Array  # (3,) every how manieth block the COARSE, MEDIUM and FINE rounds see
    first_sampled: Array  # (3, chains)
    share: Array  # (3, chains): how many blocks each sampled one stands for
    schedule: Array  # (rounds, 3): how many candidates go on, within what margin, at what detail
    seed_pairs: Array  # (pairs, 2): a chain of a and a chain of b
    fragments: Array  # (fragments, 3): a row of seed_pairs, its first piece, one past its last
    mappings: Array  # (mappings, chains): rows of seed_pairs that are also fitted together


class Scratch(NamedTuple):
    candidates: Array  # (rows, 16)
    moments: Array  # (rows, 16)
    mappings: Array  # (rows, chains)
    pieces: Array  # (seeds * 17, 16): running sums of the moments along each seed pair
    queue: Array  # (blocks, 56)
    used: Array  # (sequences,) how many of the copies either model of the pair has
    gain: Array  # (copies, copies)
    reals: Array
    integers: Array


@kernel
def search_pairs(
    points: Array,
    held: Array,
    plan: Plan,
    scratch: Scratch,
    pairs: Array,
    d0: Array,
    ceilings: Array,
    results: Array,
    mappings: Array,
) -> None:
    """For each pair (a, b): the best candidate's row, and the chain of b for each chain of a.

    `held` is (models, sequences): how many leading copies of each have residues.
    `ceilings` bounds the sum of each pair's terms. The SCORE returned is that sum, undivided.
    """
    candidates = scratch.candidates
    for pair in range(len(pairs)):
        a, b = points[pairs[pair, 0]], points[pairs[pair, 1]]
        scale, ceiling = as_single(1.0 / d0[pair] ** 2), float(ceilings[pair])
        for sequence in range(len(scratch.used)):
            scratch.used[sequence] = max(
                held[pairs[pair, 0], sequence], held[pairs[pair, 1], sequence]
            )
        zero, coarse = as_index(0), as_index(COARSE)
        count = _seed_from_chains(a, b, plan, scratch)
        if _round(a, b, plan, scratch, zero, count, coarse, scale, count > 0) < _EASY * ceiling:
            start, count = count, _seed_from_fragments(plan, scratch, count)
            _round(a, b, plan, scratch, start, count, coarse, scale, count > 0)

        best = -ceiling - 1.0
        for finished in range(_MAX_ROUNDS):
            stage = min(finished, len(plan.schedule) - 1)
            most, margin, detail = (
                plan.schedule[stage, 0],
                plan.schedule[stage, 1],
                as_index(plan.schedule[stage, 2]),
            )
            count = _keep_best(scratch, count, as_index(most), margin * ceiling, scale)
            if count == 1 and detail == MEDIUM:
                continue
            remap = best < 0.0 or finished % 3 == 0
            reached = _round(a, b, plan, scratch, zero, count, detail, scale, remap)
            if detail != FINE:
                continue
            for row in range(count):
                if candidates[row, SCORE] == reached and reached > best:
                    combine_rows(results, pair, candidates, row, 0.0, 1.0)
                    for chain in range(mappings.shape[1]):
                        mappings[pair, chain] = scratch.mappings[row, chain]
            if reached <= best + _CONVERGED * ceiling:
                break
            best = reached


@inlined
def _seed_from_chains(a: Array, b: Array, plan: Plan, scratch: Scratch) -> int:
    moments, pieces = scratch.moments, scratch.pieces
    row = 0
    for seed in range(len(plan.seed_pairs)):
        base = seed * (PIECES + 1)
        _sum_pieces(a, b, plan, scratch, seed, base)
        combine_rows(moments, row, pieces, base + PIECES, 0.0, 1.0)
        row += moments[row, 0] > 0.5
    for mapping in range(len(plan.mappings)):
        for chain in range(plan.mappings.shape[1]):
            whole = plan.mappings[mapping, chain] * (PIECES + 1) + PIECES
            combine_rows(moments, row, pieces, whole, np.float64(chain > 0), 1.0)
        row += 1
    for fresh in range(row + 1):
        scratch.candidates[fresh, OVERSHOOT] = 0.0
    return max(row, 1)


@inlined
def _seed_from_fragments(plan: Plan, scratch: Scratch, row: int) -> int:
    for fragment in range(len(plan.fragments)):
        base = plan.fragments[fragment, 0] * (PIECES + 1)
        first, last = base + plan.fragments[fragment, 1], base + plan.fragments[fragment, 2]
        combine_rows(scratch.moments, row, scratch.pieces, last, 0.0, 1.0)
        combine_rows(scratch.moments, row, scratch.pieces, first, 1.0, -1.0)
        scratch.candidates[row, OVERSHOOT] = 0.0
        row += scratch.moments[row, 0] > 2.5
    return row


@inlined
def _sum_pieces(a: Array, b: Array, plan: Plan, scratch: Scratch, seed: int, base: int) -> None:
    first_block, pieces = plan.first_block, scratch.pieces
    chain_a, chain_b = plan.seed_pairs[seed, 0], plan.seed_pairs[seed, 1]
    first, size = first_block[chain_a], first_block[chain_a + 1] - first_block[chain_a]
    shift = first_block[chain_b] - first
    if plan.copy[max(chain_a, chain_b)] >= scratch.used[plan.sequence[chain_a]]:
        size = 0
    for half in range(2):
        sums = no_moments()
        for block in range(first + half * size // 2, first + (half + 1) * size // 2):
            weight = load_mask(a, block) * load_mask(b, block + shift)
            sums = add_moments(sums, weight, load_point(a, block), load_point(b, block + shift))
        for moment in range(ROW):
            scatter(pieces, (base + 1 + half) * ROW + moment, 2 * ROW, sums[moment])
    for piece in range(base + 1, base + PIECES):
        combine_rows(pieces, piece + 1, pieces, piece, 1.0, 1.0)


@helper
def _round(
    a: Array,
    b: Array,
    plan: Plan,
    scratch: Scratch,
    start: int,
    stop: int,
    detail: int,
    scale: float,
    remap: bool,
) -> float:
    """Fit, remap and score some candidates, and gather the moments of their next fit.

    With f = 1 / (1 + d²/d0²), a fit weighted by f² cannot lower the score. It undershoots, the
    more so the poorer the match, so each fit aims past its target by the candidate's OVERSHOOT.
    """
    first_block, candidates = plan.first_block, scratch.candidates
    chains = len(first_block) - 1
    best = 0.0
    solve(scratch.moments, candidates, start, stop)
    for row in range(start, stop):
        if remap and len(plan.first_copy) <= chains:
            _remap(a, b, plan, scratch, row, detail, scale)
        transform = load_transform(candidates, row)
        overshoot = splat(candidates[row, OVERSHOOT])
        queued, score = 0, splat(0.0)
        for chain in range(chains):
            if plan.copy[chain] >= scratch.used[plan.sequence[chain]]:
                continue
            first, last = first_block[chain], first_block[chain + 1]
            shift = first_block[scratch.mappings[row, chain]] - first
            block, share = plan.first_sampled[detail, chain], splat(plan.share[detail, chain])
            while block < last:
                p, q = load_point(a, block), load_point(b, block + shift)
                x, y, z = moved(transform, p)
                x, y, z = q[0] - x, q[1] - y, q[2] - z
                term = load_mask(a, block) * load_mask(b, block + shift)
                term = term / (1.0 + scale * (x * x + y * y + z * z))
                weighted = share * term
                score += weighted
                aim = (q[0] + overshoot * x, q[1] + overshoot * y, q[2] + overshoot * z)
                queue_pair(scratch.queue, queued, weighted * term, p, aim)
                queued += 1
                block += plan.steps[detail]
        sum_queue(scratch.queue, queued, scratch.moments, row)
        reached = candidates[row, SCORE] = total(score)
        slack = 1.0 - scratch.moments[row, 0] / (reached + 1e-12)
        candidates[row, OVERSHOOT] = min(_OVERSHOOT * slack, _MAX_OVERSHOOT)
        best = max(best, reached)
    return best


@helper
def _remap(
    a: Array, b: Array, plan: Plan, scratch: Scratch, row: int, detail: int, scale: float
) -> None:
    """Pair the copies of each sequence so that they score best under a candidate's transform."""
    transform = load_transform(scratch.candidates, row)
    for sequence in range(len(plan.first_copy) - 1):
        base, copies = plan.first_copy[sequence], scratch.used[sequence]
        for chain in range(base, plan.first_copy[sequence + 1]):
            scratch.mappings[row, chain] = chain
        if copies <= 1:
            continue
        first = plan.first_block[base]
        size = plan.first_block[base + 1] - first
        for copy_a in range(copies):
            sums = scratch.gain[-1]
            for copy_b in range(copies):
                store(sums, copy_b * WIDTH, splat(0.0))
            block = plan.first_sampled[detail, base]
            while block < first + size:
                p = moved(transform, load_point(a, block + copy_a * size))
                mask = load_mask(a, block + copy_a * size)
                for copy_b in range(copies):
                    other = block + copy_b * size
                    spread = 1.0 + scale * squared_distance(p, load_point(b, other))
                    term = mask * load_mask(b, other) / spread
                    store(sums, copy_b * WIDTH, load(sums, copy_b * WIDTH) + term)
                block += plan.steps[detail]
            for copy_b in range(copies):
                scratch.gain[copy_a, copy_b] = total(load(sums, copy_b * WIDTH))
        assign(scratch.gain, copies, scratch.reals, scratch.integers)
        for copy_b in range(copies):
            scratch.mappings[row, base + scratch.integers[0, copy_b]] = base + copy_b


@helper
def _keep_best(scratch: Scratch, count: int, most: int, margin: float, scale: float) -> int:
    """Move the best distinct candidates within `margin` of the leader to the front."""
    candidates = scratch.candidates
    low = _TURN_WEIGHT * load(_IS_TURN, 0) + _SHIFT_WEIGHT * scale * load(_IS_SHIFT, 0)
    high = _TURN_WEIGHT * load(_IS_TURN, WIDTH) + _SHIFT_WEIGHT * scale * load(_IS_SHIFT, WIDTH)
    kept = 0
    while kept < min(most, count):
        top, score = kept, candidates[kept, SCORE]
        for row in range(kept + 1, count):
            top = row if candidates[row, SCORE] > score else top
            score = max(score, candidates[row, SCORE])
        if kept > 0 and score < candidates[0, SCORE] - margin:
            break
        nearest = as_single(2.0)
        for row in range(kept):
            front = load(candidates, row * ROW) - load(candidates, top * ROW)
            back = load(candidates, row * ROW + WIDTH) - load(candidates, top * ROW + WIDTH)
            nearest = min(nearest, total(low * front * front + high * back * back))
        distinct = bool(nearest > 1.0)
        count -= not distinct
        other = kept if distinct else count
        _swap_rows(candidates, top, other)
        _swap_rows(scratch.moments, top, other)
        mappings = scratch.mappings
        for chain in range(mappings.shape[1]):
            mappings[top, chain], mappings[other, chain] = (
                mappings[other, chain],
                mappings[top, chain],
            )
        kept += distinct
    return kept


@inlined
def _swap_rows(rows: Array, first: int, second: int) -> None:
    for half in (0, WIDTH):
        kept = load(rows, first * ROW + half)
        store(rows, first * ROW + half, load(rows, second * ROW + half))
        store(rows, second * ROW + half, kept)
