"""A model as it is kept between passes: its chains' anchors and the way back to its file."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from ..errors import PoolqaError
from ..work import Workers
from . import limits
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
    checksum: str  # of the file's content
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

    def as_row(self) -> dict[str, str]:
        return {"source": self.source, "reason": self.reason}


def read_models(entry: Entry, text: bytes) -> list[Model]:
    file = parse(text)
    for structure in file.models:
        sizes = [len(chain) for chain in structure.chains]
        limits.check(len(sizes), limits.CHAINS, "chains of one model", PoolqaError)
        limits.check(sum(sizes), limits.RESIDUES, "residues of one model", PoolqaError)
        limits.check(max(sizes), limits.CHAIN_RESIDUES, "residues of one chain", PoolqaError)
    several, checksum = len(file.models) > 1, checksum_of(text)
    return [
        Model(
            entry, n if several else None, s.chains, s.ligand_names(), file.experimental, checksum
        )
        for n, s in enumerate(file.models, 1)
    ]


def checksum_of(text: bytes) -> str:
    return f"crc32:{zlib.crc32(text):08x}"


def read_unchanged(entry: Entry, checksum: str) -> bytes:
    try:
        text = entry.read()
    except PoolqaError as error:
        raise PoolqaError(f"{entry.path}: {error}") from error
    if checksum_of(text) != checksum:
        raise PoolqaError(f"{entry.path} has changed since it was read; load the pool again")
    return text


def structure_of(model: Model) -> Structure:
    return _read_structure(model.entry, model.checksum, model.number)


def _read_structure(entry: Entry, checksum: str, number: int | None) -> Structure:
    return parse(read_unchanged(entry, checksum)).models[(number or 1) - 1]


def _already_read(structure: Structure) -> Structure:
    return structure


def readers_of(models: Sequence[Model]) -> Iterator[tuple[int, Callable[[], Structure]]]:
    """For each model, its index and a function that gives its atoms. Each file is parsed once."""
    by_file: dict[Entry, list[int]] = defaultdict(list)
    for index, model in enumerate(models):
        by_file[model.entry].append(index)
    for entry, own in by_file.items():
        checksum = models[own[0]].checksum
        if len(own) == 1:
            yield own[0], partial(_read_structure, entry, checksum, models[own[0]].number)
            continue
        found = parse(read_unchanged(entry, checksum)).models
        for index in own:
            yield index, partial(_already_read, found[(models[index].number or 1) - 1])


def map_structures(
    models: Sequence[Model],
    function: Callable[[int, Structure], Result],
    workers: Workers,
    stage: str,
) -> Iterator[tuple[int, Result]]:
    """One streaming pass over the atoms of some models."""

    def visit(job: tuple[int, Callable[[], Structure]]) -> tuple[int, Result]:
        index, read = job
        return index, function(index, read())

    return workers.map(stage, visit, readers_of(models), len(models))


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
