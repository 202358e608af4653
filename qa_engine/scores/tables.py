"""The tables of an Assessment, from arrays on the pool's residue index."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..arrays import Array
from ..predictions.contact_map import ContactMap
from ..reading.atom_records import unpack
from ..reading.pool import Pool
from .confidence import PAIR_COLUMNS
from .interfaces import PoolContacts
from .survey import ModelFacts

_MOST_CHAINS_LISTED = 12  # with more, pairs of chains that do not touch are left out
_LEAST_STORED_PROBABILITY = 0.001


def _categories(codes: Array, names: Sequence[str]) -> pd.Categorical:
    """Millions of rows share a few texts."""
    distinct, recoded = np.unique(np.array(names, object), return_inverse=True)
    return pd.Categorical.from_codes(recoded[codes], pd.Index(distinct, dtype=str))


def _unpacked(packed: Array) -> pd.Categorical:
    codes, distinct = pd.factorize(packed)
    return _categories(codes, [unpack(value) for value in distinct])


def _chain_labels(pool: Pool, model: Array, slot: Array) -> pd.Categorical:
    labels = [chain.label if chain else "" for chains in pool.chains for chain in chains]
    return _categories(model * len(pool.target.slot_entity) + slot, labels)


def describe_models(pool: Pool) -> pd.DataFrame:
    target, origins = pool.target, [model.origin for model in pool.models]
    present = pool.residues >= 0
    copies = pool.copies_of_sites()
    held = [np.minimum(np.bincount(target.site, own), copies).sum() for own in present]
    return pd.DataFrame(
        {
            "model": pool.names,
            "source": [model.source for model in pool.models],
            "predictor": [origin.layout.predictor for origin in origins],
            "seed": pd.array([origin.seed for origin in origins], "Int64"),
            "sample": pd.array([origin.sample for origin in origins], "Int64"),
            "chains": [",".join(label for label, _ in naming) for naming in pool.namings],
            "length": present.sum(axis=1),
            "coverage": np.array(held) / max(copies.sum(), 1),
            "checksum": [model.checksum for model in pool.models],
            "other_files": [";".join(model.copies) for model in pool.models],
        }
    )


def sequence_table(pool: Pool) -> pd.DataFrame:
    target = pool.target
    return pd.DataFrame(
        {
            "chain": pool.entity_labels,
            "polymer": [entity.polymer for entity in target.entities],
            "copies": target.copies,
            "most_copies": target.slots,
            "sequence": [entity.sequence for entity in target.entities],
        }
    )


def chain_table(pool: Pool, mapping: Array, frame: int) -> pd.DataFrame:
    """`mapping` takes each model's slots to those of the model `frame`."""
    target = pool.target
    lengths = np.add.reduceat(pool.residues >= 0, target.slot_start[:-1], axis=1, dtype=int)
    model, slot = np.nonzero(lengths)
    entity = target.slot_entity[slot]
    return pd.DataFrame(
        {
            "model": _categories(model, pool.names),
            "chain": _chain_labels(pool, model, slot),
            "sequence": _categories(entity, pool.entity_labels),
            "length": lengths[model, slot],
            "coverage": lengths[model, slot] / target.lengths[entity],
            "maps_to": _chain_labels(pool, np.full(len(model), frame), mapping[model, slot]),
        }
    )


def residue_table(pool: Pool, facts: list[ModelFacts], values: dict[str, Array]) -> pd.DataFrame:
    """One row for each residue of each model, in file order. `values` are (models, index)."""
    order = np.argsort(pool.residues, axis=1)
    model, column = np.nonzero(np.take_along_axis(pool.residues, order, axis=1) >= 0)
    place = order[model, column]
    labels = np.array([own.labels for own in facts])
    segment, chain_id, number, insertion, name = labels[model, place].T
    return pd.DataFrame(
        {
            "model": _categories(model, pool.names),
            "chain": _chain_labels(pool, model, pool.target.slot[place]),
            "residue": number.astype(np.int32),
            "insertion": _unpacked(insertion),
            "name": _unpacked(name),
            **{column: array[model, place] for column, array in values.items()},
            "file_chain": _unpacked(chain_id),
            "segment": _unpacked(segment),
            "place": place.astype(np.int32),
        }
    )


