"""Comparing a pool's models in pairs: who is compared with whom, in batches, through the cache."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ..arrays import Array
from ..cache import digest
from ..geometry.tm_score import TMScorer
from ..reading.pool import Pool
from ..work import Workers
from .shelf import Row, Shelf

MOST_VOTERS = 1000
_TILE = 512


def choose_voters(names: Sequence[str]) -> Array:
    """Every model, or in a large pool those whose names have the lowest SHA-256.

    That is a random sample which no order or file format changes, and new models change little.
    """
    lots = [hashlib.sha256(name.encode()).digest() for name in names]
    return np.sort(np.argsort(np.array(lots, "S32"))[:MOST_VOTERS])


class Mappings:
    """For each voter and model: the model's chain for each chain of the voter."""

    def __init__(self, voters: Array, models: int, chains: int, *, has_copies: bool) -> None:
        self._seat = np.full(models, -1)
        self._seat[voters] = np.arange(len(voters))
        self._same = np.arange(chains, dtype=np.int16)
        self._table = np.tile(self._same, (len(voters), models, 1)) if has_copies else None

    @property
    def trivial(self) -> bool:
        return self._table is None

    def add(self, model: int, others: Array, mappings: Array) -> None:
        if self._table is not None:
            if self._seat[model] >= 0:
                self._table[self._seat[model], others] = mappings
            voting = self._seat[others] >= 0
            self._table[self._seat[others[voting]], model] = np.argsort(mappings[voting])

    def between(self, voters: Array | int, models: Array) -> Array:
        """(models, chains), for one voter or for a voter each."""
        if self._table is None:
            return np.broadcast_to(self._same, (len(models), len(self._same)))
        return self._table[self._seat[voters], models]


class Pairwise:
    """The TM-score of every pair, and the means to compare the same pairs in other ways."""

    def __init__(self, pool: Pool, scorer: TMScorer, workers: Workers, *, mappings: bool) -> None:
        target, count = pool.target, len(pool)
        self.voters, self.precedence = choose_voters(pool.names), scorer.precedence
        self._workers = workers
        self._keys = [digest(anchors) for anchors in pool.anchors]
        self._context = (
            [(entity.polymer, entity.sequence) for entity in target.entities],
            target.slots,
            target.nucleic,
            np.isnan(pool.anchors[:, :, 0]).all(axis=0),
        )
        self.mappings = Mappings(
            self.voters, count, scorer.chains, has_copies=mappings and scorer.has_copies
        )
        self.tm = np.eye(count, dtype=np.float32)
        wanted = self.precedence[:, None] < self.precedence
        for model, others, found in self.compare(
            "Comparing models", partial(_superpose, scorer), np.arange(count), wanted, scorer.batch
        ):
            self.tm[model, others] = found["tm"]
            self.mappings.add(model, others, found["mapping"])
        _mirror(self.tm)

    def compare(
        self,
        stage: str,
        measure: Callable[[Array], Array],
        first: Array,
        wanted: Array,
        batch: int,
        inputs: Sequence[bytes] = (),
    ) -> Iterator[Row]:
        """Measure the pairs of a (first, models) mask, which is used up, unless they are cached.

        `measure` takes (pairs, 2) models: whole rows of the mask, about `batch` pairs at a time.
        `inputs` has a digest for each model of what it reads beside the anchors.
        """
        keys = list(map(digest, self._keys, inputs)) if inputs else self._keys
        shelf = Shelf((stage, *self._context), [keys[model] for model in first], keys)
        yield from shelf.take(wanted)
        sizes = np.count_nonzero(wanted, axis=1)
        rows = np.flatnonzero(sizes)
        starts = np.unique((np.cumsum(sizes) - sizes)[rows] // batch, return_index=True)[1]
        batches = np.split(rows, starts)[1:]
        jobs = ((first[own], wanted[own]) for own in batches)
        results = self._workers.spread(stage, partial(_measure_rows, measure), jobs, len(batches))
        yield from shelf.keep(
            Row(row, np.flatnonzero(wanted[row]), part)
            for values, own in zip(results, batches, strict=True)
            for row, part in zip(own, np.split(values, np.cumsum(sizes[own])[:-1]), strict=True)
        )


def _measure_rows(measure: Callable[[Array], Array], job: tuple[Array, Array]) -> Array:
    first, mask = job
    row, second = np.nonzero(mask)
    return measure(np.stack([first[row], second], axis=1))


def _superpose(scorer: TMScorer, pairs: Array) -> Array:
    chains = scorer.chains * scorer.has_copies
    kinds = [("tm", np.float32), ("mapping", np.min_scalar_type(chains), (chains,))]
    found = np.empty(len(pairs), kinds)
    found["tm"], mapping = scorer.scores(pairs)
    found["mapping"] = mapping[:, :chains]
    return found


def _mirror(matrix: Array) -> None:
    """Fill in each pair's other direction, which holds 0, a tile at a time."""
    for start in range(0, len(matrix), _TILE):
        for other in range(0, start + 1, _TILE):
            rows, columns = slice(start, start + _TILE), slice(other, other + _TILE)
            both = np.maximum(matrix[rows, columns], matrix[columns, rows].T)
            matrix[rows, columns], matrix[columns, rows] = both, both.T
