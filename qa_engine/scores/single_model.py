"""The six features of the single-model score, and their weighted sum. All are penalties."""

import json
import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..cache import digest
from ..columns import FEATURES, WEIGHT_SETS
from ..errors import PoolqaError
from ..files import PARAMETERS
from ..geometry.contacts import CONTACT_DISTANCE, PlacedAtoms
from ..geometry.protein import Protein, residue_kinds
from ..geometry.secondary_structure import HELIX, STRAND
from ..predictions.expectations import UNKNOWN, Expected
from ..reading.entries import file_entry
from ..reading.models import readers_of
from ..reading.pool import Pool
from ..reading.predictors import read_json
from ..reading.structure import Structure
from ..work import Workers
from . import potentials
from .shelf import Row, Shelf

# The most that a residue can cost, and so what a missing one costs: leaving one out never helps.
WORST = {"dope": 20.0, "goap": 100.0, "sa": 1.0, "ss_e": 1.0, "ss_h": 1.0, "contact": 1.0}
TOTALS = (*FEATURES, "clashes")
WEIGHTS_FORMAT = 1
_WITHOUT_PREDICTION = 0.5


class FeatureMeter:
    """Measures the models of one pool against the same expectations."""

    def __init__(self, pool: Pool, expected: list[Expected]) -> None:
        target = self._target = pool.target
        self._kinds = np.concatenate([residue_kinds(entity.sequence) for entity in target.entities])
        is_protein = np.repeat(
            [entity.polymer == "protein" for entity in target.entities], target.lengths
        )
        self._is_protein = is_protein[target.site]
        self._copies = pool.copies_of_sites() * is_protein

        def along_sites(kind: str) -> Array:
            parts = [getattr(own, kind) for own in expected]
            return np.concatenate(
                [
                    np.full(n, UNKNOWN) if p is None else p
                    for p, n in zip(parts, target.lengths, strict=True)
                ]
            )

        self._states, self._buried = along_sites("states"), along_sites("buried")
        self._contacts: list[Array] = []
        for own, start in zip(expected, target.entity_start, strict=False):
            pairs = (
                np.empty((0, 2), int) if own.contacts is None else own.contacts[:, :2].astype(int)
            )
            self._contacts.append(pairs[(self._copies[start + pairs] > 0).all(axis=1)])

        slots = len(target.slot_entity)
        self._record = np.dtype(
            [
                *((name, float) for name in TOTALS),
                ("by_residue", np.float32, (len(FEATURES), len(target.site))),
                ("between_chains", float, (slots, slots)),  # GOAP-style energy
            ]
        )

    def measure_pool(self, pool: Pool, workers: Workers) -> Array:
        """A record for each model; only those that the cache lacks are read and measured."""
        expected = (self._kinds, self._copies, self._states, self._buried, *self._contacts)
        keys = [
            digest(model.checksum, model.number, anchors, rows)
            for model, anchors, rows in zip(pool.models, pool.anchors, pool.residues, strict=True)
        ]
        shelf = Shelf((pool.target.slots, pool.target.lengths, *expected), keys, [b"features"])
        wanted, records = np.ones((len(pool), 1), bool), np.empty(len(pool), self._record)
        for model, _, record in shelf.take(wanted):
            records[model] = record[0]
        new = np.flatnonzero(wanted)
        jobs = (
            (new[n], pool.residues[new[n]], read)
            for n, read in readers_of([pool.models[model] for model in new])
        )
        measured = workers.spread("Judging single models", self._read_and_measure, jobs, len(new))
        for model, _, record in shelf.keep(measured):
            records[model] = record[0]
        return records

    def _read_and_measure(self, job: tuple[int, Array, Callable[[], Structure]]) -> Row:
        model, rows, read = job
        return Row(model, np.zeros(1, int), self.measure(PlacedAtoms(self._target, rows, read())))

    def measure(self, atoms: PlacedAtoms) -> Array:
        """One record: TOTALS, "by_residue" and "between_chains"."""
        target = self._target
        slots = len(target.slot_entity)
        places = np.flatnonzero(atoms.present & self._is_protein)
        site, slot = target.site[places], target.slot[places]
        values = {name: np.full(len(places), np.nan) for name in FEATURES}
        beta = np.full((len(target.site), 3), np.nan)
        between, clashes = np.zeros((slots, slots)), 0.0
        if len(places):
            protein = Protein(
                atoms.structure,
                atoms.rows[places],
                self._kinds[site],
                slot,
                target.position[places],
            )
            pairs = potentials.energies(protein)
            energy, whole = pairs.by_residue(len(places)), protein.completeness
            for name, column in (("dope", potentials.DOPE), ("goap", potentials.GOAP)):
                values[name] = np.minimum(
                    energy[:, column] + (1 - whole) * WORST[name], WORST[name]
                )
            np.add.at(between, tuple(slot[pairs.residues].T), pairs.values[:, potentials.GOAP])
            clashes = 100 * energy[:, potentials.CLASHES].sum() / len(places)
            if (self._buried != UNKNOWN).any():
                values["sa"] = np.where(
                    self._buried[site] == UNKNOWN, np.nan, protein.buried() != self._buried[site]
                )
            if (self._states != UNKNOWN).any():
                own, expected = protein.secondary_structure(), self._states[site]
                for name, state in (("ss_e", STRAND), ("ss_h", HELIX)):
                    values[name] = np.where(
                        expected == UNKNOWN, np.nan, (own == state) != (expected == state)
                    )
            beta[places] = protein.beta()

        judged = {"sa": self._buried, "ss_e": self._states, "ss_h": self._states}
        totals = {
            name: self._over_target(
                name, site, values[name], judged.get(name, np.zeros(1)) != UNKNOWN
            )
            for name in FEATURES[:-1]
        }
        totals["contact"], missed = self._missed_contacts(beta)
        values["contact"] = missed[places]
        by_residue = np.full((len(FEATURES), len(target.site)), np.nan, np.float32)
        by_residue[:, places] = [values[name] for name in FEATURES]
        record = (*(totals[name] for name in FEATURES), clashes, by_residue, between + between.T)
        return np.array([record], self._record)

    def _over_target(self, name: str, site: Array, values: Array, judged: Array) -> float:
        """The mean over the target's residues, however many of them the model has."""
        wanted = self._copies * judged
        held = np.bincount(site, minlength=len(wanted))
        mean = np.bincount(site, np.nan_to_num(values), len(wanted)) / np.maximum(held, 1)
        counted = np.minimum(held, wanted)
        total = counted @ mean + (wanted - counted).sum() * WORST[name]
        return float(total / wanted.sum()) if wanted.any() else np.nan

    def _missed_contacts(self, beta: Array) -> tuple[float, Array]:
        target = self._target
        missed, listed = np.zeros((2, len(beta)))
        total = wanted = 0
        for entity, pairs in enumerate(self._contacts):
            places = pairs + target.slot_start[:-1][target.slot_entity == entity, None, None]
            far = ~(
                np.linalg.norm(beta[places[..., 0]] - beta[places[..., 1]], axis=2)
                <= CONTACT_DISTANCE
            )
            np.add.at(missed, places, far[:, :, None])
            np.add.at(listed, places, 1)
            total += np.sort(far.sum(axis=1))[: target.copies[entity]].sum()
            wanted += len(pairs) * target.copies[entity]
        return total / wanted if wanted else np.nan, np.where(
            listed, missed / np.maximum(listed, 1), np.nan
        )