def contact_table(
    pool: Pool, facts: list[ModelFacts], contacts: PoolContacts, probability: Array, inner: Array
) -> pd.DataFrame:
    model, columns = contacts.model, {}
    bounds = np.searchsorted(model, np.arange(len(pool) + 1))
    for end, places in zip("ab", contacts.places.T, strict=True):
        labels = np.concatenate(
            [
                own.labels[places[a:b]]
                for own, a, b in zip(facts, bounds, bounds[1:], strict=False)
                if own.labels is not None
            ]
        )
        columns[f"chain_{end}"] = _chain_labels(pool, model, pool.target.slot[places])
        columns[f"residue_{end}"] = labels[:, 2]
    return pd.DataFrame(
        {
            "model": _categories(model, pool.names),
            **columns,
            "probability": probability,
            "frequency": contacts.frequency.astype(np.float32),
            "contested": contacts.is_contested(inner)[contacts.interface],
            "place_a": contacts.places[:, 0].astype(np.int32),
            "place_b": contacts.places[:, 1].astype(np.int32),
        }
    )


def interface_table(
    pool: Pool,
    facts: list[ModelFacts],
    contacts: PoolContacts,
    icps: Array,
    energy: Array,
    inner: Array,
) -> pd.DataFrame:
    """One row for each pair of chains of each model; `icps` is that of each touching pair."""
    target = pool.target
    slots = len(target.slot_entity)
    shape = (len(pool), slots, slots)
    touching = np.ravel_multi_index((contacts.interface_model, *contacts.interface_slots.T), shape)
    keys = touching
    if sum(target.copies) <= _MOST_CHAINS_LISTED:
        held = np.add.reduceat(pool.residues >= 0, target.slot_start[:-1], axis=1) > 0
        keys = np.flatnonzero(np.triu(held[:, :, None] & held[:, None, :], 1))
    model, first, second = np.unravel_index(keys, shape)

    def spread(values: Array, elsewhere: float) -> Array:
        column = np.full(len(keys), elsewhere)
        column[np.searchsorted(keys, touching)] = values
        return column

    bounds = np.searchsorted(model, np.arange(len(pool) + 1))
    confidences = {name: np.full(len(keys), np.nan) for name in PAIR_COLUMNS}
    for own, start, stop in zip(facts, bounds, bounds[1:], strict=False):
        for name, table in own.pair_scores.items():
            confidences[name][start:stop] = table[first[start:stop], second[start:stop]]
    return pd.DataFrame(
        {
            "model": _categories(model, pool.names),
            "chain_a": _chain_labels(pool, model, first),
            "chain_b": _chain_labels(pool, model, second),
            "contested": ~inner[target.slot_entity[first], target.slot_entity[second]],
            "contacts": spread(contacts.sizes, 0).astype(int),
            "icps": spread(icps, np.nan),
            "frequency": spread(contacts.interface_means(contacts.frequency), np.nan),
            **confidences,
            "energy": energy[model, first, second],
        }
    )


def map_table(pool: Pool, contact_map: ContactMap) -> pd.DataFrame:
    parts = [np.empty((0, 5))]
    for (first, second), block in contact_map.blocks.items():
        i, j = np.nonzero(block >= _LEAST_STORED_PROBABILITY)
        parts.append(
            np.c_[np.full(len(i), first), i + 1, np.full(len(i), second), j + 1, block[i, j]]
        )
    rows = np.concatenate(parts)
    first, i, second, j = rows[:, :4].astype(int).T
    return pd.DataFrame(
        {
            "sequence_a": _categories(first, pool.entity_labels),
            "position_a": i,
            "sequence_b": _categories(second, pool.entity_labels),
            "position_b": j,
            "probability": rows[:, 4].astype(np.float32),
        }
    )


def expected_contact_table(pool: Pool, contacts: Sequence[Array | None]) -> pd.DataFrame:
    """The likeliest contacts within each sequence."""
    parts = [np.c_[np.full(len(own), n), own] for n, own in enumerate(contacts) if own is not None]
    entity, first, second, score = np.concatenate([np.empty((0, 4)), *parts]).T
    return pd.DataFrame(
        {
            "sequence": _categories(entity.astype(int), pool.entity_labels),
            "position_a": first.astype(int) + 1,
            "position_b": second.astype(int) + 1,
            "score": score.astype(np.float32),
        }
    )
