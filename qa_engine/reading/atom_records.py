"""The atom records of PDB and mmCIF text, scanned into arrays.

These scanners release the GIL, so files are read on every core, and they keep what a structure
library discards: where TER, END and MODEL records stood. Hydrogens are dropped here.
"""

import re
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import PoolqaError
from ..jit import as_index, helper, inlined, kernel

# Columns of Records.labels. Text is packed into one integer, see pack().
(
    ATOM_NAME, ELEMENT, ALTERNATE, RESIDUE_NAME, CHAIN, SEGMENT,
    NUMBER, INSERTION, HETERO, MODEL, BLOCK, PIECE,
) = range(12)  # fmt: skip
_LABELS = 12
_MAX_COORDINATE = 1e5


class Records(NamedTuple):
    """Heavy atoms in file order.

    BLOCK counts the MODEL, ENDMDL and END records passed; PIECE counts TER and HEADER too.
    """

    labels: Array  # (atoms, 12) int64
    values: Array  # (atoms, 4) float32: x, y, z, B-factor


def pack(text: str) -> int:
    return int.from_bytes(text.encode("latin-1")[:8], "little", signed=True)


def unpack(packed: int) -> str:
    return int(packed).to_bytes(8, "little", signed=True).rstrip(b"\0").decode("latin-1")


_ATOM, _HETATM, _MODEL, _END, _TER, _HEADER, _LOOP, _DATA = map(
    pack, ("ATOM", "HETA", "MODE", "END", "TER", "HEAD", "LOOP_", "DATA_")
)
_H, _D, _SPACE, _LF, _CR, _DOT, _MINUS, _PLUS, _ZERO, _NINE = b"HD \n\r.-+09"
_STAR, _PRIME, _QUOTE, _HASH, _UNDERSCORE, _UNKNOWN, _LOWER_A, _LOWER_Z = b"*'\"#_?az"
_POWERS = 10.0 ** np.arange(-40, 41)


@inlined
def _word(text: Array, start: int, stop: int, fold_case: bool) -> int:
    packed = shift = 0
    for at in range(start, stop):
        char = as_index(text[at])
        if char > _SPACE and shift < 64:
            if fold_case and _LOWER_A <= char <= _LOWER_Z:
                char -= 32
            packed |= (_PRIME if char == _STAR else char) << shift  # C3* is the old name of C3'
            shift += 8
    return packed


@inlined
def _number(text: Array, start: int, stop: int) -> float:
    """The decimal number that fills a field, or NaN."""
    while start < stop and text[start] <= _SPACE:
        start += 1
    while start < stop and text[stop - 1] <= _SPACE:
        stop -= 1
    negative = start < stop and text[start] == _MINUS
    if negative or (start < stop and text[start] == _PLUS):
        start += 1
    mantissa = digits = power = past_dot = 0
    for at in range(start, stop):
        char = as_index(text[at])
        if _ZERO <= char <= _NINE:
            if digits < 17:
                mantissa = 10 * mantissa + char - _ZERO
                power -= past_dot
            digits += 1
        elif char == _DOT and not past_dot:
            past_dot = 1
        elif char | 32 == 101 and at + 1 < stop <= at + 5:  # an exponent
            exponent = 0
            for following in text[at + 1 : stop]:
                if _ZERO <= following <= _NINE:
                    exponent = 10 * exponent + as_index(following) - _ZERO
                elif following != _MINUS and following != _PLUS:
                    return np.nan
            power += -exponent if text[at + 1] == _MINUS else exponent
            break
        else:
            return np.nan
    if digits == 0 or power > 40:
        return np.nan
    return (-mantissa if negative else mantissa) * _POWERS[40 + max(power, -40)]


@inlined
def _is_hydrogen(name: int, element: int, residue: int, hetero: bool) -> bool:
    """Names decide in polymers, since some programs put other text in the element columns."""
    if hetero and 65 <= element & 255 <= 90:
        return element in (_H, _D)
    first = (name >> 8 if _ZERO <= name & 255 <= _NINE else name) & 255
    return (first == _H and name != residue) or (first == _D and element == _D)


