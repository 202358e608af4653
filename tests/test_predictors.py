"""Each predictor's layout and confidences."""

import io
import json
import shutil
import tarfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from builders import complex_of, hetatm, moved, noisy, pdb_text, write
from qa_engine import assess, load_pool, load_pools

# The models of each target, the chain lengths of the first, its predictor and what is set aside.
SETS = {
    "fold_test_protein_arn_atp_mn.zip": ([5], [440, 5], "AlphaFold Server", 4),
    "fold_2024_07_01_12_14_prot_dna_zn.zip": ([5], [90, 11, 11], "AlphaFold Server", 0),
    "af3_local_ligand.tar.xz": ([5], [64], "AlphaFold 3", 0),
    "af3_local_ptm.tar.xz": ([5], [63], "AlphaFold 3", 0),
    "af3_local_rna.tar.xz": ([5], [64, 12], "AlphaFold 3", 0),
    "af3_local_peptide.tar.xz": ([3], [148, 28], "AlphaFold 3", 0),
    "af2_multimer_homodimer.tar.xz": ([5], [64, 64], "AlphaFold 2", 0),
    "af2_monomer.tar.xz": ([5], [375], "AlphaFold 2", 0),
    "colabfold_abeta_dimer.tar.xz": ([40], [42, 42], "ColabFold", 0),
    "boltz_protein_dna_ligand.tar.xz": ([2], [586, 26, 13, 13], "Boltz", 0),
    "chai1_local.tar.xz": ([5], [586, 26, 13, 13], "Chai-1", 0),
    "chai1_web.tar.xz": ([5], [586, 26, 13, 13], "Chai-1", 0),
    "protenix_8e3r.tar.xz": ([5], [16, 16, 106], "Protenix", 0),
    "protenix_5sbj.tar.xz": ([5], [28], "Protenix", 0),
    "esmfold.tar.xz": ([1] * 6, [154], "ESMFold", 0),
    "haddock3_rigidbody.tar.xz": ([20], [129], "HADDOCK", 0),
    "haddock_refined.tar.xz": ([2, 1, 1], [150, 85], "", 0),
    "haddock_ensemble.tar.xz": ([10], [227, 149], "HADDOCK", 1),
    "cluspro.tar.xz": ([1], [104, 104], "ClusPro", 0),
    "casp15_ts_H1143.tar.xz": ([6], [219, 131], "CASP", 2),
    "multi_pdl1.tar.xz": ([9], [94, 115], "AlphaFold 3", 0),
    "multi_6bj9.tar.xz": ([6], [393, 393], "AlphaFold 3", 1),
    "ipsae_examples.tar.xz": ([2, 1], [139, 120, 111], "ColabFold", 0),
}
PLDDT = np.linspace(40, 95, 100)


def with_plddt(chains, values=PLDDT):
    return [replace(chains[0], bfactors=values[:60]), replace(chains[1], bfactors=values[60:])]


