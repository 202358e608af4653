"""Tables as CSV that a spreadsheet cannot mistake for formulas."""

import io
from collections.abc import Mapping
from typing import IO

import pandas as pd

_FORMULA = r"^(?=[=+\-@\t\r'])"


def _is_text(column: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(column)


def to_csv(table: pd.DataFrame) -> bytes:
    write_csv(table, buffer := io.BytesIO())
    return buffer.getvalue()


def write_csv(table: pd.DataFrame, file: IO[bytes]) -> None:
    """Text that starts like a formula gets an apostrophe in front."""
    columns = {}
    for name, column in table.items():
        if _is_text(column):
            texts = column.astype("category")
            escaped = texts.cat.categories.astype(str).str.replace(_FORMULA, "'", regex=True)
            columns[name] = texts.cat.rename_categories(escaped)
        else:
            columns[name] = (
                column.astype(float).round(4) if column.dtype == "float32" else column.round(6)
            )
    pd.DataFrame(columns, copy=False).to_csv(
        file, index=False, lineterminator="\n", errors="backslashreplace"
    )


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
