import re
import tarfile

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from builders import complex_of, globule, moved, noisy, write
from qa_engine import PoolqaError, compare, load_pool

SCORES = ["tm", "gdt_ts", "lddt", "dockq"]


def compared(tmp_path, model, reference, **options):
    pool = load_pool(write(tmp_path / "m.pdb", moved(model, 1)), region=options.pop("region", None))
    table = compare(pool, write(tmp_path / "r.pdb", reference), **options)
    return table.iloc[0], " ".join(table.attrs["notes"])


def test_a_relabelled_copy_is_perfect_and_the_mapping_is_shown(tmp_path):
    a, b, c = reference = complex_of(A=40, B=40, C=30)
    row, _ = compared(tmp_path, [c.renamed("A"), b.renamed("X", 7), a.renamed("Y")], reference)
    np.testing.assert_allclose(row[SCORES].astype(float), 1, atol=1e-4)
    assert (row["rmsd"] < 0.01, row["mapping"]) == (True, "A:C,X:B,Y:A")


def test_lddt_and_rmsd_match_plain_numpy(tmp_path, dimer):
    a, b = noisy(dimer, 2, seed=1)
    row, _ = compared(tmp_path, [a[10:], b], dimer)
    native, model = (np.concatenate([c.xyz for c in chains]) for chains in (dimer, (a, b)))
    fit = Rotation.align_vectors(*(x[10:, 1] - x[10:, 1].mean(axis=0) for x in (native, model)))
    assert row["rmsd"] == pytest.approx(fit[1] / np.sqrt(90), abs=2e-3)
    model[:10] = np.nan
    before, after = (
        np.linalg.norm(x.reshape(-1, 1, 3) - x.reshape(-1, 3), axis=2) for x in (native, model)
    )
    residue = np.arange(500) // 5
    errors = np.abs(before - after)[(before < 15) & (residue[:, None] != residue)]
    assert row["lddt"] == pytest.approx(np.mean([errors < t for t in (0.5, 1, 2, 4)]), abs=1e-3)
    assert row["coverage"] == 0.9


def test_two_chains_against_four_is_the_best_partial_match(tmp_path):
    a, b, c, d = complex_of(A=40, B=30, C=40, D=30)
    row, notes = compared(tmp_path, [a, b], [c, d, a, b])
    assert (row["tm"], row["dockq"]) == pytest.approx((0.5, 1), abs=1e-3)
    assert "2 in the reference, 1 in the models" in notes and "140 residues" in notes


def test_a_missing_chain_counts_as_missed(tmp_path, dimer):
    row, _ = compared(tmp_path, dimer[:1], dimer)
    assert (row["tm"], row["dockq"]) == pytest.approx((0.6, 0), abs=1e-3)


def test_reference_may_differ_a_little_in_sequence(tmp_path, dimer):
    a, b = dimer
    assert compared(tmp_path, dimer, [a.mutated(5, 15, 25, 35, 45), b])[0]["tm"] > 0.999
    with pytest.raises(PoolqaError, match=r"r\.pdb: none of its chains"):
        compared(tmp_path, dimer, [globule(60, seed=9)])


def test_region_applies_to_the_reference_too(tmp_path, dimer):
    elsewhere = [dimer[0], *moved(dimer[1:], 4)]
    assert compared(tmp_path, elsewhere, dimer, region="A")[0]["tm"] > 0.999


@pytest.mark.parametrize(
    ("expected", "model", "native"),
    [
        ("1A2K", "1A2K_r_l_b.model.pdb", "1A2K_r_l_b.pdb"),
        ("dimer_dimer", "dimer_dimer.model.pdb", "dimer_dimer.pdb"),
        ("model", "model.pdb", "native.pdb"),
        ("1EXB", "1EXB_r_l_b.model.pdb", "1EXB_r_l_b.pdb"),
        ("6q2n_peptide", "6qwn-assembly1.cif.gz", "6qwn-assembly2.cif.gz"),
    ],
)
def test_dockq_matches_the_dockq_package(data, tmp_path, expected, model, native):
    with tarfile.open(data / "predictors/dockq_examples.tar.xz") as archive:
        for name in (model, native):
            write(tmp_path / name, archive.extractfile(f"examples/{name}").read())
        report = archive.extractfile(f"testdata/{expected}.dockq").read().decode()
    table = compare(
        load_pool(tmp_path / model), tmp_path / native, capri_peptide="peptide" in expected
    )
    assert table["dockq"][0] == pytest.approx(
        float(re.search(r"faces: ([\d.]+)", report)[1]), abs=0.01
    )


@pytest.mark.parametrize("name", ["CASP12_T0868D1", "CASP12_T0912D1", "CASP12_T0922D1"])
def test_single_chains_match_the_published_true_scores(data, real_pool, name):
    ours = compare(real_pool(name), data / "monomers" / name / "native.pdb.gz").set_index("model")
    theirs = pd.read_csv(data / "monomers" / name / "truth.csv")
    theirs = theirs.set_index(theirs["model"].str.removesuffix(".pdb")).loc[ours.index]
    np.testing.assert_allclose(ours[["tm", "gdt_ts"]], theirs[["tm", "gdt_ts"]], atol=0.03)
    np.testing.assert_allclose(ours["rmsd"], theirs["rmsd"], atol=0.02)
