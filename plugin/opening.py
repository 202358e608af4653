"""Pools into PyMOL: from files, from stored results, and from objects that are there already."""

import glob
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pymol import cmd

from qa_engine import Assessment, Pool, PoolqaError, load_pools, read_results
from qa_engine.messages import few
from qa_engine.reading.entries import Entry, absolute
from qa_engine.reading.loading import pools_from, with_models
from qa_engine.reading.models import read_unchanged
from qa_engine.reading.writing import portable_texts
from qa_engine.reporting.output_folder import read_manifest
from qa_engine.reporting.text import describe_set_aside
from qa_engine.work import Workers

from . import scene
from .state import IN_PYMOL, OpenPool, Stored, pools
from .syntax import progress, say

Result = TypeVar("Result")

_RESIDUES_LOADED = 120_000
_DEMO = "demo:"
_DEMO_MAP = f"{_DEMO}/contacts.rr"


def workers(threads: int | None = None) -> Workers:
    return Workers(threads, progress.get())


def _expand(paths: Sequence[str]) -> list[str]:
    if not paths:
        raise PoolqaError("give a file, folder, zip or tarball")
    wishes = [os.path.expanduser(str(path)) for path in paths]
    return [p for w in wishes for p in ([w] if os.path.exists(w) else sorted(glob.glob(w)) or [w])]


def open_paths(
    paths: Sequence[str],
    name: str,
    fasta: str,
    exclude: list[str],
    include: list[str],
    limit: float | None,
) -> list[str]:
    paths = _expand(paths)
    manifest = read_manifest(Path(paths[0])) if len(paths) == 1 else None
    if manifest and ("tables" in manifest or "folders" in manifest):
        results = read_results(paths[0])
        return [_open_result(result, name, limit, len(results)) for result in results[::-1]][::-1]
    found = load_pools(
        paths, fasta=fasta or None, exclude=exclude, include=include, progress=progress.get()
    )
    return _open_pools(found, name, limit)


def open_demo(limit: float | None) -> list[str]:
    from qa_engine.demo import NOTICE

    pool = _demo_pool()
    pool.notes.append(NOTICE)
    names = _open_pools([pool], "demo", limit)
    pools().get().stored.options["contacts"] = [_DEMO_MAP]
    say(NOTICE)
    return names


def _demo_pool() -> Pool:
    from qa_engine.demo import demo_files

    files = (
        Entry.in_memory(f"{_DEMO}/{n}", text)
        for n, text in demo_files().items()
        if n.endswith(".cif")
    )
    (pool,) = pools_from(files, "the demo", workers())
    pool.inputs = {"demo": True}
    return pool


def contact_maps(specs: Sequence[str]) -> list[str | Entry]:
    """The demo's map is no file."""
    if _DEMO_MAP not in specs:
        return list(specs)
    from qa_engine.demo import demo_files

    return [Entry.in_memory(s, demo_files()["contacts.rr"]) if s == _DEMO_MAP else s for s in specs]


def _limit(asked: float | None, residues: int, targets: int) -> int:
    return max(1, int(_RESIDUES_LOADED / targets / residues if asked is None else asked))


def _register(pool: Pool, name: str, limit: int) -> OpenPool:
    models = {model.name: [model.source, model.checksum] for model in pool.models}
    return OpenPool(
        Stored(scene.unused_name(name or pool.name), models, pool.inputs, limit), None, pool
    )


def _open_pools(found: list[Pool], name: str, limit: float | None) -> list[str]:
    say(describe_set_aside([item.as_row() for pool in found for item in pool.set_aside]))
    names = []
    for pool in found[::-1]:  # so that the largest ends up as the current one
        most = _limit(limit, int(pool.target.lengths @ pool.target.copies), len(found))
        opened = _register(pool, name, most)
        # Which of a large pool are worth an object is known only after scoring.
        first = pool.names if len(pool) <= most else pool.names[:1]
        was_empty = not cmd.get_names("public_objects")
        objects = load_objects(opened, first, enable=True)
        cmd.group(opened.name, action="open")
        pools().add(opened)
        if was_empty:
            cmd.zoom(objects[first[0]])
        rest = f"; qa_score loads the best {most}" if len(first) < len(pool) else ""
        say(f"{opened.name}: {len(pool)} models of {pool.target.stoichiometry}{rest}")
        names.append(opened.name)
    return names[::-1]


