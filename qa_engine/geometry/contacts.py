"""What the interface scores need of one model's atoms, on its pool's residue index."""

from functools import cached_property

import numpy as np

from ..arrays import Array
from ..reading.pool import Target
from ..reading.structure import Structure
from . import dockq
from .neighbours import Neighbours, near_pairs, near_residues

CONTACT_DISTANCE = 8.0


class PlacedAtoms:
    """`rows` is the model's row of `Pool.residues`."""

    def __init__(self, target: Target, rows: Array, structure: Structure) -> None:
        self.structure, self.rows = structure, rows
        self.present = self.rows >= 0
        self._slot = target.slot

    def on_index(self, atom_of_residue: Array, values: Array) -> Array:
        """The value of one or more atoms of each residue; NaN where there is no such atom."""
        atoms = atom_of_residue[self.rows]
        atoms[~self.present] = -1
        picked = values[atoms]
        picked[atoms < 0] = np.nan
        return picked

    def _points(self, atom_of_residue: Array) -> Array:
        return self.on_index(atom_of_residue, self.structure.xyz)

    def backbone(self) -> Array:
        return self._points(self.structure.backbone_atoms())

    def contacts(self) -> Array:
        """Residues of different chains with CA atoms (or bases) under 8 Å apart."""
        points = self._points(self.structure.base_atoms(self.structure.anchor_atoms))
        pairs = near_pairs(points, self._slot, CONTACT_DISTANCE).pairs
        return pairs[np.lexsort(pairs.T[::-1])]

    @cached_property
    def beta_contacts(self) -> Array:
        """The same by CB, as CASP and pDockQ define an interface."""
        points = self._points(self.structure.beta_atoms())
        return near_pairs(points, self._slot, CONTACT_DISTANCE + 1e-5).pairs

    def token_neighbours(self, cutoff: float) -> Neighbours:
        """By the atoms that AlphaFold 3's contact probabilities speak of."""
        points = self._points(self.structure.base_atoms(self.structure.beta_atoms()))
        return near_pairs(points, self._slot, cutoff)

    def dockq_pairs(self, peptide: bool = False) -> tuple[Array, Array]:
        """DockQ's contacts, and the wider pairs that make up its interface."""
        first = self.structure.first_atom[self.rows]
        stop = np.where(self.present, self.structure.first_atom[self.rows + 1], first)
        near = near_residues(self.structure.xyz, first, stop, self._slot, dockq.INTERFACE)
        if peptide:
            return near.within(dockq.PEPTIDE_CONTACT), self.beta_contacts
        return near.within(dockq.CONTACT), near.pairs
