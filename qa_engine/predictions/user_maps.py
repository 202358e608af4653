"""Matching a user's contact maps to the right pair of sequences, the right way round."""

import os
import re
from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import PoolqaError
from ..reading.entries import Entry, Source, as_entry
from ..reading.pool import Pool
from .contact_map import ContactMap
from .map_formats import ContactList, read_map

_CHAINS = re.compile(r"(.+):\s*(\w+(?:\s*[,+]\s*\w+)+)\s*")


class _Axis(NamedTuple):
    """One way of counting along a chain."""

    entity: int
    positions: Array  # in the entity, of residue 0, 1, ... of the map; -1 if it has none
    sequence: str


class _Block(NamedTuple):
    rows: _Axis
    columns: _Axis
    values: Array


def split_spec(spec: Source) -> tuple[Entry, list[str]]:
    """A spec is FILE, or FILE:A,B to say which chains its rows and columns are."""
    whole = isinstance(spec, Entry) or os.path.exists(spec)
    named = None if whole else _CHAINS.fullmatch(str(spec))
    return (as_entry(named[1]), re.findall(r"\w+", named[2])) if named else (as_entry(spec), [])


def read_user_maps(pool: Pool, specs: Sequence[Source]) -> ContactMap:
    contact_map = ContactMap(pool.target)
    for spec in specs:
        entry, labels = split_spec(spec)
        path = entry.path
        try:
            content = read_map(entry)
            matcher = _Matcher(pool, labels, path)
            is_list = isinstance(content, ContactList)
            blocks = matcher.from_list(content) if is_list else matcher.from_matrix(content)  # type: ignore[arg-type]
        except PoolqaError as error:
            raise PoolqaError(f"{path}: {error}") from error
        own = ContactMap(pool.target)
        for rows, columns, values in blocks:
            block = np.zeros(pool.target.lengths[[rows.entity, columns.entity]], np.float32)
            i, j = rows.positions >= 0, columns.positions >= 0
            block[np.ix_(rows.positions[i], columns.positions[j])] = values[np.ix_(i, j)]
            pair = (min(rows.entity, columns.entity), max(rows.entity, columns.entity))
            if pair in contact_map.blocks:
                both = "-".join(pool.entity_labels[entity] for entity in pair)
                raise PoolqaError(f"{path}: {both} has a map already ({contact_map.sources[pair]})")
            earlier = own.blocks.get(pair, 0)  # from other copies of the same two sequences
            own.set(rows.entity, columns.entity, block, entry.name)
            own.blocks[pair] = np.maximum(own.blocks[pair], earlier)
        contact_map.blocks |= own.blocks
        contact_map.sources |= own.sources
    return contact_map


