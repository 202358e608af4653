"""Reading and moving PyMOL's objects. Each selection costs time for every atom in the session."""

import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from pymol import cmd

from qa_engine.arrays import Array
from qa_engine.reading.entries import Entry

from .state import IN_PYMOL, OpenPool

Address: TypeAlias = tuple[str, str, str]  # segi, chain, resi

DIRECT_RGB = 0x40000000  # added to 0xRRGGBB, it makes a colour index
_ANCHORS = "name CA+C3'+C3\\*"
_OBJECTS_A_SELECTION = 12  # few enough that the window can redraw in between


def _any_of(names: Iterable[str]) -> str:
    return "(" + " or ".join(f"model {name}" for name in names) + ")"


def batches(objects: Iterable[str]) -> Iterator[tuple[list[str], str]]:
    """The objects a few at a time, each batch with its selection."""
    names = list(objects)
    if len(names) > 3 * _OBJECTS_A_SELECTION:  # each name in a selection is a pass over all atoms
        others = set(cmd.get_object_list("all")) - set(names)
        if len(others) < len(names):
            yield names, f"(not {_any_of(others)})" if others else "(all)"
            return
    for start in range(0, len(names), _OBJECTS_A_SELECTION):
        batch = names[start : start + _OBJECTS_A_SELECTION]
        yield batch, _any_of(batch)


def unused_name(wish: str, taken: set[str] | None = None) -> str:
    """A name that PyMOL keeps as it is and that means nothing else in a selection.

    `taken` holds the lower-case names in use, and gains this one.
    """
    taken = names_in_use() if taken is None else taken
    base = cmd.get_legal_name(re.sub(r"[^A-Za-z0-9_.-]+", "_", wish).strip("_.-")[-200:] or "model")
    name, number = base, 1
    while name.lower() in taken:
        name = f"{base}_{(number := number + 1)}"
    taken.add(name.lower())
    return str(name)


def names_in_use() -> set[str]:
    return {name.lower() for name in cmd.get_names("all")}


def object_entry(name: str) -> Entry:
    """An object as it is now, with all its states."""
    return Entry.in_memory(f"{IN_PYMOL}/{name}", cmd.get_bytes("cif", f"model {name}", 0))


def addresses(pool: OpenPool, models: Iterable[str], column: str) -> dict[str, dict[Address, Any]]:
    """For each model: a column of the residue table, by the address of the residue in PyMOL."""
    table = pool.scores.residues
    table = table[table["model"].isin(list(models))]
    resi = [
        f"{n}{code}"
        for n, code in zip(table["residue"].tolist(), table["insertion"].tolist(), strict=True)
    ]
    keys = zip(table["segment"].tolist(), table["file_chain"].tolist(), resi, strict=True)
    found: dict[str, dict[Address, object]] = {}
    for model, key, value in zip(
        table["model"].tolist(), keys, table[column].tolist(), strict=True
    ):
        found.setdefault(model, {})[key] = value
    return found


def coordinates_checksum(name: str) -> int:
    coordinates = cmd.get_coordset(name)
    checksum = zlib.crc32(repr(cmd.get_object_ttt(name)).encode())
    return checksum if coordinates is None else zlib.crc32(coordinates.tobytes(), checksum)


def iterate(
    names: Iterable[str], fields: str, only: str = "all"
) -> Iterator[tuple[str, list[Any]]]:
    """Each object's name, with the value of an expression for each of its atoms."""
    for batch, selection in batches(names):
        found: dict[str, list[Any]] = {name: [] for name in batch}
        cmd.iterate(
            f"{selection} and {only}", f"found[model].append(({fields}))", space={"found": found}
        )
        yield from found.items()


def fingerprints(objects: dict[str, str]) -> dict[str, int]:
    """For each model, a number that changes when its object's atoms or residues are edited."""
    labels = iterate(objects.values(), "segi + chain + resi + resn", "guide")
    return {
        model: zlib.crc32("".join(own).encode(errors="replace")) << 32 | coordinates_checksum(name)
        for model, (name, own) in zip(objects, labels, strict=True)
    }


def edited(pool: OpenPool, objects: dict[str, str]) -> set[str]:
    """The models whose objects may differ from their files."""
    return {m for m, now in fingerprints(objects).items() if now != pool.stored.fingerprints.get(m)}


def anchors(pool: OpenPool, objects: dict[str, str]) -> Array:
    """(objects, index, 3): where the scored residues are on screen now; NaN if gone."""
    checksums = {model: coordinates_checksum(name) for model, name in objects.items()}
    stale = {objects[m]: m for m in objects if pool.anchors.get(m, (None,))[0] != checksums[m]}
    places = addresses(pool, stale.values(), "place") if stale else {}
    # PyMOL's guide atom is CA in proteins, and far quicker to select than a name.
    only = "guide" if set(pool.scores.sequences["polymer"]) == {"protein"} else _ANCHORS
    for model in stale.values():
        pool.anchors[model] = (
            checksums[model],
            np.full((len(pool.scores.target.slot), 3), np.nan, np.float32),
        )
    for _, selection in batches(stale):
        atoms: list[tuple[str, Address]] = []
        selection = f"{selection} and {only}"
        cmd.iterate_state(
            1, selection, "add((model, (segi, chain, resi)))", space={"add": atoms.append}
        )
        coordinates = cmd.get_coords(selection, 1) if atoms else []
        for (name, address), xyz in reversed(list(zip(atoms, coordinates, strict=True))):
            if (place := places.get(stale[name], {}).get(address)) is not None:
                pool.anchors[stale[name]][1][place] = xyz
    return np.array([pool.anchors[model][1] for model in objects])


def beta_carbons(pool: OpenPool, model: str, name: str) -> Array:
    """(index, 3): CB, or CA where there is none, in the object's own frame."""
    places = addresses(pool, [model], "place").get(model, {})
    xyz, atoms = np.full((len(pool.scores.target.slot), 3), np.nan), list[tuple[Any, ...]]()
    expression = "add((name, (segi, chain, resi), (x, y, z)))"
    cmd.iterate_state(1, f"model {name} and name CA+CB", expression, space={"add": atoms.append})
    for _, address, point in sorted(atoms):
        if (place := places.get(address)) is not None:
            xyz[place] = point
    return xyz


def move(pool: OpenPool, model: str, name: str, matrix: Array) -> None:
    """Move an object rigidly, and remember by how much."""
    stored, before = pool.stored, coordinates_checksum(name)
    flat = matrix.ravel().tolist()
    if cmd.get_object_ttt(name) is None:
        cmd.transform_object(name, flat, homogenous=1)
    else:  # it was dragged; only this slower call works in the frame of the screen
        cmd.transform_selection(f"model {name}", flat, state=0, homogenous=1)
    earlier = np.array(stored.placed.get(model, np.eye(4))).reshape(4, 4)
    stored.placed[model] = (matrix @ earlier).ravel().tolist()
    after = coordinates_checksum(name)
    if pool.anchors.get(model, (None,))[0] == before:
        xyz = pool.anchors[model][1] @ matrix[:3, :3].T + matrix[:3, 3]
        pool.anchors[model] = after, xyz.astype(np.float32)
    # Our own move is no edit.
    if stored.fingerprints.get(model, 0) & 0xFFFFFFFF == before:
        stored.fingerprints[model] ^= before ^ after
