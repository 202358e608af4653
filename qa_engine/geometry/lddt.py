"""The local distance difference test (Mariani et al. 2013), eight models at a time."""

import numpy as np

from ..arrays import Array
from ..jit import as_index, kernel
from .blocks import aligned_zeros
from .fitting import load_point, squared_distance
from .lanes import WIDTH, if_less, load, sqrt, store
from .neighbours import near_pairs

_RADIUS = 15.0


class LddtReference:
    """The distances under 15 Å between a reference's points that lie in different residues."""

    def __init__(self, xyz: Array, residue: Array) -> None:
        self._near = near_pairs(xyz, residue, _RADIUS)
        self.counts = np.bincount(self._near.pairs.ravel(), minlength=len(xyz))

    def preserved(self, xyz: Array, places: Array) -> Array:
        """For each point of each model, how many of its distances it keeps, as a mean over the
        tolerances of 0.5, 1, 2 and 4 Å.

        `xyz` is (models, points, 3), NaN where absent. `places[m, p]` is the point of model m that
        stands for the reference's point p; the result is in the reference's order.
        """
        kept = np.empty(places.shape, np.float32)
        work = aligned_zeros((places.shape[1], 4, WIDTH))
        _count_preserved(xyz, np.ascontiguousarray(places, np.intp), *self._near, work, kept)
        return kept


@kernel
def _count_preserved(
    xyz: Array, places: Array, pairs: Array, distances: Array, work: Array, kept: Array
) -> None:
    """`work` holds a block for each point, a model in each lane; its fourth row takes the count."""
    for first in range(0, len(xyz), WIDTH):
        lanes = min(WIDTH, len(xyz) - first)
        for point in range(len(work)):
            for lane in range(lanes):
                place = places[first + lane, point]
                for axis in range(3):
                    work[point, axis, lane] = xyz[first + lane, place, axis]
                work[point, 3, lane] = 0.0
        for pair in range(len(pairs)):
            a, b = as_index(pairs[pair, 0]), as_index(pairs[pair, 1])
            error = (
                sqrt(squared_distance(load_point(work, a), load_point(work, b))) - distances[pair]
            )
            error = error * error
            share = if_less(error, 16.0, 0.25, 0.0) + if_less(error, 4.0, 0.25, 0.0)
            share += if_less(error, 1.0, 0.25, 0.0) + if_less(error, 0.25, 0.25, 0.0)
            for at in ((4 * a + 3) * WIDTH, (4 * b + 3) * WIDTH):
                store(work, at, load(work, at) + share)
        for point in range(len(work)):
            for lane in range(lanes):
                kept[first + lane, point] = work[point, 3, lane]
