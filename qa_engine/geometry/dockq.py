"""DockQ (Basu and Wallner 2016) of many models against one reference."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..jit import as_index, helper, kernel
from ..reading.pool import Target
from .blocks import BlockLayout, aligned_zeros
from .fitting import (
    QUEUED,
    ROW,
    load_mask,
    load_point,
    load_transform,
    moved,
    queue_pair,
    solve,
    squared_distance,
    sum_queue,
)
from .lanes import WIDTH, load, splat, total

CONTACT, INTERFACE = 5.0, 10.0  # Å between heavy atoms
PEPTIDE_CONTACT = 4.0  # CAPRI's rule for peptides, whose interface is CB atoms within 8 Å
_BACKBONE = 4  # atoms a residue


class _Selections(NamedTuple):
    """Sets of the reference's backbone atoms, as runs of weighted blocks."""

    first: Array  # (selections + 1,)
    block: Array
    slot: Array
    weights: Array  # (blocks, 8)


class _Native(NamedTuple):
    """The reference's contacts, listed for each place of the index."""

    first: Array
    partner: Array
    interface: Array


class DockqReference(NamedTuple):
    model: int
    sides: Array  # (interfaces, 2): receptor and ligand
    contacts: Array  # (interfaces,) how many each has
    selections: _Selections  # one for each interface, then one for each side
    native: _Native


class DockqScorer:
    """`backbones` is (models, index, 4, 3); `contacts` holds each model's pairs of places."""

    def __init__(self, target: Target, backbones: Array, contacts: Sequence[Array]) -> None:
        self._target = target
        self._layout = BlockLayout.sequential(np.diff(target.slot_start) * _BACKBONE)
        self._points, _ = self._layout.pack(backbones.reshape(len(backbones), -1, 3))
        self._present = np.asarray(~np.isnan(backbones[:, :, :, 0]).all(axis=2))
        self._contacts = np.concatenate(contacts).astype(np.intp)
        self._first_contact = np.cumsum([0, *map(len, contacts)])

    def reference(
        self, model: int, near: Array, side_of_slot: Array, order: Array
    ) -> DockqReference:
        """Describe the interfaces between a model's sides.

        `near` are its pairs of interface residues. `order` ranks the slots as in its file: of two
        equal sides the later is the receptor.
        """
        side = side_of_slot[self._target.slot]
        count = int(side_of_slot.max()) + 1
        contacts = self._contacts[self._first_contact[model] : self._first_contact[model + 1]]
        contacts = contacts[side[contacts[:, 0]] != side[contacts[:, 1]]]

        def kind(pairs: Array) -> Array:
            return side[pairs].min(axis=1) * count + side[pairs].max(axis=1)

        kinds, interface, sizes = np.unique(kind(contacts), return_inverse=True, return_counts=True)
        sides = np.stack(divmod(kinds, count), axis=1)
        size = np.bincount(side[self._present[model]], minlength=count).astype(float)
        np.add.at(size, side_of_slot, (order + 1) / (len(order) + 1) ** 2)
        sides = np.where((size[sides[:, 0]] < size[sides[:, 1]])[:, None], sides[:, ::-1], sides)

        near = near[np.isin(kind(near), kinds)]
        owner = np.r_[np.repeat(np.searchsorted(kinds, kind(near)), 2), len(kinds) + side]
        places = np.r_[near.ravel(), np.arange(len(side))]
        ends = np.r_[contacts, contacts[:, ::-1]]
        by_place = np.argsort(ends[:, 0], kind="stable")
        first = np.searchsorted(ends[by_place, 0], np.arange(len(side) + 1))
        native = _Native(first, ends[by_place, 1], np.tile(interface, 2)[by_place])
        selections = self._select(owner, places, len(kinds) + count)
        return DockqReference(model, np.ascontiguousarray(sides), sizes, selections, native)

    def _select(self, owner: Array, places: Array, count: int) -> _Selections:
        first_block, blocks = self._layout.first_block, self._points.shape[1]
        atoms = places * _BACKBONE
        keys, row = np.unique(owner * blocks + self._layout.block[atoms], return_inverse=True)
        weights = aligned_zeros((len(keys), WIDTH))
        weights[row[:, None], self._layout.lane[atoms][:, None] + np.arange(_BACKBONE)] = 1
        owners, block = divmod(keys, blocks)
        slot = np.searchsorted(first_block, block, side="right") - 1
        return _Selections(np.searchsorted(owners, np.arange(count + 1)), block, slot, weights)

    def score(self, reference: DockqReference, models: Array, mappings: Array) -> Array:
        """(models, interfaces) DockQ. mappings[k, s] is models[k]'s slot for reference slot s."""
        target, selections = self._target, reference.selections
        mappings = np.ascontiguousarray(mappings, np.intp)
        block_shift = self._layout.first_block[mappings] - self._layout.first_block[:-1]
        place_shift = target.slot_start[np.argsort(mappings)] - target.slot_start[:-1]
        found = np.zeros((len(models), len(reference.sides)))
        models = np.ascontiguousarray(models, np.intp)
        _count_native(
            self._contacts, self._first_contact, target.slot, models, place_shift,
            reference.native, found,
        )  # fmt: skip
        rmsd = np.empty((*found.shape, 2))
        moments, transforms = (
            aligned_zeros((len(selections.first) + WIDTH, ROW)) for _ in range(2)
        )
        queue = aligned_zeros((self._points.shape[1], QUEUED))
        _measure(
            self._points, reference.model, models, block_shift, selections, reference.sides,
            queue, moments, transforms, rmsd,
        )  # fmt: skip
        terms = 1 / (1 + (rmsd / (1.5, 8.5)) ** 2)
        # Without one of the two sides there is no interface, however well the other fits.
        return np.nan_to_num((found / reference.contacts + terms.sum(axis=2)) / 3)


