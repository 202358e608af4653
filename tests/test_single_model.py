"""The six features, the predictions behind them, and `poolqa fit`."""

import itertools
import re
import shutil
import subprocess
import tarfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from builders import globule, moved, pdb_text, write
from qa_engine import PoolqaError, assess, compare, load_pool
from qa_engine.cli import main
from qa_engine.columns import FEATURES
from qa_engine.geometry.burial import BURIED, LARGEST_AREA, accessible_area
from qa_engine.geometry.protein import Protein
from qa_engine.predictions import builtin
from qa_engine.predictions.esm import Esm
from qa_engine.predictions.outside import read_outside
from qa_engine.reading.entries import file_entry
from qa_engine.reading.structure import parse
from qa_engine.scores.single_model import WEIGHT_SETS, read_weights

CHAIN = globule(40)
UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
# For each example file: its length (0 if it does not say), and what it holds.
OUTSIDE = {
    "3e7u/psipred.ss2": (40, "states"), "3e7u/psipred.horiz": (40, "states"),
    "3e7u/solvpred.solv": (40, "buried"), "3e7u/sspro.ss": (40, "states"),
    "3e7u/sspro.ss8": (40, "states"), "3e7u/accpro.acc": (40, "buried"),
    "3e7u/accpro.acc20": (40, "buried"), "3e7u/scratch.ss_sa": (40, "states buried"),
    "3e7u/dncon2.rr": (40, "contacts"), "3e7u/ccmpred.mat": (40, "contacts"),
    "3e7u/psicov.rr": (0, "contacts"), "3e7u/freecontact.txt": (0, "contacts"),
    "psipred/example.ss2": (147, "states"), "psipred/example.horiz": (147, "states"),
    "s4pred/1qys.ss2": (94, "states"), "s4pred/1qys.horiz": (94, "states"),
    "s4pred/1qys_ss.fas": (94, "states"), "s4pred/1qys_ss_conf.fas": (94, "states"),
    "psspred/1hxrA.seq.dat": (107, "states"), "psspred/1hxrA.seq.dat.ss": (107, "states"),
    "itasser/P9WG73.exp.dat": (252, "buried"), "spider3/6GW7_A.spd33": (None, "states buried"),
    "casp_rr/T1046s1.rmode2.rr": (0, "contacts"), "casp_rr/T0949RR023_1.gz": (183, "contacts"),
    "casp_rr/T0968s2.metapsicov.rr": (None, "contacts"),
}  # fmt: skip


def natives(data, step):
    with tarfile.open(data / "natives/chains.tar.xz") as archive:
        for member in itertools.islice(filter(tarfile.TarInfo.isfile, archive), 0, None, step):
            yield archive.extractfile(member).read()


def test_area_of_two_overlapping_spheres_is_that_of_their_caps():
    found = accessible_area(
        np.array([[0, 0, 0], [3, 0, 0], [50, 1, 2]], np.float32), np.full(3, 1.6)
    )
    np.testing.assert_allclose(found / (4 * np.pi * 9), [0.75, 0.75, 1], atol=0.02)


@pytest.mark.skipif(not shutil.which("mkdssp"), reason="needs mkdssp")
def test_secondary_structure_and_burial_agree_with_mkdssp(data, tmp_path):
    states, burial = [], []
    for text in natives(data, 100):
        header = (
            b"HEADER    X\nCRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1           1\n"
        )
        command = ["mkdssp", "--output-format", "dssp", write(tmp_path / "x.pdb", header + text)]
        table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        rows = [row for row in table.partition("  #  RES")[2].splitlines()[1:] if row[13] != "!"]
        protein = Protein.of(parse(text).models[0])
        states += list(
            protein.secondary_structure() == [(r[16] in "HGI") + 2 * (r[16] in "EB") for r in rows]
        )
        burial += list(
            protein.buried()
            == [int(r[34:38]) / LARGEST_AREA.get(r[13], 135) < BURIED for r in rows]
        )
    assert np.mean(states) >= 0.98 and np.mean(burial) >= 0.95


