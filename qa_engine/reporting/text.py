"""Results as plain text, for the terminal and for PyMOL's console."""

from collections.abc import Sequence

import pandas as pd

from ..assessment import Assessment
from ..messages import printable

_HEADLINE = (
    "quality", "fold_quality", "interface_quality", "pss", "icps", "linear", "plddt", "iptm",
    "cluster", "true_tm", "true_dockq",
)  # fmt: skip
_NAME_WIDTH = 44
_MOST_LISTED = 20


def format_value(column: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if value is pd.NA or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:.1f}" if "plddt" in column else f"{value:.3f}"
    return str(value)


def format_table(table: pd.DataFrame) -> str:
    columns = []
    for name in map(str, table):
        cells = [name, *(printable(format_value(name, value)) for value in table[name].tolist())]
        is_text = not pd.api.types.is_numeric_dtype(table[name])
        if is_text and name != "mapping":
            cells = [name, *_shortened(cells[1:])]
        width = max(map(len, cells))
        columns.append([cell.ljust(width) if is_text else cell.rjust(width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _shortened(names: list[str]) -> list[str]:
    """Cut the middle out of long names, unless that would make two of them alike."""
    half = _NAME_WIDTH // 2
    short = [n if len(n) <= _NAME_WIDTH else f"{n[: half - 2]}..{n[-half:]}" for n in names]
    return short if len(set(short)) == len(set(names)) else names


def headline_columns(table: pd.DataFrame, method: str = "") -> list[str]:
    """The few columns worth a look first; all of them if there are only a few."""
    filled = [
        str(c) for c in table if pd.api.types.is_numeric_dtype(table[c]) and table[c].notna().any()
    ]
    chosen = (
        [c for c in filled if c != "rank"]
        if len(table.columns) < 12
        else [*_HEADLINE, method.replace("combined", "quality")]
    )
    return [column for column in dict.fromkeys(chosen) if column in filled]


def best_of_each(summary: pd.DataFrame) -> pd.DataFrame:
    columns = ["target", "stoichiometry", "models", "model", *headline_columns(summary)]
    return summary[list(dict.fromkeys(columns))]


def describe(assessment: Assessment, top: int | None = 10) -> str:
    table = assessment.models
    count = f"{len(table)} model{'s' * (len(table) != 1)}"
    ranked = f", ranked by {assessment.method}" if assessment.method else ""
    shown = table[["rank", "model", *headline_columns(table, assessment.method)]][:top]
    lines = [printable(f"{assessment.name}: {count} of {assessment.stoichiometry}{ranked}"), ""]
    lines.append(format_table(shown))
    if len(shown) < len(table):
        lines.append(f"... and {len(table) - len(shown)} more")
    return "\n".join([*lines, "", *map(printable, conclusions(assessment))]).rstrip()


def conclusions(assessment: Assessment) -> list[str]:
    """The verdict, the shortlist and the notes."""
    if not assessment.verdict:
        return assessment.notes
    whose = "" if assessment.best == assessment.shortlist[0] else " on the default ranking"
    shortlist = [f"Shortlist: {', '.join(assessment.shortlist)}"] * (len(assessment.names) > 5)
    return [f"Verdict{whose}: {assessment.verdict}", *shortlist, *assessment.notes]


def not_scored(set_aside: Sequence[dict[str, str]]) -> list[str]:
    return [f"Not scored: {item['source']}: {item['reason']}" for item in set_aside]


def describe_set_aside(set_aside: Sequence[dict[str, str]]) -> str:
    lines = not_scored(set_aside)
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"... and {len(lines) - _MOST_LISTED} more, listed in poolqa.json"]
    return "\n".join(map(printable, lines))
