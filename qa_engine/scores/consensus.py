"""How well each model agrees with the others: as a whole, by chain, by interface, by residue."""

from functools import partial
from itertools import product

import numpy as np

from ..arrays import Array
from ..cache import digest
from ..geometry.dockq import DockqScorer
from ..geometry.lddt import LddtReference
from ..geometry.tm_score import TMScorer
from ..reading.pool import Pool, Target
from ..work import Workers
from .interfaces import PoolContacts
from .pairwise import Mappings, Pairwise
from .survey import Survey

_CHAIN_PAIRS_A_BATCH = 4000
_VOTER_GROUPS, _MODELS_A_BLOCK = 12, 512  # fixed, so that sums are alike on any number of cores
_ERROR_VOTERS = 64
_ERROR_SCALE = 3.0  # Å; the d0 of Pcons's S-score


def _mean(total: Array, count: Array) -> Array:
    return np.where(count > 0, total / np.maximum(count, 1e-9), np.nan)


def pss(tm: Array) -> Array:
    """Each model's mean TM-score to every other; NaN in a pool of one."""
    return _mean(tm.sum(axis=1, dtype=float) - tm.diagonal(), np.array(len(tm) - 1))


def mean_over_voters(table: Array, voters: Array) -> Array:
    """Of each column of (voters, models), without NaN and without a model's vote for itself."""
    counted = ~np.isnan(table)
    counted[np.arange(len(voters)), voters] = False
    return _mean(table.sum(axis=0, where=counted, dtype=float), counted.sum(axis=0))


class _ChainScorer:
    """The mean TM-score of a pair's mapped chains. A chain without a partner counts 0."""

    def __init__(self, pool: Pool, mappings: Mappings) -> None:
        target = self._target = pool.target
        self._mappings, self._first_slot = mappings, np.cumsum([0, *target.slots])
        self._scorers = []
        for index, (entity, length) in enumerate(zip(target.entities, target.lengths, strict=True)):
            start, stop = target.slot_start[self._first_slot[index : index + 2]]
            chains = pool.anchors[:, start:stop].reshape(-1, length, 3)
            self._scorers.append(TMScorer(chains, [(length, 1)], entity.polymer != "protein"))
        self._held = np.hstack([s.lengths.reshape(len(pool), -1) > 0 for s in self._scorers])

    def __call__(self, pairs: Array) -> Array:
        (i, j), held = pairs.T, self._held
        mapping, total = self._mappings.between(i, j), np.zeros(len(pairs))
        for slot, entity in enumerate(self._target.slot_entity):
            partner = mapping[:, slot]
            both = held[i, slot] & held[j, partner]
            copies, first = self._target.slots[entity], self._first_slot[entity]
            chains = np.stack([i * copies + slot - first, j * copies + partner - first], axis=1)
            total[both] += self._scorers[entity].scores(chains[both])[0]
        return (total / held[pairs].sum(axis=2).max(axis=1, initial=1)).astype(np.float32)


