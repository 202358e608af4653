"""From paths to pools."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import NamedTuple, TypeAlias, TypeVar, cast

from ..errors import PoolqaError
from ..messages import few
from ..work import Progress, Workers
from .copies import merge_copies
from .entities import ChainKey, Entity, closest_entity, find_entities, key_of
from .entries import Entry, absolute, list_entries
from .fasta import read_fasta
from .merged_chains import reconcile_chains
from .models import Model, SetAside, name_models, natural_key, read_models
from .pool import Pool, lay_out
from .predictors import SIDE_EXTENSIONS, STRUCTURE_EXTENSION, Recogniser, stem_of
from .references import find_references, is_predictor_input
from .region import restrict
from .targets import group_by_target

PathLike: TypeAlias = str | os.PathLike[str]
Item = TypeVar("Item", bound=PathLike | Entry)
Paths: TypeAlias = PathLike | Iterable[PathLike]

_LOOKS_LIKE_STRUCTURE = re.compile(
    rb"(?:\A|[\r\n])(?:ATOM  |HETATM|PFRMAT +TS|CRYST1|_atom_site\.)"
)
_MODELCIF_ATTACHMENT = re.compile(r"ranked_\d+\.zip/", re.I)
_HEADER_BYTES = 4096
_FASTA_IDENTITY = 0.6


class _File(NamedTuple):
    entry: Entry
    models: list[Model]
    header: bytes = b""
    aside: SetAside | None = None


def load_pool(
    paths: Paths,
    *,
    fasta: PathLike | None = None,
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
    region: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Pool:
    """Read the models of one target. Takes the arguments of `load_pools`."""
    pools = load_pools(
        paths, fasta=fasta, exclude=exclude, include=include, region=region,
        threads=threads, progress=progress,
    )  # fmt: skip
    if len(pools) > 1:
        raise PoolqaError(
            f"these files hold {len(pools)} targets ({few([pool.name for pool in pools])}); "
            "use load_pools, or name the sequences with fasta="
        )
    return pools[0]


def load_pools(
    paths: Paths,
    *,
    fasta: PathLike | None = None,
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
    region: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[Pool]:
    """Read models and sort them into one pool for each target, the largest first.

    Parameters
    ----------
    paths : files, folders, zips and tarballs, searched to any depth
    fasta : lay every model on these sequences, as one pool
    exclude, include : globs of files to leave out, and to keep even if they look like references
    region : score only this part, such as "A:10-200,B"
    """
    given = as_list(paths)
    entries = list_entries(given)
    workers = Workers(threads, progress)
    where = few([os.fspath(path) for path in given])
    pools = pools_from(entries, where, workers, fasta=fasta, exclude=exclude, include=include)
    if len(pools) == 1 and given:
        pools[0].name = _name_after(given)
    for pool in pools:
        pool.inputs = {
            "paths": [absolute(path) for path in given],
            "fasta": fasta and absolute(fasta),
            "exclude": as_list(exclude),
            "include": as_list(include),
        }
    return [restrict(pool, region) for pool in pools] if region else pools


def pools_from(
    entries: Iterable[Entry],
    where: str,
    workers: Workers,
    *,
    fasta: PathLike | None = None,
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
) -> list[Pool]:
    """`load_pools` for files already listed, or held in memory. `where` names them in errors."""
    models, aside = _read(entries, workers, exclude, include)
    included = {model for model in models if _matches(model.entry, include)}
    references = {m: why for m, why in find_references(models).items() if m not in included}
    aside += [
        SetAside(path, f"taken for a reference, as {why}; --include brings it back")
        for path, why in {model.entry.path: why for model, why in references.items()}.items()
    ]
    models = merge_copies([model for model in models if model not in references])
    name_models(models)

    given = read_fasta(fasta, {c.polymer for m in models for c in m.chains}) if fasta else []
    notes = reconcile_chains(models, [e.sequence for e in given for _ in range(e.copies)])
    if given:
        entity_of = _match_to_fasta(models, given)
        fitting = {m: None for m in models if any(key_of(c) in entity_of for c in m.chains)}
        aside += [
            SetAside(m.source, f"no chain matches {fasta}") for m in models if m not in fitting
        ]
        groups = [list(fitting)] if fitting else []
    else:
        entity_of = find_entities(models)
        groups, strangers = group_by_target(models, entity_of, included)
        aside += strangers
    if not groups:
        raise PoolqaError(_nothing_usable(where, aside))

    pools = []
    for group in groups:
        pool = lay_out(group, entity_of, given)
        pool.notes = [notes[model] for model in group if model in notes]
        if len(groups) > 1:
            name_models(group)
        pool.notes += _describe_differences(pool)
        pools.append(pool)
    _name_pools(pools)
    _share_out(aside, pools)
    return pools


def _share_out(aside: list[SetAside], pools: list[Pool]) -> None:
    """What is set aside goes on record with the pool whose files lie nearest."""
    nearest: dict[PurePosixPath, Pool] = {}
    for pool in pools:
        for folder in map(PurePosixPath, {model.entry.folder for model in pool.models}):
            for above in (folder, *folder.parents):
                nearest.setdefault(above, pool)
    for item in aside:
        found = (nearest[above] for above in PurePosixPath(item.source).parents if above in nearest)
        next(found, pools[0]).set_aside.append(item)


def _read(
    entries: Iterable[Entry], workers: Workers, exclude: Sequence[str], include: Sequence[str]
) -> tuple[list[Model], list[SetAside]]:
    def read(entry: Entry) -> _File:
        certain = not entry.below or bool(STRUCTURE_EXTENSION.search(entry.name))
        if _is_side_file(entry) or _MODELCIF_ATTACHMENT.search(entry.path):
            return _File(entry, [])
        if is_predictor_input(entry) and not _matches(entry, include):
            reason = "a template, not a model; --include brings it back"
            return _File(entry, [], aside=SetAside(entry.path, reason) if certain else None)
        try:
            text = entry.read()
            if not certain and not _LOOKS_LIKE_STRUCTURE.search(text, 0, 1 << 20):
                return _File(entry, [])
            return _File(
                entry,
                read_models(entry, text),
                text[: min(text.find(b"\nATOM") + 5, _HEADER_BYTES)],
            )
        except PoolqaError as error:
            return _File(entry, [], aside=SetAside(entry.path, str(error), unreadable=True))

    wanted = (entry for entry in entries if not _matches(entry, exclude))
    files = sorted(workers.map("Reading", read, wanted), key=lambda f: natural_key(f.entry.path))
    recogniser = Recogniser(
        [file.entry for file in files if file.models],
        [file.entry for file in files if _is_side_file(file.entry)],
    )
    for file in files:
        if file.models:
            origin = recogniser.origin(file.entry, file.header)
            for model in file.models:
                model.origin = origin
    return [m for file in files for m in file.models], [f.aside for f in files if f.aside]


def _is_side_file(entry: Entry) -> bool:
    return entry.name.lower().endswith(SIDE_EXTENSIONS)


def _matches(entry: Entry, globs: Sequence[str]) -> bool:
    """A glob may match the file's name, with or without extensions, or the end of its path."""
    for glob in as_list(globs):
        glob = glob.removeprefix("./").rstrip("/")
        if (
            any(fnmatch(name, glob) for name in (entry.name, stem_of(entry), entry.path))
            or fnmatch(entry.path, f"*/{glob}")
            or fnmatch(f"/{entry.below}", f"*/{glob}/*")
        ):
            return True
    return False


