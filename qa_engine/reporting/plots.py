"""The plots of the panel and the report.

Each draws into a matplotlib Figure, marks one model, and returns a function that says what a click
at some data coordinates means.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from ..arrays import Array
from ..assessment import Assessment
from ..errors import PoolqaError
from .palettes import CATEGORIES, as_hex, category_colours

MARK = as_hex(CATEGORIES[5])
_MOST_CELLS = 600  # along one side of a heat map
_MOST_NODES, _MOST_EDGES = 400, 2500
_EDGE_SHARE = 0.3


class Pick(NamedTuple):
    models: tuple[str, ...] = ()
    residues: tuple[str, ...] = ()  # such as "A:12", in the marked model


Picker: TypeAlias = Callable[[float, float], Pick]


def _matrix_in_order(result: Assessment, table: pd.DataFrame) -> Array:
    if (tm := result.matrix_of(table)) is None:
        raise PoolqaError("the pairwise matrix was not kept; score the pool again")
    return tm


def _sample(table: pd.DataFrame, most: int, model: str) -> pd.DataFrame:
    """Evenly spaced rows, and that of the marked model."""
    step = -(-len(table) // most)
    return table[(np.arange(len(table)) % step == 0) | (table["model"] == model)]


def _image(
    figure: Figure,
    values: Array,
    palette: str | Colormap,
    label: str,
    top: float,
    bottom: float = 0,
) -> Axes:
    axes = figure.add_subplot()
    drawn = axes.imshow(
        values, cmap=palette, vmin=bottom, vmax=top, aspect="auto", interpolation="nearest"
    )
    figure.colorbar(drawn, ax=axes, label=label, fraction=0.05, pad=0.02)
    return axes


def _index(coordinate: float, size: int) -> int:
    return int(np.clip(round(coordinate), 0, size - 1))


def similarity_map(figure: Figure, result: Assessment, model: str) -> Picker:
    table = _sample(
        result.models.sort_values(["fold_cluster", "cluster", "rank"]), _MOST_CELLS, model
    )
    tm, names = _matrix_in_order(result, table), table["model"].tolist()
    axes = _image(figure, tm, "viridis", "TM-score", 1, min(float(tm.min()), 0.95))
    large = (
        table.reset_index()
        .groupby("cluster")
        .apply(lambda rows: pd.Series({"at": np.mean(rows.index), "size": len(rows)}))
    )
    large = large[large["size"] >= len(table) / 16]
    for set_ticks in (axes.set_xticks, axes.set_yticks):
        set_ticks(large["at"], [f"{number:.0f}" for number in large.index])
    axes.set(xlabel="Models, by cluster", ylabel="Models, by cluster")
    if model in names:
        axes.plot(*[names.index(model)] * 2, "o", mfc="none", mec=MARK, mew=2, ms=10, clip_on=False)
    return lambda x, y: Pick((names[_index(y, len(names))],))


def _scatter_models(axes: Axes, table: pd.DataFrame, x: Array, y: Array, model: str) -> Picker:
    clusters = table["cluster"].to_numpy(float)
    colours = [as_hex(colour) for colour in category_colours(clusters)]
    axes.scatter(x, y, s=18, c=colours, linewidths=0, zorder=2)
    marked = (table["model"] == model).to_numpy()
    axes.scatter(
        x[marked], y[marked], s=110, facecolors="none", edgecolors=MARK, linewidths=2, zorder=3
    )
    shown = min(int(np.nanmax(clusters)), len(CATEGORIES) + 1)
    for number, colour in enumerate(category_colours(np.arange(1, shown + 1)), 1):
        label = str(number) if number <= len(CATEGORIES) else "rest"
        axes.plot([], [], "o", markersize=4, color=as_hex(colour), label=label)
    axes.figure.legend(
        title="Cluster", loc="outside right upper", frameon=False, handletextpad=0, borderpad=0
    )

    def pick(at_x: float, at_y: float) -> Pick:
        offsets = axes.transData.transform(np.c_[x, y]) - axes.transData.transform((at_x, at_y))
        nearest = np.nan_to_num(np.hypot(*offsets.T), nan=np.inf).argmin()
        return Pick((table["model"].iloc[nearest],))

    return pick


def draw_graph(axes: Axes, tm: Array) -> Array:
    """Join the 30% most similar pairs; return the models' places, by classical scaling."""
    tm = tm.astype(float)
    centred = tm - tm.mean(axis=0) - tm.mean(axis=1)[:, None] + tm.mean()
    values, vectors = np.linalg.eigh(np.pad(centred, (0, 1)))
    places = (vectors[:-1, -2:] * np.sqrt(np.maximum(values[-2:], 0)))[:, ::-1]
    i, j = np.triu_indices(len(tm), 1)
    edges = np.argsort(-tm[i, j])[: round(_EDGE_SHARE * len(i))]
    edges = edges[:: max(1, len(edges) // _MOST_EDGES)]
    lines = np.stack([places[i[edges]], places[j[edges]]], axis=1)
    axes.add_collection(LineCollection(list(lines), colors="#888888", linewidths=0.4, alpha=0.3))
    axes.set(xticks=[], yticks=[], xlabel="Near: alike. Joined: the 30% most similar pairs")
    return places


def similarity_graph(figure: Figure, result: Assessment, model: str) -> Picker:
    table = _sample(result.models, _MOST_NODES, model)
    axes = figure.add_subplot()
    places = draw_graph(axes, _matrix_in_order(result, table))
    return _scatter_models(axes, table, places[:, 0], places[:, 1], model)


def score_against_score(figure: Figure, result: Assessment, model: str, x: str, y: str) -> Picker:
    axes = figure.add_subplot(xlabel=x, ylabel=y)
    table = result.models
    return _scatter_models(axes, table, table[x].to_numpy(float), table[y].to_numpy(float), model)


def default_axes(result: Assessment) -> tuple[str, str]:
    others = ("true_dockq", "true_tm", "icps", "dimer_pss", "plddt", "mean_lddt", "coverage")
    filled = result.scores
    return "pss" if "pss" in filled else "rank", next((c for c in others if c in filled), "rank")


def _residues_of(result: Assessment, model: str) -> pd.DataFrame:
    rows = result.rows("residues", model)
    if rows.empty:
        raise PoolqaError("this model has no residue scores")
    return rows


def residue_label(row: pd.Series) -> str:
    return f"{row['chain']}:{row['residue']}{row['insertion']}"


def _mark_chains(axes: Axes, rows: pd.DataFrame, *, vertical: bool = False) -> None:
    """Ticks that give the chains of a model's residues, with lines between them."""
    chains = rows["chain"].to_numpy()
    bounds = np.flatnonzero(np.r_[True, chains[1:] != chains[:-1], True])
    if len(bounds) == 2:
        ticks = np.unique(np.linspace(0, len(rows) - 1, 5).astype(int))
        labels = [str(number) for number in rows["residue"].to_numpy()[ticks]]
    else:
        ticks, labels = (bounds[:-1] + bounds[1:]) / 2, list(chains[bounds[:-1]])
    (axes.set_yticks if vertical else axes.set_xticks)(ticks, labels, parse_math=False)
    for bound in bounds[1:-1]:
        (axes.axhline if vertical else axes.axvline)(bound - 0.5, color="#888888", linewidth=0.6)


def along_sequence(figure: Figure, result: Assessment, model: str) -> Picker:
    rows = _residues_of(result, model)
    axes = figure.add_subplot(xlabel="Residues, by chain", ylabel="Predicted quality")
    axes.set(ylim=(0, 1.02), xlim=(-0.5, len(rows) - 0.5))
    lines = (("quality", 1, "predicted lDDT"), ("plddt", 100, "pLDDT / 100"))
    for (column, top, label), colour in zip(lines, CATEGORIES, strict=False):
        if rows[column].notna().any():
            axes.plot(rows[column].to_numpy() / top, linewidth=1, color=as_hex(colour), label=label)
    if "interface" in rows:
        at = np.flatnonzero(rows["interface"].notna())
        axes.plot(at, np.full(len(at), 0.03), "|", color=as_hex(CATEGORIES[3]), label="interface")
    _mark_chains(axes, rows)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(
            loc="outside upper center", ncols=3, frameon=False, handlelength=1, columnspacing=1
        )
    return lambda x, y: Pick(residues=(residue_label(rows.iloc[_index(x, len(rows))]),))


def contact_map(
    figure: Figure, result: Assessment, model: str, chains: tuple[str, str] | None = None
) -> Picker:
    """Probabilities (or else pool frequencies) for two chains, with the model's own contacts."""
    if result.interfaces.empty:
        raise PoolqaError("a single chain has no contacts between chains")
    if chains is None:
        ranked = result.rows("interfaces", model).sort_values(
            ["contested", "contacts"], ascending=False
        )
        if ranked.empty:
            raise PoolqaError("this model has no interface")
        chains = (ranked["chain_a"].iloc[0], ranked["chain_b"].iloc[0])
    residues = _residues_of(result, model)
    down, across = (residues[residues["chain"] == chain] for chain in chains)
    sites = result.target.site
    (first, second), weights = _site_pairs(result)
    row_of, column_of = (np.full(sites.max() + 1, -1) for _ in range(2))
    row_of[sites[down["place"]]], column_of[sites[across["place"]]] = (
        np.arange(len(down)),
        np.arange(len(across)),
    )
    values = np.zeros((len(down), len(across)))
    for i, j in ((row_of[first], column_of[second]), (row_of[second], column_of[first])):
        inside = (i >= 0) & (j >= 0)
        values[i[inside], j[inside]] = weights[inside]
    label = "Contact probability" if result.contact_source else "Frequency in the pool"
    axes = _image(figure, values, "Blues", label, max(float(values.max()), 0.1))

    own = result.rows("contacts", model)
    own = own[(own["chain_a"] == chains[0]) & (own["chain_b"] == chains[1])]
    i, j = row_of[sites[own["place_a"]]], column_of[sites[own["place_b"]]]
    axes.plot(
        j,
        i,
        "o",
        markersize=3,
        markerfacecolor="none",
        color=MARK,
        markeredgewidth=0.7,
        label="contacts of this model",
    )
    figure.legend(loc="outside upper center", frameon=False, handletextpad=0)
    axes.set_xlabel(f"Chain {chains[1]}", parse_math=False)
    axes.set_ylabel(f"Chain {chains[0]}", parse_math=False)
    _mark_chains(axes, across)
    _mark_chains(axes, down, vertical=True)

    def pick(x: float, y: float) -> Pick:
        row, column = _index(y, len(down)), _index(x, len(across))
        away = np.hypot((i - y) / len(down), (j - x) / len(across))
        if len(away) and away.min() < 0.03:  # a click near one of the model's contacts means it
            row, column = i[away.argmin()], j[away.argmin()]
        return Pick(residues=(residue_label(down.iloc[row]), residue_label(across.iloc[column])))

    return pick


def _site_pairs(result: Assessment) -> tuple[Array, Array]:
    target = result.target
    if not result.contact_source:
        places = result.contacts[["place_a", "place_b"]].to_numpy()
        return target.site[places.T], result.contacts["frequency"].to_numpy()
    start = dict(zip(result.sequences["chain"], target.entity_start, strict=False))
    table = result.contact_map
    sites = [
        table[f"sequence_{end}"].map(start).to_numpy(int) + table[f"position_{end}"] - 1
        for end in "ab"
    ]
    return np.array(sites), table["probability"].to_numpy()


def aligned_error(figure: Figure, result: Assessment, model: str, pae: Array) -> Picker:
    """`pae` runs along the model's rows of the residue table."""
    rows = _residues_of(result, model)
    axes = _image(figure, pae, "Greens_r", "PAE (Å)", 30)
    axes.set(xlabel="Scored residue", ylabel="Aligned residue")
    _mark_chains(axes, rows)
    _mark_chains(axes, rows, vertical=True)
    return lambda x, y: Pick(
        residues=tuple(residue_label(rows.iloc[_index(at, len(rows))]) for at in (y, x))
    )
