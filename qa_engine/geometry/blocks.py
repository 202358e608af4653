"""Coordinates rearranged into the blocks of eight that the kernels read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .lanes import WIDTH


class BlockLayout(NamedTuple):
    """Where the points of each chain lie."""

    first_block: Array  # (chains + 1,)
    block: Array  # of each point
    lane: Array

    @classmethod
    def sequential(cls, lengths: Array) -> "BlockLayout":
        """Each block holds neighbouring points."""
        first = np.cumsum([0, *np.maximum(1, -(-lengths // WIDTH))])
        at = np.concatenate(
            [np.arange(n) + WIDTH * f for n, f in zip(lengths, first, strict=False)]
        )
        return cls(first, at // WIDTH, at % WIDTH)

    @classmethod
    def interleaved(cls, lengths: Sequence[int]) -> "BlockLayout":
        """A chain runs down lane 0, then down lane 1, and so on.

        So any one block samples the whole chain evenly, and any one lane is a fragment of it.
        """
        sizes = [max(1, -(-length // WIDTH)) for length in lengths]
        first = np.cumsum([0, *sizes])
        places = [divmod(np.arange(n), size) for n, size in zip(lengths, sizes, strict=True)]
        block = np.concatenate([rest + at for (_, rest), at in zip(places, first, strict=False)])
        return cls(first, block, np.concatenate([lane for lane, _ in places]))

    def pack(self, xyz: Array) -> tuple[Array, Array]:
        """From (models, points, 3), NaN where absent: (models, blocks, 4, 8) and the centres.

        Each model is centred, which keeps float32 sums of products exact enough.
        """
        blocks = aligned_zeros((len(xyz), int(self.first_block[-1]), 4, WIDTH))
        centres = np.zeros((len(xyz), 3))
        place = self.block * 4 * WIDTH + self.lane
        for start in range(0, len(xyz), 64):
            part = slice(start, start + 64)
            flat = blocks[part].reshape(len(xyz[part]), -1)
            present = ~np.isnan(xyz[part, :, 0])
            flat[:, place + 3 * WIDTH] = present
            for axis in range(3):
                values = np.where(present, xyz[part, :, axis], 0)
                centre = values.sum(axis=1, dtype=float) / np.maximum(present.sum(axis=1), 1)
                centres[part, axis] = centre
                flat[:, place + axis * WIDTH] = (values - centre[:, None]) * present
        return blocks, centres


def aligned_zeros(shape: tuple[int, ...]) -> Array:
    """float32 zeros that start on a cache line, so that no row of lanes straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size].reshape(shape)
