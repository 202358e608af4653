from collections import Counter

import pytest

from builders import complex_of, noisy, write, write_variants
from checks import assert_identical, contents
from qa_engine import PoolqaError, assess, cache, cache_use, load_pool
from qa_engine.cli import main
from qa_engine.reading.loading import with_models
from qa_engine.scores import pairwise
from qa_engine.scores.single_model import FeatureMeter

TRIMER = complex_of(A=30, B=30, C=20)


@pytest.fixture
def work(monkeypatch):
    """Counts the pairs and the single models that are really measured."""
    counts, rows, measure = Counter(), pairwise._measure_rows, FeatureMeter.measure

    def count_rows(function, job):
        counts["pairs"] += job[1].sum()
        return rows(function, job)

    def count_model(meter, atoms):
        counts["models"] += 1
        return measure(meter, atoms)

    monkeypatch.setattr(pairwise, "_measure_rows", count_rows)
    monkeypatch.setattr(FeatureMeter, "measure", count_model)
    return counts


def pairs_of(models):
    """Whole models and chains meet once, interfaces both ways and themselves."""
    return models * (models - 1) + models**2


def score(folder, **options):
    return assess(load_pool(folder), group="none", threads=1, **options)


def afresh(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("POOLQA_CACHE_GB", "0")
        return score(folder)


def test_added_models_cost_only_their_own_pairs(tmp_path, own_cache, work, monkeypatch):
    folder = write_variants(tmp_path / "pool", TRIMER, range(0, 24, 2))
    before = contents(folder)
    score(folder)
    assert work == {"pairs": pairs_of(12), "models": 12} and contents(folder) == before
    work.clear()
    write_variants(folder, TRIMER, [3, 11, 30])
    (folder / "m4.pdb").rename(folder / "renamed.pdb")
    extended = score(folder)
    assert work == {"pairs": pairs_of(15) - pairs_of(12), "models": 3}
    assert_identical(extended, afresh(folder, monkeypatch))


def test_a_changed_file_is_measured_again_and_equal_ones_are_not(
    tmp_path, own_cache, work, monkeypatch
):
    folder = write_variants(tmp_path / "pool", TRIMER, range(6))
    write(folder / "twin.pdb", (folder / "m0.pdb").read_bytes())
    score(folder)
    work.clear()
    write(folder / "m1.pdb", noisy(TRIMER, 1, seed=99))
    changed = score(folder)
    assert work == {"pairs": pairs_of(7) - pairs_of(6), "models": 1}
    assert_identical(changed, afresh(folder, monkeypatch))


def test_a_moved_side_chain_is_a_change_too(tmp_path, own_cache, monkeypatch):
    folder = write_variants(tmp_path / "pool", TRIMER, range(4))
    before = score(folder)
    lines = (folder / "m1.pdb").read_text().splitlines()
    shifted = [
        f"{line[:30]}{float(line[30:38]) + 2:8.3f}{line[38:]}" if " CB " in line else line
        for line in lines
    ]
    write(folder / "m1.pdb", "\n".join(shifted))
    after = score(folder)
    assert set(after.models["goap"]) != set(before.models["goap"])
    assert_identical(after, afresh(folder, monkeypatch))


def test_another_version_or_damage_means_computing_again(tmp_path, own_cache, work, monkeypatch):
    folder = write_variants(tmp_path / "pool", TRIMER, range(5))
    first, whole = score(folder), dict(work)
    for damage in (lambda b: b[: len(b) // 2], lambda b: b[:-600] + bytes(40) + b[-560:]):
        for path in own_cache.rglob("*.npz"):
            path.write_bytes(damage(path.read_bytes()))
        assert_identical(score(folder), first)
    work.clear()
    monkeypatch.setattr(cache, "method_version", lambda: b"next")
    score(folder)
    assert work == whole


def test_a_cancelled_run_keeps_what_it_did(tmp_path, own_cache, work):
    def cancel(stage, done, total):
        if stage == "Judging single models" and done == 4:
            raise KeyboardInterrupt

    folder = write_variants(tmp_path / "pool", TRIMER, range(6))
    with pytest.raises(KeyboardInterrupt):
        score(folder, progress=cancel)
    work.clear()
    score(folder)
    assert work["models"] == 3


def test_the_cache_is_bounded_and_clearing_spares_other_files(
    tmp_path, own_cache, monkeypatch, capsys
):
    mine = write(own_cache / "scores/mine.npz", "precious")
    monkeypatch.setenv("POOLQA_CACHE_GB", "0.0006")
    score(write_variants(tmp_path / "pool", TRIMER, range(5)))
    assert len(contents(own_cache)) == 1 + 2 and 0 < cache_use().size <= 600_000
    assert main(["cache", "--clear"]) == 0 and "0 MB of" in capsys.readouterr().out
    assert contents(own_cache) == {"scores/mine.npz": mine.read_bytes()}
    monkeypatch.setenv("POOLQA_CACHE_GB", "lots")
    with pytest.raises(PoolqaError, match="POOLQA_CACHE_GB"):
        cache_use()


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, own_cache):
    write(own_cache, "a file where the folder should be")
    assert len(score(write_variants(tmp_path / "pool", TRIMER, range(4))).names) == 4


def test_sampled_voters_come_close_whatever_the_order(tmp_path, monkeypatch):
    folder = write_variants(tmp_path / "pool", TRIMER, range(60))
    exact = score(folder)
    monkeypatch.setattr(pairwise, "MOST_VOTERS", 30)
    sampled = score(folder)
    assert any("30 sampled voters" in note for note in sampled.notes)
    a, b = (result.models.set_index("model").sort_index() for result in (exact, sampled))
    assert a["pss"].equals(b["pss"]) and a["fold_quality"].equals(b["fold_quality"])
    for column in ("dimer_pss", "monomer_pss", "mean_lddt"):
        assert 0 < (a[column] - b[column]).abs().mean() < 0.04
    assert b["cluster"].min() == 1 and len(sampled.shortlist) == 5

    pool = load_pool(folder)
    backwards = assess(with_models(pool, pool.models[::-1]), group="none").models
    backwards = backwards.set_index("model").sort_index()
    assert backwards["quality"].tolist() == pytest.approx(b["quality"].tolist(), abs=1e-6)
