"""A predictor's own confidences for one model, on one scale and in the model's residue order."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Any

import gemmi
import numpy as np

from ..arrays import Array, load_arrays
from ..errors import PoolqaError
from .atom_records import CHAIN, NUMBER, is_mmcif, pack
from .entries import Entry
from .models import Model, checksum_of
from .predictors import RANKING_FILE, read_json
from .residues import C1_SUGAR
from .structure import Structure

# What each predictor calls a quantity, in lower case.
KEYS = {
    "ptm": ("ptm",),
    "iptm": ("iptm",),
    "ranking_score": (
        "ranking_score", "confidence_score", "aggregate_score", "ranking_confidence",
        "iptm+ptm", "plddts",
    ),
    "pair_iptm": ("chain_pair_iptm", "pair_chains_iptm", "per_chain_pair_iptm"),
    "plddt": ("plddt", "confidencescore", "atom_plddts", "atom_plddt"),
    "pae": ("pae", "predicted_aligned_error", "token_pair_pae"),
    "contact_probs": ("contact_probs",),
}  # fmt: skip
MATRICES = ("pae", "contact_probs")
_MALFORMED = (ValueError, TypeError, KeyError, IndexError, AttributeError, ArithmeticError)


@dataclass
class Confidence:
    scalars: dict[str, float] = field(default_factory=dict)  # ptm, iptm, ranking_score
    plddt: Array | None = None  # of each atom, 0-100
    plddt_is_guess: bool = False  # B-factors of an unknown program, which may be anything
    pair_iptm: Array | None = None  # (chains, chains), in the order of `chain_of`
    chain_of: Array | None = None  # of each residue
    pae: Array | None = None  # (tokens, tokens)
    contact_probs: Array | None = None
    token_of: Array | None = None  # of each residue
    problems: list[str] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)  # of the files read


def read_confidence(
    model: Model, structure: Structure, matrices: Sequence[str] = MATRICES
) -> Confidence:
    """Whatever cannot be read or does not fit the model is left out, and named in `problems`."""
    origin = model.origin
    found = Confidence(dict(origin.stated))
    side_plddt = None
    unwanted = [key for name in MATRICES if name not in matrices for key in KEYS[name]]
    for entry in dict.fromkeys(origin.summaries + (origin.matrices if matrices else ())):
        try:
            content = entry.read()
            found.checksums[entry.path] = checksum_of(content)
            read = _read_shared if entry.name.lower() == RANKING_FILE else _read_document
            document = read(entry.name, content, tuple(unwanted))
            _take_summary(found, document, origin.run, structure)
            for name in matrices:
                _take_matrix(found, name, document, structure)
            values = _lookup(document, "plddt")
            if side_plddt is None and np.ndim(values) == 1 and _is_constant(structure):
                side_plddt = _spread_over_atoms(np.asarray(values, np.float32), structure)
        except _MALFORMED as error:
            found.problems.append(f"{entry.path}: {error}")
    if origin.layout.predictor == "ColabFold" and {"iptm", "ptm"} <= found.scalars.keys():
        blend = 0.8 * found.scalars["iptm"] + 0.2 * found.scalars["ptm"]
        found.scalars.setdefault("ranking_score", blend)
    if len(np.unique(structure.labels[:, CHAIN])) == 1 == len(structure.chains):
        found.scalars.pop("iptm", None)  # some predictors write 0 for a lone chain
    plddt = side_plddt if side_plddt is not None else _plddt_in_file(model, structure)
    if plddt is not None:
        found.plddt_is_guess = plddt is structure.bfactors and origin.layout.plddt is None
        found.plddt = plddt * np.float32(100 if np.nanmax(plddt) <= 1 else 1)
    return found


def read_arrays(entry: Entry) -> dict[str, Array]:
    """The arrays of an .npz file, or that of an .npy file under the file's name."""
    return load_arrays(io.BytesIO(entry.read()), lone=entry.name)


def _read_document(name: str, content: bytes, unwanted: Sequence[str]) -> dict[str, Any]:
    entry, is_json = Entry.in_memory(name, content), name.lower().endswith(".json")
    document = read_json(entry, unwanted) if is_json else read_arrays(entry)
    return {key.lower().strip().split(".")[0]: value for key, value in document.items()}


_read_shared = lru_cache(maxsize=4)(_read_document)  # one file lists thousands of models


def _lookup(document: dict[str, Any], quantity: str) -> Any:
    return next((document[key] for key in KEYS[quantity] if document.get(key) is not None), None)


def _take_summary(
    found: Confidence, document: dict[str, Any], run: str, structure: Structure
) -> None:
    for name in ("ptm", "iptm", "ranking_score"):
        value = _lookup(document, name)
        if isinstance(value, dict):  # AlphaFold 2 lists all its runs in one file
            value = value.get(run)
        if value is not None:
            number = float(np.asarray(value, float).item())
            found.scalars[name] = number / 100 if "plddts" in document else number
    table = _lookup(document, "pair_iptm")
    if isinstance(table, dict):
        keys = sorted(table, key=int)
        table = [[table[row][column] for column in keys] for row in keys]
    if table is not None:
        _, first, owner = np.unique(
            structure.labels[:, CHAIN], return_index=True, return_inverse=True
        )
        table = np.asarray(table, float)
        if table.size == len(first) ** 2:
            found.pair_iptm = table.reshape(len(first), len(first))
            found.chain_of = np.argsort(np.argsort(first))[owner]


