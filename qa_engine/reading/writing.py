"""Models as text again, for programs that are stricter about formats than our reader."""

import numpy as np

from ..arrays import Array
from .atom_records import (
    ATOM_NAME,
    BLOCK,
    CHAIN,
    ELEMENT,
    HETERO,
    INSERTION,
    NUMBER,
    RESIDUE_NAME,
    SEGMENT,
    is_mmcif,
    unpack,
)
from .structure import Structure, parse

_ITEMS = """group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id
label_seq_id pdbx_PDB_ins_code Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv auth_seq_id
auth_asym_id pdbx_PDB_model_num"""


def portable_texts(text: bytes) -> list[tuple[bytes, str]]:
    """For each model of a file: text that any program reads as we do, and "pdb" or "cif".

    An ordinary file is passed on untouched. Otherwise its heavy atoms are written as mmCIF.
    """
    models = parse(text).models
    if len(models) == 1 and _is_ordinary(text, models[0]):
        return [(text, "cif" if is_mmcif(text) else "pdb")]
    return [(mmcif_text(model).encode("latin-1"), "cif") for model in models]


def _is_ordinary(text: bytes, structure: Structure) -> bool:
    labels = structure.labels
    if (structure.segments != labels[:, SEGMENT]).any() or np.ptp(labels[:, BLOCK]):
        return False
    if is_mmcif(text):
        return text.startswith((b"data_", b"#")) and b"\n_atom_site.auth_asym_id" in text
    records = sum(
        text.count(b"\n" + name) + text.startswith(name) for name in (b"ATOM  ", b"HETATM")
    )
    return bool(
        records >= len(structure.xyz)
        and text.isascii()
        and b"\nHEADER" not in text  # to PyMOL, a later HEADER starts another object
        and text[text.find(b"ATOM  ") :][13:20].isupper()
        and labels[structure.in_polymer, CHAIN].max() < 256
        and labels[:, NUMBER].max() <= 9999
        and _elements(structure.atom_labels[:50], stated_only=True)
        == _elements(structure.atom_labels[:50])
    )


def _elements(labels: Array, stated_only: bool = False) -> list[str]:
    """The element columns, where they agree with the atom's name; else its first letter."""
    elements = []
    for name, element in labels[:, [ATOM_NAME, ELEMENT]].tolist():
        letters, stated = unpack(name).lstrip("0123456789"), unpack(element)
        trusted = stated and (stated_only or (stated.isalpha() and stated in letters))
        elements.append(stated if trusted else letters[:1])
    return elements


def _quoted(packed: Array) -> list[str]:
    distinct, index = np.unique(packed, return_inverse=True)
    words = [unpack(value).replace('"', "'") for value in distinct.tolist()]
    words = [word if word.isalnum() else f'"{word}"' if word else "." for word in words]
    return [words[at] for at in index.tolist()]


def mmcif_text(
    structure: Structure, xyz: Array | None = None, bfactors: Array | None = None
) -> str:
    labels = structure.atom_labels
    segments = np.repeat(structure.segments, np.diff(structure.first_atom))
    rows = zip(
        labels[:, HETERO].tolist(), _elements(labels), _quoted(labels[:, ATOM_NAME]),
        _quoted(labels[:, RESIDUE_NAME]), _quoted(segments), labels[:, NUMBER].tolist(),
        _quoted(labels[:, INSERTION]), (structure.xyz if xyz is None else xyz).tolist(),
        np.nan_to_num(structure.bfactors if bfactors is None else bfactors).tolist(),
        _quoted(labels[:, CHAIN]), strict=True,
    )  # fmt: skip
    lines = [
        f"{'HETATM' if hetero else 'ATOM'} {serial} {element or 'X'} {name} . {residue} {segment} "
        f"{number} {insertion} {x:.3f} {y:.3f} {z:.3f} 1 {b:.2f} {number} {c} 1"
        for serial, (hetero, element, name, residue, segment, number, insertion, (x, y, z), b, c)
        in enumerate(rows, 1)
    ]  # fmt: skip
    return "\n".join(
        ["data_model", "loop_", *(f"_atom_site.{item}" for item in _ITEMS.split()), *lines, ""]
    )
