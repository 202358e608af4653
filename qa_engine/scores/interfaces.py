"""A pool's inter-chain contacts: how common each is, icps, and which interfaces are contested."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from ..arrays import Array
from ..errors import PoolqaError
from ..predictions.contact_map import ContactMap
from ..reading.pool import Pool, Target

_COMMON_TYPE = 0.2  # icps counts a type of interface that this share of the models has
_SETTLED_AGREEMENT, _SETTLED_MODELS = 0.7, 0.9
_SMALLEST_SETTLED = 10  # contacts
_FEWEST_MODELS = 3


class PoolContacts:
    """Every contact of every model in flat arrays, and the interfaces that they make up.

    An *interface* is two touching chains of one model; its *type* is their pair of sequences.
    """

    def __init__(self, target: Target, contacts: Sequence[Array]) -> None:
        self.target, self.models = target, len(contacts)
        self.places = np.concatenate(contacts).astype(np.intp)
        self.model = np.repeat(np.arange(self.models), [len(own) for own in contacts])
        slots = len(target.slot_entity)
        shape = (self.models, slots, slots)
        keys = np.ravel_multi_index((self.model, *target.slot[self.places].T), shape)
        keys, self.interface, self.sizes = np.unique(keys, return_inverse=True, return_counts=True)
        self.interface_model, *ends = np.unravel_index(keys, shape)
        self.interface_slots = np.stack(ends, axis=1)
        self.interface_type = target.slot_entity[self.interface_slots]

    @cached_property
    def kind(self) -> Array:
        """Of each contact: a number that is the same for the same two residues in any copies."""
        sites = np.sort(self.target.site[self.places], axis=1)
        return np.unique(sites[:, 0] * len(self.target.site) + sites[:, 1], return_inverse=True)[1]

    @cached_property
    def frequency(self) -> Array:
        """Of each contact: the share of models that have it."""
        kind_of_each_holder = np.unique(self.kind * self.models + self.model) // self.models
        return np.bincount(kind_of_each_holder)[self.kind] / self.models

    def interface_means(self, values: Array) -> Array:
        return np.bincount(self.interface, values, len(self.sizes)) / self.sizes

    def _best_by_type(self, values: Array) -> dict[tuple[int, int], Array]:
        """For each type: each model's highest value among its copies; -1 where it has none."""
        best = {}
        for first, second in np.unique(self.interface_type, axis=0).tolist():
            own = (self.interface_type == (first, second)).all(axis=1)
            best[first, second] = np.full(self.models, -1.0)
            np.fmax.at(best[first, second], self.interface_model[own], values[own])
        return best

    def common_types(self) -> list[tuple[int, int]]:
        present = self._best_by_type(self.sizes)
        return [
            kind for kind, sizes in present.items() if (sizes > 0).mean() >= _COMMON_TYPE - 1e-9
        ]

    def icps(self, by_interface: Array, contact_map: ContactMap) -> Array:
        """The best copy of each common type that has a map, 0 if absent; averaged over types."""
        best = self._best_by_type(by_interface)
        counted = [best[kind] for kind in self.common_types() if kind in contact_map.blocks]
        return np.maximum(counted, 0).mean(axis=0) if counted else np.full(self.models, np.nan)

    def settled_types(self) -> Array:
        """(entities, entities): types that hardly vary, provided that some other one does."""
        count = len(self.target.entities)
        settled = np.zeros((count, count), bool)
        if self.models < _FEWEST_MODELS:
            return settled
        has_entity = np.zeros((self.models, count), bool)
        has_entity[self.interface_model[:, None], self.interface_type] = True
        # The share of the other models that has each contact, so that small pools are no laxer.
        others = (self.frequency * self.models - 1) / (self.models - 1)
        agreement = self.interface_means(others) * (self.sizes >= _SMALLEST_SETTLED)
        varying = []
        for kind, best in self._best_by_type(agreement).items():
            if (best >= _SETTLED_AGREEMENT).mean() >= _SETTLED_MODELS:
                settled[kind] = True
            elif (best >= 0).mean() >= _COMMON_TYPE:
                varying.append(kind)
        inner = close_groups(settled)
        return inner if any(not inner[kind] for kind in varying) else np.zeros_like(inner)

    def is_contested(self, inner: Array) -> Array:
        """Of each interface, given the types that lie within one side."""
        return ~inner[self.interface_type[:, 0], self.interface_type[:, 1]]

    def sides(self, model: int, inner: Array) -> Array:
        """A side for each slot of a model. Grouped copies join their main partners."""
        target = self.target
        entity, copies = target.slot_entity, np.array(target.slots)[target.slot_entity]
        joined = inner[np.ix_(entity, entity)] & (copies[:, None] == 1) & (copies == 1)
        own = np.flatnonzero((self.interface_model == model) & ~self.is_contested(inner))
        for interface in own:
            alike = own[(self.interface_type[own] == self.interface_type[interface]).all(axis=1)]
            if self.sizes[interface] >= self.sizes[alike].max() / 2:
                joined[tuple(self.interface_slots[interface])] = True
        return np.unique(components(joined), return_inverse=True)[1]


def components(linked: Array) -> Array:
    """For each node of a small graph, the lowest node that it is connected to."""
    label = np.arange(len(linked))
    for first, second in np.argwhere(linked):
        label[label == max(label[first], label[second])] = min(label[first], label[second])
    return label


def close_groups(linked: Array) -> Array:
    """Every type between two different sequences of one group lies within it too."""
    label = components(linked)
    return (label[:, None] == label) & ~np.eye(len(label), dtype=bool) | linked


def parse_groups(pool: Pool, groups: Sequence[str]) -> Array:
    """The types that lie within one side, from texts such as "H+L". "none" is no group."""
    count = len(pool.target.entities)
    inner = np.zeros((count, count), bool)
    for group in (part for text in groups for part in text.split(",")):
        if group.strip().lower() == "none":
            continue
        labels = re.findall(r"[^+\s]+", group)
        if len(labels) < 2:
            raise PoolqaError(f"group {group!r} needs two chains or more, as in H+L")
        for pair in combinations(sorted(pool.find_chain(label)[0] for label in labels), 2):
            inner[pair] = True
    inner = close_groups(inner)
    copies = np.array(pool.target.copies)
    possible = np.outer(copies, copies) > np.diag(copies)
    if inner.any() and not (possible & ~inner).any():
        raise PoolqaError(f"group {' '.join(groups)} leaves no interface between two sides")
    return inner


def describe_groups(pool: Pool, inner: Array) -> list[str]:
    """Such as ["H+L"], in the typical model's chain ids."""
    label, naming = components(inner), pool.namings[pool.typical]
    groups = []
    for group in np.unique(label[inner.any(axis=1)]):
        members = np.flatnonzero(label == group)
        own = [name for name, entity in naming if entity in members]
        is_homomer = len(members) == 1
        groups.append("+".join(own if is_homomer else [pool.entity_labels[m] for m in members]))
    return groups
