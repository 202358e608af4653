"""Laying one chain on a known sequence. Residue numbers may guide this, but never decide it."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..arrays import Array
from .chains import Chain

if TYPE_CHECKING:
    from Bio.Align import PairwiseAligner

_BREAK = "*"
_UNKNOWN = ord("X")
_LONGEST_TAG = 40


class Placement(NamedTuple):
    positions: Array  # for each residue of the chain, its place in the known sequence or -1
    matches: int
    conflicts: int  # places where both have a residue and the two differ

    @property
    def runs(self) -> int:
        """In how many unbroken stretches the two are paired."""
        paired = np.flatnonzero(self.positions >= 0)
        return 1 + int(((np.diff(paired) > 1) | (np.diff(self.positions[paired]) > 1)).sum())


def codes(sequence: str) -> Array:
    return np.frombuffer(sequence.encode("ascii"), np.uint8)


def place(chain: Chain, known: str, known_numbers: Array | None = None) -> Placement:
    """Pair a chain's residues with those of `known`, which is numbered 1, 2, ... by default."""
    size = len(chain)
    if chain.sequence == known:
        return Placement(np.arange(size), size, 0)
    numbers = np.arange(1, len(known) + 1) if known_numbers is None else known_numbers
    start = known.find(chain.sequence)
    if start >= 0 and (np.diff(chain.numbers) == 1).all():
        stated = int(np.argmax(numbers == chain.numbers[0]))  # settles which repeat is meant
        return Placement(
            (stated if known.startswith(chain.sequence, stated) else start) + np.arange(size),
            size,
            0,
        )
    if (np.diff(numbers) > 0).all() and (np.diff(chain.numbers) > 0).all():
        index = np.minimum(np.searchsorted(numbers, chain.numbers), len(known) - 1)
        numbered = _judge(chain, known, np.where(numbers[index] == chain.numbers, index, -1))
        overlap = min(size, len(known))
        if numbered.conflicts == 0 and numbered.matches > 0.5 * overlap:
            return numbered
        if numbered.matches >= max(0.9 * overlap, overlap - 2) and size == len(known):
            return numbered
    return _align(chain, known)


def _judge(chain: Chain, known: str, positions: Array) -> Placement:
    paired = positions >= 0
    ours, theirs = codes(chain.sequence)[paired], codes(known)[positions[paired]]
    differ = (ours != theirs) & (ours != _UNKNOWN) & (theirs != _UNKNOWN)
    return Placement(positions, int((ours == theirs).sum()), int(differ.sum()))


@cache
def _aligner() -> "PairwiseAligner":
    from Bio.Align import PairwiseAligner, substitution_matrices

    alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ" + _BREAK
    scores = np.where(np.eye(len(alphabet)), 2.0, -3.0)
    for neutral in map(alphabet.index, ("X", _BREAK)):
        scores[neutral, :] = scores[:, neutral] = 0.0
    aligner = PairwiseAligner()
    aligner.substitution_matrix = substitution_matrices.Array(alphabet, dims=2, data=scores)
    aligner.open_gap_score, aligner.extend_gap_score, aligner.end_gap_score = -4.0, -0.01, 0.0
    return aligner


def _align(chain: Chain, known: str) -> Placement:
    # A neutral marker at each break in the backbone must be put somewhere, and costs nothing only
    # in a gap. That draws the gap to the break where the letters alone would allow several places.
    breaks = np.flatnonzero(chain.unbonded()) + 1
    if len(breaks) > len(chain) / 4:  # a coarse or unphysical model
        breaks = breaks[:0]
    marked = np.insert(codes(chain.sequence), breaks, ord(_BREAK))
    theirs, ours = _aligner().align(known, marked.tobytes().decode())[0].indices
    positions = theirs[ours >= 0][marked != ord(_BREAK)]
    placement = _judge(chain, known, positions)
    if placement.matches == 0:
        return placement

    # Between two agreeing residues, what both have but do not share is a conflict, however the
    # aligner drew it. Past the outermost ones it may be a different tag instead.
    ours, theirs = codes(chain.sequence), codes(known)
    agreed = np.flatnonzero((positions >= 0) & (ours == theirs[positions]))
    agreed = _without_chance_ends(agreed, positions, len(chain))
    own, other = np.r_[-1, agreed, len(chain)], np.r_[-1, positions[agreed], len(known)]
    conflicts = 0
    for run in np.flatnonzero((np.diff(own) > 1) & (np.diff(other) > 1)):
        left, right = slice(own[run] + 1, own[run + 1]), slice(other[run] + 1, other[run + 1])
        sizes = (left.stop - left.start, right.stop - right.start)
        if sizes[0] == sizes[1]:
            positions[left] = np.arange(right.start, right.stop)
            wild = (ours[left] == _UNKNOWN) | (theirs[right] == _UNKNOWN)
            conflicts += int(((ours[left] != theirs[right]) & ~wild).sum())
        elif run in (0, len(own) - 2) and min(sizes) <= min(_LONGEST_TAG, len(agreed) / 3):
            positions[left] = -1
        elif ((breaks >= left.start) & (breaks <= left.stop)).any():
            positions[left] = -1  # each lacks residues here that the other has
        else:
            conflicts += min(
                int((ours[left] != _UNKNOWN).sum()), int((theirs[right] != _UNKNOWN).sum())
            )
    return Placement(positions, len(agreed), conflicts)


def _without_chance_ends(agreed: Array, positions: Array, size: int) -> Array:
    """Two different tags share a letter here and there; an end is real from a run of five on."""
    in_step = (np.diff(agreed) == 1) & (np.diff(positions[agreed]) == 1)
    runs: Array | list[int] = (
        np.flatnonzero(np.convolve(in_step, np.ones(4), "valid") == 4) if len(in_step) > 3 else []
    )
    if len(runs) == 0:
        return agreed
    first, last = runs[0], runs[-1] + 4
    if agreed[first] == first:  # nothing before the run disagrees
        first = 0
    if size - agreed[last] == len(agreed) - last:
        last = len(agreed) - 1
    return agreed[first : last + 1]


def extend(known: str, known_numbers: Array, chain: Chain, positions: Array) -> tuple[str, Array]:
    """`known` and its numbers, with the residues added that only the chain has."""
    paired = np.flatnonzero(positions >= 0)
    letters = codes(known).copy()
    unknown = paired[letters[positions[paired]] == _UNKNOWN]
    letters[positions[unknown]] = codes(chain.sequence)[unknown]
    new = np.flatnonzero(positions < 0)
    before = np.maximum.accumulate(positions)[new] + 1
    numbers = np.insert(known_numbers, before, chain.numbers[new])
    return np.insert(letters, before, codes(chain.sequence)[new]).tobytes().decode(), numbers
