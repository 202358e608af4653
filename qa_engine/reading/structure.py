"""The text of a structure file into one Structure for each model in it."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from ..arrays import Array
from ..errors import PoolqaError
from . import limits
from . import residues as role
from .atom_records import (
    ATOM_NAME,
    BLOCK,
    CHAIN,
    HETERO,
    INSERTION,
    MODEL,
    NUMBER,
    PIECE,
    RESIDUE_NAME,
    SEGMENT,
    Records,
    pack,
    scan,
    unpack,
)
from .chains import (
    NUCLEOTIDE_STEP,
    PEPTIDE_STEP,
    Chain,
    Polymer,
    divide_into_chains,
    with_unique_labels,
)
from .residues import AMINO_ACID, NUCLEOTIDE, OTHER, group_residues, residue_type

_WATERS = [pack(name) for name in ("HOH", "WAT", "DOD", "TIP", "SOL", "H2O")]
ADDRESS = [SEGMENT, CHAIN, NUMBER, INSERTION]
_BYTE_ORDER_MARK, _NO_BREAK_SPACE = "\ufeff".encode(), "\u00a0".encode()


@lru_cache(maxsize=64)  # the models of a pool mostly have the same residues
def _residue_types(packed_names: bytes) -> Array:
    names, index = np.unique(np.frombuffer(packed_names, np.int64), return_inverse=True)
    return np.array([residue_type(name) for name in names.tolist()])[index]


class Structure:
    """The heavy atoms of one model, its residues, and the polymer chains among them."""

    def __init__(self, records: Records) -> None:
        atoms, self.first_atom, self.roles = group_residues(records)
        self.atom_labels = atoms.labels
        self.xyz = atoms.values[:, :3]
        self.bfactors = atoms.values[:, 3]
        self.labels = atoms.labels[self.first_atom[:-1]]  # of each residue
        types = _residue_types(self.labels[:, RESIDUE_NAME].tobytes())
        self.standard = types[:, 2].astype(bool)
        self.nucleic, self.anchor_atoms = self._find_anchors(types[:, 0])
        self.chains = self._find_chains(letters=types[:, 1].astype(np.uint8), deoxy=types[:, 3])

    def _find_anchors(self, family: Array) -> tuple[Array, Array]:
        """Each residue's CA or C3', or -1 if it is no part of a polymer."""
        has = self.roles >= 0
        unknown = family == OTHER
        amino = (family == AMINO_ACID) | (unknown & has[:, role.N] & has[:, role.C])
        nucleic = (family == NUCLEOTIDE) | (unknown & ~amino & has[:, role.C1_SUGAR])
        anchors = np.where(nucleic, self.roles[:, role.C3_SUGAR], self.roles[:, role.CA])
        anchors[~(amino | nucleic)] = -1
        # A free amino acid or ATP looks like a residue, but is bonded to no neighbour.
        doubtful = (anchors >= 0) & (unknown | (self.labels[:, HETERO] > 0))
        for residue in np.flatnonzero(doubtful):
            near = np.abs(self.labels[:, NUMBER] - self.labels[residue, NUMBER]) == 1
            near[max(residue - 1, 0) : residue + 2] = True
            near &= (anchors >= 0) & (nucleic == nucleic[residue])
            near &= self.labels[:, CHAIN] == self.labels[residue, CHAIN]
            distances = np.linalg.norm(self.xyz[anchors[near]] - self.xyz[anchors[residue]], axis=1)
            if (distances < (NUCLEOTIDE_STEP if nucleic[residue] else PEPTIDE_STEP)).sum() < 2:
                anchors[residue] = -1
        return nucleic, anchors

    def _find_chains(self, letters: Array, deoxy: Array) -> list[Chain]:
        polymer = np.flatnonzero(self.anchor_atoms >= 0).astype(np.int32)
        if len(polymer) == 0:
            return []
        labels = self.labels[polymer]
        anchors = self.xyz[self.anchor_atoms[polymer]]
        chain_id, segment, number = labels[:, CHAIN], labels[:, SEGMENT], labels[:, NUMBER]
        divided = divide_into_chains(
            chain_id, segment, number, labels[:, INSERTION], labels[:, PIECE],
            self.nucleic[polymer], self.roles[polymer, role.OXT] >= 0, anchors,
        )  # fmt: skip
        divided = [rows for rows in divided if len(rows) > 1]
        sharing_id = Counter(chain_id[rows[0]] for rows in divided)
        chains = []
        for rows in divided:
            members = polymer[rows]
            label = unpack(chain_id[rows[0]])
            if not label or sharing_id[chain_id[rows[0]]] > 1:
                steady = segment[rows[0]] == segment[rows[-1]]
                label = (unpack(segment[rows[0]]) if steady else "") or label
            sequence = letters[members].tobytes().decode()
            kind = self._polymer_of(members, deoxy)
            numbers = number[rows].astype(np.int32)
            chains.append(Chain(label, kind, sequence, members, numbers, anchors[rows]))
        return with_unique_labels(chains)

    def _polymer_of(self, members: Array, deoxy: Array) -> Polymer:
        if not self.nucleic[members[0]]:
            return "protein"
        has = self.roles[members] >= 0
        if has[:, role.C1_SUGAR].any():
            return "RNA" if has[:, role.O2_SUGAR].mean() > 0.5 else "DNA"
        return "DNA" if deoxy[members].any() else "RNA"

    @cached_property
    def in_polymer(self) -> Array:
        mask = np.zeros(len(self.labels), bool)
        for chain in self.chains:
            mask[chain.residues] = True
        return mask

    @cached_property
    def is_water(self) -> Array:
        return (self.labels[:, RESIDUE_NAME, None] == _WATERS).any(axis=1)

    def ligand_names(self) -> set[str]:
        """Ligands, ions and glycans."""
        if self.standard.all():
            return set()
        others = ~(self.in_polymer | self.standard | self.is_water)
        return {unpack(name) for name in set(self.labels[others, RESIDUE_NAME].tolist())}

    def beta_atoms(self) -> Array:
        """Each residue's CB, or its anchor where it has none."""
        beta = self.roles[:, role.CB]
        return np.where((beta >= 0) & ~self.nucleic, beta, self.anchor_atoms)

    def base_atoms(self, otherwise: Array) -> Array:
        """The atom that AlphaFold 3 measures a nucleotide's contacts from: C4 or C2 of the base."""
        purine = self.roles[:, role.N9] >= 0
        base = np.where(purine, self.roles[:, role.C4], self.roles[:, role.C2])
        return np.where(self.nucleic & (base >= 0), base, otherwise)

    def backbone_atoms(self) -> Array:
        """(residues, 4): N, CA, C, O, or P, C4', C3', C1'; -1 where absent."""
        peptide = self.roles[:, [role.N, role.CA, role.C, role.O]]
        sugar = self.roles[:, [role.P, role.C4_SUGAR, role.C3_SUGAR, role.C1_SUGAR]]
        return np.where(self.nucleic[:, None], sugar, peptide)

    def atoms_of(self, residues: Array) -> tuple[Array, Array]:
        """The atoms of some residues, and for each atom its residue's place among them."""
        first = self.first_atom[residues]
        sizes = self.first_atom[residues + 1] - first
        owner = np.repeat(np.arange(len(residues)), sizes)
        return np.arange(len(owner)) + (first - (np.cumsum(sizes) - sizes))[owner], owner

    def has_stacked_residues(self) -> bool:
        """Whether chains with the same id and numbers were sorted into each other."""
        alphas = np.count_nonzero(self.atom_labels[:, ATOM_NAME] == pack("CA"))
        labels = self.labels[self.roles[:, role.CA] >= 0]
        moved_on = labels[1:, NUMBER] != labels[:-1, NUMBER]
        if not moved_on.all():
            moved_on = (labels[1:, ADDRESS] != labels[:-1, ADDRESS]).any(axis=1)
        return bool(alphas > 1.2 * np.count_nonzero(moved_on) + 3)

    @cached_property
    def segments(self) -> Array:
        """Each residue's segment id, or its chain's label if no id tells the chains apart."""
        segments = self.labels[:, SEGMENT].copy()
        ids = [tuple(self.labels[chain.residues[0], [CHAIN, SEGMENT]]) for chain in self.chains]
        for chain, own in zip(self.chains, ids, strict=True):
            if ids.count(own) > 1:
                segments[chain.residues] = pack(chain.label)
        return segments