@kernel
def _count_native(
    contacts: Array,
    first_contact: Array,
    slot: Array,
    models: Array,
    place_shift: Array,
    native: _Native,
    found: Array,
) -> None:
    for job, model in enumerate(models):
        for contact in range(first_contact[model], first_contact[model + 1]):
            a, b = contacts[contact, 0], contacts[contact, 1]
            a, b = a + place_shift[job, slot[a]], b + place_shift[job, slot[b]]
            for listed in range(native.first[a], native.first[a + 1]):
                if native.partner[listed] == b:
                    found[job, native.interface[listed]] += 1


@kernel
def _measure(
    points: Array,
    reference: int,
    models: Array,
    block_shift: Array,
    selections: _Selections,
    sides: Array,
    queue: Array,
    moments: Array,
    transforms: Array,
    rmsd: Array,
) -> None:
    """Each interface's iRMSD and LRMSD; NaN if the model has nothing to fit."""
    b, count = points[reference], len(selections.first) - 1
    for job, model in enumerate(models):
        a, shift = points[model], block_shift[job]
        for selection in range(count):
            first, stop = selections.first[selection], selections.first[selection + 1]
            for at in range(first, stop):
                block = selections.block[at]
                own = block + shift[selections.slot[at]]
                weight = (
                    load(selections.weights, at * WIDTH) * load_mask(a, own) * load_mask(b, block)
                )
                queue_pair(queue, at - first, weight, load_point(a, own), load_point(b, block))
            sum_queue(queue, stop - first, moments, selection)
        solve(moments, transforms, as_index(0), count)
        for interface in range(len(sides)):
            receptor, ligand = len(sides) + sides[interface, 0], len(sides) + sides[interface, 1]
            for kind, (fitted, measured) in enumerate(((interface, interface), (receptor, ligand))):
                squares = _sum_squares(a, b, shift, selections, measured, transforms, fitted)
                weight = moments[measured, 0] if moments[fitted, 0] > 0 else 0.0
                rmsd[job, interface, kind] = np.sqrt(squares / weight) if weight > 0 else np.nan


@helper
def _sum_squares(
    a: Array,
    b: Array,
    shift: Array,
    selections: _Selections,
    selection: int,
    transforms: Array,
    fitted: int,
) -> float:
    transform, squares = load_transform(transforms, fitted), splat(0.0)
    for at in range(selections.first[selection], selections.first[selection + 1]):
        block = selections.block[at]
        own = block + shift[selections.slot[at]]
        weight = load(selections.weights, at * WIDTH) * load_mask(a, own) * load_mask(b, block)
        squares += weight * squared_distance(
            moved(transform, load_point(a, own)), load_point(b, block)
        )
    result: float = total(squares)
    return result
