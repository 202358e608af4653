"""One file into chains."""

import gzip
import re
from contextlib import suppress
from dataclasses import replace

import gemmi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import cif_text, complex_of, hetatm, moved, pdb_text
from qa_engine import PoolqaError
from qa_engine.reading.structure import parse
from qa_engine.reading.writing import mmcif_text

A, B = DIMER = complex_of(A=60, B=40)
CLEAN = pdb_text(DIMER)


def chains_in(text):
    (model,) = parse(text.encode()).models
    return model.chains


def assert_is_the_dimer(chains):
    assert [chain.sequence for chain in chains] == [A.sequence, B.sequence]
    assert len({chain.label for chain in chains}) == 2
    for found, made in zip(chains, DIMER, strict=True):
        np.testing.assert_allclose(found.anchors, made.xyz[:, 1], atol=1e-3)


def each_atom_line(change):
    return re.sub(r"(?m)^ATOM.*$", lambda match: change(match[0]), CLEAN)


def with_alternates(line):
    return f"{line[:16]}A{line[17:]}\n{line[:16]}B{line[17:30]}{99:8.3f}{line[38:]}"


SAME_DIMER = {
    "clean": CLEAN,
    "mmCIF": cif_text(DIMER),
    "mmCIF with long chain ids": cif_text([A.renamed("A0"), B.renamed("B0")]),
    "mmCIF with CRLF": cif_text(DIMER).replace("\n", "\r\n"),
    "mmCIF with rows over two lines": re.sub(r" (CA|N) ", r"\n'\1' ", cif_text(DIMER)),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte order mark": "\ufeff" + CLEAN,
    "no-break spaces": CLEAN.replace("ATOM      2", "ATOM\u00a0     2"),
    "empty rows": CLEAN.replace("\n", "\n\n"),
    "a title": "Atomic model 3, from the second run\n" + CLEAN,
    "indented": each_atom_line(lambda line: "  " + line),
    "lower case": CLEAN.lower(),
    "cut after the coordinates": each_atom_line(lambda line: line[:54]),
    "text in columns 73-80": each_atom_line(lambda line: line[:72] + "T0922D1x"),
    "line numbers in columns 73-80": each_atom_line(lambda line: line[:72] + line[7:11] + "H 12"),
    "alternate locations": each_atom_line(with_alternates),
    "hydrogens": each_atom_line(lambda line: f"{line}\n{line[:12]}1HB {line[16:76]}"),
    "END between chains": pdb_text(DIMER, between="TER\nEND\n"),
    "a MODEL for each chain": "MODEL 1\n" + pdb_text(DIMER, between="ENDMDL\nEND\nMODEL 1\n"),
    "segment ids alone": pdb_text([replace(c, id="", segment=c.id) for c in DIMER], between=""),
    "no ids, numbers restart": pdb_text([c.renamed("") for c in DIMER], between=""),
    "no ids, TER alone": pdb_text([A.renamed(""), B.renamed("", first=61)]),
    "one id, second HEADER": pdb_text([A, B.renamed("A")], between="HEADER lig.pdb\n"),
    "two HEADERs": "HEADER rec.pdb\n" + pdb_text(DIMER, between="HEADER lig.pdb\n"),
    "HETATM for a residue": each_atom_line(lambda s: "HETATM" + s[6:] if s[22:26] == "   9" else s),
    "a residue moved to the end": pdb_text([A[np.arange(60) != 20], B, A[20:21]]),
    "force field names": CLEAN.replace("HIS", "HSD").replace("CYS", "CYX"),
    "ions, water and a free amino acid": CLEAN.replace("END\n", "")
    + hetatm("CA", "CA", "B", 41, (1, 2, 3))
    + hetatm("O", "HOH", "B", 42, (4, 5, 6))
    + "".join(hetatm(name, "GLU", "B", 43, (90, 90, 90)) for name in ("N", "CA", "C")),
}


@pytest.mark.parametrize("form", SAME_DIMER)
def test_each_form_gives_the_same_chains(form):
    chains = chains_in(SAME_DIMER[form])
    assert_is_the_dimer(chains)


@pytest.mark.parametrize("form", SAME_DIMER)
def test_what_we_write_reads_back(form):
    assert_is_the_dimer(chains_in(mmcif_text(parse(SAME_DIMER[form].encode()).models[0])))


def test_ter_at_a_gap_does_not_end_the_chain():
    (chain,) = chains_in(pdb_text([A[:20], A[26:]]))
    assert chain.sequence == A.sequence[:20] + A.sequence[26:]


def test_modified_residue_stays_in_its_chain():
    name = CLEAN[17:20]
    assert (
        chains_in(CLEAN.replace(f"{name} A   1", "MSE A   1"))[0].sequence == "M" + A.sequence[1:]
    )
    assert (
        chains_in(CLEAN.replace(f"{name} A   1", "ZZ9 A   1"))[0].sequence == "X" + A.sequence[1:]
    )


@pytest.mark.parametrize("numbered", [True, False])
def test_models_part_at_model_or_end_records(numbered):
    frames = [pdb_text(moved(DIMER, seed)) for seed in range(3)]
    if numbered:
        frames = [f"MODEL {n}\n{text[:-4]}ENDMDL\n" for n, text in enumerate(frames, 1)]
    assert [len(model.chains) for model in parse("".join(frames).encode()).models] == [2, 2, 2]


def test_a_docked_copy_after_end_is_a_second_chain():
    first, second = complex_of(A=40, B=40)
    assert len(chains_in(pdb_text([first, second.renamed("A")], between="END\n"))) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("just words\n", "no atom records"),
        (CLEAN[: 79 * 10 + 40], "line 11 has no three coordinates"),
        (CLEAN[:30] + "     nan" + CLEAN[38:], "line 1 has no three coordinates"),
        (re.sub(" +", "\t", CLEAN), "line 1 has no three coordinates"),
        (cif_text(DIMER)[:-12], "not a whole atom_site row"),
        ("data_x\n_entry.id x\n", "without a table of atom coordinates"),
        (hetatm("C1", "LIG", "A", 1, (0, 0, 0)), "no protein or nucleic acid"),
        (pdb_text([c[n : n + 1].renamed("A") for n in range(40) for c in DIMER], ""), "share each"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(PoolqaError, match=cause):
        parse(text.encode())


@given(st.sampled_from([CLEAN, cif_text(DIMER)]), st.integers(0, 2**32 - 1))
def test_damaged_text_gives_finite_chains_or_a_clear_error(text, seed):
    random = np.random.default_rng(seed)
    for _ in range(10):
        damaged = np.frombuffer(text.encode(), np.uint8).copy()
        places = random.integers(0, len(damaged), random.integers(1, 6))
        damaged[places] = random.choice(list(b"\n '\"#_.-9eA\0\xff"), len(places))
        with suppress(PoolqaError):
            for model in parse(damaged[: random.integers(1, 2 * len(damaged))].tobytes()).models:
                assert all(np.isfinite(chain.anchors).all() for chain in model.chains)


def test_heavy_atoms_are_those_that_gemmi_reads(data):
    for path in sorted((data / "assemblies").glob("*.gz")):
        theirs = gemmi.read_structure(str(path), merge_chain_parts=False)
        theirs.remove_hydrogens()
        theirs.remove_alternative_conformations()
        expected = np.array([site.atom.pos.tolist() for site in theirs[0].all()])
        ours = parse(gzip.decompress(path.read_bytes())).models[0]
        np.testing.assert_allclose(ours.xyz, expected, atol=1e-3, err_msg=path.name)
