"""What earlier releases stored must open whole. The samples are of a made-up pool."""

import shutil
from pathlib import Path

import pytest

from qa_engine import assess, load_pool, read_results


@pytest.fixture(params=sorted(Path(__file__).with_name("stored").glob("*.zip")))
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_results_and_weights(stored):
    (result,) = read_results(stored / "results")
    assert result.best == "m0" and result.models["pss"][0] == pytest.approx(0.837, abs=1e-3)
    assert len(result.residues) == 4 * 40 and result.tm.shape == (4, 4)
    assert result.verdict and len(result.contacts) and result.transforms.shape == (4, 4, 4)
    scores = assess(load_pool(stored / "pool"), weights=stored / "weights.json").models
    expected = 1 - 0.25 * (scores["dope"] + scores["goap"] + 4 * 0.5)
    assert scores["linear"].tolist() == pytest.approx(expected.tolist())


def test_a_session_keeps_its_marks_and_finds_its_files(stored):
    cmd, poolqa = pytest.importorskip("pymol").cmd, pytest.importorskip("poolqa")
    cmd.reinitialize()
    cmd.load(str(stored / "session.pse"))
    assert poolqa.qa_relocate(str(stored / "pool")) == 4
    poolqa.qa_export(str(stored / "table.csv"))
    assert "keep,a note" in (stored / "table.csv").read_text()
    cmd.delete("m2")
    poolqa.qa_show("m2")
    assert cmd.count_atoms("m2") == 200 and poolqa.qa_score().best == "m0"
