"""The default ranking: a consensus in which the models with better evidence vote more.

The constants are chosen in training/choose_quality.py.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array
from ..columns import HADDOCK_SCORE

SHORTLIST = 5
_COLUMNS_AT_ONCE = 512  # so that a large matrix is not copied whole
_LEAST_SPREAD = 0.005  # lets a model's own evidence decide where all agree


class Design(NamedTuple):
    """The weights that were compared; the defaults measured best."""

    votes: float = 6.0  # how steeply a vote grows with pLDDT, interface size and confidence
    interface_share: float = 0.5  # of interface_quality in the ranking
    own_confidence: float = 2.0  # these two count in standard deviations of the consensus
    own_linear: float = 0.5  # for single chains, as is the next
    linear_votes: float = 10.0
    physics_votes: float = 2.0  # by linear, interface energy and clashes, for complexes
    lift: float = 0.3  # these three take agreement to an expected TM-score
    slope: float = 0.9
    offset: float = 0.04


DESIGN = Design()


class Quality(NamedTuple):
    """For each model."""

    fold_quality: Array
    interface_quality: Array
    vote: Array  # sums to 1
    consensus: Array
    own_evidence: Array

    @property
    def combined(self) -> Array:
        """Their sum, squeezed if need be to lie between 0 and 1."""
        total = self.consensus + self.own_evidence
        low, high = np.nanmin(total, initial=0), np.nanmax(total, initial=1)
        return (total - low) / (high - low)


def column_of(table: pd.DataFrame, name: str) -> pd.Series:
    return table[name].astype(float) if name in table else pd.Series(np.nan, table.index)


def _standing(values: pd.Series, groups: pd.Series | None = None) -> Array:
    """From -0.5, the worst, to 0.5; 0 without a value."""
    by = values.round(5).groupby(np.zeros(len(values)) if groups is None else groups)
    return ((by.rank() - 0.5) / by.transform("count") - 0.5).fillna(0).to_numpy()


def confidence_of(table: pd.DataFrame) -> pd.Series:
    """AlphaFold-Multimer's formula for every predictor, or else the predictor's own score."""
    blend = 0.8 * column_of(table, "iptm") + 0.2 * column_of(table, "ptm")
    own = column_of(table, "ranking_score")
    if "ranking_score_type" in table:
        own = own.where(table["ranking_score_type"] != HADDOCK_SCORE)
    return blend.fillna(own)


def _lead(values: pd.Series, groups: pd.Series) -> Array:
    """1 for a predictor's most confident model, falling off within a standard deviation.

    Confidence tells the best few of a predictor's models apart, but says little of the others.
    """
    by = values.groupby(groups)
    lead = np.exp((values - by.transform("max")) / (0.6 * by.transform("std") + 1e-9))
    # One predictor's favourite among a few must not outweigh a pool of others.
    return (lead * by.transform("count") / len(values)).fillna(0).to_numpy()


def voted(similarity: Array, vote: Array) -> Array:
    """The mean over voters (rows) for each model. A model's vote for itself counts as much as
    its nearest neighbour's would, so that a heavy voter is neither rewarded nor punished."""
    means = []
    for start in range(0, len(vote), _COLUMNS_AT_ONCE):
        others = np.nan_to_num(similarity[:, start : start + _COLUMNS_AT_ONCE])
        np.fill_diagonal(others[start:], 0)
        np.fill_diagonal(others[start:], others.max(axis=0))
        means.append(vote.astype(np.float32) @ others)
    return np.concatenate(means, dtype=float)


def expected_tm(agreement: Array, design: Design = DESIGN) -> Array:
    """Where even the best model agrees little with the rest, agreement understates its quality."""
    lifted = agreement / max(agreement.max(), 1e-3) ** design.lift
    return np.clip(design.slope * lifted + design.offset, 0, 1)


def residue_quality(voted_lddt: Array, plddt: Array) -> Array:
    """The mean of the two where both are known."""
    both = (voted_lddt + plddt / 100) / 2
    return np.where(np.isnan(both), np.fmax(voted_lddt, plddt / 100), both)


def estimate(table: pd.DataFrame, tm: Array, design: Design = DESIGN) -> Quality:
    """`table` has a row for each row of `tm`, and whichever score columns are known."""
    predictor = table["predictor"] if "predictor" in table else pd.Series("", table.index)
    is_complex = column_of(table, "interface_size").notna().any()
    confidence, linear = confidence_of(table), _standing(column_of(table, "linear"))
    # A predictor's confidences are compared only with its own, since their scales differ.
    evidence = design.votes * (
        _standing(column_of(table, "plddt"), predictor)
        + _standing(confidence, predictor)
        + _standing(column_of(table, "interface_size"))
    )
    physics = linear - sum(_standing(column_of(table, n)) for n in ("interface_energy", "clashes"))
    evidence += design.physics_votes * physics if is_complex else design.linear_votes * linear
    coverage = column_of(table, "coverage").fillna(1).clip(1e-3, 1).to_numpy()
    # In a handful of models, being the best of a kind is no surprise.
    vote = np.exp(evidence * len(table) / (len(table) + 5)) * coverage**4
    vote /= vote.sum()

    if len(table) == 1:
        fold = column_of(table, "ptm").fillna(column_of(table, "linear").clip(0, 1)).to_numpy()
        interface = column_of(table, "pdockq2").fillna(column_of(table, "pdockq")).to_numpy()
    else:
        fold = expected_tm(voted(tm, vote), design)
        interface = column_of(table, "dimer_pss").to_numpy()
    share = design.interface_share
    consensus = np.where(np.isnan(interface), fold, (1 - share) * fold + share * interface)
    own = design.own_confidence * _lead(confidence, predictor)
    own += 0 if is_complex else design.own_linear * linear
    spread = max(np.std(consensus), _LEAST_SPREAD)
    return Quality(fold, interface, vote, consensus, spread * (own - own.mean()))


def shortlist(first: int, similarity: Array, vote: Array) -> list[int]:
    """Starting from the first pick, add the model that best stands for the voters left out.

    `similarity` is (models, voters).
    """
    chosen, weights = [first], (vote**0.6).astype(np.float32)
    covered = similarity[first] ** 2
    while len(chosen) < min(SHORTLIST, len(similarity)):
        gains = np.array([np.maximum(row**2, covered) @ weights for row in similarity])
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, similarity[chosen[-1]] ** 2)
    return chosen