def npz(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


@pytest.mark.parametrize("name", SETS)
def test_real_output_is_read_as_it_comes(data, name):
    pools = load_pools(data / "predictors" / name)
    first = pools[0].models[0]
    found = [len(p) for p in pools], [len(c) for c in first.chains], first.origin.layout.predictor
    assert (*found, sum(len(pool.set_aside) for pool in pools)) == SETS[name]
    for result in map(assess, pools):
        assert not [note for note in result.notes if "left out" in note]
        plddt = result.models["plddt"]
        assert (
            plddt.isna().all() if name.startswith(("had", "clus")) else plddt.between(10, 100).all()
        )


@pytest.mark.parametrize(("cutoff", "tables"), [(10, 2), (15, 1)])
def test_interface_confidences_match_the_ipsae_tables(data, monkeypatch, cutoff, tables):
    monkeypatch.setattr("qa_engine.scores.confidence.IPSAE_CUTOFF", cutoff)
    path, suffix = data / "predictors/ipsae_examples.tar.xz", f"_{cutoff}_{cutoff}.txt"
    ours = pd.concat(assess(pool).interfaces for pool in load_pools(path))
    with tarfile.open(path) as archive:
        members = [member for member in archive if member.name.endswith(suffix)]
        assert len(members) == tables
        for member in members:
            theirs = pd.read_csv(archive.extractfile(member), sep=r"\s+").query("Type == 'max'")
            own = ours[ours["model"] == member.name.split("/")[-1].removesuffix(suffix)]
            expected = theirs[["ipSAE", "pDockQ", "pDockQ2", "LIS"]]
            np.testing.assert_allclose(
                own[["ipsae", "pdockq", "pdockq2", "lis"]], expected, atol=0.002
            )


def test_three_predictors_are_judged_by_one_map(data, tmp_path):
    pool = load_pool(data / "predictors/multi_pdl1.tar.xz")
    result = assess(pool)
    assert result.models["predictor"].value_counts().to_dict() == {
        "AlphaFold 3": 3,
        "Boltz": 3,
        "ColabFold": 3,
    }
    assert result.models["icps"].between(0.6, 1).all() and result.models["iptm"].notna().all()
    assert result.contact_source == "PAE of 6 and contact_probs of 3 models"
    assert result.contacts.groupby(["residue_a", "residue_b"])["probability"].nunique().max() == 1
    assert result.models["ranking_score_type"].nunique() == 3
    np.save(tmp_path / "own.npy", np.full((94, 115), 0.25))
    assert assess(pool, contacts=tmp_path / "own.npy").models["icps"].tolist() == [0.25] * 9


def test_server_contacts_have_their_own_probabilities(data, tmp_path):
    path = data / "predictors/fold_2024_07_01_12_14_prot_dna_zn.zip"
    shutil.unpack_archive(path, tmp_path)
    full = json.loads(next(tmp_path.glob("*full_data_0.json")).read_text())
    token = list(zip(full["token_chain_ids"], full["token_res_ids"], strict=True)).index
    result = assess(load_pool([path, tmp_path]))  # the download beside its unpacked copy
    assert len(result.names) == 5 and "Ligand poses were not judged (ZN)." in result.notes
    assert {"E", "F"} <= set(result.contacts.loc[result.contacts["chain_a"] == "A", "chain_b"])
    for row in result.contacts.itertuples():
        own = full["contact_probs"][token((row.chain_a, row.residue_a))][
            token((row.chain_b, row.residue_b))
        ]
        assert row.probability == pytest.approx(own, abs=1e-6)
    by_pair = result.rows("interfaces", result.names[0]).set_index(["chain_a", "chain_b"])["iptm"]
    assert by_pair["A", "E"] == 0.93  # the fifth chain of the file, after three ions


def test_alphafold_copies_are_found_without_the_ranking_file(data, tmp_path):
    shutil.unpack_archive(data / "predictors/af2_multimer_homodimer.tar.xz", tmp_path)
    expected = {m.name: sorted(m.copies) for m in load_pool(tmp_path).models}
    next(tmp_path.rglob("ranking_debug.json")).unlink()
    assert {m.name: sorted(m.copies) for m in load_pool(tmp_path).models} == expected
    assert {len(copies) for copies in expected.values()} == {3}


def test_equal_submissions_stay_distinct(tmp_path, dimer):
    for name in ("one/model1.pdb", "two/model1.pdb", "two/model2.pdb", "two/model2.cif"):
        write(tmp_path / name, dimer)
    assert [len(model.copies) for model in load_pool(tmp_path).models] == [0, 0, 1]


def test_plddt_scale_is_found_for_each_model(tmp_path, dimer):
    write(tmp_path / "pred.model_idx_0.pdb", with_plddt(dimer))
    write(tmp_path / "pred.model_idx_1.pdb", with_plddt(moved(dimer, 1), PLDDT / 100))
    write(tmp_path / "job_model_0.pdb", with_plddt(moved(dimer, 2), np.ones(100)))
    write(tmp_path / "plddt_job_model_0.npz", npz(plddt=PLDDT / 100))
    write(tmp_path / "pred.model_idx_2.pdb", with_plddt(moved(dimer, 3), np.full(100, 50.0)))
    found = assess(load_pool(tmp_path)).models.set_index("model")["plddt"].sort_index()
    np.testing.assert_allclose(found, [67.5, 67.5, 67.5, np.nan], atol=0.1)


@pytest.mark.parametrize(
    ("name", "expected"), [("2GSK", False), ("CASP12_T0861D1", False), ("H1143", True)]
)
def test_only_real_plddt_is_read_from_unknown_files(real_pool, name, expected):
    assert (assess(real_pool(name), only="plddt").models["plddt"].notna() == expected).all()


@pytest.mark.parametrize("split", [True, False])
def test_tokens_of_ligands_and_modified_residues(tmp_path, split):
    a, b = with_plddt(complex_of(A=60, B=40))
    ligand = "".join(hetatm(f"C{n}", "LIG", "L", 1, (80, n, 0)) for n in range(7))
    text = pdb_text([a, b], between=ligand)
    write(tmp_path / "j_model_0.pdb", text.replace(text[17:26], "SEP A   1"))
    # Only the CA token of residue 1 and the tokens of real residues are confident.
    good = np.r_[[0, 1, 0, 0, 0] if split else [1], np.ones(59), np.zeros(7), np.ones(40)] > 0
    write(tmp_path / "pae_j_model_0.npz", npz(pae=np.where(np.outer(good, good), 3.0, 9.0)))
    assert assess(load_pool(tmp_path)).models["lis"][0] == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"pae": [[1.0] * 99] * 99}, "99 rows, but the model has 100 tokens"),
        ("{broken", "not valid JSON"),
        ({"pae": [[1], [2, 3]]}, ""),
    ],
)
def test_confidences_that_do_not_fit_are_left_blank(tmp_path, dimer, content, cause):
    for number, document in enumerate(
        [{"pae": [[2.0] * 100] * 100, "iptm": float("nan")}, content]
    ):
        write(tmp_path / f"j_unrelaxed_rank_00{number}_model_1.pdb", noisy(dimer, 0.2, number))
        text = document if isinstance(document, str) else json.dumps(document)
        write(tmp_path / f"j_scores_rank_00{number}_model_1.json", text)
    result = assess(load_pool(tmp_path))
    assert result.models.sort_values("model")["ipsae"].notna().tolist() == [True, False]
    assert any("rank_001_model_1.json" in note and cause in note for note in result.notes)
