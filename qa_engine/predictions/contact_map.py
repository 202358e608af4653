"""One table of contact probabilities for a whole target."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from ..reading.pool import Target

SequencePair = tuple[int, int]  # two entities, the lower index first


@dataclass
class ContactMap:
    """For each pair of sequences that has a source: how likely two residues are to touch."""

    target: Target
    blocks: dict[SequencePair, Array] = field(default_factory=dict)
    sources: dict[SequencePair, str] = field(default_factory=dict)

    def set(self, rows: int, columns: int, block: Array, source: str) -> None:
        if rows == columns:  # which copy is which is arbitrary, and a list may hold one triangle
            block = np.maximum(block, block.T)
        pair = (min(rows, columns), max(rows, columns))
        self.blocks[pair] = block if rows <= columns else block.T
        self.sources[pair] = source

    def probability(self, places: Array) -> Array:
        """Of each pair of places, the lower first; NaN where its sequences have no source."""
        target = self.target
        entity, position = target.slot_entity[target.slot[places]], target.position[places]
        found = np.full(len(places), np.nan, np.float32)
        for (first, second), block in self.blocks.items():
            own = (entity[:, 0] == first) & (entity[:, 1] == second)
            found[own] = block[position[own, 0], position[own, 1]]
        return found

    @property
    def source(self) -> str:
        return "; ".join(source for source, _ in Counter(self.sources.values()).most_common())
