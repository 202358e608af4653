"""Contact probabilities from what the predictors themselves saved, pooled over the models."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.contacts import CONTACT_DISTANCE, PlacedAtoms
from ..reading.confidence import Confidence
from ..reading.pool import Target
from .contact_map import ContactMap

PAE_REACH = 20.0  # Å; the probability is taken as 0 beyond
# From training/fit_pae_contacts.py.
PAE_PARAMETERS = (0.01, 0.341, 0.064, -0.706)


def probability_from_pae(
    distance: Array, pae: Array, parameters: Sequence[float] | Array = PAE_PARAMETERS
) -> Array:
    """A larger error both blurs the 8 Å edge and makes the whole pose less likely."""
    sharpest, blur, doubt, bias = parameters
    logit = (CONTACT_DISTANCE - distance) / (sharpest + blur * pae) - doubt * pae + bias
    return 0.5 + 0.5 * np.tanh(logit / 2)


def pae_features(atoms: PlacedAtoms, confidence: Confidence) -> tuple[Array, Array, Array]:
    """The pairs of places within reach, their distances, and their PAE in the better direction."""
    assert confidence.pae is not None and confidence.token_of is not None
    pairs, distances = atoms.token_neighbours(PAE_REACH)
    i, j = confidence.token_of[atoms.rows][pairs.T]
    return pairs, distances, np.minimum(confidence.pae[i, j], confidence.pae[j, i])


class Evidence(NamedTuple):
    """One model's probabilities: for each pair of sites, the highest over the copies."""

    kind: str
    sites: Array  # (pairs, 2), the lower first
    probability: Array
    copies: Array  # how many chains of each entity the model has


def evidence_of(atoms: PlacedAtoms, confidence: Confidence, target: Target) -> Evidence | None:
    if confidence.token_of is None:
        return None
    places = np.flatnonzero(atoms.present)
    slot = target.slot[places]
    if confidence.contact_probs is not None:
        tokens = confidence.token_of[atoms.rows[places]]
        table = confidence.contact_probs.take(tokens, axis=0).take(tokens, axis=1)
        i, j = np.nonzero((table > 0) & (slot[:, None] < slot))
        kind, pairs, probability = "contact_probs", places[np.stack([i, j], axis=1)], table[i, j]
    else:
        pairs, distances, pae = pae_features(atoms, confidence)
        kind, probability = "PAE", probability_from_pae(distances, pae)
    sites = np.sort(target.site[pairs], axis=1)
    order = np.argsort(-probability, kind="stable")
    _, best = np.unique((sites[:, 0] * len(target.site) + sites[:, 1])[order], return_index=True)
    copies = np.bincount(target.slot_entity[np.unique(slot)], minlength=len(target.slots))
    return Evidence(kind, sites[order[best]], probability[order[best]], copies)


class EvidencePool:
    """The mean over the models that hold each pair of sequences."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._sums = np.zeros((0, 0), np.float32)
        self._models = np.zeros((len(target.slots),) * 2, int)
        self._kinds: Counter[str] = Counter()

    def add(self, evidence: Evidence) -> None:
        if not self._kinds:
            self._sums = np.zeros((self._target.entity_start[-1],) * 2, np.float32)
        self._sums[evidence.sites[:, 0], evidence.sites[:, 1]] += evidence.probability
        self._models += np.outer(evidence.copies, evidence.copies) > np.diag(evidence.copies)
        self._kinds[evidence.kind] += 1

    def fill(self, contact_map: ContactMap) -> None:
        """Give the pooled probabilities to each pair of sequences that has no source yet."""
        kinds = " and ".join(f"{kind} of {count}" for kind, count in self._kinds.most_common())
        source = f"{kinds} model{'s' * (self._kinds.total() > 1)}"
        start = self._target.entity_start
        for first, second in np.argwhere(np.triu(self._models)).tolist():
            if (first, second) not in contact_map.blocks:
                sums = self._sums[
                    start[first] : start[first + 1], start[second] : start[second + 1]
                ]
                contact_map.set(first, second, sums / self._models[first, second], source)