@helper
def _residue_number(text: Array, start: int, stop: int) -> int:
    value = _number(text, start, stop)
    if abs(value) < 1e9:
        return int(value)
    base36 = 0  # hybrid-36 goes on from 9999 to A000
    for at in range(start, min(stop, start + 4)):
        char = as_index(text[at])
        base36 = 36 * base36 + (char - _ZERO if char <= _NINE else (char | 32) - 87)
    return base36 - 10 * 36**3 + 10000


@inlined
def _in_space(values: Array, row: int) -> bool:
    return abs(values[row, 0]) + abs(values[row, 1]) + abs(values[row, 2]) < _MAX_COORDINATE


@kernel
def _scan_pdb(text: Array, labels: Array, values: Array) -> int:
    """Return the number of atoms, or -1 - the offset of a faulty record."""
    size = len(text)
    count = end = model = block = piece = 0
    while True:
        at = end
        while at < size and text[at] <= _SPACE:
            at += 1
        if at >= size:
            return count
        record = _word(text, at, min(at + 4, size), True)
        is_atom = record in (_ATOM, _HETATM)
        usual = is_atom and at + 54 <= size and text[at + 34] == text[at + 50] == _DOT
        end = at + 54 if usual else at
        while end < size and (text[end] > _CR or (text[end] != _LF and text[end] != _CR)):
            end += 1
        if not is_atom:
            record = _word(text, at, min(at + 4, end), True)
            if record == _MODEL:
                model = _word(text, at + 5, end, True)
            closes = record == _MODEL or record & 0xFFFFFF == _END
            block += closes
            piece += closes or record in (_TER, _HEADER)
            continue
        if at + 4 < end and _LOWER_A <= text[at + 4] | 32 <= _LOWER_Z and record == _ATOM:
            continue  # a line of prose, such as "Atomic model of ..."
        if end - at < 54:
            return -1 - at
        name = _word(text, at + 12, at + 16, True)
        element = _word(text, at + 76, min(at + 78, end), True)
        residue = _word(text, at + 17, at + 20, True)
        if _is_hydrogen(name, element, residue, record == _HETATM):
            continue
        for axis in range(3):
            values[count, axis] = _number(text, at + 30 + 8 * axis, at + 38 + 8 * axis)
        if not _in_space(values, count):
            return -1 - at
        values[count, 3] = _number(text, at + 60, min(at + 66, end))
        five_digits = _ZERO <= text[at + 26] <= _NINE
        labels[count, ATOM_NAME] = name
        labels[count, ELEMENT] = element
        labels[count, ALTERNATE] = _word(text, at + 16, at + 17, True)
        labels[count, RESIDUE_NAME] = residue
        labels[count, CHAIN] = _word(text, at + 20, at + 22, False)
        labels[count, SEGMENT] = _word(text, at + 72, min(at + 76, end), False)
        labels[count, NUMBER] = _residue_number(text, at + 22, at + 26 + five_digits)
        labels[count, INSERTION] = _word(text, at + 26 + five_digits, at + 27, False)
        labels[count, HETERO] = record == _HETATM
        labels[count, MODEL] = model
        labels[count, BLOCK] = block
        labels[count, PIECE] = piece
        count += 1


# For each label column and then x, y, z, B: the mmCIF items that may hold it, best first.
_CIF_ITEMS = (
    ("auth_atom_id", "label_atom_id"), ("type_symbol",), ("label_alt_id",),
    ("auth_comp_id", "label_comp_id"), ("auth_asym_id",), ("label_asym_id",),
    ("auth_seq_id", "label_seq_id"), ("pdbx_pdb_ins_code",), ("group_pdb",),
    ("pdbx_pdb_model_num",), (), (),
    ("cartn_x",), ("cartn_y",), ("cartn_z",), ("b_iso_or_equiv",),
)  # fmt: skip
_FOLDED = np.isin(np.arange(_LABELS), (ATOM_NAME, ELEMENT, RESIDUE_NAME, HETERO))


