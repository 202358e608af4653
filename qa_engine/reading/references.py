"""Telling references and templates from the predictions that they lie among."""

import re
from collections import Counter
from collections.abc import Sequence

from .entries import Entry
from .models import Model
from .predictors import stem_of

_PREDICTOR_INPUT = re.compile(r"(^|/)(templates?(_\d+)?|msas?|[^/]*_env)/", re.I)
_REFERENCE_FOLDER = re.compile(r"(^|/)(natives?|references?|experimental)/", re.I)
_REFERENCE_WORDS = {"native", "reference", "target", "ref", "template", "xtal", "experimental"}


def is_predictor_input(entry: Entry) -> bool:
    """Whether a file lies in a folder of templates or alignments."""
    return bool(_PREDICTOR_INPUT.search(entry.below))


def find_references(models: Sequence[Model]) -> dict[Model, str]:
    """The models that are no predictions, each with the evidence.

    A mark that most files share says nothing: decoys are often named after their target, and
    docking programs copy the header of their input.
    """
    marks = {model: _marks(model) for model in models}
    files = {model.entry: found for model, found in marks.items()}
    bearing = Counter(mark for found in files.values() for mark in found)
    predicted = any(model.origin.sample is not None for model in models)
    telling = {
        mark for mark, count in bearing.items() if predicted or count <= max(2, len(files) / 2)
    }
    found = {model: min(own & telling) for model, own in marks.items() if own & telling}
    return found if len(found) < len(models) else {}


def _marks(model: Model) -> set[str]:
    if model.origin.sample is not None:
        return set()
    words = set(re.findall(r"[a-z]+", stem_of(model.entry).lower())) & _REFERENCE_WORDS
    marks = {f"its name has {word!r}" for word in words}
    if folder := _REFERENCE_FOLDER.search(model.entry.below):
        marks.add(f"it lies in {folder[2]}/")
    if model.experimental:
        marks.add("its header names an experiment")
    return marks