def _take_matrix(
    found: Confidence, name: str, document: dict[str, Any], structure: Structure
) -> None:
    rows = _lookup(document, name)
    if rows is None:
        return
    rows = rows[0] if len(rows) == 1 and len(rows[0]) > 1 else rows  # a batch of one
    size = len(rows)
    if any(len(row) != size for row in rows):
        raise PoolqaError(f"{name} is not a square table")
    values = np.fromiter(chain.from_iterable(rows), np.float32) if isinstance(rows, list) else rows
    matrix = np.asarray(values, np.float32).reshape(size, size)
    if not (matrix >= 0).all():
        raise PoolqaError(f"{name} has missing or negative values")
    if found.token_of is None:
        listed = _listed_tokens(document, structure, size)
        found.token_of = _walk_tokens(structure, size, name) if listed is None else listed
    elif found.pae is not None and len(found.pae) != size:
        raise PoolqaError(f"{name} and pae differ in size")
    setattr(found, name, matrix)


def _token_offsets(structure: Structure) -> Array:
    """Where a residue is split into atom tokens: the place of its CA or C1' among them."""
    centre = np.where(structure.nucleic, structure.roles[:, C1_SUGAR], structure.anchor_atoms)
    return np.maximum(centre - structure.first_atom[:-1], 0)


def _listed_tokens(document: dict[str, Any], structure: Structure, size: int) -> Array | None:
    """Each residue's token by AlphaFold 3's own list, if that names all of them."""
    chains, numbers = document.get("token_chain_ids"), document.get("token_res_ids")
    if not chains or not numbers or len(chains) != size:
        return None
    tokens: dict[tuple[int, int], list[int]] = {}
    packed = {own_id: pack(own_id) for own_id in set(chains)}
    for token, (own_id, number) in enumerate(zip(chains, numbers, strict=True)):
        tokens.setdefault((packed[own_id], number), []).append(token)
    own = [tokens.get((c, n), []) for c, n in structure.labels[:, [CHAIN, NUMBER]].tolist()]
    counts = np.array([len(listed) for listed in own])
    fits = (counts == 1) | (counts == np.diff(structure.first_atom))
    # In a file that was cut or relabelled, a residue's number proves nothing.
    ids = set(structure.labels[structure.in_polymer, CHAIN].tolist())
    listed_in_polymers = sum(own_id in ids for own_id, _ in tokens)
    found_in_polymers = (counts > 0)[np.isin(structure.labels[:, CHAIN], list(ids))].sum()
    if not fits[structure.in_polymer].all() or listed_in_polymers != found_in_polymers:
        return None
    first = np.array([listed[0] if listed else 0 for listed in own])
    return first + np.where(counts > 1, _token_offsets(structure), 0)


def _token_counts(structure: Structure, size: int, name: str) -> Array:
    atoms = np.diff(structure.first_atom) * ~structure.is_water
    rules = (
        np.where(structure.standard, 1, atoms),  # AlphaFold 3, Boltz-1, Chai-1, Protenix
        np.where(structure.in_polymer, 1, atoms),  # Boltz-2 keeps a modified residue whole
        structure.in_polymer.astype(int),  # AlphaFold 2
    )
    for counts in rules:
        if counts.sum() == size:
            return counts
    raise PoolqaError(f"{name} has {size} rows, but the model has {rules[0].sum()} tokens")


def _walk_tokens(structure: Structure, size: int, name: str) -> Array:
    counts = _token_counts(structure, size, name)
    first = np.minimum(np.cumsum(counts) - counts, size - 1)
    return first + np.where(counts > 1, _token_offsets(structure), 0)


def _spread_over_atoms(values: Array, structure: Structure) -> Array:
    if len(values) == len(structure.xyz):
        return values
    counts = _token_counts(structure, len(values), "plddt")
    atoms, residue = structure.atoms_of(np.arange(len(counts)))
    within = np.where(counts[residue] > 1, atoms - structure.first_atom[residue], 0)
    token = (np.cumsum(counts) - counts)[residue] + within
    return np.where(counts[residue] > 0, values[np.minimum(token, len(values) - 1)], np.nan)


def _is_constant(structure: Structure) -> bool:
    """Whether the B-factors are absent, or a filler with one value for each chain."""
    anchors = structure.anchor_atoms
    return not any(np.ptp(structure.bfactors[anchors[c.residues]]) > 0 for c in structure.chains)


def _plddt_in_file(model: Model, structure: Structure) -> Array | None:
    if model.origin.layout.plddt is False or model.experimental:
        return None
    if _is_constant(structure):  # a table for several models would fit none of them
        return None if model.number else _modelcif_plddt(model.entry, structure)
    values = structure.bfactors
    return values if np.nanmin(values) >= 0 and np.nanmax(values) <= 100 else None


def _modelcif_plddt(entry: Entry, structure: Structure) -> Array | None:
    text = entry.read()
    if b"_ma_qa_metric_local." not in text or not is_mmcif(text):
        return None
    try:
        block = gemmi.cif.read_string(text)[0]
        kinds = block.find("_ma_qa_metric.", ["id", "type"])
        ids = {row[0] for row in kinds if "plddt" in row[1].lower()}
        table = block.find("_ma_qa_metric_local.", ["metric_id", "metric_value"])
        values = np.array([float(row[1]) for row in table if row[0] in ids], np.float32)
        return _spread_over_atoms(values, structure) if np.ptp(values) > 0 else None
    except (ValueError, RuntimeError):
        return None
