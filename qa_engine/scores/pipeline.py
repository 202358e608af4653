"""From a Pool to its Assessment."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Array
from ..assessment import Assessment
from ..columns import CLUSTERS, ESTIMATES, FEATURES, FIXED
from ..errors import PoolqaError
from ..geometry.tm_score import TMScorer
from ..messages import few
from ..predictions.contact_map import ContactMap
from ..predictions.user_maps import read_user_maps
from ..reading.entries import Source
from ..reading.loading import PathLike
from ..reading.pool import Pool
from ..work import Workers
from . import consensus, quality, tables
from .clusters import find_clusters, find_interface_clusters
from .interfaces import PoolContacts, describe_groups, parse_groups
from .pairwise import Pairwise, choose_voters
from .ranking import METHODS, check_weight, rank
from .survey import Survey, survey
from .verdict import verdict

_FROM_PAIRS = ("ipsae", "pdockq", "pdockq2", "lis")
_STATED = ("ptm", "iptm", "ranking_score")
_CONFIDENCES = ("plddt", "interface_plddt", *_STATED, *_FROM_PAIRS)
_MATRIX_USERS = {"pae": ("icps", "ipsae", "pdockq2", "lis"), "contact_probs": ("icps",)}
_SINGLE_MODEL = ("linear", *FEATURES, "interface_energy", "clashes")
_BY_VOTERS = ("monomer_pss", "dimer_pss", "mean_lddt", *CLUSTERS)
_BLENDS = ("multicom", "multicom_rank")
_EVIDENCE = (
    *ESTIMATES, "pss", "dimer_pss", "interface_size", "coverage", "plddt", *_STATED, "pdockq",
    "pdockq2", "linear", "interface_energy", "clashes",
)  # fmt: skip
_COMPUTED = [name for name in (*METHODS, "shortlist", *CLUSTERS) if not name.startswith("true_")]


@dataclass(frozen=True)
class Options:
    """The arguments of `assess` that decide the scores."""

    only: list[str] | None
    method: str | None
    contacts: list[Source]
    group: list[str]
    icps_weight: float
    predictions: list[PathLike]
    esm: PathLike | None
    weights: PathLike | None


def score_pool(pool: Pool, options: Options, workers: Workers) -> Assessment:
    check_weight(options.icps_weight)
    only, method = options.only, options.method.strip().lower() if options.method else None
    run = _Run(pool, _wanted_columns(only, method), options, workers)
    described = tables.describe_models(pool)
    models = (
        described
        if only is None
        else described[["model", "source", *["predictor"] * run.wants(*ESTIMATES)]]
    )
    models = models.assign(**run.model_scores(described["coverage"]))
    if run.wants(*ESTIMATES):
        models = run.with_estimates(models)
    if run.wants("mean_lddt"):
        models["mean_lddt"] = _row_means(run.lddt[0])
    result = rank(
        Assessment(pool.name, pool.target.stoichiometry, pool.names, models),
        method,
        options.icps_weight,
    )
    if only is None:
        result.trusted, result.verdict = verdict(models, int(models["shortlist"].idxmin()))
        run.add_details(result)
    known = [
        name
        for name in dict.fromkeys((*FIXED, *_COMPUTED))
        if name in result.models or (only is None and name in FIXED)
    ]
    result.models = result.models.reindex(columns=list(dict.fromkeys([*known, *result.models])))
    result.tm = run.pairwise.tm if "pairwise" in vars(run) else None
    result.set_aside = [item.as_row() for item in pool.set_aside]
    result.checksums = {model.entry.path: model.checksum for model in pool.models}
    for facts in run.survey.facts if "survey" in vars(run) else ():
        result.checksums |= facts.checksums
    run.explain(result)
    return result


def _wanted_columns(only: list[str] | None, method: str | None) -> set[str]:
    asked = [
        name.strip().lower() for text in only or () for name in text.split(",") if name.strip()
    ]
    for name in [*asked, *([method] if method else [])]:
        if name not in (*_COMPUTED, "quality", "rank"):
            raise PoolqaError(f"there is no score {name!r}; choose from {', '.join(_COMPUTED)}")
    wanted = set(_COMPUTED) if only is None else {*asked, *([method] if method else [])}
    if not wanted or (wanted & {"quality", "rank"} and not method):
        wanted.add("combined")
    for columns, needs in ((_BLENDS, ("pss", "icps")), ((*ESTIMATES, "shortlist"), _EVIDENCE)):
        if not wanted.isdisjoint(columns):
            wanted.update(needs)
    return wanted


class _Run:
    """Each intermediate result is computed when a wanted column first needs it."""

    def __init__(self, pool: Pool, wanted: set[str], options: Options, workers: Workers) -> None:
        self.pool, self.wanted, self.workers = pool, wanted, workers
        self.detailed = options.only is None
        self.is_complex = len(pool.target.slot_entity) > 1
        # Read first, so that a mistake in an option is reported before any long work.
        self.user_maps = read_user_maps(pool, options.contacts)
        self.user_groups = parse_groups(pool, options.group) if options.group else None
        self.votes = np.ones(len(pool))
        self.from_sequence = None
        if self.wants("icps", *_SINGLE_MODEL):
            from .from_sequence import FromSequence  # slow to import

            self.from_sequence = FromSequence(
                pool, options.predictions, options.esm, options.weights, workers
            )

    def wants(self, *columns: str) -> bool:
        return not self.wanted.isdisjoint(columns)

    @cached_property
    def scorer(self) -> TMScorer:
        return TMScorer.of(self.pool.target, self.pool.anchors)

    @cached_property
    def pairwise(self) -> Pairwise:
        return Pairwise(self.pool, self.scorer, self.workers, mappings=self.wants(*_BY_VOTERS))

    @cached_property
    def survey(self) -> Survey:
        return survey(
            self.pool,
            self.workers,
            labels=self.detailed,
            dockq=self.is_complex and self.wants("dimer_pss", *CLUSTERS),
            confidence=self.wants(*_CONFIDENCES),
            matrices=[
                name
                for name, users in _MATRIX_USERS.items()
                if self.is_complex and self.wants(*users)
            ],
        )

    @cached_property
    def features(self) -> Array:
        assert self.from_sequence
        meter = self.from_sequence.meter(predict=self.wants("linear", *FEATURES[2:]))
        return meter.measure_pool(self.pool, self.workers)

    @cached_property
    def contacts(self) -> PoolContacts:
        return PoolContacts(self.pool.target, [facts.contacts for facts in self.survey.facts])

    @cached_property
    def inner(self) -> Array:
        """The types of interface that lie within one side."""
        return self.contacts.settled_types() if self.user_groups is None else self.user_groups

    @cached_property
    def contact_map(self) -> ContactMap:
        self.survey.evidence.fill(self.user_maps)
        if self.from_sequence:
            self.from_sequence.fill(self.user_maps, self.contacts.common_types())
        return self.user_maps

    @cached_property
    def probability(self) -> Array:
        return self.contact_map.probability(self.contacts.places)

    @cached_property
    def dockq(self) -> Array:
        pool, pairwise = self.pool, self.pairwise
        return consensus.pairwise_dockq(pool, pairwise, self.survey, self.contacts, self.inner)

    @cached_property
    def lddt(self) -> Array:
        found = consensus.residue_lddt(self.pool, self.pairwise, self.votes, self.workers)
        return np.where(self.pool.residues >= 0, found, np.float32(np.nan))

    @cached_property
    def plddt(self) -> Array:
        absent = np.full(self.pool.residues.shape[1], np.nan, np.float32)
        return np.array([absent if f.plddt is None else f.plddt for f in self.survey.facts])

    def contested(self, places: Array) -> Array:
        entity = self.pool.target.slot_entity[self.pool.target.slot[places]]
        return places[~self.inner[entity[:, 0], entity[:, 1]]]

    def in_interface(self, *, contested: bool) -> Array:
        """(models, index): whether a residue's CB lies within 8 Å of another chain's."""
        marked = np.zeros(self.pool.residues.shape, bool)
        for row, facts in zip(marked, self.survey.facts, strict=True):
            row[self.contested(facts.beta_contacts) if contested else facts.beta_contacts] = True
        return marked

    def model_scores(self, coverage: pd.Series) -> dict[str, object]:
        pool, scores = self.pool, dict[str, object]()
        if self.wants("pss"):
            scores["pss"] = consensus.pss(self.pairwise.tm)
        if self.is_complex:
            scores |= self._complex_scores()
        if self.wants("coverage"):
            scores["coverage"] = coverage
        if self.wants(*CLUSTERS):
            scores |= self._clusters()
        if self.from_sequence and self.wants(*_SINGLE_MODEL):
            found = self.from_sequence.model_scores(self.features)
            scores |= {name: found[name] for name in found if self.wants(name)}
        if self.wants("plddt"):
            scores["plddt"] = _row_means(self.plddt)
        for name in filter(self.wants, _STATED):
            scores[name] = [facts.scalars.get(name, np.nan) for facts in self.survey.facts]
        if self.wants("ranking_score"):
            scores["ranking_score_type"] = [
                model.origin.ranking_label if "ranking_score" in facts.scalars else ""
                for model, facts in zip(pool.models, self.survey.facts, strict=True)
            ]
        return dict.fromkeys(self.wanted.intersection(_COMPUTED), np.nan) | scores

    def _clusters(self) -> dict[str, Array]:
        tm, voters = self.pairwise.tm, self.pairwise.voters
        if not self.is_complex:
            return find_clusters(tm)
        apart = np.array([not len(self.contested(f.dockq_contacts)) for f in self.survey.facts])
        return find_clusters(tm) | find_interface_clusters(tm, self.dockq, voters, apart)

    def with_estimates(self, models: pd.DataFrame) -> pd.DataFrame:
        tm, voters = self.pairwise.tm, self.pairwise.voters
        found, similarity = quality.estimate(models, tm), tm[voters]
        self.votes = found.vote
        if self.is_complex:
            dockq = np.nan_to_num(np.fmax(*consensus.either_way(self.dockq, voters)), nan=1.0)
            similarity += quality.DESIGN.interface_share * (dockq - similarity)
        order = np.lexsort([-np.nan_to_num(x).round(6) for x in (models["pss"], found.combined)])
        chosen = quality.shortlist(int(order[0]), similarity.T.copy(), found.vote[voters])
        places = pd.Series(range(1, len(chosen) + 1), chosen, "Int64")
        return models.assign(**found._asdict(), combined=found.combined, shortlist=places)

    def _complex_scores(self) -> dict[str, object]:
        scores: dict[str, object] = {}
        if self.wants("icps"):
            by_interface = self.contacts.interface_means(self.probability)
            scores["icps"] = self.contacts.icps(by_interface, self.contact_map)
        if self.wants("monomer_pss"):
            scores["monomer_pss"] = consensus.monomer_pss(self.pool, self.pairwise)
        if self.wants("dimer_pss"):
            scores["dimer_pss"] = consensus.mean_over_voters(self.dockq, self.pairwise.voters)
        if self.wants("interface_size"):
            scores["interface_size"] = [len(self.contested(f.contacts)) for f in self.survey.facts]
        if self.wants("interface_plddt"):
            at_interface = np.where(self.in_interface(contested=True), self.plddt, np.nan)
            scores["interface_plddt"] = _row_means(at_interface)
        entity = self.pool.target.slot_entity
        if self.wants("interface_energy", *_FROM_PAIRS):
            counted = np.triu(~self.inner[np.ix_(entity, entity)], 1)
        if self.wants("interface_energy"):
            scores["interface_energy"] = self.features["between_chains"][:, counted].sum(axis=1)
        for name in filter(self.wants, _FROM_PAIRS):
            scores[name] = [
                np.fmax.reduce(facts.pair_scores[name][counted])
                if name in facts.pair_scores
                else np.nan
                for facts in self.survey.facts
            ]
        return scores

    def add_details(self, result: Assessment) -> None:
        pool, facts, contacts = self.pool, self.survey.facts, self.contacts
        ranked = pd.Index(pool.names).get_indexer(pd.Index(result.models["model"]))
        onto_best = np.stack([np.arange(len(pool)), np.full(len(pool), ranked[0])], axis=1)
        _, mapping, result.transforms = self.scorer.superpose(onto_best, self.workers)
        result.frame = result.best
        values = {"quality": quality.residue_quality(self.lddt[1], self.plddt)}
        values |= {"lddt": self.lddt[0], "plddt": self.plddt}
        if self.is_complex:
            in_interface = self.in_interface(contested=False)
            values["interface"] = consensus.interface_probability(pool, in_interface)
            icps = contacts.interface_means(self.probability)
            result.interfaces = tables.interface_table(
                pool, facts, contacts, icps, self.features["between_chains"], self.inner
            )
            result.contacts = tables.contact_table(
                pool, facts, contacts, self.probability, self.inner
            )
            result.contact_map = tables.map_table(pool, self.contact_map)
        else:
            values["error"] = consensus.residue_error(pool, self.scorer, ranked, self.workers)
        if self.from_sequence:
            values |= self.from_sequence.residue_scores(self.features)
            expected = [own.contacts for own in self.from_sequence.expected]
            result.expected_contacts = tables.expected_contact_table(pool, expected)
        result.residues = tables.residue_table(pool, facts, values)
        result.chains = tables.chain_table(pool, mapping, ranked[0])
        result.sequences = tables.sequence_table(pool)

    def explain(self, result: Assessment) -> None:
        """Say what was decided, and why a score is empty."""
        pool, notes = self.pool, list(self.pool.notes)
        if len(pool) < 3 and self.wants("pss"):
            notes.append(f"Consensus cannot rank a pool of {('one', 'two')[len(pool) - 1]}.")
        if self.wants(*_BY_VOTERS) and (voters := len(choose_voters(pool.names))) < len(pool):
            notes.append(
                f"Interfaces, chains and residues are compared with {voters:,} sampled "
                "voters; pss and fold_quality use every model."
            )
        if self.is_complex and "inner" in vars(self) and self.inner.any():
            result.groups = describe_groups(pool, self.inner)
            why = "" if self.user_groups is not None else (
                ": that interface is the same in nearly every model (--group overrides this)"
            )  # fmt: skip
            notes.append(f"Chains {' and '.join(result.groups)} count as one side{why}.")
        if self.is_complex and self.wants("icps"):
            result.contact_source = self.contact_map.source
            notes += self._icps_notes()
        if self.from_sequence:
            result.prediction_sources = self.from_sequence.sources()
            notes += self.from_sequence.notes()
        if "survey" in vars(self):
            problems = dict.fromkeys(p for facts in self.survey.facts for p in facts.problems)
            notes += [f"Confidences left out: {problem}." for problem in problems]
        result.notes = notes

    def _icps_notes(self) -> list[str]:
        common, labels = self.contacts.common_types(), self.pool.entity_labels
        if not self.contact_map.blocks:
            return ["icps is empty: there is no PAE, built-in prediction or map (--contacts)."]
        notes = [f"Contact probabilities: {self.contact_map.source}."]
        lacking = [
            f"{labels[a]}-{labels[b]}" for a, b in common if (a, b) not in self.contact_map.blocks
        ]
        if lacking:
            notes.append(f"icps leaves out the interfaces without a map: {few(lacking)}.")
        if not common:
            notes.append("icps is empty: no interface is found in 20% of the models.")
        return notes


def _row_means(values: Array) -> Array:
    return pd.DataFrame(values).astype(float).mean(axis=1).to_numpy()
