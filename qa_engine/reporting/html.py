"""A report that is one HTML file, with nothing to fetch."""

import base64
import io
import os
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from .. import __version__
from ..assessment import Assessment
from ..columns import COLUMNS
from ..errors import PoolqaError
from ..files import write_new_or_alike
from . import plots
from .results import summary
from .text import best_of_each, conclusions, format_value, not_scored

SIGNATURE = '<meta name="generator" content="poolqa'
_MOST_PLOTTED = 5  # targets; the plots of each take 0.7 s and 0.4 MB
_STYLE = """
body{font:15px system-ui,sans-serif;margin:2em auto;max-width:76em;padding:0 1em}
.plots{display:flex;flex-wrap:wrap;gap:1em}figure{margin:0}img{width:24em}figcaption{font-weight:600}
.scroll{overflow:auto;max-height:32em}table{border-collapse:collapse;white-space:nowrap}
th,td{padding:.2em .6em;text-align:right}th{position:sticky;top:0;background:#eee;cursor:pointer}
.text{text-align:left}tr:nth-child(even){background:#f7f7f7}dt{font-weight:600;float:left;width:10em}
"""
_SORTING = """
for (const th of document.querySelectorAll("th")) th.onclick = () => {
  const body = th.closest("table").tBodies[0], sign = th.sign = -(th.sign || 1);
  const cell = row => row.cells[th.cellIndex].textContent;
  body.append(...[...body.rows].sort((a, b) => !cell(a) - !cell(b) ||
    sign * (th.className ? cell(b).localeCompare(cell(a)) : cell(a) - cell(b))));
};
"""


def write_report(results: Assessment | Sequence[Assessment], path: str | os.PathLike[str]) -> None:
    """Write the table and plots of one target or several."""
    content = html_report([results] if isinstance(results, Assessment) else results)
    write_new_or_alike(Path(path), content, SIGNATURE.encode())


def html_report(results: Sequence[Assessment]) -> bytes:
    used = dict.fromkeys(column for result in results for column in result.scores)
    glossary = "".join(f"<dt>{name}<dd>{escape(COLUMNS[name].description)}" for name in used)
    sections = [_section(result, n < _MOST_PLOTTED) for n, result in enumerate(results)]
    overview = _overview(results) if len(results) > 1 else ""
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8">{SIGNATURE} {__version__}">'
        f"<title>{escape(results[0].name)}: poolqa</title><style>{_STYLE}</style>"
        f"{overview}{''.join(sections)}<h2>The scores</h2><dl>{glossary}</dl>"
        f"<script>{_SORTING}</script></html>"
    ).encode(errors="xmlcharrefreplace")


def _overview(results: Sequence[Assessment]) -> str:
    plotted = f" The first {_MOST_PLOTTED} have plots." * (len(results) > _MOST_PLOTTED)
    table = _table(best_of_each(summary(results)))
    return f"<h1>{len(results)} targets</h1><p>The best model of each.{plotted}</p>{table}"


def _section(result: Assessment, plotted: bool) -> str:
    notes = [*conclusions(result), *not_scored(result.set_aside)]
    texts = [
        c for c in ("predictor", "mark", "note") if c in result.models and any(result.models[c])
    ]
    table = result.models[["rank", "model", *texts, *(c for c in result.scores if c != "rank")]]
    parts = [
        f"<h1>{escape(result.name)}</h1><p>{len(result.names)} models of {result.stoichiometry}, "
        f"ranked by {result.method}. First pick: <b>{escape(result.best)}</b>.</p>",
        f"<ul>{''.join(f'<li>{escape(note)}' for note in notes)}</ul>",
        f"<h2>Models</h2>{_table(table)}",
    ]
    if plotted and not result.residues.empty:
        x, y = plots.default_axes(result)
        figures = (
            _figure("Similarity", plots.similarity_map, result),
            _figure("Similarity graph", plots.similarity_graph, result),
            _figure(f"{y} against {x}", plots.score_against_score, result, x, y),
            _figure("Quality along the first pick", plots.along_sequence, result),
            _figure("Contacts of the first pick", plots.contact_map, result),
        )
        parts.append(f'<h2>Plots</h2><div class="plots">{"".join(figures)}</div>')
        parts.append(f"<h2>Clusters</h2>{_table(result.clusters())}")
    return "".join(parts)


def _table(table: pd.DataFrame) -> str:
    kind = {c: "" if pd.api.types.is_numeric_dtype(table[c]) else ' class="text"' for c in table}
    head = "".join(f"<th{kind[column]}>{column}" for column in table)
    cells = (
        [f"<td{kind[c]}>{escape(format_value(str(c), value))}" for value in table[c].tolist()]
        for c in table
    )
    body = "".join(f"<tr>{''.join(row)}" for row in zip(*cells, strict=True))
    return f'<div class="scroll"><table><thead><tr>{head}<tbody>{body}</table></div>'


def _figure(title: str, draw: Callable[..., object], result: Assessment, *extra: str) -> str:
    figure = Figure(figsize=(4.8, 3.9), layout="constrained")
    try:
        draw(figure, result, result.best, *extra)
    except PoolqaError:  # such as contacts of a single chain
        return ""
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=140)
    source = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return f'<figure><figcaption>{title}</figcaption><img alt="{title}" src="{source}"></figure>'