class Weights(NamedTuple):
    features: dict[str, float]
    intercept: float = 0.0

    def linear(self, values: Mapping[str, Array]) -> Array:
        """Higher is better. A feature without a prediction counts 0.5 for every model."""
        shares = (
            self.features[name] * np.nan_to_num(values[name], nan=_WITHOUT_PREDICTION)
            for name in FEATURES
        )
        return np.where(np.isnan(values["goap"]), np.nan, self.intercept - sum(shares))

    def as_json(self, about: str) -> bytes:
        content = {
            "poolqa_weights": WEIGHTS_FORMAT,
            "about": about,
            "intercept": self.intercept,
            "weights": self.features,
        }
        return json.dumps(content, indent=1).encode() + b"\n"


def read_weights(choice: str | os.PathLike[str] | None) -> Weights:
    """One of WEIGHT_SETS, or a file from `poolqa fit`."""
    choice = choice or "default"
    path = PARAMETERS / f"weights_{choice}.json" if choice in WEIGHT_SETS else choice
    try:
        content = read_json(file_entry(path))
        if content["poolqa_weights"] > WEIGHTS_FORMAT:
            raise PoolqaError("written by a newer poolqa; upgrade to use it")
        weights = Weights(
            {name: float(content["weights"][name]) for name in FEATURES},
            float(content["intercept"]),
        )
        if not all(abs(value) < 1e12 for value in (*weights.features.values(), weights.intercept)):
            raise PoolqaError("a weight is not a number of any useful size")
    except PoolqaError as error:
        raise PoolqaError(
            f"{path}: {error}; weights are a file or one of {', '.join(WEIGHT_SETS)}"
        ) from error
    except (KeyError, TypeError, ValueError) as error:
        raise PoolqaError(f"{path}: not a weights file from `poolqa fit` ({error!r})") from error
    return weights
