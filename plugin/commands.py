"""The qa_ commands: their arguments and help.

The work is imported when a command first runs, so that the plugin costs PyMOL's start nothing.
"""

import sys
from typing import TYPE_CHECKING, Any

from pymol import cmd

from qa_engine.columns import COLUMNS
from qa_engine.errors import PoolqaError

from .syntax import as_flag, as_number, as_texts, command, say

if TYPE_CHECKING:
    from qa_engine import Assessment

    from .state import OpenPool

STEPS = ("best", "next", "previous", "next_cluster", "previous_cluster")


def _pool(name: str, scored: bool = True) -> "OpenPool":
    from .state import pools

    return pools().get(name, scored=scored)


def _columns() -> list[str]:
    return list(COLUMNS)


def _objects() -> list[str]:
    return list(cmd.get_names("public_objects"))


def _optional_number(value: object, name: str) -> float | None:
    return None if value in (None, "") else as_number(value, name)


@command()
def qa_load(
    *paths: str,
    name: str = "",
    fasta: str = "",
    exclude: str = "",
    include: str = "",
    limit: Any = None,
) -> list[str]:
    """
    DESCRIPTION

        Read a pool of models into a group, one group for each target. A folder
        that "poolqa score --out" wrote opens with its scores.

    USAGE

        qa_load path [, path ...] [, name=] [, fasta=] [, exclude=] [, include=] [, limit=]

    ARGUMENTS

        path = file, folder, zip or tarball; wildcards work
        name = of the group {default: after the path}
        fasta = lay every model on these sequences
        exclude, include = globs of files to leave out or to keep, parted by |
        limit = most models to make objects of. All are scored and listed, and
                qa_show loads the others {default: about 120,000 residues' worth}

    EXAMPLE

        qa_load ~/runs/af3, ~/runs/boltz
    """
    from .opening import open_paths

    most = _optional_number(limit, "limit")
    return open_paths(paths, name, fasta, as_texts(exclude), as_texts(include), most)


@command(_objects)
def qa_score(
    selection: str = "",
    *,
    method: str | None = None,
    weight: Any = None,
    contacts: str | None = None,
    region: str | None = None,
    group: str | None = None,
    predictions: str | None = None,
    esm: str | None = None,
    weights: str | None = None,
    reference: str | None = None,
    rejected: Any = None,
    threads: Any = None,
    scheduler: str = "",
    pool: str = "",
) -> "Assessment":
    """
    DESCRIPTION

        Score and rank a pool. Models that you have edited are scored as they are
        now. An option that is left out keeps its value from the last qa_score;
        give "" to clear it.

    USAGE

        qa_score [ selection ] [, method=] [, weight=] [, contacts=] [, region=]
            [, group=] [, predictions=] [, esm=] [, weights=] [, reference=]
            [, rejected=] [, threads=] [, scheduler=]

    ARGUMENTS

        selection = a pool's group; objects of your own, which become a pool; or
                    part of either, which becomes the region {default: the current
                    pool, or else all objects}
        method = column to rank by {default: combined}
        weight = of icps in multicom {default: 0.4}
        contacts = contact maps, FILE or "FILE:A,B", parted by |
        region = such as "A:10-200,B"
        group = chains that form one side, such as H+L, or none {default: automatic}
        predictions = folders of outside predictions, parted by | {default: built-in}
        esm = a folder with the ESM-2 model, or none {default: from Hugging Face}
        weights = of linear: a file from "poolqa fit", searched or regressed
        reference = object or file with the true structure
        rejected = 0 to leave out the models marked reject {default: 1}
        scheduler = address of a Dask scheduler; like threads, for this call alone

    EXAMPLES

        qa_score
        qa_score run_* and chain A+B
        qa_score contacts=map.htxt:A+B, reference=xtal
    """
    from .scoring import score

    options = {
        "method": method,
        "contacts": None if contacts is None else as_texts(contacts),
        "region": region,
        "group": None if group is None else as_texts(group),
        "predictions": None if predictions is None else as_texts(predictions),
        "esm": esm,
        "weights": weights,
        "reference": reference,
        "rejected": None if rejected is None else as_flag(rejected, "rejected"),
        "weight": _optional_number(weight, "weight"),
    }
    cores = _optional_number(threads, "threads")
    given = {key: value for key, value in options.items() if value is not None}
    return score(selection or pool, given, None if cores is None else int(cores), scheduler)


