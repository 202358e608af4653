"""Solvent accessibility, by test points on each atom's sphere (Shrake and Rupley 1973)."""

import numpy as np

from ..arrays import Array
from ..jit import as_index, kernel
from .blocks import aligned_zeros
from .fitting import load_point
from .lanes import WIDTH, if_less, load, splat, store, total
from .neighbours import near_pairs

BURIED = 0.25  # relative accessibility
_PROBE = 1.4
_POINTS = 96
# Å² of a residue in an extended tripeptide (Rost and Sander 1994).
LARGEST_AREA = dict(
    zip(
        "ACDEFGHIKLMNPQRSTVWY",
        (106, 135, 163, 194, 197, 84, 184, 169, 205, 164, 188, 157,
         136, 198, 248, 130, 142, 142, 227, 222),
        strict=True,
    )
)  # fmt: skip
BACKBONE_RADII, SIDE_CHAIN_RADIUS = (1.65, 1.87, 1.76, 1.4), 1.8  # DSSP's, for N, CA, C, O


def _sphere() -> Array:
    z = np.linspace(1, -1, 2 * _POINTS + 1)[1::2]
    turn = np.pi * (3 - np.sqrt(5)) * np.arange(_POINTS)
    blocks = aligned_zeros((_POINTS // WIDTH, 4, WIDTH))
    points = np.stack([np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z])
    blocks[:, :3] = points.reshape(3, -1, WIDTH).transpose(1, 0, 2)
    return blocks


def accessible_area(xyz: Array, radii: Array) -> Array:
    """Of each atom, in Å²."""
    # The points lie along the molecule's own axes, so that its orientation changes nothing.
    centred = xyz - xyz.mean(axis=0, dtype=float)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1]
    along = np.ascontiguousarray(along * np.where((along**3).sum(axis=0) < 0, -1, 1), np.float32)
    reach = (radii + _PROBE).astype(np.float32)
    pairs = near_pairs(along, np.arange(len(xyz)), 0.0, reach).pairs
    covered, shares = aligned_zeros((len(xyz), _POINTS)), np.empty(len(xyz))
    _cover(along, reach, pairs, _sphere(), covered, shares)
    return 4 * np.pi * reach**2 * shares


@kernel
def _cover(
    xyz: Array, reach: Array, pairs: Array, sphere: Array, covered: Array, shares: Array
) -> None:
    for pair in range(2 * len(pairs)):
        a, b = as_index(pairs[pair >> 1, pair & 1]), as_index(pairs[pair >> 1, 1 - (pair & 1)])
        x, y, z = xyz[b, 0] - xyz[a, 0], xyz[b, 1] - xyz[a, 1], xyz[b, 2] - xyz[a, 2]
        # b covers the points of a that lie beyond a plane.
        plane = (x * x + y * y + z * z + reach[a] ** 2 - reach[b] ** 2) / (reach[a] + reach[a])
        for block in range(_POINTS // WIDTH):
            point, at = load_point(sphere, block), a * _POINTS + block * WIDTH
            height = point[0] * x + point[1] * y + point[2] * z
            # Counting, since a conditional store is several times slower on AMD's processors.
            store(covered, at, load(covered, at) + if_less(height, plane, 0.0, 1.0))
    for atom in range(len(xyz)):
        count = splat(0.0)
        for block in range(_POINTS // WIDTH):
            count += if_less(load(covered, atom * _POINTS + block * WIDTH), 0.5, 1.0, 0.0)
        shares[atom] = total(count) / _POINTS