@dataclass(frozen=True)
class StructureFile:
    models: list[Structure]
    experimental: bool  # by its header


_EXPERIMENTAL = re.compile(
    rb"(?:EXPDTA|_exptl\.method)\s.{0,600}?"
    rb"(?:DIFFRACTION|NMR|ELECTRON MICROSCOPY|CRYSTALLOGRAPHY|SCATTERING)",
    re.S,
)


def parse(text: bytes) -> StructureFile:
    """Read PDB or mmCIF text. Raises PoolqaError with the cause if it holds no polymer."""
    if not text.isascii():  # as after a trip through a web page or a word processor
        text = text.replace(_BYTE_ORDER_MARK, b"").replace(_NO_BREAK_SPACE, b" ")
    models = [Structure(records) for records in _split_models(scan(text))]
    models = [model for model in models if model.chains]
    if not models:
        raise PoolqaError("no protein or nucleic acid chain (no CA or C3' atoms)")
    if models[0].has_stacked_residues():
        raise PoolqaError("several residues share each chain id and number; give each chain an id")
    first_atom = text.find(b"\nATOM")
    header = text[:first_atom] if first_atom > 0 else text
    return StructureFile(
        models, not text.startswith(b"ATOM") and bool(_EXPERIMENTAL.search(header))
    )


