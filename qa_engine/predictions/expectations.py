"""What is expected of each sequence: by outside files, or else the built-in predictors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike

import numpy as np

from ..arrays import Array
from ..errors import PoolqaError
from ..messages import few
from ..reading.chains import Chain
from ..reading.entities import Entity, closest_entity
from ..reading.entries import Entry, list_entries
from ..reading.pool import Pool
from .builtin import MODEL, Predictor, parameters
from .contact_map import ContactMap
from .interchain import probabilities, view_of
from .outside import Outside, read_outside

KINDS = ("states", "buried", "contacts")
BUILT_IN = f"built-in, on {MODEL}"
UNKNOWN = -1
_SEPARATION = 6
_STRUCTURES_SEEN = 12
_LONGEST, _LONGEST_FOR_INTERCHAIN = 6000, 3000  # residues; memory grows with their square


@dataclass
class Expected:
    """Of one sequence."""

    states: Array | None = None  # UNKNOWN where a prediction does not reach
    buried: Array | None = None
    contacts: Array | None = None  # the likeliest L, as rows of two positions and a score
    sources: dict[str, str] = field(default_factory=dict)

    def offer(
        self, kind: str, value: Array | None, positions: Array, length: int, source: str
    ) -> None:
        """Take a prediction unless there is one. `positions` lays it on the sequence."""
        if value is None or kind in self.sources:
            return
        if kind == "contacts":
            rows = np.c_[np.sort(positions[value[:, :2].astype(int)], axis=1), value[:, 2]]
            rows = rows[
                (rows[:, 0] >= 0) & (rows[:, 1] - rows[:, 0] >= _SEPARATION) & (rows[:, 2] > 0)
            ]
            rows = rows[np.argsort(-rows[:, 2], kind="stable")[: 2 * length]]
            _, first = np.unique(
                rows[:, :2], axis=0, return_index=True
            )  # lists may hold both orders
            self.contacts = rows[np.sort(first)[:length]]
        else:
            laid = np.full(length, UNKNOWN, np.int8)
            laid[positions[positions >= 0]] = value[positions >= 0]
            setattr(self, kind, laid)
        self.sources[kind] = source


def outside_expectations(
    pool: Pool, paths: Sequence[str | PathLike[str]]
) -> tuple[list[Expected], list[str]]:
    """One for each entity, and notes. Of two files with the same kind, the first by name counts."""
    entities, notes = pool.target.entities, []
    expected = [Expected() for _ in entities]
    files: list[tuple[Entry, Outside]] = []
    for entry in list_entries(paths):
        try:
            if found := read_outside(entry):
                files.append((entry, found))
        except PoolqaError as error:
            notes.append(f"Prediction left out: {entry.path}: {error}.")
    for entry, found in files:
        if all(getattr(found, kind) is None for kind in KINDS):
            continue
        beside = [other for own, other in files if own.folder == entry.folder]
        try:
            entity, positions = _match(pool, found, beside)
        except PoolqaError as error:
            notes.append(f"Prediction left out: {entry.path}: {error}.")
            continue
        for kind in KINDS:
            own = expected[entities.index(entity)]
            own.offer(kind, getattr(found, kind), positions, len(entity.sequence), entry.name)
    if paths and not any(own.sources for own in expected):
        why = notes[0].removeprefix("Prediction left out: ") if notes else "no known format"
        raise PoolqaError(f"no usable prediction in {few(list(map(str, paths)))}: {why}")
    return expected, notes


def _match(pool: Pool, found: Outside, beside: list[Outside]) -> tuple[Entity, Array]:
    """A file without a sequence borrows one that fits it from its folder, or else the target."""
    proteins = [entity for entity in pool.target.entities if entity.polymer == "protein"]
    needed = found.length or 1 + int(
        found.contacts[:, :2].max() if found.contacts is not None else 0
    )

    def fitting(sequences: set[str]) -> set[str]:
        return {s for s in sequences if len(s) == needed or (len(s) > needed and not found.length)}

    options = {found.sequence} - {""} or fitting({other.sequence for other in beside})
    options = options or fitting({entity.sequence for entity in proteins})
    if len(options) != 1:
        raise PoolqaError(
            f"it has no sequence, and fits {'several chains' if options else 'no chain'}; "
            "put it in a folder of its own with a FASTA file"
        )
    (sequence,) = options
    index = np.arange(len(sequence))
    chain = Chain("", "protein", sequence, index, index + 1, np.zeros((len(index), 3)))
    is_sequence = sequence.isascii() and sequence.isalpha()
    if not is_sequence or (entity := closest_entity(chain, proteins, 0.9)) is None:
        raise PoolqaError("its sequence is that of no chain")
    return entity, entity.place(chain).positions


def fill_built_in(pool: Pool, expected: list[Expected], predictor: Predictor) -> None:
    """Predict what no file gave. Raises UnavailableError without the weights."""
    lacking = [
        (entity.sequence, own)
        for entity, own in zip(pool.target.entities, expected, strict=True)
        if entity.polymer == "protein"
        and len(own.sources) < len(KINDS)
        and len(entity.sequence) <= _LONGEST
    ]
    predicted = predictor.predict([sequence for sequence, _ in lacking]) if lacking else []
    for (sequence, own), found in zip(lacking, predicted, strict=True):
        i, j = np.triu_indices(len(sequence), _SEPARATION)
        values = (
            found.states.argmax(axis=1),
            found.buried > 0.5,
            np.c_[i, j, found.contacts[i, j]],
        )
        for kind, value in zip(KINDS, values, strict=True):
            own.offer(kind, value, np.arange(len(sequence)), len(sequence), BUILT_IN)


def fill_interchain(
    pool: Pool, pairs: list[tuple[int, int]], contact_map: ContactMap, predictor: Predictor
) -> None:
    """Predict a map for each of some pairs of protein sequences that has none."""
    target = pool.target
    usable = [
        e.polymer == "protein" and 2 < len(e.sequence) <= _LONGEST_FOR_INTERCHAIN
        for e in target.entities
    ]
    pairs = [
        (a, b) for a, b in pairs if usable[a] and usable[b] and (a, b) not in contact_map.blocks
    ]
    needed = sorted({entity for pair in pairs for entity in pair})
    sequences = [target.entities[entity].sequence for entity in needed]
    views = {
        entity: view_of(
            sequence, found, _some_traces(pool, entity), has_copy=(entity, entity) in pairs
        )
        for entity, sequence, found in zip(
            needed, sequences, predictor.predict(sequences) if pairs else [], strict=True
        )
    }
    for a, b in pairs:
        block = probabilities(parameters("interchain"), views[a], None if a == b else views[b])
        contact_map.set(a, b, block, "built-in predictor")


def _some_traces(pool: Pool, entity: int) -> Array:
    """Copies of a chain spread over the pool's range of compactness, whatever the models' order."""
    target = pool.target
    traces = pool.anchors[:, target.slot_entity[target.slot] == entity].reshape(
        -1, target.lengths[entity], 3
    )
    sizes = (~np.isnan(traces[:, :, 0])).sum(axis=1)
    traces = traces[sizes >= 0.9 * sizes.max()]
    order = np.argsort(np.nanvar(traces, axis=1).sum(axis=1), kind="stable")
    return traces[
        order[
            np.unique(
                ((np.arange(_STRUCTURES_SEEN) + 0.5) / _STRUCTURES_SEEN * len(order)).astype(int)
            )
        ]
    ]
