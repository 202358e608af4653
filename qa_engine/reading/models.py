"""A model as it is kept between passes: its chains' anchors and the way back to its file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from ..errors import PoolqaError
from ..work import Workers
from .chains import Chain
from .entries import Entry
from .predictors import Origin, stem_of
from .structure import Structure, parse

Result = TypeVar("Result")


@dataclass(eq=False)
class Model:
    entry: Entry
    number: int | None  # from 1, in a file with several models
    chains: list[Chain]
    ligands: set[str]
    experimental: bool
    origin: Origin = field(default_factory=Origin)
    name: str = ""
    copies: list[str] = field(default_factory=list)  # other files that hold this prediction

    @property
    def source(self) -> str:
        return self.entry.path if self.number is None else f"{self.entry.path}#{self.number}"


@dataclass(frozen=True)
class SetAside:
    """A file or model that is not scored."""

    source: str
    reason: str
    unreadable: bool = False


def read_models(entry: Entry, text: bytes) -> list[Model]:
    file = parse(text)
    several = len(file.models) > 1
    return [
        Model(entry, n if several else None, found.chains, found.ligand_names(), file.experimental)
        for n, found in enumerate(file.models, 1)
    ]


def map_structures(
    models: Sequence[Model],
    function: Callable[[int, Structure], Result],
    workers: Workers,
    stage: str,
) -> Iterator[tuple[int, Result]]:
    """One streaming pass over the atoms of some models; each file is read once."""
    by_file: dict[Entry, list[int]] = defaultdict(list)
    for index, model in enumerate(models):
        by_file[model.entry].append(index)

    def visit(entry: Entry) -> list[tuple[int, Result]]:
        try:
            found = parse(entry.read()).models
        except PoolqaError as error:
            raise PoolqaError(f"{entry.path}: {error}") from error
        return [(i, function(i, _structure_of(models[i], found))) for i in by_file[entry]]

    for results in workers.map(stage, visit, by_file):
        yield from results


def _structure_of(model: Model, found: list[Structure]) -> Structure:
    try:
        structure = found[(model.number or 1) - 1]
        anchors = [structure.xyz[structure.anchor_atoms[chain.residues]] for chain in model.chains]
        if all(map(np.array_equal, anchors, (chain.anchors for chain in model.chains))):
            return structure
    except IndexError:
        pass
    raise PoolqaError(f"{model.source} has changed since it was read; load the pool again")


def name_models(models: Sequence[Model]) -> None:
    """Name each model after its file, with as much of the folder in front as makes it unique."""

    def options(model: Model) -> list[str]:
        number = "" if model.number is None else f"_{model.number}"
        folders = [part for part in model.entry.folder.split("/") if part]
        return [
            "/".join([*folders[len(folders) - depth :], name + number])
            for name in (stem_of(model.entry), model.entry.name)
            for depth in range(len(folders) + 1)
        ]

    pending = [(model, options(model)) for model in models]
    taken: set[str] = set()
    while pending:
        wanted = defaultdict(list)
        for model, names in pending:
            wanted[names[0]].append((model, names))
        pending = []
        for name, rivals in wanted.items():
            for model, names in rivals:
                if name not in taken and (len(rivals) == 1 or len(names) == 1):
                    model.name = name
                    taken.add(name)
                else:
                    pending.append((model, names[1:] or [f"{name}+"]))


def natural_key(text: str) -> list[tuple[str, int]]:
    """Sorts model_2 before model_10."""
    parts = re.findall(r"([^0-9]*)([0-9]{0,18})", text)
    return [(letters, int(digits or -1)) for letters, digits in parts]
