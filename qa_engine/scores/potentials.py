"""DOPE-style and GOAP-style statistical potentials, from training/derive_potentials.py.

One walk over the atom pairs serves both to count pairs in experimental structures and to look up
their energies, so the two can never bin a pair differently.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..files import PARAMETERS
from ..geometry.blocks import aligned_zeros
from ..geometry.fitting import Point
from ..geometry.lanes import WIDTH, Lanes, absolute, floor, if_less, load, splat, sqrt, store
from ..geometry.neighbours import near_pairs
from ..geometry.protein import ATOM_TYPES, Protein
from ..jit import as_index, as_single, inlined, kernel

CUTOFF, BIN_WIDTH = 15.0, 0.5
DISTANCE_BINS = int(CUTOFF / BIN_WIDTH)
ANGLE_BINS = 12
# Angles are binned by coarser shells of distance, for want of data.
SHELL_EDGES = (4.0, 5.0, 6.0, 7.5, 9.0, 11.0, 13.0)
ANGLE_SEPARATION = 7  # residues along a chain
ANGLE_UNIT = 1 / 32  # kT for each step of the stored integers
THETA, PSI, CHI = (n * ANGLE_BINS for n in range(3))
DISTANCE_SHAPE = (ATOM_TYPES, ATOM_TYPES, DISTANCE_BINS)
ANGLE_SHAPE = (ATOM_TYPES, ATOM_TYPES, len(SHELL_EDGES) + 1, 3 * ANGLE_BINS)
DOPE, GOAP, CLASHES = range(3)

_REACH = (CUTOFF**2 - 0.01) ** 0.5  # so that rounding never reaches past the last bin
_CLASH, _LIKE_CLASH = 2.2, 1.8  # Å; closer than a short hydrogen bond, or than a disulfide


class Tables(NamedTuple):
    """Energies, or counts while deriving them."""

    by_distance: Array  # (*DISTANCE_SHAPE, 2): DOPE-style and DFIRE; counts use the first
    by_angle: Array  # ANGLE_SHAPE: θ and ψ of the second atom as the first sees it, and χ


@cache
def tables() -> Tables:
    with np.load(PARAMETERS / "potentials.npz") as stored:
        return Tables(stored["by_distance"].astype(np.float32), stored["by_angle"])


class PairEnergies(NamedTuple):
    residues: Array  # (pairs, 2)
    values: Array  # (pairs, 3): DOPE-style, GOAP-style, overlapping atom pairs

    def by_residue(self, count: int) -> Array:
        """(count, 3): half of each pair's values goes to each of its residues."""
        halves = np.repeat(self.values, 2, axis=0).T / 2
        return np.array([np.bincount(self.residues.ravel(), own, count) for own in halves]).T


def energies(protein: Protein) -> PairEnergies:
    return walk(protein, tables(), counting=False)