@kernel
def _scan_cif(
    text: Array, at: int, columns: Array, spans: Array, labels: Array, values: Array
) -> int:
    """Read the rows of a loop. `spans` has a row for each item and a last, empty one."""
    size = len(text)
    count = item = 0
    while True:
        while at < size and text[at] <= _SPACE:
            at += 1
        if at < size and text[at] == _HASH:
            while at < size and text[at] != _LF and text[at] != _CR:
                at += 1
            continue
        start = at
        if at < size and (text[at] == _QUOTE or text[at] == _PRIME):
            at += 1
            while at < size and not (
                text[at] == text[start] and (at + 1 == size or text[at + 1] <= _SPACE)
            ):
                at += 1
            spans[item, 0], spans[item, 1] = start + 1, at
            at += 1
        else:
            while at < size and text[at] > _SPACE:
                at += 1
            keyword = at - start >= 5 and text[start + 4] == _UNDERSCORE
            if (
                start >= size
                or text[start] == _UNDERSCORE
                or (keyword and _word(text, start, start + 5, True) in (_LOOP, _DATA))
            ):
                return count if item == 0 else -1 - spans[0, 0]
            is_null = at == start + 1 and (text[start] == _DOT or text[start] == _UNKNOWN)
            spans[item, 0], spans[item, 1] = start, start if is_null else at
        item += 1
        if item < len(spans) - 1:
            continue
        item = 0
        for field in range(len(columns)):
            column = columns[field, 0]
            if spans[column, 0] == spans[column, 1]:
                column = columns[field, 1]
            first, stop = spans[column, 0], spans[column, 1]
            if field >= _LABELS:
                values[count, field - _LABELS] = _number(text, first, stop)
            elif field == NUMBER:
                labels[count, field] = _residue_number(text, first, stop) if stop > first else 0
            else:
                labels[count, field] = _word(text, first, stop, _FOLDED[field])
        if not _in_space(values, count):
            return -1 - spans[0, 0]
        row = labels[count]
        row[HETERO] = row[HETERO] & 0xFFFFFFFF == _HETATM
        row[BLOCK] = row[MODEL]
        count += not _is_hydrogen(row[ATOM_NAME], row[ELEMENT], row[RESIDUE_NAME], count >= 0)


_CIF_START = re.compile(rb"(?:\A|[\r\n])\s*(?:data_|loop_|_atom_site\.)", re.I)
_CIF_ITEM = re.compile(rb"(?:\s|#[^\r\n]*)*_atom_site\.(\S+)", re.I)
_CIF_ATOM_SITE = re.compile(rb"_atom_site\.", re.I)


def is_mmcif(text: bytes) -> bool:
    first_atom = text.find(b"ATOM ", 0, 4096)
    return bool(_CIF_START.search(text, 0, 4096 if first_atom < 0 else first_atom))


def scan(text: bytes) -> Records:
    """Read the heavy atoms of PDB or mmCIF text."""
    buffer = np.frombuffer(text, np.uint8)
    if is_mmcif(text):
        start, items = _atom_site_items(text)
        records = _room_for(len(text) // (2 * len(items)))
        columns = np.full((len(_CIF_ITEMS), 2), len(items))
        for field, names in enumerate(_CIF_ITEMS):
            found = [items.index(name) for name in names if name in items]
            columns[field, : len(found)] = found
        if "auth_asym_id" not in items:
            columns[CHAIN] = columns[SEGMENT]
        count = _scan_cif(buffer, start, columns, np.zeros((len(items) + 1, 2), int), *records)
        fault = "is not a whole atom_site row with three coordinates"
    else:
        records = _room_for(len(text) // 54)
        count = _scan_pdb(buffer, *records)
        fault = "has no three coordinates in columns 31-54"
    if count < 0:
        line = len((text[: -1 - count] + b".").splitlines())
        raise PoolqaError(f"line {line} {fault}; is the file cut short or reformatted?")
    if count == 0:
        raise PoolqaError("no atom records in PDB or mmCIF format" if text.strip() else "empty")
    return Records(records.labels[:count], records.values[:count])


def _room_for(atoms: int) -> Records:
    return Records(np.empty((atoms + 1, _LABELS), np.int64), np.empty((atoms + 1, 4), np.float32))


def _atom_site_items(text: bytes) -> tuple[int, list[str]]:
    """The item names of the atom_site loop, and the offset of its first row."""
    for mention in _CIF_ATOM_SITE.finditer(text):
        at, items = mention.start(), []
        while match := _CIF_ITEM.match(text, at):
            items.append(match[1].decode("latin-1").lower())
            at = match.end()
        if {"cartn_x", "cartn_y", "cartn_z"} <= set(items):
            return at, items
    raise PoolqaError("mmCIF without a table of atom coordinates (atom_site)")
