"""What is on screen: the order of the objects, their superposition, and the model in view."""

import re
from typing import Any

import numpy as np
from pymol import cmd

from qa_engine import PoolqaError
from qa_engine.geometry.tm_score import TMScorer

from . import backups, colouring, contact_lines, legend, scene
from .commands import STEPS
from .opening import load_objects, workers
from .state import OpenPool, View, pools
from .syntax import say

_SELECTIONS = "qa_interface", "qa_residues"


def sort(pool: OpenPool, column: str, reverse: bool) -> list[str]:
    table = pool.table()
    filled = [c for c in table if table[c].notna().any()]
    if column not in filled:
        raise PoolqaError(f"cannot sort by {column!r}; choose from {', '.join(map(str, filled))}")
    pool.view.sort = [column, reverse]
    return _order(pool)


def _order(pool: OpenPool) -> list[str]:
    objects = pool.objects()
    stored = pool.stored
    stored.first_order += [model for model in objects if model not in stored.first_order]
    names = [objects[model] for model in pool.table()["model"].tolist() if model in objects]
    if pool.view.sort and names:
        cmd.order(" ".join(names))
    return names


def refresh(pool: OpenPool, *, load_best: bool = False, residues_changed: bool = True) -> None:
    """Bring what the user asked to see up to date with new scores."""
    view, result = pool.view, pool.scores
    if view.colour and view.colour["score"] not in (*result.scores, *result.residues):
        view.colour = None
    if load_best:
        ensure_loaded(pool, result.models["model"].tolist()[: pool.stored.limit])
    if view.colour and (residues_changed or view.colour["by"] == "model"):
        colouring.paint(pool, pool.objects())
    _order(pool)
    if residues_changed:
        contact_lines.draw(pool)
    legend.update(colouring.keys(pool))


def ensure_loaded(pool: OpenPool, models: list[str]) -> dict[str, str]:
    """Objects for some models. New ones are placed, coloured and sorted like the others."""
    new = load_objects(pool, models, enable=False)
    objects = pool.objects()
    if new:
        if pool.view.aligned_on in objects:
            _superpose(pool, new, pool.view.aligned_on, objects[pool.view.aligned_on])
        colouring.paint(pool, new)
        _order(pool)
    return {model: objects[model] for model in models}


def _superpose(pool: OpenPool, objects: dict[str, str], target: str, name: str) -> dict[str, float]:
    together = {target: name} | objects
    scorer = TMScorer.of(pool.scores.target, scene.anchors(pool, together))
    # A rejected model that was left out has no scored residues to superpose by.
    movable = [n for n, model in enumerate(together) if n and scorer.lengths[n] >= 3]
    if scorer.lengths[0] < 3 or not movable:
        return {}
    found = scorer.superpose(np.array([(n, 0) for n in movable]), workers())
    items = list(together.items())
    for number, matrix in zip(movable, found.transform, strict=True):
        scene.move(pool, *items[number], matrix)
    return {items[n][1]: float(tm) for n, tm in zip(movable, found.tm, strict=True)}


def align(pool: OpenPool, target: str) -> dict[str, float]:
    model = pool.find_model(target)
    if model not in pool.scores.names:
        raise PoolqaError(f"{model} was left out of the scores, so nothing can be aligned on it")
    name = ensure_loaded(pool, [model])[model]
    scores = _superpose(pool, pool.objects(), model, name)
    pool.view.aligned_on = model
    contact_lines.draw(pool)
    say(f"Superposed {len(scores)} objects on {name}")
    return {name: 1.0} | scores


def _resolve(pool: OpenPool, word: str) -> str:
    if word.lower() not in STEPS[1:] or word in pool.stored.models:
        return pool.find_model(word)
    table = pool.table()
    current = next(iter(pool.view.shown), None)
    if word.lower().endswith("cluster"):  # the best model of each, in the order of their ranks
        own = table.loc[table["model"] == current, "cluster"].dropna()
        table = pool.scores.models.drop_duplicates("cluster")
        current = next(iter(table.loc[table["cluster"].isin(own), "model"]), None)
    models = table["model"].tolist()
    at = (
        models.index(current) + (1 if word.lower().startswith("next") else -1)
        if current in models
        else 0
    )
    return str(models[min(max(at, 0), len(models) - 1)])


