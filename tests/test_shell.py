"""The shell command and the files that it writes."""

import json
import subprocess
import sys

import gemmi
import numpy as np
import pandas as pd
import pytest

from builders import complex_of, globule, moved, noisy, write
from qa_engine import PoolqaError, assess, load_pool, read_results, write_results
from qa_engine.assessment import TABLES
from qa_engine.cli import main
from qa_engine.columns import FIXED
from qa_engine.reporting.model_files import model_file

AWKWARD = [
    "=1+1",
    "a b;c,'d\"",
    "<script>x<",
    "line\nbreak",
    "naïve_β",
    "001",
    "NA",
    "cr\rx",
    "@x",
    "+'y",
]


def run(*arguments):
    return main([str(argument) for argument in arguments])


def test_score_prints_the_ranking_and_writes_the_files(pool_folder, tmp_path, capsys):
    write(pool_folder / "bad.pdb", "ATOM  oops")
    assert run("score", pool_folder, "--out", tmp_path / "out") == 0
    printed = capsys.readouterr()
    table = pd.read_csv(tmp_path / "out/scores.csv")
    assert tuple(table)[: len(FIXED)] == FIXED and table["quality"].is_monotonic_decreasing
    assert printed.out.splitlines()[3].split()[:2] == ["1", table["model"][0]]
    assert "bad.pdb: line 1" in printed.err
    matrix = np.load(tmp_path / "out/pairwise_tm.npz")
    assert (matrix["tm"].dtype, matrix["tm"].shape, matrix["names"][0]) == (
        np.float32,
        (6, 6),
        "m0",
    )
    assert json.loads((tmp_path / "out/poolqa.json").read_text())["format_version"] == 1


def test_casp_qa(pool_folder, tmp_path):
    run("score", pool_folder, "--out", tmp_path / "out")
    one, two = ((tmp_path / f"out/casp_qmode{n}.txt").read_text().splitlines() for n in (1, 2))
    assert (one[0], one[5], two[5], one[-1]) == ("PFRMAT QA", "QMODE 1", "QMODE 2", "END")
    best = pd.read_csv(tmp_path / "out/scores.csv").iloc[0]
    assert one[6] == f"{best['model']} {best['quality']:.4f} {best['interface_quality']:.4f}"
    assert two[6].startswith(f"{one[6]} A") and max(map(len, two)) <= 100

    for number in range(3):
        write(tmp_path / f"single/m{number}.pdb", noisy([globule(30)[number:]], 0.5, number))
    run("score", tmp_path / "single", "--out", tmp_path / "out")
    words = (tmp_path / "out/casp_qmode2.txt").read_text().split()
    record = words[words.index("m2") :][:32]
    assert record[2:4] == ["X", "X"] and all(0 <= float(error) < 5 for error in record[4:])


def test_results_open_whole_and_names_stay_text(tmp_path, dimer):
    for number, name in enumerate(AWKWARD):
        write(tmp_path / "pool" / f"{name}.pdb", noisy(dimer, 0.5, number))
    assert (
        run("score", tmp_path / "pool", "--out", tmp_path / "out", "--report", tmp_path / "r.html")
        == 0
    )
    (stored,), fresh = read_results(tmp_path / "out"), assess(load_pool(tmp_path / "pool"))
    assert sorted(stored.names) == sorted(AWKWARD)
    for table in TABLES:
        pd.testing.assert_frame_equal(
            getattr(stored, table), getattr(fresh, table), atol=1e-4, check_categorical=False
        )
    assert "\n'=1+1," in (tmp_path / "out/scores.csv").read_text()
    report = (tmp_path / "r.html").read_text()
    assert "<script>x" not in report and report.count("<img") == 5 and "http" not in report