def monomer_pss(pool: Pool, pairwise: Pairwise) -> Array:
    """As pss, over mapped chains that are each superposed alone."""
    voters, precedence = pairwise.voters, pairwise.precedence
    wanted = np.ones((len(voters), len(pool)), bool)
    wanted[:, voters] = precedence[voters, None] < precedence[voters]  # two voters meet once
    table = np.zeros(wanted.shape, np.float32)
    scorer = _ChainScorer(pool, pairwise.mappings)
    batch = max(50, _CHAIN_PAIRS_A_BATCH // len(pool.target.slot_entity))
    for row, models, found in pairwise.compare("Comparing chains", scorer, voters, wanted, batch):
        table[row, models] = found
    table[:, voters] += table[:, voters].T
    return mean_over_voters(table, voters)


class _InterfaceScorer:
    """The mean DockQ of some models over the interfaces of one voter; NaN if it has none."""

    def __init__(
        self,
        target: Target,
        scorer: DockqScorer,
        near_and_sides: dict[int, tuple[Array, Array]],
        mappings: Mappings,
    ) -> None:
        self._scorer, self._near_and_sides, self._mappings = scorer, near_and_sides, mappings
        # Of two equal sides the later is the receptor: by sequence, as file order must not count.
        sequences = [target.entities[entity].sequence for entity in target.slot_entity]
        self._order = np.argsort(np.argsort(sequences, kind="stable"))

    def __call__(self, pairs: Array) -> Array:
        voter, models = int(pairs[0, 0]), pairs[:, 1]
        reference = self._scorer.reference(voter, *self._near_and_sides[voter], self._order)
        if len(reference.sides) == 0:
            return np.full(len(models), np.nan, np.float32)
        scores = self._scorer.score(reference, models, self._mappings.between(voter, models))
        return np.asarray(scores.mean(axis=1), np.float32)


def pairwise_dockq(
    pool: Pool, pairwise: Pairwise, survey: Survey, contacts: PoolContacts, inner: Array
) -> Array:
    """(voters, models): DockQ with the voter as the reference. Uses up the survey's backbones."""
    facts, voters = survey.facts, pairwise.voters
    assert survey.backbones is not None
    inputs = [
        digest(backbone, own.dockq_contacts, own.dockq_interface, own.contacts, inner)
        for backbone, own in zip(survey.backbones, facts, strict=True)
    ]
    scorer = _InterfaceScorer(
        pool.target,
        DockqScorer(pool.target, survey.backbones, [own.dockq_contacts for own in facts]),
        {v: (facts[v].dockq_interface, contacts.sides(v, inner)) for v in voters.tolist()},
        pairwise.mappings,
    )
    survey.backbones = None
    table = np.empty((len(voters), len(pool)), np.float32)
    for row, models, found in pairwise.compare(
        "Comparing interfaces", scorer, voters, np.ones(table.shape, bool), 1, inputs
    ):
        table[row, models] = found
    return table


def either_way(dockq: Array, voters: Array) -> tuple[Array, Array]:
    """The table, and DockQ the other way round where both vote, or else the same again."""
    reverse = dockq.copy()
    reverse[:, voters] = dockq[:, voters].T
    return dockq, reverse


def residue_lddt(pool: Pool, pairwise: Pairwise, votes: Array, workers: Workers) -> Array:
    """(2, models, index): each residue's CA lDDT against the other voters that have it, as a plain
    mean and as one weighted by their votes."""
    groups = np.array_split(pairwise.voters, min(_VOTER_GROUPS, len(pairwise.voters)))
    blocks = np.array_split(np.arange(len(pool)), -(-len(pool) // _MODELS_A_BLOCK))
    tally = partial(_tally_lddt, pool.target, pool.anchors, pairwise.mappings, votes)
    jobs = list(product(groups, blocks))
    sums = np.zeros((2, 2, *pool.residues.shape), np.float32)
    for found, (_, models) in zip(
        workers.spread("Comparing residues", tally, jobs, len(jobs)), jobs, strict=True
    ):
        sums[:, :, models[0] : models[-1] + 1] += found
    return _mean(*sums).astype(np.float32)


def _tally_lddt(
    target: Target, anchors: Array, mappings: Mappings, votes: Array, job: tuple[Array, Array]
) -> Array:
    """(2, 2, models, index): the sums of lDDT and of the voters, each plain and weighted."""
    voters, models = job
    xyz, index = anchors[models], np.arange(len(target.slot))
    places, sums = np.tile(index, (len(models), 1)), np.zeros((2, 2, *xyz.shape[:2]), np.float32)
    for voter in voters:
        reference, mapping = LddtReference(anchors[voter], index), mappings.between(voter, models)
        lddt = reference.preserved(xyz, places if mappings.trivial else target.places(mapping))
        lddt /= np.maximum(reference.counts, 1).astype(np.float32)
        both = np.stack([lddt, np.broadcast_to(reference.counts > 0, lddt.shape)])
        both[:, models == voter] = 0
        if not mappings.trivial:
            both = np.take_along_axis(both, target.places(np.argsort(mapping))[None], axis=2)
        sums[:, 0] += both
        sums[:, 1] += np.float32(max(votes[voter], 1e-8)) * both
    return sums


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
