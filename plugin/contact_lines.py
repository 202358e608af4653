"""Contacts as one graphics object: thousands take milliseconds, where distances take minutes."""

import numpy as np
from pymol import cgo, cmd

from qa_engine.reporting.palettes import CONTACTS, Scale

from . import scene
from .state import TAG, OpenPool

_THINNEST, _THICKEST = 0.04, 0.3  # Å
_LOWEST_TOP = 0.1


def _column(pool: OpenPool) -> str:
    asked = (pool.view.contacts or {}).get("by")
    return "probability" if pool.scores.contact_source and asked != "frequency" else "frequency"


def key(pool: OpenPool) -> Scale | None:
    """The scale is the same for every model of a pool, so that they can be compared."""
    result = pool.scores
    if pool.view.contacts is None or result.contacts.empty:
        return None
    column = _column(pool)
    title = (
        f"Contact probability ({result.contact_source[:44]})"
        if column == "probability"
        else "Contact frequency in the pool"
    )
    highest = np.nan_to_num(result.contacts[column].max())
    return Scale(title, CONTACTS, 0.0, max(float(np.ceil(10 * highest) / 10), _LOWEST_TOP))


def erase(pool: OpenPool) -> None:
    for name in cmd.get_names_of_type("object:cgo"):
        if cmd.get_setting_int(TAG, name) == pool.stored.first_tag - 1:
            cmd.delete(name)


def draw(pool: OpenPool) -> int:
    """Replace the drawing with the contacts of the model in view, and count them."""
    erase(pool)
    options, scale = pool.view.contacts, key(pool)
    if options is None or scale is None:
        return 0
    model = options["model"]
    name, column = pool.objects().get(model), _column(pool)
    rows = pool.scores.rows("contacts", model)
    rows = rows[
        (rows["contested"] | options.get("all", False))
        & ~(rows[column] < options.get("threshold", 0))
    ]
    if name is None or rows.empty:
        return 0
    ends = scene.anchors(pool, {model: name})[0][rows[["place_a", "place_b"]].to_numpy()].reshape(
        -1, 6
    )
    values = rows[column].to_numpy(float)
    radii = _THINNEST + (_THICKEST - _THINNEST) * np.nan_to_num(values) / scale.best
    rgb = (scale.colours(values)[:, None] >> [16, 8, 0] & 255) / 255
    lines = np.c_[np.full(len(rows), cgo.SAUSAGE), ends, radii, rgb, rgb]
    lines = lines[~np.isnan(ends).any(axis=1)]
    if len(lines):
        drawing = scene.unused_name(f"{pool.name}_contact_{column}")
        cmd.load_cgo(lines.ravel().tolist(), drawing, zoom=0)
        cmd.set(TAG, pool.stored.first_tag - 1, drawing)
    return len(lines)
