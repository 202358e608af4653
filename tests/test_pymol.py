"""The commands, in real PyMOL without its window."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import complex_of, moved, noisy, pdb_text, write
from qa_engine import assess, load_pool, write_results
from test_predictors import SETS
from test_shell import AWKWARD
from test_structure import SAME_DIMER

pymol = pytest.importorskip("pymol")
poolqa = pytest.importorskip("poolqa")
cmd = pymol.cmd
DIRECT_RGB = 0x40000000


@pytest.fixture(autouse=True)
def _fresh_pymol():
    cmd.reinitialize()


@pytest.fixture
def scored(pool_folder):
    poolqa.qa_load(str(pool_folder))
    return poolqa.qa_score()


def atoms(selection, fields):
    found = []
    cmd.iterate(selection, f"found.append(({fields}))", space={"found": found})
    return found


def models_in_list(enabled_only=0):
    return [
        n
        for n in cmd.get_names("public_objects", enabled_only)
        if cmd.count_atoms(f"?{n} and polymer") and cmd.get_type(n) == "object:molecule"
    ]


def looks():
    return (
        models_in_list(),
        models_in_list(1),
        {n: atoms(n, "color, reps, b") for n in models_in_list()},
    )


def current():
    from poolqa.state import pools

    return pools().get()


def run_script(path):
    done = subprocess.run(
        [sys.executable, "-m", "pymol", "-cqy", str(path)],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_scores_are_the_engines_and_sort_the_list(scored, pool_folder):
    expected = assess(load_pool(pool_folder)).models
    pd.testing.assert_frame_equal(scored.models, expected)
    assert cmd.get_object_list("pool") == [f"m{n}" for n in range(6)]
    poolqa.qa_sort()
    assert models_in_list() == expected["model"].tolist()
    cmd.do("qa_sort dimer_pss, reverse=1")
    assert models_in_list() == expected.sort_values("dimer_pss")["model"].tolist()


def test_colours_follow_scores_and_leave_the_rest_alone(pool_folder, dimer):
    write(pool_folder / "m0.pdb", [replace(c, bfactors=np.arange(len(c.sequence))) for c in dimer])
    cmd.fab("ACD", "mine")
    poolqa.qa_load(str(pool_folder))
    before = atoms("mine", "color, reps"), atoms("pool", "b")
    result = poolqa.qa_score()
    poolqa.qa_color("residue", "gray", 0, 1)
    grey = (np.array(atoms("m4 and name CA", "color")) - DIRECT_RGB) % 256 / 255
    np.testing.assert_allclose(grey, result.rows("residues", "m4")["quality"], atol=0.01)
    poolqa.qa_color("pss", "gray")
    assert set(atoms(result.best, "color")) == {DIRECT_RGB + 0xFFFFFF}
    assert (atoms("mine", "color, reps"), atoms("pool", "b")) == before
    assert atoms("qa_legend", "label")[0].startswith("pss")


@pytest.mark.parametrize("form", SAME_DIMER)
def test_every_residue_of_an_awkward_file_is_found_in_pymol(tmp_path, form):
    write(tmp_path / "a.pdb", SAME_DIMER[form])
    write(tmp_path / "b.pdb", noisy(complex_of(A=60, B=40), 0.5, 1))
    poolqa.qa_load(str(tmp_path))
    result = poolqa.qa_score()
    poolqa.qa_color()
    assert (
        sum(
            colour > DIRECT_RGB and colour != DIRECT_RGB + 0x999999
            for colour in atoms("a and name CA and not alt B", "color")
        )
        == 100
    )
    assert poolqa.qa_contacts("a") == len(result.rows("contacts", "a")) > 0


def test_contacts_are_labelled_and_replace_themselves(scored, tmp_path):
    rows = scored.rows("contacts", scored.best)
    assert poolqa.qa_contacts() == poolqa.qa_contacts() == len(rows)
    assert cmd.get_names_of_type("object:cgo") == ["pool_contact_frequency"]
    assert "frequency" in atoms("qa_legend", "label")[0]
    assert poolqa.qa_contacts(threshold=0.6) == (rows["frequency"] >= 0.6).sum()
    np.save(tmp_path / "map.npy", np.full((60, 40), 0.7))
    cmd.do(f"qa_score contacts={tmp_path}/map.npy:A+B")
    assert cmd.get_names_of_type("object:cgo") == ["pool_contact_probability"]
    poolqa.qa_contacts("off")
    assert cmd.get_names_of_type("object:cgo") == []


def test_features_colour_and_predicted_contacts_are_drawn(scored, tmp_path, dimer):
    write(tmp_path / "given/a.ss", f">a\n{dimer[0].sequence}\n{'H' * 60}\n")
    write(tmp_path / "given/a.rr", f"{dimer[0].sequence}\n1 20 0 8 0.9\n5 50 0 8 0.4\n")
    result = poolqa.qa_score(predictions=str(tmp_path / "given"))
    poolqa.qa_color("ss_h", "gray")
    differs = np.array(atoms("m0 and chain A and name CA", "color")) == DIRECT_RGB
    np.testing.assert_array_equal(differs, result.rows("residues", "m0")["ss_h"][:60] == 1)
    assert [poolqa.qa_contacts(by="predicted", threshold=least) for least in (0, 0.5)] == [2, 1]


def test_align_uses_the_chain_mapping(tmp_path):
    a, b, c = complex_of(A=40, B=40, C=40)
    write(tmp_path / "one.pdb", [a, b, c])
    write(tmp_path / "two.pdb", moved([c.renamed("A"), a.renamed("B"), b.renamed("C")], 1))
    poolqa.qa_load(str(tmp_path))
    poolqa.qa_score()
    cmd.translate([9, 9, 9], object="two", camera=0)  # as if dragged with the mouse
    assert poolqa.qa_align("one")["two"] > 0.999
    np.testing.assert_allclose(
        cmd.get_coords("two and chain B"), cmd.get_coords("one and chain A"), atol=0.01
    )


def test_own_objects_are_scored_and_reset_gives_them_back(pool_folder):
    for number in (5, 0, 1, 2):
        cmd.load(pool_folder / f"m{number}.pdb")
    cmd.color("orange", "m1 and chain A")
    cmd.show("spheres", "m2 and resi 3")
    cmd.disable("m0")
    before, places = looks(), cmd.get_coords("all")
    cmd.do("qa_score; qa_sort; qa_align; qa_color; qa_contacts; qa_show 1, 2, interface=A+B")
    assert models_in_list()[-1] == "m5" and looks() != before
    cmd.do("qa_reset")
    assert looks() == before and cmd.get_names("all") == ["m5", "m0", "m1", "m2"]
    np.testing.assert_allclose(cmd.get_coords("all"), places, atol=1e-3)
    assert {cmd.get("cartoon_color", name) for name in before[0]} == {"default"}


def test_edits_count_but_our_own_moves_do_not(scored):
    poolqa.qa_align()
    pd.testing.assert_frame_equal(poolqa.qa_score().models, scored.models)
    cmd.translate([40, 0, 0], f"{scored.best} and chain B", camera=0)
    edited = poolqa.qa_score().models.set_index("model").loc[scored.best]
    assert edited["interface_size"] == 0 and edited["rank"] > 3


@pytest.mark.parametrize("selection", ["chain A and resi 1-50", "m1 and chain A and resi 1-50"])
def test_a_selection_is_a_region(scored, pool_folder, selection):
    expected = assess(load_pool(pool_folder, region="A:1-50")).models["pss"]
    np.testing.assert_allclose(poolqa.qa_score(selection).models["pss"], expected)


def test_quoted_arguments_may_hold_commas(scored):
    cmd.do('qa_score region="A:1-10,B", reference=""')
    assert set(current().scores.models["length"]) == {50}


def test_an_ensemble_object_is_a_pool(pool_folder):
    for number in range(6):
        cmd.load(pool_folder / f"m{number}.pdb", "ensemble")
    assert set(poolqa.qa_score("ensemble").models["model"][-2:]) == {"ensemble_5", "ensemble_6"}
    assert poolqa.qa_show("best") and cmd.count_states("ensemble") == 6


def test_renaming_copying_and_deleting_do_not_confuse_it(scored):
    cmd.set_name(scored.best, "favourite")
    cmd.copy("twin", "m5")
    cmd.delete("m4")
    assert poolqa.qa_sort()[0] == "favourite" and current().objects()["m5"] == "m5"
    assert poolqa.qa_show("m4") == ["m4"]
    cmd.reinitialize()
    with pytest.raises(pymol.CmdException, match="no pool is open"):
        poolqa.qa_sort()


def test_names_never_collide_or_become_commands(tmp_path, dimer):
    names = [*AWKWARD, "all", "b", "mine", "MINE", "x; delete all"]
    for number, name in enumerate(names):
        write(tmp_path / "pool" / f"{name}.cif", noisy(dimer, 0.5, number))
    cmd.fab("ACD", "mine")
    poolqa.qa_load(str(tmp_path / "pool"))
    result = poolqa.qa_score()
    assert len(set(poolqa.qa_sort())) == len(names) and cmd.count_states("mine") == 1
    for name in names:
        poolqa.qa_mark("keep", name, note=name)
    poolqa.qa_export(str(tmp_path / "view.pml"))
    cmd.reinitialize()
    cmd.do(f"@{tmp_path}/view.pml")
    assert current().stored.notes == {name: name for name in result.names}


@given(
    st.lists(st.text(min_size=1) | st.text("\"'();,[]\\=# a", min_size=1), min_size=1, max_size=2)
)
def test_any_text_survives_a_logged_line(texts):
    from poolqa.syntax import command, command_line

    received = []

    @command()
    def qa_echo(*args, note=""):
        received.extend([*args, note])

    poolqa.qa_echo = qa_echo
    cmd.do("/import poolqa\n" + command_line("qa_echo", texts[:-1], {"note": texts[-1]}), echo=0)
    assert received == texts


def test_large_pools_load_the_best_and_the_rest_on_request(pool_folder):
    poolqa.qa_load(str(pool_folder), limit=2)
    result = poolqa.qa_score()
    cmd.do("qa_sort; qa_align; qa_color; qa_show best")
    view = cmd.get_view()
    assert len(models_in_list()) <= 3 and "m5" not in models_in_list()
    poolqa.qa_show("m5")
    assert models_in_list(1) == ["m5"] and cmd.get_view() == view
    assert atoms("m5", "color")[0] > DIRECT_RGB
    assert cmd.rms_cur("m5 and chain A", f"{result.best} and chain A", matchmaker=-1) < 1.5


def test_stepping_marking_and_rescoring(scored):
    ranked = scored.models["model"].tolist()
    assert [
        poolqa.qa_show(step)[0] for step in ("best", "next", "next_cluster", "previous_cluster")
    ] == [ranked[n] for n in (0, 1, 4, 0)]
    assert poolqa.qa_mark("reject", cluster=1) == 4
    assert sorted(poolqa.qa_score(rejected=0).names) == ["m4", "m5"]
    assert current().table()["mark"].tolist() == ["", "", *["reject"] * 4]
    cmd.do("qa_color; qa_align; qa_contacts; qa_sort")
    assert poolqa.qa_show("m0") == ["m0"]


def test_a_session_works_without_the_files_and_finds_them_again(pool_folder, tmp_path):
    poolqa.qa_load(str(pool_folder), limit=2)
    before = poolqa.qa_score()
    poolqa.qa_mark("keep", "1", note="good")
    cmd.save(tmp_path / "s.pse")
    shutil.move(pool_folder, tmp_path / "elsewhere")
    cmd.reinitialize()
    cmd.load(tmp_path / "s.pse")
    pd.testing.assert_frame_equal(current().scores.models, before.models, atol=1e-4)
    np.testing.assert_array_equal(current().scores.tm, before.tm)
    cmd.do("qa_sort; qa_color; qa_align")
    assert poolqa.qa_contacts() > 0 and current().table()["note"].tolist()[0] == "good"
    poolqa.qa_export(str(tmp_path / "kept"), "kept")
    with pytest.raises(pymol.CmdException, match="qa_relocate"):
        poolqa.qa_show("m5")
    assert poolqa.qa_relocate(str(tmp_path / "elsewhere")) == 6
    assert poolqa.qa_show("m5") == ["m5"]
    np.testing.assert_allclose(poolqa.qa_score().models["pss"], before.models["pss"], atol=1e-4)


def test_stored_results_open_without_scoring(pool_folder, tmp_path):
    result = assess(load_pool(shutil.make_archive(tmp_path / "pool", "xztar", pool_folder)))
    write_results(result, tmp_path / "out")
    poolqa.qa_load(str(tmp_path / "out"))
    assert poolqa.qa_sort() == result.models["model"].tolist()


def test_exports(scored, tmp_path, pool_folder):
    cmd.do("qa_color; qa_show best, zoom=1; qa_contacts; qa_mark keep, m1, m2, note==1")
    settings = [cmd.get(name) for name in ("bg_rgb", "ray_opaque_background")]
    for name in ("t.csv", "r.html", "qa.txt", "f.png", "t.csv", "f.png"):
        poolqa.qa_export(str(tmp_path / name), width=300)
    assert settings == [cmd.get(name) for name in ("bg_rgb", "ray_opaque_background")]
    assert pd.read_csv(tmp_path / "t.csv")["mark"].count() == 2
    poolqa.qa_export(str(tmp_path / "kept"), "kept")
    assert (tmp_path / "kept/m1.pdb").read_bytes() == (pool_folder / "m1.pdb").read_bytes()
    with pytest.raises(pymol.CmdException, match="not written by poolqa"):
        poolqa.qa_export(str(pool_folder), "kept")
    with pytest.raises(pymol.CmdException, match="not written by poolqa"):
        poolqa.qa_export(str(write(tmp_path / "mine.csv", pdb_text([]))))


def test_every_command_has_help_and_completion(capsys):
    for name in poolqa.__all__:
        cmd.help(name)
        assert "DESCRIPTION" in capsys.readouterr().out
    assert cmd._parser.complete("qa_sort dimer") == "qa_sort dimer_pss"


@pytest.mark.parametrize("name", SETS)
def test_real_output_loads_with_its_ligands(data, name):
    groups = poolqa.qa_load(str(data / "predictors" / name))
    assert [len(cmd.get_object_list(group)) for group in groups] == SETS[name][0]
    result = poolqa.qa_score()
    assert poolqa.qa_contacts(all=1) == len(result.rows("contacts", result.best))
    if any("Ligand" in note for note in result.notes):
        assert cmd.count_atoms(f"{groups[0]} and not polymer and visible")


def test_a_script_goes_from_an_archive_to_a_picture(data, tmp_path):
    from matplotlib.image import imread

    lines = [
        "import poolqa",
        f"qa_load {data}/complexes/H1143/models.tar.xz",
        "qa_score",
        "qa_sort",
        "qa_align",
        "qa_color",
        "qa_show best, zoom=1",
        "qa_contacts",
        f"png {tmp_path}/best.png, 400, 300, ray=1",
    ]
    assert "23 contacts of H1143TS035_5" in run_script(write(tmp_path / "s.pml", "\n".join(lines)))
    red, green, blue, _ = imread(tmp_path / "best.png")[:240].reshape(-1, 4).T
    assert (blue > red + 0.2).sum() > 1000 and (
        (red > green + 0.2) & (blue > green + 0.1)
    ).sum() > 20
