"""Scores kept in the cache under the content of their models, whatever the names or the order."""

import secrets
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import cache
from ..arrays import Array

_SAVE_EVERY = 2.0  # seconds: about the most work that a kill can cost
_WORTH_SAVING = 0.05


class Row(NamedTuple):
    """Some cells of one row of a table."""

    row: int
    columns: Array  # rising, in a row that is to be kept
    values: Array


class _Keys:
    def __init__(self, digests: Sequence[bytes]) -> None:
        seen: Counter[bytes] = Counter()
        numbered = []
        for digest in digests:  # equal models need a row each
            seen[digest] += 1
            numbered.append(digest[:16] + seen[digest].to_bytes(4, "little"))
        self.keys = np.array(numbered, "S20")
        self._order = np.argsort(self.keys)

    def find(self, keys: Array) -> Array:
        """The index of each, or -1."""
        at = np.searchsorted(self.keys, keys, sorter=self._order)
        index = self._order[np.minimum(at, len(self.keys) - 1)]
        return np.where(self.keys[index] == keys, index, -1)


class Shelf:
    """A table whose cells depend only on `context` and on the digests of their row and column.

    It lies in many files, each written whole or not at all, so runs may share it and be killed.
    """

    def __init__(
        self, context: Sequence[object], rows: Sequence[bytes], columns: Sequence[bytes]
    ) -> None:
        self._place = cache.place_of("scores", cache.digest(cache.method_version(), *context))
        self._rows, self._columns = _Keys(rows), _Keys(columns)

    def take(self, wanted: Array) -> Iterator[Row]:
        """The cells of a (rows, columns) mask that are known. They are struck from the mask."""
        for path in self._place.parent.glob(f"{self._place.name}-*.npz"):
            keys = cache.load(path, ["rows"])
            if keys is None or (rows := self._rows.find(keys[0])).max() < 0:
                continue
            if (stored := cache.load(path, ["columns", "masks", "bounds", "values"])) is None:
                continue
            (_, masks, bounds, values), columns = stored, self._columns.find(stored[0])
            for at in np.flatnonzero(rows >= 0):
                own = columns[np.flatnonzero(np.unpackbits(masks[at]))]
                useful = np.flatnonzero((own >= 0) & wanted[rows[at], own])
                if len(useful):
                    wanted[rows[at], own[useful]] = False
                    yield Row(rows[at], own[useful], values[bounds[at] + useful])

    def keep(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Pass rows on, and save them now and then."""
        unsaved: list[Row] = []
        started = saved = time.monotonic()
        try:
            for row in rows:
                unsaved.append(row)
                yield row
                if time.monotonic() - saved > _SAVE_EVERY:
                    self._save(unsaved)
                    unsaved, saved = [], time.monotonic()
        finally:
            if unsaved and time.monotonic() - started > _WORTH_SAVING:
                self._save(unsaved)

    def _save(self, rows: list[Row]) -> None:
        def packed(columns: Array) -> Array:
            mask = np.zeros(len(self._columns.keys), bool)
            mask[columns] = True
            return np.packbits(mask)

        arrays = {
            "rows": self._rows.keys[[row.row for row in rows]],
            "columns": self._columns.keys,
            "masks": np.array([packed(row.columns) for row in rows]),
            "bounds": np.cumsum([0, *(len(row.columns) for row in rows)]),
            "values": np.concatenate([row.values for row in rows]),
        }
        cache.store(Path(f"{self._place}-{secrets.token_hex(8)}.npz"), arrays)
