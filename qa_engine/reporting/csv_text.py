"""Tables as CSV that a spreadsheet cannot mistake for formulas."""

import csv
import io
import re
from collections.abc import Mapping
from types import SimpleNamespace
from typing import IO

import numpy as np
import pandas as pd

_FORMULA = re.compile(r"^(?=[=+\-@\t\r'])")
_ROWS_AT_ONCE = 100_000


def to_csv(table: pd.DataFrame) -> bytes:
    write_csv(table, buffer := io.BytesIO())
    return buffer.getvalue()


def write_csv(table: pd.DataFrame, file: IO[bytes]) -> None:
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append))
    writer.writerow(table.columns)
    for start in range(0, max(len(table), 1), _ROWS_AT_ONCE):
        part = table.iloc[start : start + _ROWS_AT_ONCE]
        writer.writerows(zip(*(_cells(column) for _, column in part.items()), strict=True))
        # The writer quotes a carriage return only if its own lines end in one.
        file.write("".join([f"{line[:-2]}\n" for line in lines]).encode(errors="backslashreplace"))
        lines.clear()


def _cells(column: pd.Series) -> list[str]:
    """Each distinct value is formatted once. Text that starts like a formula gets an apostrophe."""
    if column.dtype.kind == "f":
        decimals = 4 if column.dtype == "float32" else 6
        codes, distinct = pd.factorize(column.to_numpy(float).round(decimals))
    else:
        codes, distinct = column.array.factorize()
    texts = [_FORMULA.sub("'", v) if isinstance(v, str) else str(v) for v in distinct.tolist()]
    return np.array([*texts, ""], object)[codes].tolist()


@np.errstate(
    invalid="ignore", over="raise"
)  # pandas tries a cast, and then raises an error of its own
def from_csv(content: bytes, types: Mapping[str, str]) -> pd.DataFrame:
    """The reverse of `to_csv`. `types` keeps a model named 001 or NA from becoming a number."""
    texts = [name for name, kind in types.items() if kind in ("str", "object", "category")]
    table = pd.read_csv(
        io.BytesIO(content),
        dtype={name: "category" if name in texts else kind for name, kind in types.items()},
        keep_default_na=False,
        na_values={name: [""] for name in types if name not in texts},
    )
    for name in texts:
        plain = table[name].cat.categories.astype(str).str.removeprefix("'")
        table[name] = table[name].cat.rename_categories(plain)
    return table.astype({name: str for name in texts if types[name] != "category"})
