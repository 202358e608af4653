"""The target's sequences from a FASTA file."""

import os
import re
from collections import Counter

import numpy as np

from ..errors import PoolqaError
from .chains import Polymer
from .entities import Entity
from .entries import file_entry

_LIGAND_HEADER = re.compile(r"(^>\s*|\|)(smiles|ccd|ligand|glycan)\b", re.I)  # Boltz and Chai input


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        return file_entry(path).read().decode("utf-8-sig", errors="replace")
    except PoolqaError as error:
        raise PoolqaError(f"{path}: {error}") from error


def read_fasta(path: str | os.PathLike[str], polymers: set[Polymer]) -> list[Entity]:
    """One entity for each distinct sequence. `polymers` are the kinds that the models hold."""
    lines = [line.strip() for line in read_text(path).splitlines()]
    has_headers = any(line.startswith(">") for line in lines)
    records = [] if has_headers else [""]
    skipping = has_headers  # a title above the first header
    for number, line in enumerate(lines, 1):
        if line.startswith(">"):
            skipping = bool(_LIGAND_HEADER.search(line))
            records.append("")
        elif not skipping and not line.startswith((";", "#")):
            if odd := re.search(r"[^A-Za-z0-9\s:/*.-]", line):
                raise PoolqaError(f"{path}: line {number} is no sequence: it has {odd[0]!r}")
            records[-1] += re.sub(r"[^A-Z:/]", "", line.upper())
    # ColabFold and ESMFold part the chains of a complex with a colon.
    chains = Counter(chain for record in records for chain in re.split("[:/]", record) if chain)
    if not chains:
        raise PoolqaError(f"{path}: no sequence in it")
    return [
        Entity(_polymer(sequence, polymers), sequence, np.arange(1, len(sequence) + 1), copies)
        for sequence, copies in chains.items()
    ]


def _polymer(sequence: str, polymers: set[Polymer]) -> Polymer:
    if not set(sequence) <= set("ACGTUN") or polymers == {"protein"}:
        return "protein"
    return "RNA" if "U" in sequence or "DNA" not in polymers else "DNA"