def walk(protein: Protein, own: Tables, *, counting: bool) -> PairEnergies:
    first = np.searchsorted(protein.residue, np.arange(len(protein.kinds) + 1))
    reach = np.nan_to_num(np.linalg.norm(protein.table - protein.beta()[:, None], axis=2)).max(
        axis=1
    )
    pairs = near_pairs(protein.beta(), np.arange(len(reach)), CUTOFF, reach).pairs
    # In this order, one kind of residue's rows of the tables stay in the processor's cache.
    pairs = pairs[np.lexsort((protein.kinds[pairs[:, 1]], pairs[:, 0], protein.kinds[pairs[:, 0]]))]
    starts = np.flatnonzero(np.diff(pairs[:, 0], prepend=-1, append=-1))
    separation = np.abs(np.diff(protein.position[pairs]))[:, 0]
    separation[protein.chain[pairs[:, 0]] != protein.chain[pairs[:, 1]]] = 999
    frames = protein.frames().reshape(-1, 9)
    atoms = np.c_[protein.xyz, frames, protein.types, frames.any(axis=1)].astype(np.float32)
    most = int(np.bincount(pairs[:, 0], np.diff(first)[pairs[:, 1]]).max(initial=0)) + WIDTH
    work = _Work(
        aligned_zeros((most // WIDTH, _SEPARATION + 1, WIDTH)),
        aligned_zeros((_CELLS + 6, most)),
        *np.zeros((2, most), np.uintp),
    )
    values = np.zeros((len(pairs), 3))
    flat = Tables(own.by_distance.reshape(-1, 2), own.by_angle.reshape(-1))
    _walk(atoms, first, pairs, starts, separation, flat, work, values, counting)
    return PairEnergies(pairs, values)


# Columns of the atoms and rows of their blocks: x, y, z, the three axes of the frame, and these.
_AXES, _TYPE, _HAS_FRAME, _SEPARATION = 3, 12, 13, 14
# Rows of what is found of each partner. Cells index the flattened tables, and are exact as floats.
_DISTANCE, _DISTANCE_CELL, _DISTANCE_COUNTS, _ANGLES_COUNT, _CLASHES, _CELLS = range(6)


class _Work(NamedTuple):
    partners: Array  # the atoms of the residues that one residue is paired with, in blocks
    found: Array
    pair: Array  # of each partner
    in_reach: Array


@kernel
def _walk(
    atoms: Array,
    first: Array,
    pairs: Array,
    starts: Array,
    separation: Array,
    own: Tables,
    work: _Work,
    values: Array,
    counting: bool,
) -> None:
    """`starts` bounds the runs of pairs that have the same first residue."""
    partners, found = work.partners, work.found
    for run in range(len(starts) - 1):
        count = np.uintp(0)
        for pair in range(starts[run], starts[run + 1]):
            for atom in range(first[pairs[pair, 1]], first[pairs[pair, 1] + 1]):
                slot = partners[count // np.uintp(WIDTH), :, count % np.uintp(WIDTH)]
                for row in range(_SEPARATION):
                    slot[row] = atoms[np.uintp(atom), row]
                slot[_SEPARATION] = separation[pair]
                work.pair[count] = pair
                count += np.uintp(1)
        residue = pairs[starts[run], 0]
        for atom in range(first[residue], first[residue + 1]):
            for block in range((as_index(count) + WIDTH - 1) // WIDTH):
                _bin_partners(atoms[atom], partners, block, found)
            reached = np.uintp(0)
            for n in range(count):  # without a branch, which would be mispredicted half the time
                work.in_reach[reached] = n
                reached += np.uintp(found[_DISTANCE, n] < as_single(_REACH))
            for n in work.in_reach[:reached]:
                if counting:
                    _count(own, found, n)
                else:
                    _look_up(own, found, n, values[work.pair[n]])


@inlined
def _count(own: Tables, found: Array, n: int) -> None:
    own.by_distance[np.uintp(found[_DISTANCE_CELL, n]), 0] += 1
    for angle in range(6 * as_index(found[_ANGLES_COUNT, n])):
        own.by_angle[np.uintp(found[_CELLS + angle, n])] += 1


@inlined
def _look_up(own: Tables, found: Array, n: int, values: Array) -> None:
    angular, cell = 0, np.uintp(np.int32(found[_DISTANCE_CELL, n]))
    for angle in range(5):  # the sixth is χ again, as the partner sees it
        angular += own.by_angle[np.uintp(np.int32(found[_CELLS + angle, n]))]
    counts, unit = found[_DISTANCE_COUNTS, n], found[_ANGLES_COUNT, n] * as_single(ANGLE_UNIT)
    values[DOPE] += counts * own.by_distance[cell, 0]
    values[GOAP] += counts * own.by_distance[cell, 1] + unit * as_single(angular)
    values[CLASHES] += found[_CLASHES, n]


@inlined
def _bin_partners(atom: Array, partners: Array, block: int, found: Array) -> None:
    """Where an atom's pairs with eight partners lie in the tables."""
    at, s = block * (_SEPARATION + 1) * WIDTH, splat(atom[_TYPE])
    t, apart = load(partners, at + _TYPE * WIDTH), load(partners, at + _SEPARATION * WIDTH)
    x, y, z = _loaded(partners, at, 0)
    x, y, z = x - atom[0], y - atom[1], z - atom[2]
    distance = sqrt(x * x + y * y + z * z)
    inverse = 1.0 / (distance + 1e-6)
    way = x * inverse, y * inverse, z * inverse
    shell = splat(0.0)
    for edge in SHELL_EDGES:
        shell += if_less(distance, edge, 0.0, 1.0)

    p, q = _splatted(atom, _AXES + 6), _loaded(partners, at, _AXES + 6)
    up_p, up_q = _dot(way, p), _dot(way, q)
    cross = p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]
    chi = CHI + _sector(_dot(p, q) - up_p * up_q, _dot(way, cross))
    psi_p = _sector(_dot(way, _splatted(atom, _AXES)), _dot(way, _splatted(atom, _AXES + 3)))
    psi_q = _sector(
        0.0 - _dot(way, _loaded(partners, at, _AXES)),
        0.0 - _dot(way, _loaded(partners, at, _AXES + 3)),
    )
    by_p = ((s * ATOM_TYPES + t) * ANGLE_SHAPE[2] + shell) * ANGLE_SHAPE[3]
    by_q = ((t * ATOM_TYPES + s) * ANGLE_SHAPE[2] + shell) * ANGLE_SHAPE[3]
    unbonded = if_less(apart, 2.0, if_less(3.0, distance, 1.0, 0.0), 1.0)  # bonds tell nothing
    clash = if_less(absolute(s - t), 0.5, _LIKE_CLASH, _CLASH)
    framed = atom[_HAS_FRAME] * load(partners, at + _HAS_FRAME * WIDTH)
    rows = (
        distance,
        (s * ATOM_TYPES + t) * DISTANCE_BINS + floor(distance * (1 / BIN_WIDTH)),
        unbonded,
        if_less(apart, ANGLE_SEPARATION, 0.0, framed),
        if_less(distance, clash, unbonded, 0.0),
        by_p + THETA + _band(up_p),
        by_q + THETA + _band(0.0 - up_q),
        by_p + PSI + psi_p,
        by_q + PSI + psi_q,
        by_p + chi,
        by_q + chi,
    )
    for row in range(len(rows)):
        store(found, row * found.shape[1] + block * WIDTH, rows[row])


@inlined
def _loaded(partners: Array, at: int, row: int) -> Point:
    at += row * WIDTH
    return load(partners, at), load(partners, at + WIDTH), load(partners, at + 2 * WIDTH)


@inlined
def _splatted(atom: Array, column: int) -> Point:
    return splat(atom[column]), splat(atom[column + 1]), splat(atom[column + 2])


@inlined
def _dot(a: Point, b: Point) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _sector(cosine: Lanes, sine: Lanes) -> Lanes:
    """Which twelfth of a circle a direction lies in; the two need no common scale of 1."""
    x, y = absolute(cosine), absolute(sine)
    within = if_less(0.57735 * x, y, 1.0, 0.0) + if_less(1.73205 * x, y, 1.0, 0.0)
    within = if_less(cosine, 0.0, 5.0 - within, within)
    return if_less(sine, 0.0, 11.0 - within, within)


@inlined
def _band(cosine: Lanes) -> Lanes:
    """Which of twelve bands of equal area."""
    band = floor((cosine + 1.0) * (ANGLE_BINS / 2))
    return if_less(band, 0.0, 0.0, if_less(band, ANGLE_BINS, band, ANGLE_BINS - 1))
