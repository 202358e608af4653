"""A polymer chain, and how a file's residues divide into chains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise
from typing import Literal, TypeAlias

import numpy as np

from ..arrays import Array

Polymer: TypeAlias = Literal["protein", "DNA", "RNA"]

# The furthest that neighbouring anchors (CA; C3' in nucleic acids) lie apart when bonded, in Å.
PEPTIDE_STEP = 4.5
NUCLEOTIDE_STEP = 8.5


@dataclass(frozen=True, eq=False)
class Chain:
    label: str  # unique within its model
    polymer: Polymer
    sequence: str
    residues: Array  # indices into the Structure's residues
    numbers: Array  # residue numbers as the file gives them
    anchors: Array  # (residues, 3) CA or C3'

    def __len__(self) -> int:
        return len(self.sequence)

    def unbonded(self) -> Array:
        """For each residue but the last, whether the next is too far off to be bonded to it."""
        limit = PEPTIDE_STEP if self.polymer == "protein" else NUCLEOTIDE_STEP
        return np.linalg.norm(np.diff(self.anchors, axis=0), axis=1) > limit

    def take(self, rows: Array) -> "Chain":
        return replace(
            self,
            sequence="".join(self.sequence[row] for row in rows),
            residues=self.residues[rows],
            numbers=self.numbers[rows],
            anchors=self.anchors[rows],
        )


def join_chains(parts: Sequence[Chain]) -> Chain:
    return replace(
        parts[0],
        sequence="".join(part.sequence for part in parts),
        residues=np.concatenate([part.residues for part in parts]),
        numbers=np.concatenate([part.numbers for part in parts]),
        anchors=np.concatenate([part.anchors for part in parts]),
    )


def with_unique_labels(chains: Sequence[Chain]) -> list[Chain]:
    """Unnamed chains get the first free letters; a second chain A becomes A2."""
    given = {chain.label for chain in chains}
    used: set[str] = set()
    labelled = []
    for chain in chains:
        label = chain.label
        if not label or label in used:
            options = (
                f"{label}{n + 2}" if label else chr(65 + n % 26) + str(n // 26 or "")
                for n in count()
            )
            label = next(option for option in options if option not in given | used)
        used.add(label)
        labelled.append(chain if label == chain.label else replace(chain, label=label))
    return labelled


def divide_into_chains(
    chain_id: Array,
    segment: Array,
    number: Array,
    insertion: Array,
    piece: Array,
    nucleic: Array,
    terminal: Array,
    anchors: Array,
) -> list[Array]:
    """The rows of each chain, given one row for each polymer residue of a model in file order.

    A new chain id always starts a chain. Every other mark is weak alone: programs write TER at
    gaps, segment columns hold stray text, and numbers may run back in a permuted protein. So
    those count only where the backbone is broken too.
    """
    step = number[1:] - number[:-1]
    new_id = chain_id[1:] != chain_id[:-1]
    regular = (step > 0) & (piece[1:] == piece[:-1]) & (segment[1:] == segment[:-1])
    starts = [0, *(np.flatnonzero(new_id) + 1).tolist()]
    if (  # the usual file, told quickly
        (new_id | (regular & (nucleic[1:] == nucleic[:-1]) & ~terminal[:-1])).all()
        and len(set(chain_id[starts].tolist())) == len(starts)
    ):
        return [np.arange(start, stop) for start, stop in pairwise([*starts, len(number)])]

    distance = np.linalg.norm(np.diff(anchors, axis=0), axis=1)
    reach = np.where(nucleic[1:], NUCLEOTIDE_STEP, PEPTIDE_STEP)
    could_be_gap = (step > 1) & (distance <= reach * step)
    new_segment = segment[1:] != segment[:-1]
    if new_segment.sum() > len(number) / 4:  # line numbers of the old PDB format
        new_segment[:] = False
    marked = (
        new_segment
        | (terminal[:-1] & (chain_id[1:] == 0))
        | ((piece[1:] != piece[:-1]) & ~could_be_gap)
        | (step < 0)
        | ((step == 0) & (insertion[1:] == insertion[:-1]))
    )
    ends = new_id | (nucleic[1:] != nucleic[:-1])
    ends |= marked & (distance > reach)
    bounds = [0, *(np.flatnonzero(ends) + 1), len(number)]

    chains: list[Array] = []
    latest: dict[tuple[int, int, bool], int] = {}
    for start, stop in pairwise(bounds):
        rows = np.arange(start, stop)
        identity = (chain_id[start], segment[start], nucleic[start])
        earlier = latest.get(identity)
        if earlier is not None:
            # Scripts move residues out of order: hetero residues to the end, a rebuilt loop last.
            both = np.concatenate([chains[earlier], rows])
            both = both[np.argsort(number[both], kind="stable")]
            seams = np.flatnonzero(np.diff(both >= start))
            gaps = np.diff(number[both])[seams]
            spans = np.linalg.norm(anchors[both[seams + 1]] - anchors[both[seams]], axis=1)
            if (spans <= reach[start - 1] * gaps).all() and (gaps == 1).any():
                chains[earlier] = both
                continue
        latest[identity] = len(chains)
        chains.append(rows)
    return chains