@command(_columns)
def qa_rank(method: str = "", weight: Any = None, *, pool: str = "") -> "Assessment":
    """
    DESCRIPTION

        Rank by another score, or with another blend, without scoring again.

    USAGE

        qa_rank [ method [, weight ]]

    ARGUMENTS

        method = column to rank by, or auto {default: unchanged}
        weight = of icps in multicom, 0 to 1 {default: unchanged}
    """
    from .scoring import rerank

    return rerank(_pool(pool), method, _optional_number(weight, "weight"))


@command(lambda: [*_columns(), "model", "predictor", "mark", "note"])
def qa_sort(column: str = "rank", reverse: Any = 0, *, pool: str = "") -> list[str]:
    """
    DESCRIPTION

        Order the pool's objects by a column, best first.

    USAGE

        qa_sort [ column [, reverse ]]

    EXAMPLE

        qa_sort iptm
    """
    from .showing import sort

    return sort(_pool(pool), column.strip().lower() or "rank", as_flag(reverse, "reverse"))


@command(lambda: ["residue", "model", "lddt", "interface", "chain", *_columns()])
def qa_color(
    score: str = "residue",
    palette: str = "quality",
    minimum: Any = None,
    maximum: Any = None,
    *,
    by: str = "",
    pool: str = "",
) -> None:
    """
    DESCRIPTION

        Colour the pool's objects, and show a legend. B-factors are not touched.

    USAGE

        qa_color [ score [, palette [, minimum [, maximum ]]]] [, by=]

    ARGUMENTS

        score = residue: each residue's predicted quality {default}
                model: each model's quality
                chain, or any column of the model or residue table
        palette = quality {default: red is poor, blue is good}, or one of matplotlib's
        by = residue or model, for a score that has both {default: residue}

    EXAMPLES

        qa_color plddt
        qa_color ss_h
        qa_color pss, viridis, 0.5, 1
    """
    from .colouring import colour

    limits = _optional_number(minimum, "minimum"), _optional_number(maximum, "maximum")
    colour(
        _pool(pool), score.strip().lower() or "residue", by.lower(), palette or "quality", *limits
    )


@command(lambda: [*STEPS, "off", *_objects()])
def qa_contacts(
    model: str = "", threshold: Any = None, *, by: str = "", all: Any = None, pool: str = ""
) -> int:
    """
    DESCRIPTION

        Draw a model's interface contacts, thicker and more magenta the more probable
        they are. Without probabilities, their frequency in the pool is drawn. The
        drawing follows qa_show. Returns how many were drawn.

    USAGE

        qa_contacts [ model [, threshold ]] [, by=] [, all=]

    ARGUMENTS

        model = name or rank; off removes the drawing {default: the one shown, or the best}
        threshold = leave out contacts below this {default: 0}
        by = probability or frequency; or predicted, for the contacts that each
             chain is expected to have within itself, met (blue) and missed (orange)
        all = 1 to draw the contacts within a group such as H+L too {default: 0}
    """
    from .showing import contacts

    options = {
        "threshold": _optional_number(threshold, "threshold"),
        "by": by.lower() or None,
        "all": None if all is None else as_flag(all, "all"),
    }
    return contacts(_pool(pool), model, {k: v for k, v in options.items() if v is not None})


@command(lambda: ["best", *_objects()])
def qa_align(target: str = "best", *, pool: str = "") -> dict[str, float]:
    """
    DESCRIPTION

        Superpose the pool's objects on one of them, with the chain mapping and
        superposition of their TM-score. Returns each object's TM-score.

    USAGE

        qa_align [ target ]

    ARGUMENTS

        target = a model's name or rank {default: best}
    """
    from .showing import align

    return align(_pool(pool), target or "best")


@command(lambda: [*STEPS, *_objects()], _objects)
def qa_show(
    *models: str, interface: str = "", residues: str = "", zoom: Any = 0, pool: str = ""
) -> list[str]:
    """
    DESCRIPTION

        Show one model alone, or overlay several, loading them if need be. The
        camera stays put unless you ask for an interface, residues or zoom.

    USAGE

        qa_show [ model [, model ...]] [, interface=] [, residues=] [, zoom=]

    ARGUMENTS

        model = name, rank, best, next, previous, next_cluster or previous_cluster
        interface = two chains, as A+B: zoom in, show sticks, and make the
                    selections qa_interface, qa_interface_A and qa_interface_B
        residues = such as A:12+B:40: the same, with the selection qa_residues

    EXAMPLES

        qa_show next
        qa_show 1, 7, interface=A+H
    """
    from .showing import show

    return show(_pool(pool), [str(m) for m in models], interface, residues, as_flag(zoom, "zoom"))


