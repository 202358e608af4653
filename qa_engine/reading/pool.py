"""A pool: the models of one target, laid on one residue index."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import PoolqaError
from . import limits
from .chains import Chain
from .entities import ChainKey, Entity, key_of
from .models import Model, SetAside


@dataclass(frozen=True)
class Target:
    """The distinct sequences, and the residue index that they span.

    The index has a *slot* for each copy of each sequence, as many as any one model holds; the
    copies of a sequence are neighbours. Which copy a model puts in which slot is arbitrary.
    """

    entities: tuple[Entity, ...]
    copies: tuple[int, ...]  # in most models
    slots: tuple[int, ...]  # in any model

    @cached_property
    def slot_entity(self) -> Array:
        return np.repeat(np.arange(len(self.entities)), self.slots)

    @cached_property
    def lengths(self) -> Array:
        return np.array([len(entity.sequence) for entity in self.entities])

    @cached_property
    def slot_start(self) -> Array:
        return np.cumsum([0, *self.lengths[self.slot_entity]])

    @cached_property
    def slot(self) -> Array:
        """Of each place in the index."""
        return np.repeat(np.arange(len(self.slot_entity)), np.diff(self.slot_start))

    @cached_property
    def position(self) -> Array:
        """Of each place in the index, within its sequence."""
        return np.arange(len(self.slot)) - self.slot_start[self.slot]

    @cached_property
    def entity_start(self) -> Array:
        return np.cumsum([0, *self.lengths])

    @cached_property
    def site(self) -> Array:
        """Of each place in the index: its place in the sequences end to end, whatever the copy."""
        return self.entity_start[self.slot_entity[self.slot]] + self.position

    @property
    def nucleic(self) -> bool:
        """Whether most of the target is DNA or RNA."""
        sizes = self.lengths * self.copies
        return bool(sizes[[e.polymer != "protein" for e in self.entities]].sum() > sizes.sum() / 2)

    @property
    def stoichiometry(self) -> str:
        counts = [count for count in self.copies if count]
        return "".join(f"{chr(65 + n % 26)}{count}" for n, count in enumerate(counts))

    def places(self, mapping: Array) -> Array:
        """For slot mappings (..., slots): the place that each place of the index maps to."""
        return self.slot_start[mapping][..., self.slot] + self.position


class Region(NamedTuple):
    text: str
    model: str  # whose chain ids and residue numbers it uses


@dataclass(eq=False)
class Pool:
    target: Target
    models: list[Model]
    chains: list[list[Chain | None]]  # of each model, by slot
    anchors: Array  # (models, index, 3) CA or C3'; NaN where absent or outside the region
    residues: Array  # (models, index): the residue's row in the model's Structure, or -1
    entity_of: Mapping[ChainKey, Entity]
    name: str = "pool"
    region: Region | None = None
    inputs: dict[str, Any] = field(default_factory=dict)  # the arguments that load it again
    notes: list[str] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.models)

    def __repr__(self) -> str:
        return f"<Pool {self.name}: {len(self)} models of {self.target.stoichiometry}>"

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    @cached_property
    def namings(self) -> list[tuple[tuple[str, int], ...]]:
        """For each model: its chain ids in file order, each with its entity's index."""
        index = {entity: n for n, entity in enumerate(self.target.entities)}
        return [
            tuple(
                (c.label, index[self.entity_of[k]])
                for c in m.chains
                if (k := key_of(c)) in self.entity_of
            )
            for m in self.models
        ]

    @cached_property
    def typical(self) -> int:
        """The model whose chain ids and residue numbers options refer to: the commonest form."""
        forms = [
            (naming, tuple((c.sequence, c.numbers[0]) for c in model.chains))
            for naming, model in zip(self.namings, self.models, strict=True)
        ]
        by_naming, by_form = Counter(self.namings), Counter(forms)
        return max(range(len(self)), key=lambda n: (by_naming[forms[n][0]], by_form[forms[n]]))

    def copies_of_sites(self) -> Array:
        """How many copies of each residue of the sequences a complete model has in the region."""
        copies = np.repeat(self.target.copies, self.target.lengths)
        if self.region is None:
            return copies
        return copies * (np.bincount(self.target.site, (self.residues >= 0).any(axis=0)) > 0)

    def find_chain(self, label: str, model: int | None = None) -> tuple[int, Chain]:
        """The entity and chain that a chain id means."""
        model = self.typical if model is None else model
        known = {c.label: (slot, c) for slot, c in enumerate(self.chains[model]) if c}
        alike = [name for name in known if name.lower() == label.lower()]
        if label not in known and len(alike) != 1:
            raise PoolqaError(
                f"no chain {label!r}: chain ids are those of {self.models[model].name}, "
                f"which has {', '.join(sorted(known))}"
            )
        slot, chain = known[label if label in known else alike[0]]
        return int(self.target.slot_entity[slot]), chain

    @cached_property
    def entity_labels(self) -> list[str]:
        """A chain id for each entity: that of its first copy in the typical model."""
        labels: dict[int, str] = {}
        for naming in (self.namings[self.typical], *self.namings):
            for label, entity in naming:
                labels.setdefault(entity, label + "*" * (label in labels.values()))
        return [labels.get(entity, "?") for entity in range(len(self.target.entities))]


