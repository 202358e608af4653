"""The protein residues of one model, with typed atoms: what the single-model features see."""

from functools import cached_property

import numpy as np

from ..arrays import Array
from ..reading.atom_records import ATOM_NAME, pack
from ..reading.structure import Structure
from .burial import BACKBONE_RADII, BURIED, LARGEST_AREA, SIDE_CHAIN_RADIUS, accessible_area
from .neighbours import near_pairs
from .secondary_structure import secondary_structure

# Each side chain as bonds from an atom to the one before it.
_SIDE_CHAINS = {
    "A": "", "C": "SG-CB", "D": "CG-CB OD1-CG OD2-CG", "E": "CG-CB CD-CG OE1-CD OE2-CD",
    "F": "CG-CB CD1-CG CD2-CG CE1-CD1 CE2-CD2 CZ-CE1", "G": "",
    "H": "CG-CB ND1-CG CD2-CG CE1-ND1 NE2-CD2", "I": "CG1-CB CG2-CB CD1-CG1",
    "K": "CG-CB CD-CG CE-CD NZ-CE", "L": "CG-CB CD1-CG CD2-CG", "M": "CG-CB SD-CG CE-SD",
    "N": "CG-CB OD1-CG ND2-CG", "P": "CG-CB CD-CG", "Q": "CG-CB CD-CG OE1-CD NE2-CD",
    "R": "CG-CB CD-CG NE-CD CZ-NE NH1-CZ NH2-CZ", "S": "OG-CB", "T": "OG1-CB CG2-CB",
    "V": "CG1-CB CG2-CB",
    "W": "CG-CB CD1-CG CD2-CG NE1-CD1 CE2-CD2 CE3-CD2 CZ2-CE2 CZ3-CE3 CH2-CZ2",
    "Y": "CG-CB CD1-CG CD2-CG CE1-CD1 CE2-CD2 CZ-CE1 OH-CZ",
}  # fmt: skip
LETTERS = "".join(_SIDE_CHAINS)
_MOST_ATOMS = 14


def _topology() -> tuple[Array, Array, Array, Array]:
    """By residue type and the atom's place in it: its name, type, and its frame's atoms."""
    names = np.zeros((len(LETTERS) + 1, _MOST_ATOMS), np.int64)
    frames = np.zeros((*names.shape, 2), np.intp)
    for row, (letter, bonds) in enumerate([*_SIDE_CHAINS.items(), ("X", "")]):
        before = {"N": "CA", "CA": "N", "C": "CA", "O": "C"} | (
            {} if letter == "G" else {"CB": "CA"}
        )
        before |= dict(bond.split("-") for bond in bonds.split())
        order = list(before)
        for place, (name, parent) in enumerate(before.items()):
            names[row, place] = pack(name)
            frames[row, place] = (
                order.index(parent),
                order.index("C" if place < 2 else before[parent]),
            )
    types = np.cumsum(names != 0).reshape(names.shape) - 1
    types[-1] = types[0]  # an unknown residue counts as alanine
    return names, types, frames, (names != 0).sum(axis=1)


_NAMES, _TYPES, _FRAMES, ATOM_COUNTS = _topology()
ATOM_TYPES = int(_TYPES.max()) + 1  # 167
_ROW_OF_LETTER = np.array([LETTERS.find(chr(code)) for code in range(128)])
_LARGEST_AREA = np.array([*map(LARGEST_AREA.get, LETTERS), 180])
_CROWDED = 18  # CA atoms within 10 Å of a buried residue's


def residue_kinds(sequence: str) -> Array:
    """Each residue's place in LETTERS; -1 if it is none of them."""
    return _ROW_OF_LETTER[np.frombuffer(sequence.encode(), np.uint8)]


class Protein:
    """`rows` are residues of the structure in chain order; `position` counts along each chain."""

    def __init__(
        self, structure: Structure, rows: Array, kinds: Array, chain: Array, position: Array
    ) -> None:
        self.kinds, self.chain, self.position = kinds, chain, position
        atoms, owner = structure.atoms_of(rows)
        matches = _NAMES[kinds[owner]] == structure.atom_labels[atoms, ATOM_NAME][:, None]
        known = np.flatnonzero(matches.any(axis=1))[::-1]
        self.table = np.full(
            (len(rows), _MOST_ATOMS, 3), np.nan, np.float32
        )  # N, CA, C, O, CB, ...
        self.table[owner[known], matches[known].argmax(axis=1)] = structure.xyz[atoms[known]]
        self.residue, self.place = np.nonzero(~np.isnan(self.table[:, :, 0]))
        self.xyz = self.table[self.residue, self.place]
        self.types = _TYPES[kinds[self.residue], self.place]

    @classmethod
    def of(cls, structure: Structure) -> "Protein":
        chains = [chain for chain in structure.chains if chain.polymer == "protein"]
        position = [
            np.cumsum(np.r_[0, np.where(c.unbonded(), np.maximum(np.diff(c.numbers), 2), 1)])
            for c in chains
        ]
        return cls(
            structure,
            np.concatenate([chain.residues for chain in chains]),
            residue_kinds("".join(chain.sequence for chain in chains)),
            np.repeat(np.arange(len(chains)), [len(chain) for chain in chains]),
            np.concatenate(position),
        )

    @cached_property
    def completeness(self) -> Array:
        """The share of each residue's atoms that are there."""
        return np.bincount(self.residue, minlength=len(self.kinds)) / ATOM_COUNTS[self.kinds]

    def beta(self) -> Array:
        """CB, or CA where there is none."""
        return np.where(np.isnan(self.table[:, 4]), self.table[:, 1], self.table[:, 4])

    def frames(self) -> Array:
        """(atoms, 3, 3): each atom's x, y and z axes; zeros where its neighbours are absent."""
        anchors = _FRAMES[self.kinds[self.residue], self.place]
        z, x = (self.table[self.residue, anchors[:, n]] - self.xyz for n in range(2))
        z /= np.maximum(np.linalg.norm(z, axis=1, keepdims=True), 1e-6)
        y = np.cross(z, x)
        y /= np.maximum(np.linalg.norm(y, axis=1, keepdims=True), 1e-6)
        frames = np.stack([np.cross(y, z), y, z], axis=1)
        return np.where(np.isnan(y[:, :1, None]), np.float32(0), frames)

    def secondary_structure(self) -> Array:
        return secondary_structure(self.table[:, :4], self.chain, self.kinds == LETTERS.index("P"))

    def accessibility(self) -> Array:
        """Of each residue, as a share of its largest possible area."""
        radii = np.array([*BACKBONE_RADII, SIDE_CHAIN_RADIUS])[np.minimum(self.place, 4)]
        area = np.bincount(self.residue, accessible_area(self.xyz, radii), len(self.kinds))
        return area / _LARGEST_AREA[self.kinds]

    def buried(self) -> Array:
        if self.completeness.mean() > 0.8:
            return self.accessibility() < BURIED
        # Without side chains every residue looks exposed, so neighbours are counted instead.
        near = near_pairs(self.table[:, 1], np.arange(len(self.kinds)), 10.0).pairs
        return np.bincount(near.ravel(), minlength=len(self.kinds)) >= _CROWDED
