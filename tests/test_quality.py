"""The default ranking, the shortlist, the verdict, and `poolqa evaluate`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import noisy, write
from qa_engine import PoolqaError, assess, evaluate, load_labelled, load_pool
from qa_engine.cli import main
from qa_engine.evaluation import metrics
from qa_engine.scores.quality import estimate, shortlist
from qa_engine.scores.verdict import verdict


def two_camps(sizes=(14, 6)):
    camp = np.repeat(range(len(sizes)), sizes)
    tm = np.where(camp[:, None] == camp, 0.95, 0.5).astype(np.float32)
    np.fill_diagonal(tm, 1)
    return camp, tm


def judged(table, tm, cluster):
    found = estimate(table, tm)
    return verdict(table.assign(**found._asdict(), cluster=cluster), int(found.combined.argmax()))


def test_a_confident_minority_outvotes_an_unsure_majority():
    camp, tm = two_camps()
    table = pd.DataFrame(
        {"plddt": 70 + 20.0 * camp, "interface_size": 20 + 30 * camp, "dimer_pss": 0.3}
    )
    assert camp[estimate(table, tm).combined.argmax()] == 1
    assert camp[estimate(table[[]], tm).combined.argmax()] == 0
    assert judged(table, tm, camp + 1) == (
        False,
        "Two rival interfaces; the largest cluster is not the best scored.",
    )


def test_neither_an_optimistic_predictor_nor_one_junk_model_takes_over():
    camp, tm = two_camps()
    spread = np.tile([0, 2.0], 10)
    optimist = pd.DataFrame(
        {
            "predictor": camp.astype(str),
            "plddt": 70 + 25 * camp + spread,
            "ranking_score": 0.5 + 0.4 * camp + spread / 100,
        }
    )
    assert camp[estimate(optimist, tm).combined.argmax()] == 0
    camp, tm = two_camps((19, 1))
    junk = pd.DataFrame(
        {"plddt": 80 + spread + 15 * camp, "interface_size": 30 + spread + 900 * camp}
    )
    assert camp[estimate(junk, tm).combined.argmax()] == 0


def test_agreement_alone_earns_no_trust():
    camp, tm = two_camps((10,))
    for plddt, trusted in ((92.0, True), (55.0, False), (np.nan, False)):
        found = judged(pd.DataFrame({"plddt": [plddt] * 10}), tm, camp + 1)
        assert found[0] == trusted and found[1].startswith(
            "One answer" if trusted else "The models agree, but"
        )


@pytest.mark.parametrize(("contacts", "trusted"), [(40, True), (190, False)])
def test_interwoven_chains_earn_no_trust(contacts, trusted):
    camp, tm = two_camps((10,))
    table = pd.DataFrame({"plddt": [92.0] * 10, "length": 100, "interface_size": contacts})
    found = judged(table, tm, camp + 1)
    assert found[0] == trusted and ("interwoven" in found[1]) != trusted


def test_the_shortlist_covers_the_alternatives():
    camp, tm = two_camps((30, 8, 5, 3))
    assert set(camp[shortlist(0, tm, np.full(46, 1 / 46))]) == {0, 1, 2, 3}


@given(st.integers(2, 12), st.integers(0, 999))
def test_estimates_are_bounded_and_ignore_the_models_order(count, seed):
    random = np.random.default_rng(seed)
    tm = random.random((count, count), np.float32)
    tm = np.minimum(tm, tm.T)
    columns = ["plddt", "iptm", "ptm", "interface_size", "dimer_pss", "linear", "coverage"]
    table = pd.DataFrame(random.random((count, 7)), columns=columns).mask(
        random.random((count, 7)) < 0.2
    )
    order = random.permutation(count)
    found, mixed = (
        estimate(table, tm),
        estimate(table.iloc[order].reset_index(drop=True), tm[np.ix_(order, order)]),
    )
    assert ((found.combined >= 0) & (found.combined <= 1)).all()
    np.testing.assert_allclose(mixed.combined, found.combined[order], atol=1e-5)


def test_a_rank_can_be_explained_from_the_table(pool_folder):
    result = assess(load_pool(pool_folder))
    table = result.models
    np.testing.assert_allclose(table["quality"], table["consensus"] + table["own_evidence"])
    assert table["vote"].sum() == pytest.approx(1) and result.shortlist[0] == result.best
    assert {"m4", "m5"} < set(result.shortlist) and not result.trusted
    assert assess(load_pool(pool_folder), only="quality").best == result.best


def test_metrics_worked_out_by_hand():
    truth = np.array([0.2, 0.4, 0.6, 0.8])
    found = metrics.judge(np.array([1.0, 2, 4, 3]), truth)
    expected = {
        "pearson": 0.8,
        "spearman": 0.8,
        "loss": 0.2,
        "auc": 2 / 3,
        "first": 0.6,
        "best_of_five": 0.8,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["z_first"] == pytest.approx(0.1 / np.sqrt(0.05))
    assert metrics.judge(np.ones(4), truth)["loss"] == pytest.approx(0.3)  # a tie earns no luck
    pool = metrics.describe_pool(truth, np.array([1.0, 0, 0, 0.5]))
    assert (pool["difficulty_index"], pool["skewness"]) == pytest.approx(((-0.3 + 0.15) / 8, 0))


@pytest.mark.parametrize(
    "form",
    [
        "model,tm\n{rows}",
        "True scores\r\n\r\nModel;TM\r\n{european}",
        "\ufefftm\tmodel\n{turned}\n\t\n",
    ],
)
def test_evaluate_reads_true_scores_as_people_save_them(pool_folder, tmp_path, form):
    values = {f"m{n}": 0.9 - 0.1 * n for n in range(6)}
    rows = "".join(f"{name}.pdb,{value:.1f}\n" for name, value in values.items())
    european = "".join(
        f"{name};{value:.1f}\r\n".replace(".", ",") for name, value in values.items()
    )
    turned = "".join(f"{value:.1f}\t{name}\n" for name, value in values.items())
    write(pool_folder / "truth.csv", form.format(rows=rows, european=european, turned=turned))
    (target,) = load_labelled(pool_folder)
    assert target.truth.tolist() == pytest.approx(target.table["model"].map(values).tolist())
    with pytest.raises(PoolqaError, match="no true scores named lddt"):
        load_labelled(pool_folder, column="lddt")


def test_evaluate_against_a_reference_writes_tables_and_plots(pool_folder, tmp_path, dimer, capsys):
    write(pool_folder / "native.pdb", dimer)
    assert (
        main(
            [
                "evaluate",
                str(pool_folder),
                "--reference",
                "native.pdb",
                "--out",
                str(tmp_path / "e"),
            ]
        )
        == 0
    )
    summary = pd.read_csv(tmp_path / "e/summary.csv").set_index("score")
    assert summary["pearson"]["quality"] > 0.9 and "true_tm" in capsys.readouterr().out
    assert (tmp_path / "e/plots/pool.png").stat().st_size > 10_000


def test_the_published_baseline_is_reproduced(data):
    unused = {"H1171", "H1172", "H1185", "T1115o", "T1192o"}
    tables = [
        p for p in (data / "casp_tables/casp15_community").glob("*.csv") if p.stem not in unused
    ]
    found = evaluate(load_labelled(tables), ["pss", "icps", "multicom"])
    np.testing.assert_allclose(found.summary["pearson"], [0.665, 0.303, 0.663], atol=0.002)
    assert found.sweep["pearson"].iloc[[0, 20, 50]].tolist() == pytest.approx(
        found.summary["pearson"][[0, 2, 1]].tolist()
    )


@pytest.mark.parametrize("only", [None, "coverage,vote"])
def test_a_model_that_lacks_residues_has_its_coverage_and_the_least_vote(tmp_path, dimer, only):
    for number in range(4):
        write(tmp_path / f"whole{number}.pdb", noisy(dimer, 0.3, number))
    write(tmp_path / "part.pdb", noisy([dimer[0][:45], dimer[1]], 0.3, 9))
    table = assess(load_pool(tmp_path), only=only).models.set_index("model")
    assert table["coverage"].to_dict() == {"part": 0.85} | {f"whole{n}": 1 for n in range(4)}
    assert table["vote"].idxmin() == "part"
