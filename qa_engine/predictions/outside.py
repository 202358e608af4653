"""The files that outside predictors of secondary structure, burial and contacts write."""

import re
from dataclasses import dataclass

import numpy as np
from Bio.SeqUtils import seq1

from ..arrays import Array
from ..errors import PoolqaError
from ..geometry.burial import BURIED, LARGEST_AREA
from ..geometry.secondary_structure import COIL, HELIX, STRAND
from ..reading.confidence import read_arrays
from ..reading.entries import Entry
from .map_formats import as_floats, split_lines

_STATES = dict.fromkeys("HGI", HELIX) | dict.fromkeys("EB", STRAND) | dict.fromkeys("CLTSP", COIL)
_PSSPRED_STATES = {"1": COIL, "2": HELIX, "4": STRAND}
# The bins under 8 Å, by how many a distogram has: trRosetta's, and DeepDist's two.
_CONTACT_BINS = {37: slice(1, 13), 25: slice(0, 8), 42: slice(0, 13)}
_LONGEST = 20_000


@dataclass
class Outside:
    """What one file says of one chain."""

    sequence: str = ""
    states: Array | None = None
    buried: Array | None = None
    contacts: Array | None = None  # rows of i, j (from 0) and a score; higher is likelier
    length: int = 0  # 0 if a list of contacts does not tell

    def __post_init__(self) -> None:
        sizes = {len(own) for own in (self.sequence, self.states, self.buried) if own is not None}
        if len(sizes := (sizes | {self.length}) - {0}) > 1:
            raise PoolqaError(f"its parts differ in length: {sorted(sizes)}")
        self.length = max(sizes, default=0)
        if self.contacts is not None and len(self.contacts):
            ends = self.contacts[:, :2]
            if not (ends.min() >= 0 and ends.max() < (self.length or _LONGEST)):
                raise PoolqaError("it has contacts outside its sequence; residues count from 1")


def read_outside(entry: Entry) -> Outside | None:
    """None if the file is no such prediction. A FASTA file gives a sequence alone."""
    if entry.name.lower().endswith((".npy", ".npz")):
        arrays = read_arrays(entry)
        return _from_matrix(
            np.squeeze(arrays.get("dist", next(iter(arrays.values()), np.empty(0))))
        )
    text = entry.read().decode("utf-8-sig", errors="replace")
    lines = [line for raw in text.splitlines() if (line := raw.strip()) and line[0] != "#"]
    try:
        if any(line.startswith(">") for line in lines[:3]):
            return _from_tracks(lines)
        if found := re.findall(r"(?im)^\s*Pred:\s*(\S+)", text):
            return Outside(
                "".join(re.findall(r"(?im)^\s*AA:\s*(\S+)", text)).upper(), _states("".join(found))
            )
        return _from_columns(lines) or _from_contacts(text)
    except (KeyError, IndexError, ValueError) as error:
        raise PoolqaError(f"not readable as a prediction ({error})") from error


def _states(letters: str | list[str]) -> Array:
    return np.array([_STATES[letter.upper()] for letter in letters])


def _from_tracks(lines: list[str]) -> Outside | None:
    """FASTA with further lines: SSpro, ACCpro, ACCpro20, SCRATCH, S4PRED."""
    starts = [n for n, line in enumerate(lines) if line.startswith(">")]
    if len(starts) > 1:
        return None
    sequence = states = exposure = ""
    levels: list[int] = []
    for line in lines[starts[0] + 1 :]:
        if re.fullmatch(r"[-\d\s]*\d", line):
            levels += map(int, line.split())
        elif re.fullmatch(r"[eb-]+", line):
            exposure += line
        elif set(line.upper()) <= _STATES.keys() and (len(line) > 12 or states):
            states += line
        elif line.isalpha():
            sequence += line.upper()
    buried = [level < 100 * BURIED for level in levels] or [mark != "e" for mark in exposure]
    return Outside(
        sequence, _states(states) if states else None, np.array(buried) if buried else None
    )


def _from_columns(lines: list[str]) -> Outside | None:
    """One residue a row: PSIPRED, S4PRED, PSSpred, SPIDER3, solvpred, I-TASSER; or FreeContact."""
    rows = [row for line in lines if (row := re.split(r"[\s,;]+", line.upper()))[0].isdecimal()]
    if len(rows) < 2:
        return None
    if "0.25" in rows[0] and len(rows) == int(rows[0][0]) + 1:  # exposed at each cutoff?
        return Outside(buried=np.array([row[rows[0].index("0.25")] == "0" for row in rows[1:]]))
    rows = rows[1:] if rows[0][1:2] == ["COIL"] else rows
    if len(rows[0]) < 3 or not rows[0][1].isalpha():
        return None
    if len(rows[0]) == 6 and rows[0][3].isalpha():
        return Outside(
            contacts=np.array([(int(r[0]) - 1, int(r[2]) - 1, float(r[5])) for r in rows])
        )
    if [int(row[0]) for row in rows] != list(range(1, len(rows) + 1)):
        raise PoolqaError("its residues are not numbered 1, 2, 3, ...")
    if len(rows[0][1]) == 3:
        return Outside(
            seq1("".join(row[1] for row in rows)), np.array([_PSSPRED_STATES[r[2]] for r in rows])
        )
    sequence = "".join(row[1] for row in rows)
    if not rows[0][2].isalpha():
        return Outside(sequence, buried=np.array([float(row[2]) < BURIED for row in rows]))
    areas = [float(row[3]) / LARGEST_AREA.get(row[1], 180) for row in rows if len(row) > 10]
    return Outside(
        sequence, _states([row[2] for row in rows]), np.array(areas) < BURIED if areas else None
    )


def _from_contacts(text: str) -> Outside | None:
    if re.search(r"(?m)^(ATOM  |HETATM)", text):
        return None
    rows, numbers, sequence = split_lines(text)
    if not rows:
        return None
    values = as_floats(rows, numbers)
    if values.shape[1] not in (3, 5, 13) or (values[:, :2] % 1).any():
        return _from_matrix(values)
    score = values[:, 4 if values.shape[1] == 5 else 2]
    if values.shape[1] == 5 and np.ptp(values[:, 3]) > 0:  # bounds on each distance
        score = _closeness(values[:, 2:4].mean(axis=1))
    return Outside(sequence, contacts=np.c_[values[:, :2] - 1, score])


def _closeness(distance: Array) -> Array:
    return np.where(distance < 8, 1 - distance / 16, 0)


def _from_matrix(values: Array) -> Outside | None:
    if values.ndim < 2 or values.shape[0] != values.shape[1]:
        return None
    if values.ndim > 2:
        if values.shape[2:] not in [(bins,) for bins in _CONTACT_BINS]:
            raise PoolqaError(f"the bins of a distogram of shape {values.shape} are not known")
        values = values[:, :, _CONTACT_BINS[values.shape[2]]].sum(axis=2)
    elif np.nanmedian(values) > 4:  # distances; no score of a typical pair is so high
        values = _closeness(values)
    i, j = np.triu_indices(len(values), 1)
    return Outside(contacts=np.c_[i, j, np.fmax(values[i, j], values[j, i])], length=len(values))