def _open_result(result: Assessment, name: str, limit: float | None, targets: int) -> str:
    if result.residues.empty:
        raise PoolqaError(f"{result.name} was scored with --only; PyMOL needs the full results")
    table = result.models.set_index("model").loc[result.names]
    models = dict(zip(result.names, table[["source", "checksum"]].to_numpy().tolist(), strict=True))
    most = _limit(limit, int(table["length"].max()), targets)
    stored = Stored(scene.unused_name(name or result.name), models, result.inputs, most)
    stored.options = {key: value for key, value in result.options.items() if value}
    stored.options["weight"] = result.icps_weight
    for texts, column in ((stored.marks, "mark"), (stored.notes, "note")):
        if column in table:
            texts |= {str(model): text for model, text in table[column].items() if text}
    opened = OpenPool(stored, result)
    cmd.group(opened.name)
    cmd.group(opened.name, action="open")
    pools().add(opened)
    try:
        load_objects(opened, result.models["model"].tolist()[:most], enable=True)
    except PoolqaError as error:
        say(f"Only the tables are open: {error}")
    say(f"{opened.name}: {len(models)} models of {result.stoichiometry}, already scored")
    return opened.name


def adopt_objects(names: list[str]) -> OpenPool:
    """Make a pool of the user's objects. Each state of an ensemble gets an object of its own."""
    entries = [scene.object_entry(name) for name in names]
    found = pools_from(entries, "the selection", workers())
    if len(found) > 1:
        raise PoolqaError(f"these objects are {len(found)} different targets; select those of one")
    (pool,) = found
    pool.name, pool.inputs = "pool", {}
    opened = _register(pool, "", _limit(None, len(pool.target.slot), 1))
    owned = {
        model.name: model.entry.path.partition("/")[2] for model in pool.models if not model.number
    }
    for other in pools().all():  # an object can be in one pool only
        if set(other.objects().values()) & set(owned.values()):
            _hand_over(other, opened, owned)
    for model, name in owned.items():
        opened.tag(model, name)
    say(describe_set_aside([item.as_row() for item in pool.set_aside]))
    if not owned:
        load_objects(opened, pool.names[:1], enable=True)
    pools().add(opened)
    return opened


def _hand_over(old: OpenPool, new: OpenPool, owned: dict[str, str]) -> None:
    earlier = {name: model for model, name in old.objects().items()}
    for model, name in owned.items():
        for kept in ("backups", "enabled", "placed", "marks", "notes"):
            if (value := getattr(old.stored, kept).get(earlier.get(name))) is not None:
                getattr(new.stored, kept)[model] = value


def model_text(pool: OpenPool, model: str) -> tuple[bytes, int | None]:
    """The content of a model's file, and its number there if the file has several."""
    source, checksum = pool.stored.models[model]
    if pool.pool is None and source.startswith(_DEMO):
        pool.pool = _demo_pool()
    if pool.pool is not None and model in pool.pool.names:
        own = pool.pool.models[pool.pool.names.index(model)]
        entry, number = own.entry, own.number
    else:
        path, mark, suffix = source.rpartition("#")
        path, number = (path, int(suffix)) if mark and suffix.isdecimal() else (source, None)
        if path.startswith(IN_PYMOL):
            name = path.partition("/")[2]
            if name not in cmd.get_names("public_objects"):
                raise PoolqaError(f"the object {name} is gone")
            return scene.object_entry(name).read(), number
        entry = _with_remedy(lambda: pool.files.find(path))
    return _with_remedy(lambda: read_unchanged(entry, checksum)), number


def _with_remedy(action: Callable[[], Result]) -> Result:
    try:
        return action()
    except PoolqaError as error:
        raise PoolqaError(f"{error}. If the files have moved, use qa_relocate") from error


