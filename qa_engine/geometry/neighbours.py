"""Which points, and which residues, lie near each other."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..jit import as_single, kernel


class Neighbours(NamedTuple):
    pairs: Array  # (pairs, 2) int32, the lower index first
    distances: Array

    def within(self, cutoff: float) -> Array:
        return self.pairs[self.distances < cutoff]


def near_pairs(xyz: Array, group: Array, cutoff: float, radii: Array | None = None) -> Neighbours:
    """Points in different groups whose spheres come closer than `cutoff`. NaN is absent."""
    present = np.flatnonzero(~np.isnan(xyz[:, 0]))
    spheres = np.zeros((4, len(present)), np.float32)
    spheres[:3] = xyz[present].T
    if radii is not None:
        spheres[3] = radii[present]
    if len(present):  # sweeping along the longest axis meets the fewest distant points
        spheres[:3] = spheres[np.argsort(-np.ptp(spheres[:3], axis=1))]
    order = np.argsort(spheres[0])
    spheres, index = np.ascontiguousarray(spheres[:, order]), present[order].astype(np.int32)
    reach = spheres[0] + (cutoff + 2 * spheres[3].max(initial=0))
    stops = np.searchsorted(spheres[0], reach, side="right")
    groups, gaps = group[index].astype(np.int32), np.empty(len(index), np.float32)
    room = 64 * len(index) + 1
    while True:
        found = Neighbours(np.empty((room, 2), np.int32), np.empty(room, np.float32))
        count = _sweep(spheres, groups, index, stops, as_single(cutoff), gaps, *found)
        if count < room:
            return Neighbours(found.pairs[:count].copy(), found.distances[:count].copy())
        room = count + 1


@kernel
def _sweep(
    spheres: Array,
    group: Array,
    index: Array,
    stops: Array,
    cutoff: float,
    gaps: Array,
    pairs: Array,
    distances: Array,
) -> int:
    count = 0
    for i in range(len(index)):
        first, stop = i + 1, stops[i]
        x, y, z = spheres[0, first:stop], spheres[1, first:stop], spheres[2, first:stop]
        radii, groups = spheres[3, first:stop], group[first:stop]
        xi, yi, zi, radius, own = (
            spheres[0, i],
            spheres[1, i],
            spheres[2, i],
            spheres[3, i],
            group[i],
        )
        near = 0
        for j in range(len(x)):  # kept free of branches, so that it is vectorised
            dx, dy, dz = x[j] - xi, y[j] - yi, z[j] - zi
            gap = np.sqrt(dx * dx + dy * dy + dz * dz) - radius - radii[j]
            gaps[j] = gap if groups[j] != own else cutoff
            near += gaps[j] < cutoff
        if count + near >= len(pairs):
            count += near + 1
            continue
        for j in range(len(x) if near else 0):
            pairs[count, 0] = min(index[i], index[first + j])
            pairs[count, 1] = max(index[i], index[first + j])
            distances[count] = gaps[j]
            count += gaps[j] < cutoff
    return count


def near_residues(xyz: Array, first: Array, stop: Array, group: Array, cutoff: float) -> Neighbours:
    """Residues in different groups with atoms under `cutoff` apart, and their least distance.

    Residue r has the atoms xyz[first[r] : stop[r]], which may be none.
    """
    xyz, first, stop = np.ascontiguousarray(xyz), first.astype(np.intp), stop.astype(np.intp)
    spheres = np.full((len(first), 4), np.nan, np.float32)
    _enclose(xyz, first, stop, spheres)
    found = near_pairs(spheres[:, :3], group, cutoff, spheres[:, 3])
    _closest_approach(xyz, first, stop, *found)
    return Neighbours(found.within(cutoff), found.distances[found.distances < cutoff])


@kernel
def _enclose(xyz: Array, first: Array, stop: Array, spheres: Array) -> None:
    for residue in range(len(first)):
        if stop[residue] > first[residue]:
            for axis in range(3):
                total = 0.0
                for atom in range(first[residue], stop[residue]):
                    total += xyz[atom, axis]
                spheres[residue, axis] = total / (stop[residue] - first[residue])
            furthest = 0.0
            for atom in range(first[residue], stop[residue]):
                squared = 0.0
                for axis in range(3):
                    squared += (xyz[atom, axis] - spheres[residue, axis]) ** 2
                furthest = max(furthest, squared)
            spheres[residue, 3] = np.sqrt(furthest)


@kernel
def _closest_approach(xyz: Array, first: Array, stop: Array, pairs: Array, least: Array) -> None:
    for pair in range(len(pairs)):
        ours = xyz[first[pairs[pair, 0]] : stop[pairs[pair, 0]]]
        theirs = xyz[first[pairs[pair, 1]] : stop[pairs[pair, 1]]]
        best = np.float32(np.inf)
        for a in range(len(ours)):
            x, y, z = ours[a, 0], ours[a, 1], ours[a, 2]
            for b in range(len(theirs)):
                dx, dy, dz = theirs[b, 0] - x, theirs[b, 1] - y, theirs[b, 2] - z
                best = min(best, dx * dx + dy * dy + dz * dz)
        least[pair] = np.sqrt(best)
