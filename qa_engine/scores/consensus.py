"""How well each model agrees with the others: as a whole, by chain, by interface, by residue."""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Array
from ..geometry.dockq import DockqScorer
from ..geometry.lddt import LddtReference
from ..geometry.tm_score import PairBatches, TMScorer
from ..reading.pool import Pool
from ..work import Workers

_PAIRS_A_BATCH = 2000
_ERROR_VOTERS = 64
_ERROR_SCALE = 3.0  # Å; the d0 of Pcons's S-score


def _mean(total: Array, count: Array) -> Array:
    return np.where(count > 0, total / np.maximum(count, 1e-9), np.nan)


def pss(tm: Array) -> Array:
    """Each model's mean TM-score to every other; NaN in a pool of one."""
    return _mean(tm.sum(axis=1, dtype=float) - tm.diagonal(), np.array(len(tm) - 1))


def monomer_pss(pool: Pool, mapping: Array, workers: Workers) -> Array:
    """The same over mapped chains, each superposed alone. A chain without a partner counts 0."""
    target, count = pool.target, len(pool)
    first_slot = np.cumsum([0, *target.slots])
    scorers = []
    for index, (entity, length) in enumerate(zip(target.entities, target.lengths, strict=True)):
        start, stop = target.slot_start[first_slot[index : index + 2]]
        chains = pool.anchors[:, start:stop].reshape(-1, length, 3)
        scorers.append(TMScorer(chains, [(length, 1)], entity.polymer != "protein"))
    held = np.concatenate([s.lengths.reshape(count, -1) > 0 for s in scorers], axis=1)
    chain_count = held.sum(axis=1)

    def compare(pairs: Array) -> Array:
        i, j = pairs.T
        total = np.zeros(len(pairs))
        for slot, entity in enumerate(target.slot_entity):
            partner = mapping[i, j, slot]
            both = held[i, slot] & held[j, partner]
            copies, first = target.slots[entity], first_slot[entity]
            chains = np.stack([i * copies + slot - first, j * copies + partner - first], axis=1)
            total[both] += scorers[entity].scores(chains[both])
        total /= np.maximum(np.maximum(chain_count[i], chain_count[j]), 1)
        return np.bincount(pairs.ravel(), np.repeat(total, 2), count)

    batches = PairBatches(count, max(50, _PAIRS_A_BATCH // len(target.slot_entity)))
    total = sum(workers.map("Comparing chains", compare, batches), np.zeros(count))
    return _mean(total, np.array(count - 1))


def pairwise_dockq(
    pool: Pool,
    scorer: DockqScorer,
    near: Sequence[Array],
    sides_of: Callable[[int], Array],
    mapping: Array,
    workers: Workers,
) -> Array:
    """dockq[r, m]: of model m with model r as reference; NaN if r has no interface."""
    models = np.arange(len(pool))
    # Of two equal sides the later is the receptor: later by sequence, as file order must not count.
    sequences = [pool.target.entities[entity].sequence for entity in pool.target.slot_entity]
    order = np.argsort(np.argsort(sequences, kind="stable"))

    def vote(voter: int) -> Array:
        reference = scorer.reference(voter, near[voter], sides_of(voter), order)
        if len(reference.sides) == 0:
            return np.full(len(pool), np.nan, np.float32)
        return np.asarray(scorer.score(reference, models, mapping[voter]).mean(axis=1), np.float32)

    return np.array(list(workers.map("Comparing interfaces", vote, range(len(pool)))))


def dimer_pss(dockq: Array) -> Array:
    """Mean DockQ with each other model as the reference. One without an interface has no vote."""
    votes = ~np.isnan(dockq.diagonal())
    total = dockq.sum(axis=0, where=votes[:, None], dtype=float) - np.nan_to_num(dockq.diagonal())
    return _mean(total, votes.sum() - votes)


def residue_lddt(pool: Pool, mapping: Array, votes: Array, workers: Workers) -> Array:
    """(2, models, index): each residue's CA lDDT against the other models that have it, as a plain
    mean and as one weighted by their votes."""
    target = pool.target
    places_of_one = np.arange(len(target.slot))
    fixed = None if mapping.flags.writeable else np.tile(places_of_one, (len(pool), 1))

    def vote(voter: int) -> tuple[Array, Array]:
        reference = LddtReference(pool.anchors[voter], places_of_one)
        places = target.places(mapping[voter]) if fixed is None else fixed
        lddt = reference.preserved(pool.anchors, places)
        lddt /= np.maximum(reference.counts, 1).astype(np.float32)
        voted = np.tile(reference.counts > 0, (len(pool), 1))
        lddt[voter] = voted[voter] = 0
        if fixed is None:
            back = target.places(np.argsort(mapping[voter]))
            return np.take_along_axis(lddt, back, axis=1), np.take_along_axis(voted, back, axis=1)
        return lddt, voted

    total, count = np.zeros((2, 2, *pool.residues.shape), np.float32)
    for voter, (lddt, voted) in enumerate(
        workers.map("Comparing residues", vote, range(len(pool)))
    ):
        for kind, weight in enumerate(np.array([1, max(votes[voter], 1e-8)], np.float32)):
            total[kind] += weight * lddt
            count[kind] += weight * voted
    return _mean(total, count).astype(np.float32)


def residue_error(pool: Pool, scorer: TMScorer, ranked: Array, workers: Workers) -> Array:
    """(models, index): a single chain's expected CA error in Å, by Pcons's S-score.

    The voters are spread evenly over the ranking.
    """
    models = np.arange(len(pool))
    voters = ranked[np.unique(np.linspace(0, len(pool) - 1, _ERROR_VOTERS).round().astype(int))]

    def vote(voter: int) -> Array:
        pairs = np.stack([models, np.full(len(pool), voter)], axis=1)
        transform = scorer.superpose(pairs, Workers(1)).transform.astype(np.float32)
        moved = pool.anchors @ transform[:, :3, :3].transpose(0, 2, 1) + transform[:, None, :3, 3]
        s_score = 1 / (1 + np.square(moved - pool.anchors[voter]).sum(axis=2) / _ERROR_SCALE**2)
        s_score[voter] = np.nan
        return np.stack([np.nan_to_num(s_score), ~np.isnan(s_score)])

    mean = _mean(*sum(workers.map("Estimating errors", vote, voters), np.zeros((2, 1, 1))))
    return np.asarray(
        _ERROR_SCALE * np.sqrt(np.maximum(1 / np.maximum(mean, 1e-3) - 1, 0)), np.float32
    )


def interface_probability(pool: Pool, in_interface: Array) -> Array:
    """For each interface residue: the share of the pool's copies of it that are in an interface."""
    site = pool.target.site
    share = _mean(*(np.bincount(site, m.sum(axis=0)) for m in (in_interface, pool.residues >= 0)))
    return np.where(in_interface, share[site], np.nan).astype(np.float32)