def _match_to_fasta(models: Sequence[Model], given: list[Entity]) -> dict[ChainKey, Entity]:
    chains = {key_of(chain): chain for model in models for chain in model.chains}
    found = {key: closest_entity(chain, given, _FASTA_IDENTITY) for key, chain in chains.items()}
    return {key: entity for key, entity in found.items() if entity}


def _describe_differences(pool: Pool) -> list[str]:
    """Notes on the models that depart from the target."""
    target = pool.target
    kinds: dict[str, list[str]] = {}
    for model, naming in zip(pool.models, pool.namings, strict=True):
        held = Counter(entity for _, entity in naming)
        placed = [
            (pool.entity_of[k], c) for c in model.chains if (k := key_of(c)) in pool.entity_of
        ]
        for applies, kind in (
            (any(held[e] < n for e, n in enumerate(target.copies)), "lack some chains"),
            (any(held[e] > n for e, n in enumerate(target.copies)), "have extra chains"),
            (len(placed) < len(model.chains), "have chains that match no given sequence"),
            (any(e.place(c).conflicts for e, c in placed), "differ in sequence at some residues"),
        ):
            if applies:
                kinds.setdefault(kind, []).append(model.name)
    notes = [
        f"{len(names)} of {len(pool)} models {kind}, and stay in: {few(names)}."
        for kind, names in kinds.items()
    ]
    if ligands := set().union(*(model.ligands for model in pool.models)):
        notes.append(f"Ligand poses were not judged ({few(sorted(ligands), 6)}).")
    return notes