def test_out_replaces_only_our_own_files(pool_folder, tmp_path, capsys):
    mine = write(tmp_path / "theirs/scores.csv", "precious")
    assert run("score", pool_folder, "--out", mine.parent) == 1
    assert run("compare", pool_folder, "--reference", pool_folder / "m0.pdb", "--out", mine) == 1
    assert mine.read_text() == "precious" and "not written by poolqa" in capsys.readouterr().err

    beside = write(tmp_path / "out/notes.txt", "mine")
    run("score", pool_folder, "--out", beside.parent)
    run("score", pool_folder, "--out", beside.parent, "--only", "pss")
    left = {path.name for path in beside.parent.iterdir()}
    assert left == {"notes.txt", "scores.csv", "pairwise_tm.npz", "poolqa.json"}


def test_results_from_a_newer_format_are_refused(pool_folder, tmp_path):
    write_results(assess(load_pool(pool_folder)), tmp_path / "out")
    manifest = tmp_path / "out/poolqa.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(PoolqaError, match="upgrade"):
        read_results(tmp_path / "out")


def test_several_targets_get_a_folder_each_and_a_summary(tmp_path):
    for seed, name in enumerate(["first", "second"]):
        for number in range(3):
            write(
                tmp_path / f"screen/{name}/m{number}.pdb",
                noisy(complex_of(seed, A=40, B=30), 0.4, number),
            )
    assert run("score", tmp_path / "screen", "--out", tmp_path / "out") == 0
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    assert summary[["target", "models"]].to_numpy().tolist() == [["first", 3], ["second", 3]]
    assert [result.best for result in read_results(tmp_path / "out")] == summary["model"].tolist()


def test_compare(pool_folder, tmp_path, dimer):
    reference = write(tmp_path / "native.pdb", moved(dimer, 9))
    assert run("compare", pool_folder, "--reference", reference, "--out", tmp_path / "t.csv") == 0
    table = pd.read_csv(tmp_path / "t.csv")
    assert list(table)[:7] == ["model", "tm", "gdt_ts", "rmsd", "lddt", "dockq", "mapping"]
    assert (table["dockq"] > 0.8).tolist() == [True] * 4 + [False] * 2


@pytest.mark.parametrize(
    "extra", [[], ["--threads", "0"], ["--fasta", "none.fa"], ["--icps-weight", "2"]]
)
def test_nothing_usable_is_one_line_and_a_failure(tmp_path, pool_folder, capsys, extra):
    assert run("score", pool_folder if extra else write(tmp_path / "x.pdb", "no"), *extra) == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1) and printed.err.startswith(
        "poolqa: error"
    )


def test_demo_says_that_it_is_synthetic(tmp_path, capsys):
    pytest.importorskip("pymol")
    assert run("demo", "--out", tmp_path) == 0
    assert "synthetic" in capsys.readouterr().out
    (result,) = read_results(tmp_path / "results")
    assert (len(result.names), result.method, result.models["cluster"][0]) == (24, "combined", 1)


def test_the_engine_needs_no_pymol_and_help_imports_nothing_heavy(pool_folder):
    script = f"""
import sys
from qa_engine.cli import main
assert not {{"numpy", "numba", "pandas"}} & set(sys.modules)
main(["score", {str(pool_folder)!r}])
assert not {{"pymol", "qtpy", "PySide6", "matplotlib"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_copies_can_carry_the_predicted_quality(pool_folder):
    rows = assess(load_pool(pool_folder)).rows("residues", "m0")
    text = (pool_folder / "m0.pdb").read_bytes()
    assert model_file(text, None, rows, 0.5, "none") == (text, ".pdb")
    coloured = gemmi.read_structure_string(model_file(text, None, rows, 0.5, "bfactor")[0])
    found = [residue[1].b_iso for chain in coloured[0] for residue in chain]
    np.testing.assert_allclose(found, 100 * rows["quality"], atol=0.01)
    block = gemmi.cif.read_string(model_file(text, None, rows, 0.5, "modelcif")[0]).sole_block()
    local = block.find("_ma_qa_metric_local.", ["label_asym_id", "label_seq_id", "metric_value"])
    np.testing.assert_allclose([float(row[2]) for row in local], rows["quality"], atol=1e-3)
    sites = {tuple(row) for row in block.find("_atom_site.", ["label_asym_id", "label_seq_id"])}
    assert {(row[0], row[1]) for row in local} == sites
