"""Copies of models, optionally carrying their predicted quality."""

import re

import gemmi
import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import PoolqaError
from ..reading.atom_records import CHAIN, INSERTION, NUMBER, is_mmcif, unpack
from ..reading.structure import Structure, parse
from ..reading.writing import mmcif_text

QUALITY_FORMS = ("none", "modelcif", "bfactor")


def model_file(
    text: bytes, number: int | None, residues: pd.DataFrame, quality: float, form: str
) -> tuple[bytes, str]:
    """The content and extension of a copy. `residues` are the model's rows of that table."""
    if form not in QUALITY_FORMS:
        raise PoolqaError(f"quality must be one of {', '.join(QUALITY_FORMS)}, not {form!r}")
    if form == "none" and number is None:
        return text, ".cif" if is_mmcif(text) else ".pdb"
    structure = parse(text).models[(number or 1) - 1]
    if form == "none":
        return mmcif_text(structure).encode(), ".cif"
    lddt = _by_residue(structure, residues)
    if form == "bfactor":
        bfactors = np.repeat(100 * lddt, np.diff(structure.first_atom))
        return mmcif_text(structure, bfactors=bfactors).encode(), ".cif"
    return _modelcif(structure, lddt, quality).encode(), ".cif"


def _addresses(structure: Structure) -> list[tuple[str, str, int, str]]:
    rows = np.c_[structure.segments, structure.labels[:, [CHAIN, NUMBER, INSERTION]]].tolist()
    return [(unpack(s), unpack(c), number, unpack(i)) for s, c, number, i in rows]


def _by_residue(structure: Structure, residues: pd.DataFrame) -> Array:
    columns = (residues[c].tolist() for c in ("segment", "file_chain", "residue", "insertion"))
    known = dict(zip(zip(*columns, strict=True), residues["quality"], strict=True))
    return np.array([known.get(address, np.nan) for address in _addresses(structure)])


def _modelcif(structure: Structure, lddt: Array, quality: float) -> str:
    # gemmi works out the entities and the label numbering that ModelCIF's tables refer to.
    model = gemmi.read_structure_string(mmcif_text(structure), merge_chain_parts=False)
    residues = [residue for chain in model[0] for residue in chain]
    for chain in structure.chains:
        for position, row in enumerate(chain.residues.tolist(), 1):
            residues[row].subchain, residues[row].label_seq = (
                re.sub(r"\W", "", chain.label),
                position,
            )
    for row, residue in enumerate(residues):
        is_polymer = structure.in_polymer[row]
        residue.entity_type = (
            gemmi.EntityType.Polymer if is_polymer else gemmi.EntityType.NonPolymer
        )
        if not is_polymer:
            residue.subchain, residue.label_seq = f"L{row}", None
    model.entities.clear()
    model.ensure_entities()
    for entity in model.entities:
        if entity.entity_type == gemmi.EntityType.Polymer:
            entity.full_sequence = [r.name for r in residues if r.subchain == entity.subchains[0]]
    model.deduplicate_entities()
    document = model.make_mmcif_document()
    block = document.sole_block()
    block.set_mmcif_category(
        "_audit_conform", {"dict_name": ["mmcif_ma.dic"], "dict_version": ["1.4.6"]}
    )
    block.set_mmcif_category(
        "_ma_model_list",
        {"ordinal_id": [1], "model_id": [1], "model_group_id": [1], "model_type": ["Other"]},
    )
    block.set_mmcif_category(
        "_ma_qa_metric",
        {
            "id": [1, 2],
            "name": ["poolqa quality", "poolqa predicted lDDT"],
            "type": ["normalized score"] * 2,
            "mode": ["global", "local"],
        },
    )
    value = None if np.isnan(quality) else f"{quality:.4f}"
    block.set_mmcif_category(
        "_ma_qa_metric_global",
        {"ordinal_id": [1], "model_id": [1], "metric_id": [1], "metric_value": [value]},
    )
    scored = np.flatnonzero(~np.isnan(lddt)).tolist()
    block.set_mmcif_category(
        "_ma_qa_metric_local",
        {
            "ordinal_id": list(range(1, len(scored) + 1)),
            "model_id": [1] * len(scored),
            "label_asym_id": [residues[row].subchain for row in scored],
            "label_seq_id": [residues[row].label_seq for row in scored],
            "label_comp_id": [residues[row].name for row in scored],
            "metric_id": [2] * len(scored),
            "metric_value": [f"{lddt[row]:.3f}" for row in scored],
        },
    )
    return document.as_string()
