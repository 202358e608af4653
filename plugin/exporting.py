"""What qa_export writes."""

import io
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from pymol import cmd

from qa_engine import Assessment, PoolqaError, write_results
from qa_engine.files import write_file, write_new_or_alike
from qa_engine.reporting.casp import casp_qa
from qa_engine.reporting.csv_text import to_csv
from qa_engine.reporting.model_files import model_file
from qa_engine.reporting.output_folder import (
    FORMAT_VERSION,
    write_folder,
)
from qa_engine.reporting.palettes import Scale, as_hex, colormap

from . import colouring, legend, scene
from .opening import model_text
from .state import OpenPool
from .syntax import command_line, say

_BY_EXTENSION = {
    ".csv": "csv",
    ".txt": "casp",
    ".qa": "casp",
    ".html": "html",
    ".htm": "html",
    ".png": "png",
    ".pml": "pml",
    "": "results",
}
_SIGNATURES = {
    "csv": b"model,rank,quality,fold_quality",
    "casp": b"AUTHOR poolqa",
    "casp2": b"AUTHOR poolqa",
    "html": b'content="poolqa',
    "png": b"Software\0poolqa",
    "pml": b"# Written by poolqa",
}


def export(pool: OpenPool, path: str, kind: str, quality: str, width: int, overwrite: bool) -> str:
    target = Path(path).expanduser()
    kind = kind or _BY_EXTENSION.get(target.suffix.lower(), "")
    if kind == "kept":
        write_folder(target, _kept_files(pool, quality), {"format_version": FORMAT_VERSION})
    elif kind == "results":
        write_results(_with_marks(pool), target)
    elif kind in _SIGNATURES:
        content = _content(pool, kind, width)
        write_file(target, content) if overwrite else write_new_or_alike(
            target, content, _SIGNATURES[kind]
        )
    else:
        raise PoolqaError(
            f"say which format {path} is to have: {', '.join(_SIGNATURES)}, kept or results"
        )
    say(f"Wrote {target}")
    return str(target)


def _with_marks(pool: OpenPool) -> Assessment:
    table = pool.table()
    scored = table[table["rank"].notna()].sort_values("rank", ignore_index=True)
    return replace(pool.scores, models=scored, inputs=pool.stored.inputs)


def _content(pool: OpenPool, kind: str, width: int) -> bytes:
    if kind == "csv":
        return to_csv(pool.table())
    if kind == "html":
        from qa_engine.reporting.html import html_report

        return html_report([_with_marks(pool)])
    if kind == "png":
        return _figure(pool, width)
    text = _script(pool) if kind == "pml" else casp_qa(pool.scores, 2 if kind == "casp2" else 1)
    return text.encode(errors="replace")


def _kept_files(pool: OpenPool, form: str) -> dict[str, bytes]:
    table, objects = pool.table(), pool.objects()
    kept = table[table["mark"] == "keep"]
    if kept.empty:
        raise PoolqaError("no model is marked keep; use qa_mark keep")
    files, taken = {}, set[str]()
    for model, quality in zip(kept["model"], kept["quality"], strict=True):
        name = objects.get(model)
        text, number = b"", None
        if not name or not scene.edited(pool, {model: name}):
            try:
                text, number = model_text(pool, model)
            except PoolqaError:
                if not name:
                    raise
        if name and not text:  # edited, or its file is gone
            text = scene.object_entry(name).read()
        content, extension = model_file(
            text, number, pool.scores.rows("residues", model), quality, form
        )
        files[scene.unused_name(re.sub(r"\W+", "_", model), taken) + extension] = content
    return files | {"kept.csv": to_csv(kept.assign(file=list(files)))}


