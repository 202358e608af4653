"""The distinct sequences among some chains, and which chain is a copy of which."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from ..arrays import Array
from .alignment import Placement, extend, place
from .chains import Chain, Polymer
from .models import Model

_WORD = 6
# How much of the shorter chain two copies share. Peptides that tile a protein overlap too.
_OVERLAP, _SHORT_OVERLAP = 0.6, 0.8
_SHORT = 50
_STRAY_CONFLICTS = 2
_STRAY_SHARE = 0.1

ChainKey: TypeAlias = tuple[Polymer, str]


@dataclass(eq=False)
class Entity:
    """One distinct sequence: every residue that any copy of it has."""

    polymer: Polymer
    sequence: str
    numbers: Array
    copies: int = 0  # that a FASTA file states
    _placed: dict[tuple[str, bytes], Placement] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, chain: Chain) -> "Entity":
        return cls(chain.polymer, chain.sequence, chain.numbers)

    def place(self, chain: Chain) -> Placement:
        key = (chain.sequence, chain.numbers.tobytes())
        if key not in self._placed:
            self._placed[key] = place(chain, self.sequence, self.numbers)
        return self._placed[key]

    def grow(self, chain: Chain) -> None:
        sequence, self.numbers = extend(
            self.sequence, self.numbers, chain, self.place(chain).positions
        )
        if sequence != self.sequence:
            self.sequence = sequence
            self._placed.clear()

    def agrees(self, chain: Chain, conflicts: int = 0) -> bool:
        if chain.polymer != self.polymer:
            return False
        if chain.sequence == self.sequence:
            return True
        found = self.place(chain)
        shorter = min(len(chain), len(self.sequence))
        # With enough gaps, any short chain can be threaded through a long one.
        chance_run = 8 if self.polymer == "protein" else 16
        explained = 1 + int((np.diff(chain.numbers) > 1).sum())
        return (
            found.conflicts <= conflicts
            and found.matches >= shorter * (_OVERLAP if shorter > _SHORT else _SHORT_OVERLAP)
            and found.runs <= max(explained, found.matches / chance_run)
        )


def key_of(chain: Chain) -> ChainKey:
    return chain.polymer, chain.sequence


def _words(sequence: str, step: int = 1) -> set[str]:
    return {sequence[at : at + _WORD] for at in range(0, len(sequence) - _WORD + 1, step)}


def find_entities(models: Sequence[Model]) -> dict[ChainKey, Entity]:
    """Chains are one entity when they agree wherever both have a residue."""
    support = Counter(key for model in models for key in {key_of(c) for c in model.chains})
    examples = {key_of(chain): (chain, model) for model in models[::-1] for chain in model.chains}
    entity_of: dict[ChainKey, Entity] = {}
    weight: Counter[Entity] = Counter()
    holders: dict[str, list[Entity]] = defaultdict(list)
    for key in sorted(support, key=lambda key: (-len(key[1]), -support[key], key)):
        chain, model = examples[key]
        # A peptide or strand that repeats part of a much longer partner is its own molecule.
        longer = [c for c in model.chains if len(c) >= 2 * len(chain) and len(chain) <= _SHORT]
        partners = {entity_of.get(key_of(partner)) for partner in longer}
        whole = not chain.unbonded().any()
        probes = _words(chain.sequence, max(_WORD, len(chain) // 12))
        hits = Counter(entity for word in probes for entity in holders.get(word, ()))
        likely = [entity for entity, count in hits.items() if count >= len(probes) / 3]
        for entity in sorted(likely, key=lambda entity: -weight[entity]):
            if entity in partners or (whole and _is_mutant(chain, entity)):
                continue
            if entity.agrees(chain):
                entity.grow(chain)
                break
        else:
            entity = Entity.of(chain)
            for word in _words(chain.sequence):
                holders[word].append(entity)
        entity_of[key] = entity
        weight[entity] += support[key]
    _adopt_strays(entity_of, weight, {key: chain for key, (chain, _) in examples.items()})
    return entity_of


def _is_mutant(chain: Chain, entity: Entity) -> bool:
    """A shortcut past alignment for scans and designs, where thousands of pairs are like this."""
    ours, theirs = chain.sequence, entity.sequence
    return (
        len(ours) == len(theirs) > 30
        and (ours[-9:] == theirs[-9:] or _in_register(ours, theirs))
        and "X" not in ours + theirs
        and chain.numbers.tobytes() == entity.numbers.tobytes()
    )


def _in_register(ours: str, theirs: str) -> bool:
    return any(ours[at : at + 9] == theirs[at : at + 9] for at in range(0, len(ours) - 9, 3))


def _adopt_strays(
    entity_of: dict[ChainKey, Entity], weight: Counter[Entity], examples: dict[ChainKey, Chain]
) -> None:
    """A residue or two off in a few models of a large pool is a slip, not a second target."""
    for host, size in weight.most_common():
        if size * _STRAY_SHARE < 1:
            break
        words = _words(host.sequence)
        strays = [
            key
            for key, entity in entity_of.items()
            if weight[entity] <= _STRAY_SHARE * size
            and not words.isdisjoint(_words(key[1], _WORD))
            and host.agrees(examples[key], _STRAY_CONFLICTS)
        ]
        if (
            sum(weight[entity] for entity in {entity_of[key] for key in strays})
            <= _STRAY_SHARE * size
        ):
            for key in strays:
                host.grow(examples[key])
                entity_of[key] = host


def closest_entity(chain: Chain, entities: Iterable[Entity], identity: float) -> Entity | None:
    """The entity that a chain is most like, if they are at least `identity` alike."""
    options = []
    for entity in entities:
        if entity.polymer == chain.polymer:
            found = entity.place(chain)
            shorter = min(len(chain), len(entity.sequence))
            alike = found.matches >= identity * (found.matches + found.conflicts)
            threaded = found.runs > max(1 + (np.diff(chain.numbers) > 1).sum(), found.matches / 6)
            if alike and found.matches >= 0.5 * identity * shorter and not threaded:
                fit = found.matches - found.conflicts
                options.append((fit, -abs(len(chain) - len(entity.sequence)), entity))
    return max(options, key=lambda option: option[:2])[2] if options else None
