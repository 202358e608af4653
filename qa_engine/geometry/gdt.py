"""GDT-TS and RMSD of two sets of paired points."""

import numpy as np

from ..arrays import Array
from ..jit import as_index, kernel
from .blocks import BlockLayout, aligned_zeros
from .fitting import (
    QUEUED,
    ROW,
    load_mask,
    load_point,
    load_transform,
    moved,
    queue_pair,
    solve,
    squared_distance,
    sum_queue,
)
from .lanes import WIDTH, if_less, load, splat, total

_CUTOFFS = np.array([1.0, 2.0, 4.0, 8.0])
# Each fit takes the points within this multiple of the cutoff: loosely at first, then strictly.
_LOOSENESS = np.array([2.0, 1.5, 1.3, 1.15, 1.1, 1.05, 1.0, 1.0])
_WINDOWS_OF_ONE_SIZE = 32


def gdt_ts_and_rmsd(model: Array, reference: Array) -> tuple[float, float]:
    """Both are (residues, 3), NaN where absent. GDT-TS is a share of the reference's residues."""
    shared = ~np.isnan(model[:, 0] + reference[:, 0])
    size = int(shared.sum())
    if size == 0:
        return 0.0, np.nan
    layout = BlockLayout.sequential(np.array([size]))
    points, _ = layout.pack(np.stack([model[shared], reference[shared]]))
    windows = [(0, size)]
    length = size
    while (length := length // 2) >= 4:
        starts = np.linspace(0, size - length, min(_WINDOWS_OF_ONE_SIZE, 2 * size // length))
        windows += [(start, start + length) for start in starts.astype(int)]
    moments, transforms = (aligned_zeros((len(windows) + WIDTH, ROW)) for _ in range(2))
    queue, most = aligned_zeros((points.shape[1], QUEUED)), np.zeros(len(_CUTOFFS))
    index = np.arange(points.shape[1] * WIDTH, dtype=np.float32)
    squares = _search(
        points[0], points[1], np.array(windows), index, moments, transforms, queue, most
    )
    return most.mean() / (~np.isnan(reference[:, 0])).sum(), float(np.sqrt(squares / size))


@kernel
def _search(
    a: Array,
    b: Array,
    windows: Array,
    index: Array,
    moments: Array,
    transforms: Array,
    queue: Array,
    most: Array,
) -> float:
    """Fill `most` with the most points within each cutoff; return the least sum of squares."""
    least = np.inf
    for level in range(len(_CUTOFFS)):
        limit = _CUTOFFS[level] ** 2
        for step in range(-1, len(_LOOSENESS)):
            scale = 1.0 / (limit * _LOOSENESS[max(step, 0)] ** 2)
            for row in range(len(windows)):
                transform = load_transform(transforms, row)
                inside = squares = splat(0.0)
                for block in range(len(a)):
                    p, q, mask = load_point(a, block), load_point(b, block), load_mask(a, block)
                    squared = squared_distance(moved(transform, p), q)
                    if step < 0:
                        place = load(index, block * WIDTH)
                        weight = if_less(place, windows[row, 1], mask, 0.0)
                        weight = if_less(place, windows[row, 0], 0.0, weight)
                    else:
                        excess = squared * scale * squared * scale
                        weight = mask / (1.0 + excess * excess * excess)
                    queue_pair(queue, block, weight, p, q)
                    inside += if_less(squared, limit, mask, 0.0)
                    squares += mask * squared
                sum_queue(queue, len(a), moments, row)
                if step >= 0:
                    most[level] = max(most[level], total(inside))
                    least = min(least, total(squares))
            solve(moments, transforms, as_index(0), len(windows))
    return least