def _figure(pool: OpenPool, width: int) -> bytes:
    """The scene, ray-traced on white, above a legend that is drawn at the same resolution."""
    from matplotlib.figure import Figure
    from matplotlib.image import imread

    if not 200 <= width <= 8000:
        raise PoolqaError(f"width must lie between 200 and 8000 pixels, not {width}")
    hidden = set(legend.find()) & set(cmd.get_names("public_objects", enabled_only=1))
    before = {name: cmd.get(name) for name in ("bg_rgb", "ray_opaque_background")}
    with tempfile.TemporaryDirectory() as folder:
        try:
            for name in hidden:
                cmd.disable(name)
            cmd.set("bg_rgb", "white")
            cmd.set("ray_opaque_background", 1)
            cmd.png(file := str(Path(folder, "scene.png")), width=width, ray=1)
        finally:
            for name, value in before.items():
                cmd.set(name, value)
            for name in hidden:
                cmd.enable(name)
        image = imread(file)
    keys = colouring.keys(pool)
    inches, strip = 7.0, 0.75 * bool(keys)
    height = inches * len(image) / width + strip
    figure = Figure(figsize=(inches, height), dpi=width / inches)
    figure.figimage(image, yo=round(strip * figure.dpi), zorder=-1)
    for number, key in enumerate(keys):
        axes = figure.add_axes(
            ((number + 0.08) / len(keys), 0.3 / height, 0.84 / len(keys), 0.13 / height)
        )
        axes.set_title(key.title, fontsize=8, parse_math=False)
        axes.tick_params(labelsize=7, left=False, labelleft=False)
        if isinstance(key, Scale):
            extent = (key.worst, key.best + 1e-9, 0, 1)
            axes.imshow(
                [np.linspace(0, 1, 256)], colormap(key.palette), aspect="auto", extent=extent
            )
        else:
            places = range(len(key.colours))
            axes.bar(places, 1, 1, color=[as_hex(colour) for colour in key.colours.values()])
            axes.set_xticks(places, list(key.colours), parse_math=False)
            axes.margins(0)
    figure.savefig(buffer := io.BytesIO(), format="png", metadata={"Software": "poolqa"})
    return buffer.getvalue()


def _script(pool: OpenPool) -> str:
    stored, view, inputs = pool.stored, pool.view, pool.stored.inputs
    lines = [f"{_SIGNATURES['pml'].decode()}: run this to rebuild the view.", "import poolqa"]

    def add(name: str, /, *args: object, **options: object) -> None:
        texts = {
            k: "|".join(v) if isinstance(v, list) else v
            for k, v in options.items()
            if v not in (None, "", [])
        }
        lines.append(command_line(name, args, texts))

    if inputs.get("demo"):
        add("qa_demo", limit=stored.limit)
    elif inputs:
        add(
            "qa_load",
            *inputs["paths"],
            name=pool.name,
            limit=stored.limit,
            **{k: inputs[k] for k in ("fasta", "exclude", "include")},
        )
    else:
        raise PoolqaError(
            "this pool was made from objects, which a script cannot load; save a .pse"
        )
    options = {k: v for k, v in stored.options.items() if k not in ("rejected", "region_of")}
    add("qa_score", **options)
    # The scores are to leave out the models that they leave out now, whatever is marked since.
    scored = set(pool.scores.names)
    if left_out := [model for model in stored.models if model not in scored]:
        add("qa_mark", "reject", *left_out)
        add("qa_score", rejected=0)
        add("qa_mark", "clear", *left_out)
    for mark in ("keep", "reject"):
        if models := [model for model, own in stored.marks.items() if own == mark]:
            add("qa_mark", mark, *models)
    for model, note in stored.notes.items():
        add("qa_mark", "note", model, note=note)
    if view.sort:
        add("qa_sort", view.sort[0], int(view.sort[1]))
    if view.aligned_on in pool.scores.names:
        add("qa_align", view.aligned_on)
    if view.colour:
        add("qa_color", **view.colour)
    if view.shown:
        add("qa_show", *view.shown, **view.focus)
    if view.contacts:
        add("qa_contacts", **view.contacts)
    lines.append(f"set_view ({', '.join(f'{value:.6f}' for value in _view_from_files(pool))})")
    return "\n".join([*lines, ""])


def _view_from_files(pool: OpenPool) -> list[float]:
    """The camera for a scene in which the target of the alignment lies where its file has it."""
    view = np.array(cmd.get_view())
    moved = np.reshape(pool.stored.placed.get(pool.view.aligned_on, np.eye(4)), (4, 4))
    view[:9] = (moved[:3, :3].T @ view[:9].reshape(3, 3)).ravel()
    view[12:15] = moved[:3, :3].T @ (view[12:15] - moved[:3, 3])
    return list(view)