def _nothing_usable(where: str, aside: list[SetAside]) -> str:
    if not aside:
        return f"no models in {where}: expected PDB or mmCIF files, or a zip or tarball of them"
    first = min(aside, key=lambda item: not item.unreadable)
    more = f" (and {len(aside) - 1} more)" if len(aside) > 1 else ""
    return f"no usable model: {first.source}: {first.reason}{more}"


def as_list(values: Item | Iterable[Item]) -> list[Item]:
    """Options that take several texts or paths also take one."""
    return cast(
        list[Item],
        [values] if isinstance(values, str | os.PathLike | Entry) else list(values),
    )


def with_models(pool: Pool, models: Sequence[Model]) -> Pool:
    """A pool of other models of the same target: fewer, or some of them edited."""
    entity_of = dict(pool.entity_of)
    for chain in (chain for model in models for chain in model.chains):
        if key_of(chain) not in entity_of and (
            entity := closest_entity(chain, pool.target.entities, _FASTA_IDENTITY)
        ):
            entity_of[key_of(chain)] = entity
    fresh = lay_out(models, entity_of, [e for e in pool.target.entities if e.copies])
    fresh.name, fresh.inputs, fresh.set_aside = pool.name, pool.inputs, pool.set_aside
    fresh.notes = _describe_differences(fresh)
    return fresh


def _name_after(paths: Sequence[PathLike]) -> str:
    parts = os.path.commonprefix([os.path.abspath(path).split(os.sep) for path in paths])
    stems = [part.split(".")[0] for part in parts]
    return next((s for s in reversed(stems) if s not in ("", "models", "decoys")), "pool")


def _name_pools(pools: list[Pool]) -> None:
    """Name each pool by what the paths of its models share, and no other pool's do."""
    options = []
    for pool in pools:
        paths = [f"{model.entry.folder}/{stem_of(model.entry)}" for model in pool.models]
        *folders, start = os.path.commonprefix(paths).split("/")
        job = re.split(r"[_.-]?(?:(?:un)?relaxed|model|ranked|seed|sample|pred)(?:\b|_)", start)[0]
        names = [job.rstrip("_-. "), *(folder.split(".")[0] for folder in reversed(folders))]
        options.append([name for name in names if name])
    shared = Counter(name for names in options for name in set(names))
    for number, (pool, names) in enumerate(zip(pools, options, strict=True), 1):
        fallback = f"{number}_{stem_of(pool.models[0].entry)[:40]}"
        pool.name = next((name for name in names if shared[name] == 1), fallback)
