import numpy as np
import pytest

from builders import chain_from, complex_of, globule, moved, noisy, write
from qa_engine import PoolqaError, assess, load_pool


@pytest.fixture
def ladders(tmp_path):
    """Two straight chains with residues 10 Å apart, so that contacts can be counted by eye.

    B lies 6 Å beside A. In "level", Bi touches Ai; in "shifted", Bi touches A(i+2); in "apart",
    nothing touches.
    """
    a = chain_from("A", "ACDEFHIK", [(10 * n, 0, 0) for n in range(8)])
    for name, shift, gap in (("level", 0, 6), ("shifted", 20, 6), ("apart", 0, 30)):
        b = chain_from("B", "LMNP", [(10 * n + shift, gap, 0) for n in range(4)])
        write(tmp_path / f"pool/{name}.pdb", [a, b])
    return load_pool(tmp_path / "pool")


def test_icps_and_multicom_worked_out_on_paper(ladders, tmp_path):
    rr = write(
        tmp_path / "m.rr", "1 1 0 8 0.8\n2 2 0 8 0.6\n3 3 0 8 0.2\n3 1 0 8 0.4\n8 4 0 8 0.9\n"
    )
    result = assess(ladders, contacts=rr, icps_weight=0.25, method="multicom")
    table = result.models.set_index("model").loc[["level", "shifted", "apart"]]
    assert table["interface_size"].tolist() == [4, 4, 0]
    assert table["icps"].tolist() == pytest.approx([(0.8 + 0.6 + 0.2 + 0) / 4, 0.4 / 4, 0])
    np.testing.assert_allclose(table["multicom"], 0.75 * table["pss"] + 0.25 * table["icps"])
    assert (result.method, result.contact_source) == ("multicom", "m.rr")
    pss_rank = table["pss"].round(6).rank(ascending=False, method="min")
    np.testing.assert_allclose(table["multicom_rank"], 0.75 * pss_rank + 0.25 * np.array([1, 2, 3]))
    assert result.contacts["frequency"].tolist() == pytest.approx([1 / 3] * 8)
    assert result.rows("interfaces", "apart")["contacts"].tolist() == [0]


def test_icps_takes_the_best_copy_and_skips_rare_types(tmp_path):
    def line(id, sequence, y, x=0):
        return chain_from(id, sequence, [(10 * n + x, y, 0) for n in range(len(sequence))])

    for number in range(6):  # C touches A in one model of six, which is under 20%
        c = line("D", "WYWYW", 0, x=-6) if number == 0 else line("D", "WYWYW", 90)
        write(
            tmp_path / f"p/m{number}.pdb",
            [line("A", "ACDEFH", 0), line("B", "LMN", 6), line("C", "LMN", -6, 30), c],
        )
    ab = write(tmp_path / "ab.rr", "1 1 0 8 0.3\n4 1 0 8 0.9\n")
    ad = write(tmp_path / "ad.rr", "1 1 0 8 1.0\n")
    result = assess(load_pool(tmp_path / "p"), contacts=[f"{ab}:A,B", f"{ad}:A,D"])
    assert result.models["icps"].tolist() == pytest.approx([0.9 / 3] * 6)
    assert sorted(result.rows("interfaces", "m1")["icps"].dropna()) == pytest.approx([0.1, 0.3])


def test_without_a_map_icps_is_empty_with_a_reason(pool_folder):
    result = assess(load_pool(pool_folder))
    assert result.models["icps"].isna().all() and result.models["quality"].notna().all()
    assert any("icps is empty" in note for note in result.notes)
    with pytest.raises(PoolqaError, match="cannot rank by icps"):
        assess(load_pool(pool_folder), method="icps")


def test_outliers_rank_last_and_only_their_docking_is_blamed(pool_folder):
    result = assess(load_pool(pool_folder))
    table = result.models.set_index("model")
    assert set(table.index[-2:]) == {"m4", "m5"}
    assert table["monomer_pss"].min() > 0.9
    assert table["dimer_pss"][["m4", "m5"]].max() < 0.3 < table["dimer_pss"]["m0"]
    assert result.clusters()["size"].tolist() == [4, 1, 1]
    np.testing.assert_array_equal(result.tm, result.tm.T)
    np.testing.assert_allclose(
        table["pss"][result.names], (result.tm.sum(axis=1) - 1) / 5, rtol=1e-6
    )


def test_residue_quality_is_mean_lddt_against_the_others(tmp_path):
    models = [noisy(complex_of(A=30, B=30), 1.0, seed) for seed in range(3)]
    for number, (a, b) in enumerate(models):
        write(tmp_path / f"m{number}.pdb", moved([b, a] if number == 1 else [a, b], number))
    traces = [np.concatenate([chain.xyz[:, 1] for chain in chains]) for chains in models]
    own, *others = (np.linalg.norm(trace[:, None] - trace, axis=2) for trace in traces)
    expected = []
    for other in others:
        near = (other < 15) & (other > 0)
        kept = np.mean([np.abs(own - other) < t for t in (0.5, 1, 2, 4)], axis=0)
        expected.append((kept * near).sum(axis=1) / near.sum(axis=1))
    found = assess(load_pool(tmp_path)).rows("residues", "m0")["lddt"]
    np.testing.assert_allclose(found, np.mean(expected, axis=0), atol=0.02)


def test_transforms_superpose_on_the_best_model(pool_folder):
    pool = load_pool(pool_folder)
    result = assess(pool)
    placed = np.einsum("mij,mpj->mpi", result.transforms[:, :3, :3], pool.anchors)
    placed += result.transforms[:, None, :3, 3]
    assert np.abs(placed[:, :60] - pool.anchors[pool.names.index(result.best), :60]).mean() < 0.6


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("chains", [[globule(30)], complex_of(A=30, B=30)])
def test_tiny_pools_and_single_chains(tmp_path, count, chains):
    for number in range(count):
        write(tmp_path / f"m{number}.pdb", noisy(chains, 0.5, number))
    result = assess(load_pool(tmp_path))
    assert result.models["rank"].tolist() == list(range(1, count + 1))
    assert result.models["pss"].isna().all() == (count == 1)
    assert any("Consensus cannot rank" in note for note in result.notes) == (count < 3)


def test_the_contested_interface_is_found_and_can_be_overridden(real_pool):
    pool = real_pool("7VYR")
    found, plain = assess(pool), assess(pool, group="none")
    assert (found.groups, plain.groups) == (["B+C"], [])
    assert found.models["interface_size"].max() < plain.models["interface_size"].max() - 50
    assert found.models["dimer_pss"].mean() < plain.models["dimer_pss"].mean()
    assert assess(pool, group="a+b", only="interface_size").groups == ["A+B"]
    with pytest.raises(PoolqaError, match="leaves no interface"):
        assess(pool, group="A+B+C")


def test_only_computes_no_more_than_asked(pool_folder):
    result = assess(load_pool(pool_folder), only="interface_size")
    assert list(result.models) == ["model", "rank", "quality", "interface_size", "source"]
    assert result.tm is None and result.residues.empty
    with pytest.raises(PoolqaError, match="there is no score 'psss'"):
        assess(load_pool(pool_folder), only="psss")
