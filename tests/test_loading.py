"""Files into pools."""

import gzip
import os
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import zstandard

from builders import chain_from, complex_of, globule, moved, noisy, pdb_text, write
from qa_engine import PoolqaError, assess, load_pool, load_pools


def aside(pool):
    return {item.source.rpartition("/")[2]: item.reason for item in pool.set_aside}


def tm_of(tmp_path, first, second, **options):
    paths = [write(tmp_path / "a.pdb", first), write(tmp_path / "b.pdb", moved(second, 3))]
    return assess(load_pool(paths, **options), only="pss").tm[0, 1]


def fill(folder, chains, count, prefix="m"):
    for number in range(count):
        write(folder / f"{prefix}{number}.pdb", noisy(chains, 0.2, number))


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar", "bztar"])
def test_archives_hold_the_same_pool(pool_folder, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "in" / "packed", kind, pool_folder)
    outer = shutil.make_archive(tmp_path / "outer", "zip", tmp_path / "in")
    for path in (archive, outer):
        np.testing.assert_array_equal(load_pool(path).anchors, load_pool(pool_folder).anchors)


def test_compression_and_extensions(tmp_path, dimer):
    text = pdb_text(dimer).encode()
    write(tmp_path / "a.PDB.GZ", gzip.compress(text))
    write(tmp_path / "deep/er/b", text)
    write(tmp_path / "c.cif", dimer)
    write(tmp_path / "d.pdb.zst", zstandard.compress(text))
    write(tmp_path / "README", "nothing to see")
    write(tmp_path / "._a.pdb", b"\0\5\26")
    pool = load_pool(tmp_path)
    assert (sorted(pool.names), pool.set_aside) == (["a", "b", "c", "d"], [])


def test_names_take_as_much_folder_as_makes_them_unique(tmp_path, dimer):
    for number, name in enumerate(["x/1/m.pdb", "y/1/m.pdb", "y/2/m.pdb", "y/n.pdb", "y/n.cif"]):
        write(tmp_path / name, moved(dimer, number))
    assert load_pool(tmp_path).names == ["x/1/m", "y/1/m", "2/m", "n.cif", "n.pdb"]


def test_a_name_in_an_old_encoding_is_spelled_out(tmp_path, dimer):
    write(tmp_path / os.fsdecode(b"caf\xe9.pdb"), dimer)
    assert assess(load_pool(tmp_path)).best == "caf\\udce9"


def test_unreadable_files_are_named_and_the_rest_is_read(pool_folder):
    write(pool_folder / "cut.pdb.gz", gzip.compress(b"ATOM" * 999)[:20])
    write(pool_folder / "empty.cif", "")
    write(pool_folder / "broken.zip", "PK no")
    pool = load_pool(pool_folder)
    assert len(pool) == 6
    assert aside(pool).keys() == {"cut.pdb.gz", "empty.cif", "broken.zip"}


def test_nothing_usable_says_what_was_expected(tmp_path):
    with pytest.raises(PoolqaError, match="expected PDB or mmCIF"):
        load_pool(tmp_path)
    with pytest.raises(PoolqaError, match="nowhere: no such file"):
        load_pool(tmp_path / "nowhere")


def test_a_changed_file_is_never_scored_as_the_old_one(pool_folder, dimer):
    pool = load_pool(pool_folder)
    write(pool_folder / "m1.pdb", dimer)
    with pytest.raises(PoolqaError, match=r"m1\.pdb has changed"):
        assess(pool)


def test_residues_pair_by_sequence(tmp_path, dimer):
    a, b = dimer
    assert tm_of(tmp_path, dimer, [b.renamed("A", 500), a.renamed("X", -4)]) == pytest.approx(1)
    gapped = a[np.r_[3:20, 26, 33:58]].renamed("A", 1)
    assert tm_of(tmp_path, dimer, [gapped, b]) == pytest.approx(83 / 100, abs=1e-4)
    # Neither has every residue: 30 + 40 are shared, and the longer has 50 + 40.
    lacking = [a[np.r_[0:20, 30:60]], b], [a[np.r_[0:25, 45:60]].renamed("A", 1), b]
    assert tm_of(tmp_path, *lacking) == pytest.approx(75 / 90, abs=1e-4)