def _split_models(records: Records) -> list[Records]:
    """MODEL and END records part models, but files joined by hand also have them between chains."""
    labels, values = records
    block = labels[:, BLOCK]
    if block[0] == block[-1]:
        return [records]
    if (np.diff(block) != 0).sum() >= len(np.unique(block)):  # mmCIF rows sorted by chain first
        order = np.argsort(block, kind="stable")
        labels, values, block = labels[order], values[order], block[order]
    bounds = [0, *(np.flatnonzero(np.diff(block)) + 1), len(block)]
    numbered = np.count_nonzero(np.diff(labels[:, MODEL])) + 1
    limits.check(int(numbered), limits.MODELS, "models in one file", PoolqaError)
    starts = [0]
    for start, stop in pairwise(bounds[1:]):
        before, after = slice(starts[-1], start), slice(start, stop)
        if labels[start, MODEL] != labels[start - 1, MODEL] or _is_another_model(
            Records(labels[before], values[before]), Records(labels[after], values[after])
        ):
            starts.append(start)
    return [Records(labels[a:b], values[a:b]) for a, b in pairwise([*starts, len(block)])]


def _is_another_model(before: Records, after: Records) -> bool:
    """Whether a block repeats the residues before it, other than as a docked second copy."""
    traces = [np.isin(r.labels[:, ATOM_NAME], (pack("CA"), pack("C3'"))) for r in (before, after)]
    first, second = (
        set(map(tuple, records.labels[trace][:, [CHAIN, SEGMENT, NUMBER, RESIDUE_NAME]].tolist()))
        for records, trace in zip((before, after), traces, strict=True)
    )
    if len(first & second) <= 0.5 * len(second):
        return False
    if len({residue[:2] for residue in second}) > 1:
        return True
    points, others = before.values[traces[0], :3], after.values[traces[1], :3]
    closest = min(np.linalg.norm(points - point, axis=1).min() for point in others)
    return not 3.0 < closest < 8.0