def lay_out(
    models: Sequence[Model],
    entity_of: Mapping[ChainKey, Entity],
    order: Sequence[Entity] = (),
    *,
    reference_last: bool = False,
) -> Pool:
    """Lay each chain that has an entity on it. Entities come in `order`, then as first seen."""
    limits.check(len(models), limits.MODELS, "models of one target")
    held: list[dict[Entity, list[Chain]]] = [{} for _ in models]
    for model, own in zip(models, held, strict=True):
        for chain in model.chains:
            if entity := entity_of.get(key_of(chain)):
                own.setdefault(entity, []).append(chain)
    entities = tuple(dict.fromkeys([*order, *(entity for own in held for entity in own)]))
    forms = [tuple(len(own.get(entity, ())) for entity in entities) for own in held]
    usual = max(
        Counter(forms[: -1 if reference_last else None]).items(), key=lambda f: (f[1], sum(f[0]))
    )[0]
    copies = tuple(max(count, e.copies) for count, e in zip(usual, entities, strict=True))
    target = Target(entities, copies, tuple(map(max, zip(copies, *set(forms), strict=True))))
    limits.check(sum(target.slots), limits.CHAINS, "chains of one target")

    anchors = np.full((len(models), len(target.slot), 3), np.nan, np.float32)
    residues = np.full(anchors.shape[:2], -1, np.int32)
    slotted: list[list[Chain | None]] = []
    for index, own in enumerate(held):
        row: list[Chain | None] = []
        for entity, slots in zip(entities, target.slots, strict=True):
            chains = _in_own_order(own.get(entity, []), models[index])
            for slot, chain in enumerate(chains, len(row)):
                positions = entity.place(chain).positions
                placed = positions >= 0
                places = target.slot_start[slot] + positions[placed]
                anchors[index, places] = chain.anchors[placed]
                residues[index, places] = chain.residues[placed]
            row += [*chains, *[None] * (slots - len(chains))]
        slotted.append(row)
    used = {k: entity_of[k] for m in models for c in m.chains if (k := key_of(c)) in entity_of}
    return Pool(target, list(models), slotted, anchors, residues, used)


def _in_own_order(copies: list[Chain], model: Model) -> list[Chain]:
    """Copies ordered by their shape and place alone, so that no score depends on file order."""
    if len(copies) < 2:
        return copies
    centre = np.concatenate([chain.anchors for chain in model.chains]).mean(axis=0, dtype=float)
    return sorted(copies, key=lambda c: (-len(c), float(np.square(c.anchors - centre).sum())))
