"""The CASP QA format."""

import re
import textwrap

import numpy as np

from ..assessment import Assessment
from ..errors import PoolqaError

_WIDTH = 100


def casp_qa(assessment: Assessment, mode: int) -> str:
    """QMODE 1 has the scores of each model; QMODE 2 adds a figure for each residue.

    For a complex that is the probability that an interface residue is truly in an interface; for
    a single chain, the expected CA error in Å.
    """
    if mode == 2 and assessment.residues.empty:
        raise PoolqaError("QMODE 2 needs the residue scores, which --only leaves out")
    models = assessment.models
    is_complex = assessment.stoichiometry != "A1"
    interface = next((c for c in ("interface_quality", "icps") if c in assessment.scores), None)
    fields = [[_word(name) for name in models["model"]], [_figure(q, 4) for q in models["quality"]]]
    if is_complex:
        fields.append(
            [_figure(q, 4) for q in (models[interface] if interface else [np.nan] * len(models))]
        )
    if mode == 2:
        by_model = _interface_residues(assessment) if is_complex else _residue_errors(assessment)
        fields.append([by_model.get(name, "") for name in models["model"]])
    lines = [
        "PFRMAT QA",
        f"TARGET {_word(assessment.name)}",
        "AUTHOR poolqa",
        f"METHOD {assessment.method}" + (f"; interface by {interface}" if interface else ""),
        "MODEL 1",
        f"QMODE {mode}",
    ]
    for record in zip(*fields, strict=True):
        lines += textwrap.wrap(
            " ".join(record), _WIDTH, break_long_words=False, break_on_hyphens=False
        )
    return "\n".join([*lines, "END", ""])


def _word(text: str) -> str:
    return re.sub(r"\s", "_", text)


def _figure(value: float, decimals: int) -> str:
    return "X" if np.isnan(value) else f"{value:.{decimals}f}"


def _interface_residues(assessment: Assessment) -> dict[str, str]:
    rows = assessment.residues.dropna(subset="interface")
    words: dict[str, list[str]] = {}
    columns = (rows[c].tolist() for c in ("model", "chain", "residue", "insertion", "interface"))
    for model, chain, residue, insertion, probability in zip(*columns, strict=True):
        words.setdefault(model, []).append(f"{chain}{residue}{insertion}:{probability:.2f}")
    return {model: " ".join(own) for model, own in words.items()}


def _residue_errors(assessment: Assessment) -> dict[str, str]:
    if "error" not in assessment.residues:
        return {}
    records = {}
    for model, rows in assessment.residues.groupby("model", observed=True):
        errors = np.full(len(assessment.sequences["sequence"].iloc[0]), np.nan)
        errors[rows["place"]] = rows["error"]
        records[str(model)] = " ".join(_figure(error, 1) for error in errors)
    return records
