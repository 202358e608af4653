from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from qa_engine import assess, load_pool
from qa_engine.geometry.assignment import assign
from qa_engine.geometry.tm_score import TMScorer, distance_scale
from qa_engine.work import Workers

# US-align pairs each heavy chain with a light chain here (sequence identity 0.816); we must not.
UNLIKE_CHAINS = ("H1036TS071_5", "H1036TS071_4")


def plain_tm(first, second, transform):
    length = max((~np.isnan(xyz[:, 0])).sum() for xyz in (first, second))
    d0 = max(1.24 * np.cbrt(length - 15) - 1.8, 0.5)
    squared = np.square(first @ transform[:3, :3].T + transform[:3, 3] - second).sum(axis=1)
    return np.nansum(1 / (1 + squared / d0**2)) / length


def shaken(pool, random, shift, degrees):
    """The pool's first model with its copies shuffled and each chain moved."""
    target, xyz = pool.target, pool.anchors[0].copy()
    for slot in range(len(target.slot_entity)):
        own = target.slot == slot
        centre = np.nanmean(xyz[own], axis=0)
        axis, way = Rotation.random(2, random_state=random).apply([1, 0, 0])
        turn = Rotation.from_rotvec(axis * random.uniform(0, degrees), degrees=True)
        xyz[own] = turn.apply(xyz[own] - centre) + centre + way * random.uniform(0, shift)
    order = np.lexsort((random.random(len(target.slot_entity)), target.slot_entity))
    return (Rotation.random(random_state=random).apply(xyz[target.places(order)]) + 40).astype("f4")


@njit
def call_assign(gain, size, reals, integers):
    assign(gain, size, reals, integers)


def test_d0_follows_the_published_formulas():
    np.testing.assert_allclose(distance_scale(np.array([5, 21, 140]), False), [0.5, 0.5, 4.4])
    nucleic = distance_scale(np.array([11, 12, 19, 23, 29, 100]), True)
    np.testing.assert_allclose(nucleic, [0.3, 0.4, 0.5, 0.6, 0.7, 3.485], atol=1e-3)


@given(st.integers(1, 12), st.integers(0, 999))
def test_assignment_is_optimal(size, seed):
    gain = np.random.default_rng(seed).integers(0, 6, (size, size)).astype(np.float32)
    integers = np.zeros((4, size + 1), np.intp)
    call_assign(gain, size, np.zeros((4, size + 1)), integers)
    assert sorted(integers[0, :size]) == list(range(size))
    best = gain[linear_sum_assignment(gain, maximize=True)].sum()
    assert gain[integers[0, :size], np.arange(size)].sum() == best


@given(st.integers(1, 300), st.booleans(), st.integers(0, 999))
def test_a_moved_copy_scores_one_even_if_tiny_or_straight(length, straight, seed):
    random = np.random.default_rng(seed)
    turn = np.arange(length) * np.radians(100)
    helix = np.c_[2.3 * np.cos(turn), 2.3 * np.sin(turn), 1.5 * np.arange(length)]
    xyz = helix if straight else np.cumsum(random.normal(0, 2.2, (length, 3)), axis=0)
    both = np.array([xyz, Rotation.random(random_state=seed).apply(xyz) + 500], np.float32)
    assert TMScorer(both, [(length, 1)], False).scores(np.array([[0, 1]]))[0] > 0.9995


def test_agrees_with_usalign_and_never_overstates(data, real_pool):
    shortfalls = []
    for name, rows in pd.read_csv(data / "reference/usalign_pairs.csv").groupby("pool"):
        pool = real_pool(name)
        rows = rows[(rows[["model_a", "model_b"]] != list(UNLIKE_CHAINS)).any(axis=1)]
        pairs = rows[["model_a", "model_b"]].map(
            lambda m, p=pool: p.names.index(m.removesuffix(".pdb"))
        )
        scorer, pairs = TMScorer.of(pool.target, pool.anchors), pairs.to_numpy()
        found = scorer.superpose(pairs, Workers())
        np.testing.assert_array_equal(found.tm, scorer.scores(pairs[:, ::-1])[0])
        for (i, j), tm, mapping, transform in zip(pairs, *found, strict=True):
            assert sorted(mapping) == list(range(len(mapping)))
            assert (pool.target.slot_entity[mapping] == pool.target.slot_entity).all()
            rotation = transform[:3, :3]
            np.testing.assert_allclose(rotation @ rotation.T, np.eye(3), atol=1e-5)
            assert np.linalg.det(rotation) > 0
            partner = pool.anchors[j, pool.target.places(mapping)]
            assert plain_tm(pool.anchors[i], partner, transform) == pytest.approx(tm, abs=1e-4)
        shortfalls += list(rows["tm_by_sequence"] - found.tm)
    assert np.mean(np.array(shortfalls) <= 0.01) >= 0.98
    assert max(shortfalls) <= 0.03


def test_assemblies_score_one_against_a_shuffled_copy(data):
    for path in sorted((data / "assemblies").glob("*.gz")):
        pool = load_pool(path)
        both = np.array([pool.anchors[0], shaken(pool, np.random.default_rng(0), 0, 0)])
        assert TMScorer.of(pool.target, both).scores(np.array([[0, 1]]))[0] > 0.9999, path.name


@pytest.mark.parametrize("name", ["2HHB.cif", "T1132.pdb", "1EXB.pdb", "H1137.pdb", "6EA7.cif"])
def test_mapping_is_as_good_as_brute_force(data, name):
    pool, random = load_pool(data / "assemblies" / f"{name}.gz"), np.random.default_rng(1)
    target = pool.target
    groups = [np.flatnonzero(target.slot_entity == e) for e in range(len(target.slots))]
    every = np.array([sum(parts, ()) for parts in product(*map(permutations, groups))])
    for shift, degrees in ((3, 10), (8, 25), (15, 40)):
        first, second = (shaken(pool, random, shift, degrees) for _ in range(2))
        found = TMScorer.of(target, np.array([first, second])).scores(np.array([[0, 1]]))[0]
        # With each chain as a sequence of its own, the mapping is fixed.
        fixed = np.r_[[first], second[target.places(every)]]
        scorer = TMScorer(fixed, [(n, 1) for n in np.diff(target.slot_start)], False)
        best = scorer.scores(np.array([(0, n + 1) for n in range(len(every))]))[0].max()
        assert found > best - 0.002


def test_pss_of_h1143_matches_the_authors(data, real_pool):
    theirs = pd.read_csv(data / "complexes/H1143/truth.csv").sort_values("pss", ascending=False)
    ours = assess(real_pool("H1143"), only="pss").models
    assert ours["model"].tolist() == theirs["model"].tolist()
    np.testing.assert_allclose(ours["pss"], theirs["pss"], atol=0.015)