def test_features_worked_out_by_hand(tmp_path):
    write(tmp_path / "pool/whole.pdb", [CHAIN])
    write(tmp_path / "pool/cut.pdb", moved([CHAIN[:30]], 1))
    protein = Protein.of(parse(pdb_text([CHAIN]).encode()).models[0])
    distance = np.linalg.norm(CHAIN.xyz[:, None, 4] - CHAIN.xyz[:, 4], axis=2)
    early = np.triu(np.ones((40, 40), bool), 6) & (np.arange(40) < 30)
    met, far = np.argwhere(early & (distance < 7))[:3], np.argwhere(early & (distance > 12))[:1]
    rows = [*met, *far, (2, 4)]  # the last is too near along the chain to count
    write(tmp_path / "given/x.rr", "".join(f"{i + 1} {j + 1} 0 8 0.9\n" for i, j in rows))
    own = "".join("CHE"[state] for state in protein.secondary_structure())
    assert own[:4] == "CCCC"
    write(tmp_path / "given/x.ss", f">x\n{CHAIN.sequence}\nHHHE{own[4:]}\n")
    result = assess(load_pool(tmp_path / "pool"), predictions=tmp_path / "given")
    table = result.models.set_index("model")
    assert table.loc["whole", ["ss_h", "ss_e", "contact"]].tolist() == pytest.approx(
        [3 / 40, 1 / 40, 1 / 4]
    )
    assert table.loc["cut", "ss_h"] >= 13 / 40 and table["sa"].isna().all()
    assert result.rows("residues", "whole")["ss_h"].tolist()[:5] == [1, 1, 1, 0, 0]
    assert "Empty for want of a prediction: sa. In linear each counts 0.5." in result.notes
    weights = read_weights(None)
    expected = weights.intercept - table.loc["whole", list(FEATURES)].astype(float).fillna(
        0.5
    ) @ pd.Series(weights.features)
    assert table.loc["whole", "linear"] == pytest.approx(expected)


def test_leaving_out_hard_parts_or_side_chains_never_wins(data, tmp_path, esm):
    with tarfile.open(data / "monomers/CASP13_T0980s1/models.tar.xz") as archive:
        text = archive.extractfile("BAKER-ROSETTASERVER_TS1").read().decode()
    atoms = re.findall(r"(?m)^ATOM.*\n", text)
    write(tmp_path / "whole.pdb", text)
    worst = set(assess(load_pool(tmp_path)).residues.nsmallest(20, "linear")["residue"])
    write(
        tmp_path / "trimmed.pdb", "".join(line for line in atoms if int(line[22:26]) not in worst)
    )
    write(tmp_path / "trace.pdb", "".join(line for line in atoms if line[12:16] == " CA "))
    table = assess(load_pool(tmp_path), method="linear").models
    assert table["model"][0] == "whole" and table[list(FEATURES)].notna().all(axis=None)


def test_a_native_has_the_lowest_energy_and_a_crushed_model_clashes(data, tmp_path):
    folder = data / "monomers/CASP12_T0868D1"
    table = assess(load_pool(folder, include="native*"), only="goap,dope,clashes").models.set_index(
        "model"
    )
    assert table["goap"].idxmin() == "native" and table["dope"].rank()["native"] <= 2
    write(tmp_path / "crushed.pdb", [replace(CHAIN, xyz=CHAIN.xyz / 2)])
    assert assess(load_pool(tmp_path)).models["clashes"][0] > 100 > table["clashes"]["native"]


def test_goap_ranks_as_well_as_the_published_one(data, real_pool):
    ours, theirs = [], []
    for folder in sorted((data / "monomers").glob("CASP12_*/")):
        table = assess(real_pool(folder.name), only="goap").models
        both = pd.read_csv(folder / "truth.csv").merge(table, on="model", suffixes=("", "_ours"))
        ours.append(-both["goap_ours"].corr(both["gdt_ts"]))
        theirs.append(-both["goap"].corr(both["gdt_ts"]))
    assert np.mean(ours) >= np.mean(theirs)


@pytest.mark.parametrize("name", OUTSIDE)
def test_each_outside_format_is_read(data, name):
    found = read_outside(file_entry(data / "sequence_predictions" / name))
    length, kinds = OUTSIDE[name]
    assert (
        " ".join(k for k in ("states", "buried", "contacts") if getattr(found, k) is not None)
        == kinds
    )
    assert found.length == (len(found.sequence) if length is None else length)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("3e7u/psipred.ss2", "3e7u/psipred.horiz"),
        ("3e7u/sspro.ss", "3e7u/sspro.ss8"),
        ("3e7u/accpro.acc", "3e7u/scratch.ss_sa"),
        ("psspred/1hxrA.seq.dat", "psspred/1hxrA.seq.dat.ss"),
    ],
)
def test_two_forms_of_one_prediction_agree(data, first, second):
    first, second = (
        read_outside(file_entry(data / "sequence_predictions" / n)) for n in (first, second)
    )
    kind = "buried" if first.states is None else "states"
    np.testing.assert_array_equal(getattr(first, kind), getattr(second, kind))