def test_a_gap_in_a_repeat_goes_where_the_backbone_is_broken(tmp_path):
    chain = globule(60)
    chain = replace(chain, sequence=chain.sequence[:20] + "GS" * 10 + chain.sequence[40:])
    gapped = chain[np.r_[0:30, 36:60]].renamed("A", 1)
    assert tm_of(tmp_path, [chain], [gapped]) == pytest.approx(54 / 60, abs=1e-4)


def test_different_tags_stay_together(tmp_path):
    body = globule(100)
    his = replace(body, sequence="MHHHHHHSSG" + body.sequence[10:])
    short = replace(body[7:], sequence="GPL" + body.sequence[10:]).renamed("A", 1)
    assert tm_of(tmp_path, [his], [short]) == pytest.approx(0.9, abs=1e-4)


@pytest.mark.parametrize("linker", [0, 8])
def test_merged_chains_are_split(tmp_path, dimer, linker):
    a, b = dimer
    bridge = chain_from("A", "G" * linker, np.linspace(a.xyz[-1, 1], b.xyz[0, 1], linker + 2)[1:-1])
    merged = [a, bridge.renamed("A", 61), b.renamed("A", 61 + linker)]
    fill(tmp_path, dimer, 2)
    write(tmp_path / "merged.pdb", pdb_text(merged, between=""))
    result = assess(load_pool(tmp_path), only="pss,interface_size")
    assert len(result.names) == 3
    assert result.models["pss"].min() > 0.97
    assert result.models["interface_size"].min() > 0


def test_a_chain_cut_in_two_is_joined(tmp_path, dimer):
    a, b = dimer
    fill(tmp_path, dimer, 2)
    write(tmp_path / "cut.pdb", [a[:35], a[35:].renamed("C", 1), b])
    pool = load_pool(tmp_path)
    assert (pool.target.stoichiometry, (pool.residues >= 0).all()) == ("A1B1", True)


def test_missing_and_extra_chains_stay_in_and_score_lower(tmp_path):
    a, b, c, d = complex_of(A=60, B=40, C=40, D=30)
    fill(tmp_path, [a, b, c], 4)
    write(tmp_path / "fewer.pdb", [a, c])
    write(tmp_path / "more.pdb", [a, b, c, d])
    result = assess(load_pool(tmp_path), only="pss")
    assert result.stoichiometry == "A1B2"
    assert result.models["model"].tolist()[-2:] == ["more", "fewer"]
    assert "lack some chains" in result.notes[0] and "extra chains" in result.notes[1]


def test_what_does_not_belong_is_set_aside_and_can_come_back(pool_folder, dimer):
    write(pool_folder / "native.pdb", dimer)
    write(pool_folder / "1abc.pdb", "EXPDTA    X-RAY DIFFRACTION\n" + pdb_text(dimer))
    write(pool_folder / "receptor.pdb", dimer[:1])
    write(pool_folder / "templates/hit.pdb", dimer)
    write(pool_folder / "other.pdb", [globule(70)])
    pool = load_pool(pool_folder)
    assert len(pool) == 6
    assert aside(pool).keys() == {"native.pdb", "1abc.pdb", "receptor.pdb", "hit.pdb", "other.pdb"}
    assert len(load_pool(pool_folder, include=["native*", "1abc", "receptor.pdb", "hit*"])) == 10
    assert len(load_pool(pool_folder, exclude="m[01]*")) == 4


def test_models_named_after_their_target_are_no_references(tmp_path, dimer):
    fill(tmp_path / "templates", dimer, 4, prefix="target_")
    assert len(load_pool(tmp_path / "templates")) == 4


def test_mutants_and_designs_are_ranked_apart(tmp_path, dimer):
    a, b = dimer
    fill(tmp_path / "wild", dimer, 4)
    fill(tmp_path / "middle", [a, b.mutated(20)], 3)
    fill(tmp_path / "last", [a, b.mutated(39)], 2)
    fill(tmp_path / "design", [a, globule(40, seed=5).renamed("B")], 1)
    found = {pool.name: len(pool) for pool in load_pools(tmp_path)}
    assert list(found.values()) == [4, 3, 2, 1]
    assert list(found)[:3] == ["wild", "middle", "last"]
    with pytest.raises(PoolqaError, match="4 targets"):
        load_pool(tmp_path)


