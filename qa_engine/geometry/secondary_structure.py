"""Three-state secondary structure by the rules of DSSP (Kabsch and Sander 1983)."""

import numpy as np

from ..arrays import Array
from .neighbours import near_pairs

COIL, HELIX, STRAND = range(3)
_BOND_ENERGY = -0.5  # kcal/mol
_PEPTIDE_BOND = 2.5  # Å


def secondary_structure(backbone: Array, chain: Array, is_proline: Array) -> Array:
    """`backbone` is (residues, 4, 3): N, CA, C, O, NaN where absent.

    DSSP's H, G and I are helix, and its E and B strand. Residues with CA alone are judged by
    their distances.
    """
    n, ca, c, o = backbone.transpose(1, 0, 2)
    size = len(backbone)
    linked = (np.linalg.norm(n[1:] - c[:-1], axis=1) < _PEPTIDE_BOND) & (chain[1:] == chain[:-1])
    piece = np.r_[0, np.cumsum(~linked)]
    away = np.r_[np.full((1, 3), np.nan), (c - o)[:-1]]
    h = n + away / np.maximum(np.linalg.norm(away, axis=1, keepdims=True), 1e-6)
    h[is_proline | np.r_[True, ~linked]] = np.nan

    near = near_pairs(ca, np.arange(size), 9.0).pairs
    acceptor, donor = np.r_[near, near[:, ::-1]].T.astype(np.intp)

    def inverse(first: Array, second: Array) -> Array:
        return 1 / np.maximum(np.linalg.norm(first[acceptor] - second[donor], axis=1), 0.5)

    energy = 27.888 * (inverse(o, n) + inverse(c, h) - inverse(o, h) - inverse(c, n))
    strong = np.flatnonzero((energy < _BOND_ENERGY) & (donor != acceptor + 1))
    strong = strong[np.lexsort((energy[strong], donor[strong]))]
    # An NH keeps its two best partners.
    strong = strong[np.arange(len(strong)) - np.searchsorted(donor[strong], donor[strong]) < 2]
    bonds = np.r_[np.sort(acceptor[strong] * (size + 9) + donor[strong]), np.iinfo(np.intp).max]

    def bonded(carbonyl: Array, amide: Array) -> Array:
        keys = carbonyl * (size + 9) + amide
        return bonds[np.searchsorted(bonds, keys)] == keys

    i, j = near[near[:, 1] - near[:, 0] >= 3].T.astype(np.intp)
    whole = np.r_[False, linked] & np.r_[linked, False]
    i, j = i[whole[i] & whole[j]], j[whole[i] & whole[j]]
    parallel = (bonded(i - 1, j) & bonded(j, i + 1)) | (bonded(j - 1, i) & bonded(i, j + 1))
    antiparallel = (bonded(i, j) & bonded(j, i)) | (bonded(i - 1, j + 1) & bonded(j - 1, i + 1))
    states = np.full(size, COIL, np.int8)
    for bridges, direction in ((parallel, 1), (antiparallel & ~parallel, -1)):
        _mark_ladders(states, i[bridges], j[bridges], direction, piece)

    for turn in (4, 3, 5):
        start = np.arange(max(size - turn, 0))
        turns = bonded(start, start + turn) & (piece[start] == piece[start + turn])
        spans = np.flatnonzero(turns[:-1] & turns[1:])[:, None] + 1 + np.arange(turn)
        if turn == 4:
            alpha = spans
        else:  # these give way to strands, and 3-10 helices to alpha helices too
            taken = states[spans] == STRAND
            spans = spans[~(taken | (np.isin(spans, alpha) & (turn == 3))).any(axis=1)]
        states[spans] = HELIX
    coarse = np.isnan(backbone[:, :, 0]).any(axis=1)
    return np.where(coarse, _from_trace(ca), states) if coarse.mean() > 0.2 else states


def _mark_ladders(states: Array, i: Array, j: Array, direction: int, piece: Array) -> None:
    """Bridges, and bulges between them of up to one residue on one side and four on the other."""
    states[i] = states[j] = STRAND
    ahead, across = i - i[:, None], (j - j[:, None]) * direction
    close = (
        (np.minimum(ahead, across) >= 0)
        & (np.minimum(ahead, across) < 3)
        & (np.maximum(ahead, across) < 6)
    )
    close &= (
        (ahead > 0)
        & (ahead + across > 2)
        & (piece[i] == piece[i][:, None])
        & (piece[j] == piece[j][:, None])
    )
    # Only the end of one ladder links to the start of the next.
    adjacent = (ahead == 1) & (across == 1)
    close &= ~adjacent.any(axis=1)[:, None] & ~adjacent.any(axis=0)
    for first, second in np.argwhere(close):
        states[i[first] : i[second]] = STRAND
        states[min(j[first], j[second]) : max(j[first], j[second])] = STRAND


def _from_trace(ca: Array) -> Array:
    """By the CA distances within each five residues, as TM-align does (Zhang and Skolnick 2005)."""
    states = np.full(len(ca), COIL, np.int8)
    middle = np.arange(2, len(ca) - 2)
    ends = ((-2, 0), (-1, 1), (0, 2), (-2, 1), (-1, 2), (-2, 2))
    spans = np.array([np.linalg.norm(ca[middle + a] - ca[middle + b], axis=1) for a, b in ends]).T
    for state, ideal, slack in (
        (HELIX, (5.45, 5.18, 6.37), 2.1),
        (STRAND, (6.1, 10.4, 13.0), 1.42),
    ):
        states[middle[(np.abs(spans - np.repeat(ideal, (3, 2, 1))) < slack).all(axis=1)]] = state
    return states
