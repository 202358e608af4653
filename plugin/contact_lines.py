"""Contacts as one graphics object: thousands take milliseconds, where distances take minutes."""

import numpy as np
from pymol import cgo, cmd

from qa_engine.arrays import Array
from qa_engine.geometry.contacts import CONTACT_DISTANCE
from qa_engine.reporting.palettes import CATEGORIES, CONTACTS, Scale

from . import scene
from .legend import Categories
from .state import TAG, OpenPool

_THINNEST, _THICKEST = 0.04, 0.3  # Å
_MET, _MISSED = CATEGORIES[4], CATEGORIES[5]


def _kind(pool: OpenPool) -> str:
    asked = (pool.view.contacts or {}).get("by")
    if asked == "predicted" and not pool.scores.expected_contacts.empty:
        return "predicted"
    return "probability" if pool.scores.contact_source and asked != "frequency" else "frequency"


def key(pool: OpenPool) -> Scale | Categories | None:
    """The scale is the same for every model of a pool, so that they can be compared."""
    result, kind = pool.scores, _kind(pool)
    if pool.view.contacts is not None and kind == "predicted":
        return Categories("Predicted contacts", {"met": _MET, "missed": _MISSED})
    if pool.view.contacts is None or result.contacts.empty:
        return None
    titles = {
        "probability": f"Contact probability ({result.contact_source[:44]})",
        "frequency": "Contact frequency in the pool",
    }
    highest = max(float(np.nan_to_num(result.contacts[kind].max())), 1e-3)
    digit = 10 ** np.floor(np.log10(highest))
    return Scale(titles[kind], CONTACTS, 0.0, float(np.ceil(highest / digit - 1e-6) * digit))


def erase(pool: OpenPool) -> None:
    for name in cmd.get_names_of_type("object:cgo"):
        if cmd.get_setting_int(TAG, name) == pool.stored.first_tag - 1:
            cmd.delete(name)


def draw(pool: OpenPool) -> int:
    """Replace the drawing with the contacts of the model in view, and count them."""
    erase(pool)
    options, scale = pool.view.contacts, key(pool)
    if options is None or scale is None or not (name := pool.objects().get(options["model"])):
        return 0
    model, least = options["model"], options.get("threshold", 0)
    if isinstance(scale, Scale):
        rows, column = pool.scores.rows("contacts", model), _kind(pool)
        rows = rows[(rows["contested"] | options.get("all", False)) & ~(rows[column] < least)]
        places, values = rows[["place_a", "place_b"]].to_numpy(), rows[column].to_numpy(float)
        radii = _THINNEST + (_THICKEST - _THINNEST) * np.nan_to_num(values) / scale.best
        colours = scale.colours(values)
    else:
        places = _expected_places(pool, least)
        spans = np.diff(scene.beta_carbons(pool, model, name)[places], axis=1)[:, 0]
        colours = np.where(np.linalg.norm(spans, axis=1) <= CONTACT_DISTANCE, _MET, _MISSED)
        radii = np.full(len(places), _THICKEST / 3)
    ends = scene.anchors(pool, {model: name})[0][places].reshape(-1, 6)
    rgb = (colours[:, None] >> [16, 8, 0] & 255) / 255
    lines = np.c_[np.full(len(ends), cgo.SAUSAGE), ends, radii, rgb, rgb]
    lines = lines[~np.isnan(ends).any(axis=1)]
    if len(lines):
        drawing = scene.unused_name(f"{pool.name}_contact_{_kind(pool)}")
        cmd.load_cgo(lines.ravel().tolist(), drawing, zoom=0)
        cmd.set(TAG, pool.stored.first_tag - 1, drawing)
    return len(lines)


def _expected_places(pool: OpenPool, least: float) -> Array:
    """The predicted contacts of each sequence, in each of its copies."""
    result, target = pool.scores, pool.scores.target
    table = result.expected_contacts[result.expected_contacts["score"] >= least]
    labels = result.sequences["chain"].to_numpy()[target.slot_entity]
    return np.concatenate(
        [
            table.loc[table["sequence"] == label, ["position_a", "position_b"]].to_numpy()
            - 1
            + start
            for label, start in zip(labels, target.slot_start, strict=False)
        ]
    )
