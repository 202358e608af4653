"""DOPE-style and GOAP-style statistical potentials, from training/derive_potentials.py.

One walk over the atom pairs serves both to count pairs in experimental structures and to look up
their energies, so the two can never bin a pair differently.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..files import PARAMETERS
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

_SHELL = np.searchsorted(SHELL_EDGES, np.arange(DISTANCE_BINS) * BIN_WIDTH, side="right")
_CLASH = 2.2  # Å; closer than a short hydrogen bond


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
    # In this order, one residue's rows of the tables stay in the processor's cache.
    pairs = pairs[np.argsort(protein.kinds[pairs] @ [32, 1], kind="stable")]
    separation = np.abs(np.diff(protein.position[pairs]))[:, 0]
    separation[protein.chain[pairs[:, 0]] != protein.chain[pairs[:, 1]]] = 999
    atoms = np.c_[protein.xyz, protein.frames().reshape(-1, 9)].astype(np.float32)
    values = np.empty((len(pairs), 3))
    _walk(atoms, protein.types, first, pairs, separation, *own, values, counting)
    return PairEnergies(pairs, values)


@inlined
def _sector(cosine: float, sine: float) -> int:
    """Which twelfth of a circle a direction lies in; the two need no common scale of 1."""
    x, y = abs(cosine), abs(sine)
    within = as_index(y > as_single(0.57735) * x) + as_index(y > as_single(1.73205) * x)
    within = 5 - within if cosine < 0 else within
    return 11 - within if sine < 0 else within


@inlined
def _band(cosine: float) -> int:
    """Which of twelve bands of equal area."""
    return max(
        0, min(as_index((cosine + as_single(1)) * as_single(ANGLE_BINS / 2)), ANGLE_BINS - 1)
    )


@kernel
def _walk(
    atoms: Array,
    types: Array,
    first: Array,
    pairs: Array,
    separation: Array,
    by_distance: Array,
    by_angle: Array,
    found: Array,
    counting: bool,
) -> None:
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        dope = dfire = as_single(0)
        angular = clashes = 0
        for a in range(first[i], first[i + 1]):
            p, s = atoms[a], np.uintp(types[a])
            for b in range(first[j], first[j + 1]):
                q, t = atoms[np.uintp(b)], np.uintp(types[np.uintp(b)])
                x, y, z = q[0] - p[0], q[1] - p[1], q[2] - p[2]
                squared = x * x + y * y + z * z
                if not squared < as_single(CUTOFF**2 - 0.01):
                    continue
                distance = np.sqrt(squared)
                slot = np.uintp(distance * as_single(1 / BIN_WIDTH))
                if counting:
                    by_distance[s, t, slot, 0] += 1
                elif separation[pair] > 1 or distance > 3:  # bonded atoms tell nothing
                    dope += by_distance[s, t, slot, 0]
                    dfire += by_distance[s, t, slot, 1]
                    clashes += distance < _CLASH and not (s == t and distance > 1.8)
                if separation[pair] < ANGLE_SEPARATION:
                    continue
                turn_p, turn_q = (
                    p[6] ** 2 + p[7] ** 2 + p[8] ** 2,
                    q[6] ** 2 + q[7] ** 2 + q[8] ** 2,
                )
                if turn_p * turn_q == 0:
                    continue
                inverse = as_single(1) / (distance + as_single(1e-6))
                x, y, z = x * inverse, y * inverse, z * inverse
                up_p, up_q = x * p[9] + y * p[10] + z * p[11], x * q[9] + y * q[10] + z * q[11]
                psi_p = _sector(x * p[3] + y * p[4] + z * p[5], x * p[6] + y * p[7] + z * p[8])
                psi_q = _sector(-x * q[3] - y * q[4] - z * q[5], -x * q[6] - y * q[7] - z * q[8])
                chi = _sector(
                    p[9] * q[9] + p[10] * q[10] + p[11] * q[11] - up_p * up_q,
                    x * (p[10] * q[11] - p[11] * q[10])
                    + y * (p[11] * q[9] - p[9] * q[11])
                    + z * (p[9] * q[10] - p[10] * q[9]),
                )
                shell = np.uintp(_SHELL[slot])
                seen_by_p, seen_by_q = by_angle[s, t, shell], by_angle[t, s, shell]
                theta_p, theta_q = np.uintp(THETA + _band(up_p)), np.uintp(THETA + _band(-up_q))
                at_p, at_q, twist = (
                    np.uintp(PSI + psi_p),
                    np.uintp(PSI + psi_q),
                    np.uintp(CHI + chi),
                )
                if counting:
                    for cell in (theta_p, at_p, twist):
                        seen_by_p[cell] += 1
                    for cell in (theta_q, at_q, twist):
                        seen_by_q[cell] += 1
                else:
                    angular += seen_by_p[theta_p] + seen_by_p[at_p] + seen_by_p[twist]
                    angular += seen_by_q[theta_q] + seen_by_q[at_q]
        found[pair, DOPE] = dope
        found[pair, GOAP] = dfire + ANGLE_UNIT * angular
        found[pair, CLASHES] = clashes
