"""TM-scores between models that share one residue index (Zhang and Skolnick 2004)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..reading.pool import Target
from ..work import Workers
from .blocks import BlockLayout, aligned_zeros
from .fitting import ROW
from .tm_plan import plan_search, scratch_for
from .tm_search import SCORE, search_pairs

_BATCH_BLOCKS = 200_000  # about 30 ms of work


def distance_scale(length: Array, nucleic: bool) -> Array:
    """TM-score's d0 in Å, as US-align has it for proteins and for nucleic acids."""
    if nucleic:
        short = np.array([0.3, 0.4, 0.5, 0.6, 0.7])[np.searchsorted([11, 15, 19, 23], length)]
        return np.where(length < 30, short, 0.6 * np.sqrt(np.maximum(length, 1) - 0.5) - 2.5)
    return np.maximum(1.24 * np.cbrt(length - 15.0) - 1.8, 0.5)


class Superpositions(NamedTuple):
    tm: Array  # (pairs,)
    mapping: Array  # (pairs, chains): the chain of the second model for each chain of the first
    transform: Array  # (pairs, 4, 4): takes the first model onto the second


class TMScorer:
    """Compares the models of one target.

    Parameters
    ----------
    xyz : (models, residues, 3) float32, NaN where a residue is absent
    sequences : (length, copies) of each distinct sequence, in the order of the residues
    nucleic : whether to use the d0 of nucleic acids
    """

    def __init__(self, xyz: Array, sequences: Sequence[tuple[int, int]], nucleic: bool) -> None:
        xyz, sequences = _without_unused(xyz, sequences)
        layout = BlockLayout.interleaved(
            [length for length, copies in sequences for _ in range(copies)]
        )
        self._points, self._centres = layout.pack(xyz)
        self._plan = plan_search(layout.first_block, [copies for _, copies in sequences])
        by_chain = np.add.reduceat(
            self._points[:, :, 3].sum(axis=2), layout.first_block[:-1], axis=1
        )
        self.lengths = by_chain.sum(axis=1).astype(int)
        reached = np.where(by_chain > 0, self._plan.copy + 1, 0)
        self._held = np.maximum.reduceat(reached, self._plan.first_copy[:-1], axis=1)
        self._d0 = distance_scale(np.arange(self.lengths.max() + 1), nucleic)
        self.chains = len(layout.first_block) - 1
        self.has_copies = self.chains > len(sequences)
        # A pair is always searched in the same direction, so its order cannot change the score.
        spread = np.einsum("mbxl,mbxl->m", self._points, self._points, dtype=float)
        self.precedence = np.argsort(np.lexsort((spread, self.lengths)))
        self.batch = max(
            1, _BATCH_BLOCKS // int(layout.first_block[-1]) // max(1, self.chains // 3)
        )

    def __setstate__(self, state: dict[str, Array]) -> None:
        """On a cluster's worker: pickling loses the points' alignment."""
        vars(self).update(state)
        self._points = aligned_zeros(state["_points"].shape)
        self._points[:] = state["_points"]

    @classmethod
    def of(cls, target: Target, anchors: Array) -> "TMScorer":
        return cls(anchors, list(zip(target.lengths, target.slots, strict=True)), target.nucleic)

    def superpose(
        self, pairs: Array, workers: Workers, *, by_second: bool = False
    ) -> Superpositions:
        """Superpose pairs, normalised by the longer model or else by the second."""
        found = workers.map("Superposing", lambda p: self._search(p, by_second), self._split(pairs))
        tm, mapping, rows, swapped = (np.concatenate(part) for part in zip(*found, strict=True))
        transform = np.tile(np.eye(4), (len(pairs), 1, 1))
        transform[:, :3] = rows[:, :12].reshape(-1, 3, 4)
        transform[swapped] = np.linalg.inv(transform[swapped])
        first, second = self._centres[pairs.T]
        transform[:, :3, 3] += second - np.einsum("pij,pj->pi", transform[:, :3, :3], first)
        return Superpositions(tm, mapping, transform)

    def scores(self, pairs: Array) -> tuple[Array, Array]:
        """The `tm` and `mapping` of `superpose`."""
        return self._search(pairs, by_second=False)[:2]

    def _split(self, pairs: Array) -> list[Array]:
        return [pairs[start : start + self.batch] for start in range(0, len(pairs), self.batch)]

    def _search(self, pairs: Array, by_second: bool) -> tuple[Array, Array, Array, Array]:
        first, second = pairs.T
        swapped = self.precedence[first] > self.precedence[second]
        ordered = np.where(swapped[:, None], pairs[:, ::-1], pairs).astype(np.intp, order="C")
        shorter, longer = self.lengths[ordered[:, 0]], self.lengths[ordered[:, 1]]
        length = self.lengths[second] if by_second else longer
        rows = np.zeros((len(pairs), ROW), np.float32)
        mapping = np.zeros((len(pairs), self.chains), np.int16)
        scratch = scratch_for(self._plan)
        search_pairs(
            self._points,
            self._held,
            self._plan,
            scratch,
            ordered,
            self._d0[length],
            shorter,
            rows,
            mapping,
        )
        if self.has_copies:
            mapping[swapped] = np.argsort(mapping[swapped])
        tm = np.minimum(rows[:, SCORE] / np.maximum(length, 1), 1.0)
        return tm, mapping, rows, swapped


def _without_unused(
    xyz: Array, sequences: Sequence[tuple[int, int]]
) -> tuple[Array, list[tuple[int, int]]]:
    """Drop the positions that no copy in any model has, as after choosing a region."""
    seen = np.asarray(~np.isnan(xyz[:, :, 0]).all(axis=0))
    if seen.all():
        return xyz, list(sequences)
    keep, shorter, start = [], [], 0
    for length, copies in sequences:
        used = seen[start : (start := start + length * copies)].reshape(copies, length).any(axis=0)
        keep.append(np.tile(used, copies))
        shorter.append((int(used.sum()), copies))
    return xyz[:, np.concatenate(keep)], shorter
