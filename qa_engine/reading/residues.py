"""Atoms into residues: alternate locations, the atoms that scores use, and residue types."""

from functools import cache
from typing import NamedTuple

import gemmi
import numpy as np

from ..arrays import Array
from ..jit import kernel
from .atom_records import (
    ALTERNATE,
    ATOM_NAME,
    CHAIN,
    INSERTION,
    NUMBER,
    PIECE,
    RESIDUE_NAME,
    SEGMENT,
    Records,
    pack,
    unpack,
)

_ROLE_NAMES = ("N", "CA", "C", "O", "CB", "OXT", "P", "C4'", "C3'", "C1'", "O2'", "C2", "C4", "N9")
N, CA, C, O, CB, OXT, P, C4_SUGAR, C3_SUGAR, C1_SUGAR, O2_SUGAR, C2, C4, N9 = range(14)  # noqa: E741
_ROLES = np.array([pack(name) for name in _ROLE_NAMES])

OTHER, AMINO_ACID, NUCLEOTIDE = range(3)

# Protonation states and nucleotide names of CHARMM, Amber, GROMACS and CNS.
_FORCE_FIELD_NAMES = {
    **dict.fromkeys(("HID", "HIE", "HIP", "HSD", "HSE", "HSP"), "HIS"),
    "CYX": "CYS",
    "CYM": "CYS",
    "ASH": "ASP",
    "GLH": "GLU",
    "LYN": "LYS",
    "ARN": "ARG",
    "ADE": "A",
    "CYT": "C",
    "GUA": "G",
    "URA": "U",
    "URI": "U",
    "THY": "DT",
    "T": "DT",
    **{f"D{base}{end}": f"D{base}" for base in "ACGT" for end in "35"},
    **{f"{r}{base}{end}": base for r in ("R", "") for base in "ACGU" for end in ("3", "5", "")},
}


class ResidueType(NamedTuple):
    family: int
    letter: int  # ASCII code; a modified residue has its parent's, an unknown one X
    standard: bool
    deoxy: bool


@cache
def residue_type(packed_name: int) -> ResidueType:
    name = unpack(packed_name)
    known = gemmi.find_tabulated_residue(_FORCE_FIELD_NAMES.get(name, name))
    if not known or not (known.is_amino_acid() or known.is_nucleic_acid()):
        return ResidueType(OTHER, ord("X"), False, False)
    return ResidueType(
        AMINO_ACID if known.is_amino_acid() else NUCLEOTIDE,
        ord(known.one_letter_code.upper().strip() or "X"),
        known.is_standard(),
        known.kind == gemmi.ResidueKind.DNA,
    )


class Residues(NamedTuple):
    atoms: Records  # without second alternate locations
    first_atom: Array  # (residues + 1,)
    roles: Array  # (residues, 14): the index of atom N, CA, ... or -1


def group_residues(records: Records) -> Residues:
    """Find the residues. `records` is compacted in place."""
    size = len(records.labels)
    first_atom = np.empty(size + 1, np.int32)
    roles = np.empty((size, len(_ROLES)), np.int32)
    count = _group(*records, first_atom, roles)
    kept = first_atom[count]
    atoms = Records(records.labels[:kept], records.values[:kept])
    return Residues(atoms, first_atom[: count + 1], roles[:count])


@kernel
def _group(labels: Array, values: Array, first_atom: Array, roles: Array) -> int:
    kept = count = head = 0
    for atom in range(len(labels)):
        name = labels[atom, ATOM_NAME]
        role = 0
        while role < len(_ROLES) and _ROLES[role] != name:
            role += 1
        same = count > 0
        for column in (NUMBER, INSERTION, CHAIN, SEGMENT, PIECE):
            same = same and labels[atom, column] == labels[head, column]
        renamed = labels[atom, RESIDUE_NAME] != labels[head, RESIDUE_NAME]
        if same and labels[atom, ALTERNATE] != 0:
            seen = renamed
            for earlier in range(head, kept):
                seen = seen or labels[earlier, ATOM_NAME] == name
            if seen:
                continue
        if not same or renamed:
            head = first_atom[count] = kept
            for column in range(len(_ROLES)):
                roles[count, column] = -1
            count += 1
        if role < len(_ROLES) and roles[count - 1, role] < 0:
            roles[count - 1, role] = kept
        if kept != atom:
            for column in range(labels.shape[1]):
                labels[kept, column] = labels[atom, column]
            for column in range(4):
                values[kept, column] = values[atom, column]
        kept += 1
    first_atom[count] = kept
    return count