def show(pool: OpenPool, words: list[str], interface: str, residues: str, zoom: bool) -> list[str]:
    view = pool.view
    models = (
        list(dict.fromkeys(_resolve(pool, word) for word in words))
        or view.shown
        or [pool.scores.best]
    )
    focus = {"interface": interface, "residues": residues} if interface or residues else {}
    chosen = _focused_residues(pool, models[0], focus)
    shown = ensure_loaded(pool, models)
    objects = pool.objects()
    enabled = set(cmd.get_names("public_objects", enabled_only=1))
    for model, name in objects.items():
        pool.stored.enabled.setdefault(model, name in enabled)
    _clear_highlights(pool, objects)
    _put_away_other_pools(pool, enabled)
    if others := [
        name for model, name in objects.items() if name in enabled and model not in shown
    ]:
        cmd.disable(" ".join(others))
    cmd.enable(" ".join(shown.values()), parents=1)
    for number, (model, name) in enumerate(list(shown.items())[1:]):
        pool.stored.tinted[model] = cmd.get_setting_int("cartoon_color", name)
        cmd.set("cartoon_color", f"0x{colouring.rival_colour(number):06x}", name)
    view.shown, view.focus = models, focus
    if chosen:
        _highlight(pool, models[0], shown[models[0]], chosen, _SELECTIONS[bool(residues)])
    elif zoom:
        cmd.orient(f"model {shown[models[0]]}")
        cmd.zoom(f"model {shown[models[0]]}", 2, complete=1)
    if view.contacts is not None:
        view.contacts["model"] = models[0]
        contact_lines.draw(pool)
    legend.update(colouring.keys(pool))
    return list(shown.values())


def _put_away_other_pools(pool: OpenPool, enabled: set[str]) -> None:
    for other in pools().all():
        if other is not pool:
            contact_lines.erase(other)
            for model, name in other.objects().items():
                if name in enabled:
                    other.stored.enabled.setdefault(model, True)
                    cmd.disable(name)


def _focused_residues(pool: OpenPool, model: str, focus: dict[str, str]) -> dict[str, set[int]]:
    """For each chain: the places of the residues to look at."""
    chosen: dict[str, set[int]] = {}
    if focus.get("residues"):
        rows = pool.scores.rows("residues", model)
        labels = (
            rows["chain"].astype(str)
            + ":"
            + rows["residue"].astype(str)
            + rows["insertion"].astype(str)
        )
        for label in re.findall(r"[^\s,+]+", focus["residues"]):
            if not (labels == label).any():
                raise PoolqaError(f"{model} has no scored residue {label}; write it like A:12")
            chosen.setdefault(label.rpartition(":")[0], set()).update(
                rows["place"][labels == label]
            )
    elif focus:
        chains = re.findall(r"[^\s,+]+", focus["interface"])
        rows = pool.scores.rows("contacts", model)
        rows = (
            rows[rows["chain_a"].isin(chains) & rows["chain_b"].isin(chains)] if len(rows) else rows
        )
        if rows.empty:
            raise PoolqaError(f"chains {' and '.join(chains)} of {model} do not touch")
        for end in "ab":
            for chain, place in zip(rows[f"chain_{end}"], rows[f"place_{end}"], strict=True):
                chosen.setdefault(chain, set()).add(place)
    return chosen


def _highlight(
    pool: OpenPool, model: str, name: str, chosen: dict[str, set[int]], label: str
) -> None:
    backups.remember(pool, {model: name})
    places, atoms = scene.addresses(pool, [model], "place")[model], list[tuple[Any, ...]]()
    cmd.iterate(
        f"model {name}", "add((index, (segi, chain, resi), reps))", space={"add": atoms.append}
    )
    parts = {label: set[int]().union(*chosen.values())}
    if label == _SELECTIONS[0]:
        parts |= {
            f"{label}_{re.sub(r'[^A-Za-z0-9]', '_', chain)}": own for chain, own in chosen.items()
        }
    for selection, wanted in parts.items():
        indices = [index for index, address, _ in atoms if places.get(address) in wanted]
        cmd.select_list(selection, name, indices, mode="index")
        cmd.disable(selection)
    without_sticks = [
        i for i, address, reps in atoms if places.get(address) in parts[label] and not reps & 1
    ]
    pool.stored.highlight = {"model": model, "atoms": without_sticks, "selections": list(parts)}
    cmd.show("sticks", f"{label} and not hydro")
    cmd.zoom(label, 4)