class _Matcher:
    def __init__(self, pool: Pool, labels: list[str], path: str) -> None:
        self._pool, self._path = pool, path
        self._named = [pool.find_chain(label)[0] for label in labels]
        target = pool.target
        # A map counts along the whole sequence, or along the chain as the models usually have it.
        self._axes = [
            [_Axis(index, np.arange(len(entity.sequence)), entity.sequence)]
            for index, entity in enumerate(target.entities)
        ]
        for slot, chain in enumerate(pool.chains[pool.typical]):
            index = int(target.slot_entity[slot])
            entity, axes = target.entities[index], self._axes[index]
            if chain and all(chain.sequence != axis.sequence for axis in axes):
                axis = _Axis(index, entity.place(chain).positions, chain.sequence)
                axes.insert(len(axes) if entity.copies else 0, axis)

    def _pairs(self) -> list[tuple[int, int]]:
        if self._named:
            return [(self._named[0], self._named[1])] if len(self._named) == 2 else []
        copies = self._pool.target.copies
        return [
            (a, b) for a, b in product(range(len(copies)), repeat=2)
            if copies[a] and copies[b] > (a == b)
        ]  # fmt: skip

    def _order(self) -> list[int]:
        return self._named or [entity for _, entity in self._pool.namings[self._pool.typical]]

    def _check_order(self) -> None:
        orders = {tuple(entity for _, entity in naming) for naming in self._pool.namings}
        if not self._named and sum(sorted(o) == sorted(self._order()) for o in orders) > 1:
            raise PoolqaError(f"the models order their chains differently; {self._remedy(None)}")

    def _remedy(self, pair: tuple[int, int] | None) -> str:
        pool = self._pool
        typical = [label for label, _ in pool.namings[pool.typical]]
        labels = [pool.entity_labels[entity] for entity in pair] if pair else typical
        return (
            f"name its chains in order, as in {os.path.basename(self._path)}:{','.join(labels)} "
            f"(chain ids of {pool.models[pool.typical].name})"
        )

    def _sizes(self) -> str:
        labels = self._pool.entity_labels
        return ", ".join(
            f"{labels[n]} {len(axes[0].positions)}" for n, axes in enumerate(self._axes)
        )

    def _only(self, fits: list[tuple[_Axis, _Axis]], size: str) -> tuple[_Axis, _Axis]:
        pairs = list(dict.fromkeys((rows.entity, columns.entity) for rows, columns in fits))
        if not pairs:
            raise PoolqaError(
                f"{size} fits no {'such ' * bool(self._named)}pair of chains (lengths: "
                f"{self._sizes()}); if it counts residues that the models lack, add --fasta"
            )
        if len(pairs) > 1:
            raise PoolqaError(f"{size} fits several pairs of chains; {self._remedy(pairs[0])}")
        return fits[0]

    def _candidates(self) -> list[tuple[_Axis, _Axis]]:
        return [axes for a, b in self._pairs() for axes in product(self._axes[a], self._axes[b])]

    def _whole_complex(self, length: int) -> list[_Axis] | None:
        for choice in (0, -1):
            axes = [self._axes[entity][choice] for entity in self._order()]
            if len(axes) > 1 and sum(len(axis.positions) for axis in axes) == length:
                return axes
        return None

    def from_matrix(self, matrix: Array) -> list[_Block]:
        fits = [c for c in self._candidates() if tuple(len(a.positions) for a in c) == matrix.shape]
        if (
            not fits
            and len(matrix) == matrix.shape[1]
            and (axes := self._whole_complex(len(matrix)))
        ):
            self._check_order()
            return _cut(matrix, axes)
        return [
            _Block(*self._only(fits, f"a {matrix.shape[0]} x {matrix.shape[1]} matrix"), matrix)
        ]

    def from_list(self, found: ContactList) -> list[_Block]:
        if any(first or second for first, second in found.chains):
            return self._from_lettered_list(found)
        top = found.residues.max(axis=0)
        fits = [c for c in self._candidates() if all(top < [len(a.positions) for a in c])]
        axes = self._whole_complex(len(found.sequence))
        if not fits and axes and top.max() < len(found.sequence):
            orders = [axes, axes[::-1]] if not self._named else [axes]
            for order in orders:  # residues are counted through the whole complex
                if "".join(axis.sequence for axis in order) == found.sequence:
                    return _cut(
                        _dense(found.residues, found.probability, len(found.sequence)), order
                    )
        if found.sequence:
            stated = [c for c in fits if found.sequence in (c[0].sequence + c[1].sequence,)]
            stated += [c for c in fits if c[0].sequence == c[1].sequence == found.sequence]
            single = any(found.sequence == axis.sequence for own in self._axes for axis in own)
            if not stated and single and not self._named:
                raise PoolqaError(
                    "its sequence is one chain's, so it holds no contacts between chains"
                )
            fits = stated or fits
        rows, columns = self._only(fits, f"a list up to residues {top[0] + 1} and {top[1] + 1}")
        return [_listed_block(rows, columns, found.residues, found.probability)]

    def _from_lettered_list(self, found: ContactList) -> list[_Block]:
        letters = sorted({letter for pair in found.chains for letter in pair})
        if "" in letters or len(self._named) not in (0, len(letters)):
            raise PoolqaError(f"every residue needs a chain, and one name for each of {letters}")
        entities = self._named or [self._pool.find_chain(letter)[0] for letter in letters]
        entity_of = dict(zip(letters, entities, strict=True))
        for naming in set(self._pool.namings) if not self._named else ():
            if any(entity_of.get(label, entity) != entity for label, entity in naming):
                raise PoolqaError(
                    f"the models disagree on which chain is {' and '.join(letters)}; "
                    + self._remedy(None)
                )
        chains, blocks = np.array(found.chains), []
        for first, second in combinations(letters, 2):
            forward, backward = (
                (chains == pair).all(axis=1) for pair in ((first, second), (second, first))
            )
            residues = np.r_[found.residues[forward], found.residues[backward, ::-1]]
            if len(residues):
                top = residues.max(axis=0)
                options = product(self._axes[entity_of[first]], self._axes[entity_of[second]])
                fits = [c for c in options if all(top < [len(a.positions) for a in c])]
                axes = self._only(fits, f"{first}{top[0] + 1} with {second}{top[1] + 1}")
                probability = np.r_[found.probability[forward], found.probability[backward]]
                blocks.append(_listed_block(*axes, residues, probability))
        if not blocks:
            raise PoolqaError("it holds no contacts between chains")
        return blocks


def _dense(residues: Array, probability: Array, rows: int, columns: int | None = None) -> Array:
    values = np.zeros((rows, columns or rows), np.float32)
    np.maximum.at(values, tuple(residues.T), probability)
    return values


def _listed_block(rows: _Axis, columns: _Axis, residues: Array, probability: Array) -> _Block:
    values = _dense(residues, probability, len(rows.positions), len(columns.positions))
    return _Block(rows, columns, values)


def _cut(matrix: Array, axes: list[_Axis]) -> list[_Block]:
    """The blocks between the chains of a matrix that covers the whole complex."""
    matrix = np.maximum(matrix, matrix.T)
    start = np.cumsum([0, *(len(axis.positions) for axis in axes)])
    return [
        _Block(axes[a], axes[b], matrix[start[a] : start[a + 1], start[b] : start[b + 1]])
        for a, b in combinations(range(len(axes)), 2)
    ]
