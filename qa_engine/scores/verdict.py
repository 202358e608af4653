"""Whether the first pick can be trusted, in plain words. No true score is used."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .quality import column_of, confidence_of

_RIVAL_SHARE = 0.1
_FEWEST_MODELS = 3
# Contacts between chains for each residue. Real assemblies rarely reach this; predictors that
# swap domains between copies do, and confidently.
_INTERWOVEN = 1.0
_COUNTS = ("No", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine", "Ten")


class Support(NamedTuple):
    """What speaks for a pick; or the least of each that earns trust."""

    fold: float
    interface: float  # NaN for a single chain
    plddt: float
    confidence: float  # NaN if the predictor gave none
    interwoven: bool = False


# The first is from training/choose_quality.py. The others are the field's usual lines: CAPRI's
# medium quality, and AlphaFold's for a confident prediction.
NEEDED = Support(fold=0.82, interface=0.49, plddt=80.0, confidence=0.8)


def support_of(table: pd.DataFrame, pick: int) -> Support:
    """pLDDT and confidence are those of the voters, since a pick may have none of its own."""

    def of_voters(values: pd.Series) -> float:
        votes = table["vote"][values.notna()]
        return float(np.average(values.dropna(), weights=votes)) if votes.sum() > 0 else np.nan

    row = table.iloc[pick]
    confidences = of_voters(column_of(table, "plddt")), of_voters(confidence_of(table))
    crowding = (column_of(table, "interface_size") / column_of(table, "length")).iloc[pick]
    return Support(
        row["fold_quality"], row["interface_quality"], *confidences, crowding > _INTERWOVEN
    )


def agrees(support: Support, needed: Support = NEEDED) -> bool:
    return bool(support.fold >= needed.fold and not support.interface < needed.interface)


def is_trusted(support: Support, needed: Support = NEEDED) -> bool:
    """Agreement alone is never enough: the predictors must be confident too."""
    confident = support.plddt >= needed.plddt and not support.confidence < needed.confidence
    return agrees(support, needed) and bool(confident) and not support.interwoven


def verdict(table: pd.DataFrame, pick: int) -> tuple[bool, str]:
    if len(table) < _FEWEST_MODELS:
        return False, "Too few models to judge by agreement; only their own scores speak."
    support = support_of(table, pick)
    if is_trusted(support):
        return (
            True,
            "One answer, well supported: the models agree and their predictors are confident.",
        )
    if agrees(support):
        why = "their predictors are unsure"
        if support.interwoven:
            why = "the chains are interwoven, as in a domain swap"
        elif np.isnan(support.plddt):
            why = "there is no pLDDT to back them"
        return False, f"The models agree, but {why}. They may share one mistake."

    sizes = table["cluster"].value_counts()
    rivals = sizes[sizes >= max(2, _RIVAL_SHARE * len(table))]
    if len(rivals) == 0:
        return (
            False,
            "No consensus: the models scatter over many answers. Treat the pick as a guess.",
        )
    largest = sizes[table["cluster"].iloc[pick]] == sizes.max()
    ending = (
        "the pick is in the largest cluster"
        if largest
        else "the largest cluster is not the best scored"
    )
    if len(rivals) == 1:
        return (
            False,
            f"One leading answer ({sizes.max()} of {len(table)} models), in doubt; {ending}.",
        )
    one_fold = not column_of(table, "monomer_pss").median() < 0.8 and not np.isnan(
        support.interface
    )
    return False, f"{_COUNTS[len(rivals)]} rival {'interfaces' if one_fold else 'folds'}; {ending}."
