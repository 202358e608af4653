"""What must not change a score."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from builders import complex_of, moved, noisy, write
from checks import assert_identical
from qa_engine import assess, load_pool

SHAPES = st.sampled_from([{"A": 40, "B": 40, "C": 30}, {"A": 50, "B": 25}, {"A": 60}])


def models_of(shape, seed):
    """Each atom is jolted, since exactly parallel residues would lie on the edge of a bin."""
    random = np.random.default_rng(seed)
    return [
        [replace(c, xyz=c.xyz + random.normal(0, 0.1, c.xyz.shape)) for c in bent]
        for bent in (noisy(complex_of(**shape), 1.5, seed + number) for number in range(4))
    ]


def by_name(result):
    return result.models.set_index("model").sort_index()


@given(SHAPES, st.integers(0, 999))
def test_motion_chain_names_and_order_numbering_format_and_model_order(
    tmp_path_factory, shape, seed
):
    random, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("pools")
    for number, chains in enumerate(models_of(shape, seed)):
        # On the files' grid, and moved by a turn that keeps them there, so that nothing is rounded.
        chains = [replace(chain, xyz=chain.xyz.round(3)) for chain in chains]
        write(folder / f"plain/m{number}.pdb", chains)
        ids, shift = random.permutation(list("PQRS")), random.integers(-40, 40, 3)
        mixed = [
            replace(chains[k], xyz=np.roll(chains[k].xyz, number, axis=2) * (-1, -1, 1) + shift)
            .renamed(ids[k], random.integers(-9, 900))
            for k in random.permutation(len(chains))
        ]  # fmt: skip
        write(folder / f"mixed/{9 - number}/m{number}.cif", mixed)
    plain, mixed = (assess(load_pool(folder / name), group="none") for name in ("plain", "mixed"))
    assert plain.scores == mixed.scores and "quality" in plain.scores
    plain, mixed, columns = by_name(plain), by_name(mixed), plain.scores
    for name in columns:
        if "cluster" in name:  # equal clusters may be numbered either way
            assert (plain[name].factorize()[0] == mixed[name].factorize()[0]).all()
        else:  # float32 may put a pair of atoms in the next bin
            slack = {"interface_energy": 1, "goap": 0.02, "dope": 0.02}.get(name, 1e-3)
            np.testing.assert_allclose(
                plain[name].astype(float), mixed[name].astype(float), atol=slack, err_msg=name
            )


@given(SHAPES, st.integers(0, 999))
def test_any_rigid_motion(tmp_path_factory, shape, seed):
    folder = tmp_path_factory.mktemp("pools")
    for number, chains in enumerate(models_of(shape, seed)):
        write(folder / f"plain/m{number}.pdb", chains)
        write(folder / f"moved/m{number}.pdb", moved(chains, seed + number))
    columns = ["pss", "monomer_pss", "dimer_pss", "mean_lddt", "linear"]
    plain, turned = (
        by_name(assess(load_pool(folder / name), only=columns, group="none"))[columns]
        for name in ("plain", "moved")
    )
    np.testing.assert_allclose(plain, turned, atol=3e-3)  # coordinates are rounded anew


@given(SHAPES, st.integers(0, 999), st.integers(2, 5))
def test_the_number_of_threads_changes_no_bit(tmp_path_factory, shape, seed, threads):
    folder = tmp_path_factory.mktemp("pool")
    for number, chains in enumerate(models_of(shape, seed)):
        write(folder / f"m{number}.pdb", chains)
    alone, together = (assess(load_pool(folder, threads=n), threads=n) for n in (1, threads))
    assert_identical(alone, together)