def _clear_highlights(pool: OpenPool, objects: dict[str, str]) -> None:
    """Take back the sticks and tints that the last qa_show added."""
    stored = pool.stored
    if highlight := stored.highlight:
        if highlight["model"] in objects and highlight["atoms"]:
            cmd.select_list(
                "_qa_sticks", objects[highlight["model"]], highlight["atoms"], mode="index"
            )
            cmd.hide("sticks", "_qa_sticks")
            cmd.delete("_qa_sticks")
        for selection in set(highlight["selections"]) & set(cmd.get_names("selections")):
            cmd.delete(selection)
    for model, before in stored.tinted.items():
        if model in objects:
            cmd.unset("cartoon_color", objects[model])
            if cmd.get_setting_int("cartoon_color", objects[model]) != before:
                cmd.set("cartoon_color", before, objects[model])
    stored.highlight, stored.tinted = {}, {}


def contacts(pool: OpenPool, word: str, options: dict[str, Any]) -> int:
    view, result = pool.view, pool.scores
    if options.get("by", "frequency") not in ("probability", "frequency", "predicted"):
        raise PoolqaError(f"by must be probability, frequency or predicted, not {options['by']!r}")
    if options.get("by") == "probability" and not result.contact_source:
        raise PoolqaError(
            "there are no contact probabilities; give qa_score a map, or use by=frequency"
        )
    if options.get("by") == "predicted" and result.expected_contacts.empty:
        raise PoolqaError("no contacts were predicted within the chains")
    if word.lower() == "off":
        view.contacts = None
    else:
        model = _resolve(pool, word) if word else pool.in_view
        view.contacts = (view.contacts or {}) | options | {"model": model}
        if word and view.shown and model != view.shown[0]:
            show(pool, [model], "", "", zoom=False)
        name = ensure_loaded(pool, [model])[model]
        pool.stored.enabled.setdefault(model, name in cmd.get_names("public_objects", 1))
        cmd.enable(name, parents=1)
    count = contact_lines.draw(pool)
    legend.update(colouring.keys(pool))
    if view.contacts:
        scale = contact_lines.key(pool)
        say(f"{count} contacts of {view.contacts['model']}" + (f". {scale.title}" if scale else ""))
    return count


def mark_models(
    pool: OpenPool, mark: str, words: list[str], cluster: float | None, note: str | None
) -> int:
    if mark not in ("keep", "reject", "clear", "note"):
        raise PoolqaError(f"the mark must be keep, reject, clear or note, not {mark!r}")
    table, stored = pool.scores.models, pool.stored
    models = [pool.find_model(word) for word in words]
    if cluster is not None:
        if not (table["cluster"] == cluster).any():
            raise PoolqaError(f"no cluster {cluster:g}; there are {table['cluster'].max()}")
        models += table.loc[table["cluster"] == cluster, "model"].tolist()
    if not (models := models or pool.view.shown[:1]):
        raise PoolqaError("name a model, or show one first with qa_show")
    for texts, text in (
        (stored.marks, None if mark == "note" else mark.replace("clear", "")),
        (stored.notes, note),
    ):
        for model in models if text is not None else ():
            texts[model] = str(text)
            if not text:
                del texts[model]
    if pool.view.sort and pool.view.sort[0] in ("mark", "note"):
        _order(pool)
    return len(models)


def reset(pool: OpenPool) -> None:
    objects, stored = pool.objects(), pool.stored
    _clear_highlights(pool, objects)
    contact_lines.erase(pool)
    legend.erase()
    backups.restore(pool, objects)
    if order := [objects[model] for model in stored.first_order if model in objects]:
        cmd.order(" ".join(order))
    stored.view = View()