@command(lambda: ["keep", "reject", "clear", "note"], _objects)
def qa_mark(
    mark: str, *models: str, cluster: Any = None, note: str | None = None, pool: str = ""
) -> int:
    """
    DESCRIPTION

        Keep or reject models, or write a note on them.

    USAGE

        qa_mark mark [, model ...] [, cluster=] [, note=]

    ARGUMENTS

        mark = keep, reject or clear; note leaves the mark as it is
        model = name or rank {default: the one shown}
        cluster = mark every model of this cluster

    EXAMPLES

        qa_mark keep, 1, 2, note="agrees with the crosslinks"
        qa_mark reject, cluster=3
    """
    from .showing import mark_models

    number = _optional_number(cluster, "cluster")
    return mark_models(_pool(pool), mark.strip().lower(), [str(m) for m in models], number, note)


@command(None, lambda: ["csv", "casp", "casp2", "html", "png", "pml", "kept", "results"])
def qa_export(
    path: str,
    format: str = "",
    *,
    quality: str = "none",
    width: Any = 1800,
    overwrite: Any = 0,
    pool: str = "",
) -> str:
    """
    DESCRIPTION

        Write the table, a report, a figure, a script, or copies of the kept models.

    USAGE

        qa_export path [, format ] [, quality=] [, width=] [, overwrite=]

    ARGUMENTS

        format = csv; casp or casp2 (QMODE 1 or 2); html; png (ray-traced, with its
                 legend); pml (rebuilds the view); kept (a folder of the models marked
                 keep); results (a folder as from "poolqa score --out")
                 {default: by the extension; results if there is none}
        quality = for kept: none, modelcif or bfactor {default: none, exact copies}
        width = of a png, in pixels
        overwrite = 1 to replace a file that poolqa did not write {default: 0}

    EXAMPLES

        qa_export ranking.csv
        qa_export keepers, kept, quality=modelcif
    """
    from .exporting import export

    pixels, replace = int(as_number(width, "width")), as_flag(overwrite, "overwrite")
    return export(_pool(pool), str(path), format.lower(), quality.lower(), pixels, replace)


@command()
def qa_relocate(*paths: str, pool: str = "") -> int:
    """
    DESCRIPTION

        Point a pool at the new place of its files, as after opening a session on
        another computer. Files are recognised by their content.

    USAGE

        qa_relocate path [, path ...]
    """
    from .opening import relocate

    return relocate(_pool(pool, scored=False), paths)


@command(_objects)
def qa_reset(pool: str = "") -> None:
    """
    DESCRIPTION

        Give a pool's objects back the colours, positions, representations and order
        that they had before poolqa changed them, and remove its drawings. Scores
        and marks stay.

    USAGE

        qa_reset [ pool ]
    """
    from .showing import reset

    reset(_pool(pool, scored=False))


@command(lambda: ["clear"])
def qa_cache(action: str = "") -> int:
    """
    DESCRIPTION

        Say where the cache of finished comparisons and predictions is and how full,
        or empty it. Returns its size in bytes.

    USAGE

        qa_cache [ clear ]
    """
    from qa_engine.cache import cache_use

    if action.strip().lower() not in ("", "clear"):
        raise PoolqaError(f"qa_cache takes clear or nothing, not {action!r}")
    say(str(use := cache_use(clear=bool(action.strip()))))
    return use.size


@command()
def qa_demo(limit: Any = None) -> list[str]:
    """
    DESCRIPTION

        Load a small pool of synthetic decoys, to try the other commands on.
    """
    from .opening import open_demo

    return open_demo(_optional_number(limit, "limit"))


@command()
def qa_gui() -> Any:
    """
    DESCRIPTION

        Open the poolqa panel.
    """
    if "pmg_qt.pymol_qt_gui" not in sys.modules:
        raise PoolqaError("the panel needs PyMOL's Qt window; the other commands work without it")
    from .panel import open_panel

    return cmd._call_in_gui_thread(open_panel)
