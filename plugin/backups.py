"""How objects looked before poolqa changed them."""

import base64
import zlib
from itertools import chain

import numpy as np
from pymol import cmd

from . import scene
from .state import OpenPool


def remember(pool: OpenPool, objects: dict[str, str]) -> None:
    """Call before changing any object. Only the first call for a model counts."""
    backups = pool.stored.backups
    new = {name: model for model, name in objects.items() if model not in backups}
    for name, atoms in scene.iterate(new, "rank, color, reps"):
        packed = zlib.compress(np.fromiter(chain.from_iterable(atoms), "<i4").tobytes(), 1)
        backups[new[name]] = base64.b64encode(packed).decode()


def restore(pool: OpenPool, objects: dict[str, str]) -> None:
    stored = pool.stored
    looks = {}
    for model, name in objects.items():
        if model in stored.placed:
            scene.move(pool, model, name, np.linalg.inv(np.reshape(stored.placed[model], (4, 4))))
            del stored.placed[model]
        if backup := stored.backups.pop(model, None):
            atoms = np.frombuffer(zlib.decompress(base64.b64decode(backup)), "<i4").reshape(-1, 3)
            ranks, colours, reps = atoms.T.tolist()
            # rank stays with an atom when others are removed or the object is sorted.
            looks[name] = dict(zip(ranks, zip(colours, reps, strict=True), strict=True))
        if model in stored.enabled:
            (cmd.enable if stored.enabled.pop(model) else cmd.disable)(name)
    for _, selection in scene.batches(looks):
        expression = "color, reps = looks[model].get(rank) or (color, reps)"
        cmd.alter(selection, expression, space={"looks": looks})
        cmd.rebuild(selection)