def test_designs_that_differ_at_both_ends_are_told_apart_without_aligning(
    tmp_path, dimer, monkeypatch
):
    for number in range(6):
        write(tmp_path / f"d{number}.pdb", [dimer[0].mutated(number, 59 - number), dimer[1]])
    monkeypatch.setattr("qa_engine.reading.entities.Entity.agrees", None)
    assert len(load_pools(tmp_path)) == 6


def test_a_stray_residue_in_a_large_pool_is_a_slip(tmp_path, dimer):
    fill(tmp_path, dimer, 12)
    write(tmp_path / "slip.pdb", [dimer[0].mutated(10, 30), dimer[1]])
    pool = load_pool(tmp_path)
    assert len(pool) == 13
    assert pool.notes == ["1 of 13 models differ in sequence at some residues, and stay in: slip."]


@pytest.mark.parametrize(
    "form",
    [
        ">a\n{a}\n>b\n{b}\n",
        "My target\r\n\r\n>x\r\n{b}*\r\n>y\r\n 1 {a}\r\n",
        "{a}:{b}",
        ">a\n{a}:{b}\n>l|smiles\nC(=O)C",
    ],
)
def test_fasta_lays_every_model_on_its_sequences(tmp_path, dimer, form):
    a, b = dimer
    fill(tmp_path / "p", [a[5:], b], 2)
    write(tmp_path / "p/mutant.pdb", [a[5:].mutated(9, 19, 29), b])
    write(tmp_path / "p/alone.pdb", [b])
    fasta = write(tmp_path / "t.fa", form.format(a=a.sequence, b=b.sequence.lower()))
    pool = load_pool(tmp_path / "p", fasta=fasta)
    assert (len(pool), sorted(pool.target.lengths)) == (4, [40, 60])


@pytest.mark.parametrize("region", ["A:1-30", "a : 1 - 30", "A:1-10,11-30", "A:1-29+A:30"])
def test_region_limits_the_scores(tmp_path, dimer, region):
    a, b = dimer
    bent = [b.renamed("A"), replace(a, xyz=np.r_[a.xyz[:30], a.xyz[30:] + 9]).renamed("B", 101)]
    assert tm_of(tmp_path, dimer, bent) < 0.8
    assert tm_of(tmp_path, dimer, bent, region=region) == pytest.approx(1)


@pytest.mark.parametrize(
    ("region", "cause"), [("Z", "no chain 'Z'"), ("A:90-99", "from 1 to 60"), ("1-9", "unclear")]
)
def test_a_wrong_region_is_refused(pool_folder, region, cause):
    with pytest.raises(PoolqaError, match=cause):
        load_pool(pool_folder, region=region)


def test_protein_never_matches_rna_of_the_same_letters(tmp_path):
    protein = replace(globule(30), sequence="ACGGCAGCAAGCGGACCAGGACGACAGCCA")
    rna = "".join(
        f"ATOM      1  {name:<3}   {letter} A{number:4}    {x:8.3f}{y:8.3f}{z:8.3f}\n"
        for number, (letter, (x, y, z)) in enumerate(
            zip(protein.sequence, protein.xyz[:, 1], strict=True), 1
        )
        for name in ("C3'", "C1'", "O2'")
    )
    pools = load_pools([write(tmp_path / "p.pdb", [protein]), write(tmp_path / "r.pdb", rna)])
    assert sorted(pool.target.entities[0].polymer for pool in pools) == ["RNA", "protein"]


@pytest.mark.parametrize("folder", ["complexes", "monomers"])
def test_every_real_pool_loads_whole(data, real_pool, folder):
    for row in pd.read_csv(data / folder / "INDEX.tsv", sep="\t").itertuples():
        pool = real_pool(row.pool)
        assert (len(pool), pool.set_aside) == (row.models, []), row.pool
        assert pool.target.stoichiometry == getattr(row, "stoichiometry", "A1"), row.pool