def load_objects(pool: OpenPool, models: Sequence[str], *, enable: bool) -> dict[str, str]:
    """Make objects of those models that have none, and return them."""
    have, taken, made = pool.objects(), scene.names_in_use() | {pool.name.lower()}, {}
    texts: dict[bytes, list[tuple[bytes, str]]] = {}  # of the last file, which may hold many models

    def load(model: str) -> None:
        nonlocal texts
        text, number = model_text(pool, model)
        texts = {text: texts.get(text) or portable_texts(text)}
        content, kind = texts[text][(number or 1) - 1]
        name = scene.unused_name(model, taken)
        cmd.load_raw(content, kind, name, zoom=0, multiplex=0)
        (cmd.enable if enable else cmd.disable)(name)
        pool.tag(model, name)
        cmd.group(pool.name, name)
        pool.stored.backups.pop(model, None)
        pool.stored.placed.pop(model, None)
        made[model] = name

    # Not the biological assembly: the object must hold the atoms that were scored.
    if assembly := cmd.get("assembly"):
        cmd.set("assembly", "")
    try:
        workers(threads=1).run("Loading", load, [m for m in dict.fromkeys(models) if m not in have])
    finally:
        if assembly:
            cmd.set("assembly", assembly)
        pool.stored.fingerprints |= scene.fingerprints(made)
    return made


def source_pool(pool: OpenPool) -> Pool:
    """The pool as its files hold it, read again if need be."""
    if pool.pool is None:
        inputs = pool.stored.inputs
        if inputs.get("demo"):
            pool.pool = _demo_pool()
        elif inputs:
            _with_remedy(lambda: _read_again(pool, inputs["paths"], partly=False))
        else:
            objects = pool.objects()
            paths = {m: source.partition("#")[0] for m, (source, _) in pool.stored.models.items()}
            ensembles = {
                p.partition("/")[2] for m, p in paths.items() if "#" in pool.stored.models[m][0]
            }
            names = {name: m for m, name in objects.items() if "#" not in pool.stored.models[m][0]}
            present = [*names, *(ensembles & set(cmd.get_names("public_objects")))]
            pool.pool = pools_from(
                map(scene.object_entry, present), "the pool", workers(), include=["*"]
            )[0]
            for model in pool.pool.models:
                model.name = names.get(model.entry.path.partition("/")[2], model.name)
    assert pool.pool is not None
    return pool.pool


def _read_again(pool: OpenPool, paths: Sequence[str], *, partly: bool) -> int:
    """Find the pool's models among some files by their content, and give them their old names."""
    stored = pool.stored
    options: dict[str, Any] = {key: stored.inputs.get(key) or () for key in ("exclude", "include")}
    fasta = stored.inputs.get("fasta")
    found = load_pools(
        paths,
        fasta=fasta if fasta and os.path.exists(fasta) else None,
        progress=progress.get(),
        **options,
    )
    wanted: dict[str, list[str]] = {}
    for name, (_, checksum) in stored.models.items():
        wanted.setdefault(checksum, []).append(name)
    best = max(
        found, key=lambda candidate: sum(model.checksum in wanted for model in candidate.models)
    )
    models = []
    for model in sorted(best.models, key=lambda model: model.name not in stored.models):
        if names := wanted.get(model.checksum):
            names.remove(name := model.name if model.name in names else names[0])
            models.append(replace(model, name=name))
    lost = [name for names in wanted.values() for name in names]
    if not models or (lost and not partly):
        raise PoolqaError(f"{few(lost)} of {pool.name}: not in {few(list(paths))}, or changed")
    order = {name: index for index, name in enumerate(stored.models)}
    again = with_models(best, sorted(models, key=lambda model: order[model.name]))
    stored.models |= {model.name: [model.source, model.checksum] for model in models}
    pool.pool = again
    return len(models)


def relocate(pool: OpenPool, paths: Sequence[str]) -> int:
    if "paths" not in pool.stored.inputs:
        raise PoolqaError(f"{pool.name} was not read from files")
    paths = _expand(paths)
    found = _read_again(pool, paths, partly=True)
    pool.stored.inputs = pool.stored.inputs | {"paths": [absolute(path) for path in paths]}
    say(f"{pool.name}: found {found} of its {len(pool.stored.models)} models")
    return found
