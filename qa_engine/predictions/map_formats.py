"""Contact maps as files hold them: dense matrices and lists of residue pairs."""

import re
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import PoolqaError
from ..reading.confidence import read_arrays
from ..reading.entries import Entry

_RECORDS = {"PFRMAT", "TARGET", "AUTHOR", "METHOD", "REMARK", "MODEL", "RMODE", "END", "PARENT"}
_ARRAY_NAMES = ("contact_probs", "contacts", "contact", "probabilities", "probs", "prob", "cmap")
RESIDUE = re.compile(r"([A-Za-z]*):?(\d{1,18})(?:\.0*)?")
_SEQUENCE = re.compile(r"[ACDEFGHIKLMNPQRSTUVWXY:]+")
_NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"
_ROW = re.compile(
    rf"""["']?([A-Za-z]{{0,2}}:?\d+|{_NUMBER})["']?[\s,;|]+["']?([A-Za-z]{{0,2}}:?\d|{_NUMBER})"""
)


class ContactList(NamedTuple):
    chains: list[tuple[str, str]]  # of each row; empty strings if the file names none
    residues: Array  # (rows, 2), counted from 0
    probability: Array
    sequence: str  # that the file states, if any


def read_map(entry: Entry) -> Array | ContactList:
    """A matrix of probabilities, or a list. Raises PoolqaError with the cause."""
    if entry.name.lower().endswith((".npy", ".npz")):
        return _probabilities(_only_matrix(read_arrays(entry)))
    rows, numbers, sequence = split_lines(entry.read().decode("utf-8-sig", errors="replace"))
    if not rows:
        raise PoolqaError("no contacts in it: expected a matrix, or rows like 'i j 0 8 p'")
    for row, number in zip(rows, numbers, strict=True):
        if len(row) != len(rows[0]):
            raise PoolqaError(
                f"line {number} has {len(row)} values, line {numbers[0]} has {len(rows[0])}"
            )
    starts = [RESIDUE.fullmatch(field) for row in rows for field in row[:2]]
    is_list = len(rows[0]) in (3, 5, 13) and all(starts)
    if is_list and (not entry.name.lower().endswith(".htxt")):
        return _contact_list(rows, numbers, sequence)
    return _probabilities(as_floats(rows, numbers))


def split_lines(text: str) -> tuple[list[list[str]], list[int], str]:
    """The rows of numbers with their line numbers, and the sequence above them."""
    rows, numbers, sequence = list[list[str]](), list[int](), ""
    for number, line in enumerate(text.splitlines(), 1):
        line = line.partition("#")[0].strip().strip(",;")
        first_word = re.split(r"[\s,;]", line, maxsplit=1)[0].upper()
        if first_word == "MODEL" and rows:
            raise PoolqaError(f"line {number} starts a second MODEL; keep the one to use")
        if not line or first_word in _RECORDS:
            continue
        if _ROW.match(line):
            # Between other separators a comma is a decimal mark.
            if re.search(r"[^,\s]\s+[^,\s]|;", line):
                line = re.sub(r"(?<=\d),(?=\d)", ".", line)
            rows.append(re.findall(r"""[^\s,;|"']+""", line))
            numbers.append(number)
        elif not rows and _SEQUENCE.fullmatch(line.upper()):
            sequence += line.upper().replace(":", "")
        elif rows:
            raise PoolqaError(f"line {number} is no row of contacts: {line[:30]!r}")
    return rows, numbers, sequence


@np.errstate(over="raise")
def as_floats(rows: list[list[str]], numbers: list[int]) -> Array:
    values = np.empty((len(rows), len(rows[0])), np.float32)
    for index, row in enumerate(rows):
        try:
            values[index] = row
        except (ValueError, FloatingPointError) as error:
            raise PoolqaError(f"line {numbers[index]}: {error}") from error
    return values


def _contact_list(rows: list[list[str]], numbers: list[int], sequence: str) -> ContactList:
    ends = [[m for field in row[:2] if (m := RESIDUE.fullmatch(field))] for row in rows]
    residues = np.array([[min(int(end[2]), 10**9) - 1 for end in pair] for pair in ends])
    if residues.min() < 0:
        line = numbers[int(residues.min(axis=1).argmin())]
        raise PoolqaError(f"line {line} has residue 0; residues must count from 1")
    # Five columns are 'i j d1 d2 p'. Three or thirteen are CASP's RMODE 1 and 2, 'i j p ...'.
    column = 4 if len(rows[0]) == 5 else 2
    probability = _probabilities(as_floats([row[column : column + 1] for row in rows], numbers))[
        :, 0
    ]
    return ContactList([(a[1], b[1]) for a, b in ends], residues, probability, sequence)


def _only_matrix(arrays: dict[str, Array]) -> Array:
    matrices = {
        name.lower(): np.squeeze(a) for name, a in arrays.items() if np.squeeze(a).ndim == 2
    }
    known = [name for name in _ARRAY_NAMES if name in matrices]
    if not known and len(matrices) != 1:
        held = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise PoolqaError(f"expected one matrix, or one named contact_probs; it holds {held}")
    return matrices[known[0]] if known else next(iter(matrices.values()))


def _probabilities(values: Array) -> Array:
    if values.dtype.kind not in "fiub" or np.isnan(values).any():
        raise PoolqaError("some of its values are not numbers")
    if values.min() < 0 or values.max() > 1.0001:
        raise PoolqaError(
            f"its values run from {values.min():g} to {values.max():g}, so they are no "
            "probabilities; give the contact map, not distances or scores"
        )
    return np.minimum(values, 1).astype(np.float32)