@pytest.mark.parametrize(
    "name",
    [
        *(f"1guuA/1guuA.{end}" for end in ("npz", "contact.rr", "distance.rr", "predicted.npy")),
        *(f"deepdist/T1008.{end}" for end in ("contacts.txt", "distances.txt", "npy.gz")),
    ],
)
def test_predicted_contacts_are_met_far_more_often_than_by_chance(data, name):
    path = data / "sequence_predictions" / name
    pool = load_pool(next(path.parent.glob("*.pdb*")), fasta=next(path.parent.glob("*.fasta")))
    assert assess(pool, only="contact", predictions=path).models["contact"][0] < 0.65


def test_predictions_for_another_protein_are_refused(pool_folder, tmp_path):
    path = write(tmp_path / "x.ss", f">x\n{UBIQUITIN}\n{'C' * 76}\n")
    with pytest.raises(PoolqaError, match=r"x\.ss: its sequence is that of no chain"):
        assess(load_pool(pool_folder), predictions=path)


def test_without_weights_all_else_is_scored_and_the_results_say_so(pool_folder, monkeypatch):
    monkeypatch.delenv("POOLQA_ESM")
    monkeypatch.setattr(builtin, "find_model", lambda: "it could not be downloaded")
    result = assess(load_pool(pool_folder))
    assert result.models[["sa", "contact", "icps"]].isna().all(axis=None)
    assert result.models[["quality", "linear", "goap"]].notna().all(axis=None)
    assert "No built-in predictions: it could not be downloaded." in result.notes


def test_ubiquitin_gets_its_helix_and_hairpin_also_in_windows(esm):
    for window in (1022, 50):
        found = builtin.predict_in_windows(Esm(esm), UBIQUITIN, window)
        states = "".join("CHE"[state] for state in found.states.argmax(axis=1))
        assert (states[24:32], states[2:5], states[12:15]) == ("H" * 8, "EEE", "EEE")
        assert found.contacts[2, 14] > 0.3 > found.contacts[2, 74]
        assert found.buried[[2, 25, 29]].min() > 0.5


def test_built_in_icps_is_recorded_cached_and_blind_to_the_pose(data, real_pool, esm, monkeypatch):
    pool = real_pool("H1143")
    result = assess(pool, only="icps,sa")
    assert result.contact_source == "built-in predictor"
    assert builtin.MODEL in result.prediction_sources["A"]["buried"]
    truth = compare(pool, data / "complexes/H1143/native.pdb.gz").merge(result.models, on="model")
    assert truth["icps"].between(0, 1).all() and truth["icps"].corr(truth["dockq"]) > 0.5
    monkeypatch.setattr(builtin, "find_model", None)
    pd.testing.assert_frame_equal(assess(pool, only="icps,sa").models, result.models)


def test_fit_finds_known_weights_and_score_accepts_them(tmp_path, pool_folder, capsys):
    random, true = np.random.default_rng(0), np.array([0.002, 0, 0.5, 0.2, 0, 0.8])
    for number in range(4):
        table = pd.DataFrame(random.random((40, 6)) * [100, 100, 1, 1, 1, 1], columns=FEATURES)
        table = table.assign(gdt_ts=number - table @ true, model=[f"m{n}" for n in range(40)])
        table.to_csv(tmp_path / f"t{number}.csv", index=False)
    for method in ("regression", "search"):
        arguments = [*map(str, tmp_path.glob("t?.csv")), "--column", "gdt_ts", "--method", method]
        assert main(["fit", *arguments, "--out", str(tmp_path / "w.json")]) == 0
        found = list(read_weights(tmp_path / "w.json").features.values())
        np.testing.assert_allclose(
            np.multiply(found, [100, 100, 1, 1, 1, 1]), true * [100, 100, 1, 1, 1, 1], atol=0.05
        )
    assert "Cross-validated" in capsys.readouterr().out
    scores = [
        assess(load_pool(pool_folder), only="linear", weights=w).models["linear"][0]
        for w in (tmp_path / "w.json", *WEIGHT_SETS)
    ]
    assert len(set(scores)) == 4
