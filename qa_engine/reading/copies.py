"""One row for a prediction that was saved several times."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ..arrays import Array
from .models import Model
from .predictors import stem_of

_RELAXATION = 1.0  # Å; relaxing moves the backbone by 0.1-0.2
_ROUNDING = 0.01
_SUMMARY_COPY = re.compile(r"ranked_\d+|.+_model", re.I)
_SAMPLE_FOLDER = re.compile(r"/seed-\d+_sample-\d+$")


def merge_copies(models: Sequence[Model]) -> list[Model]:
    """Equal coordinates alone never merge two files: distinct submissions may be equal."""
    kept = sorted(models, key=_preference)
    kept = _merge(kept, lambda m: m.origin.key and (m.origin.key, m.number), np.inf)
    kept = _merge(kept, lambda m: (m.entry.folder, stem_of(m.entry), m.number), _ROUNDING)
    kept = _merge_unpacked(kept)
    kept = _merge_summary_copies(kept)
    remaining = set(kept)
    return [model for model in models if model in remaining]


def _preference(model: Model) -> tuple[bool, bool, int, int]:
    origin = model.origin
    ranked = stem_of(model.entry).lower().startswith("ranked_")
    return ranked, origin.twin, -len(origin.summaries + origin.matrices), len(model.entry.path)


def _trace(model: Model) -> Array:
    chains = sorted(model.chains, key=lambda chain: (chain.sequence, chain.label))
    return np.concatenate([chain.anchors for chain in chains])


def _deviation(first: Model, second: Model) -> float:
    if sorted(c.sequence for c in first.chains) != sorted(c.sequence for c in second.chains):
        return np.inf
    return float(np.sqrt(np.square(_trace(first) - _trace(second)).sum(axis=1).mean()))


def _absorb(original: Model, copy: Model) -> None:
    original.copies += [copy.source, *copy.copies]


def _merge(
    models: list[Model], key_of: Callable[[Model], Hashable], tolerance: float
) -> list[Model]:
    first: dict[Hashable, Model] = {}
    kept = []
    for model in models:
        original = first.setdefault(key, model) if (key := key_of(model)) else model
        if original is not model and _deviation(original, model) < tolerance:
            _absorb(original, model)
        else:
            kept.append(model)
    return kept


def _merge_unpacked(models: list[Model]) -> list[Model]:
    """A download beside its unpacked folder, or a prediction's file copied to a second place."""

    def key(model: Model) -> Hashable:
        place = model.chains[0].anchors[0].tobytes()
        if model.origin.sample is not None and model.origin.layout.plddt:
            return model.entry.name, model.number, place
        # job.zip/x.pdb unpacks to job/x.pdb, and job.zip/job/x.pdb to the same.
        path = re.sub(r"\.(zip|tar(\.\w+)?|t[gx]z)/", "/", model.entry.path, flags=re.I)
        return tuple(dict.fromkeys(path.split("/"))), model.number, place

    return _merge(models, key, _ROUNDING)


def _merge_summary_copies(models: list[Model]) -> list[Model]:
    """AlphaFold 3's top-level model, and AlphaFold 2's ranked_N without its ranking file."""
    samples: dict[str, list[Model]] = defaultdict(list)
    for model in models:
        if model.origin.sample is not None:
            samples[_SAMPLE_FOLDER.sub("", model.entry.folder)].append(model)
    kept = []
    for model in models:
        rivals = samples.get(model.entry.folder)
        if rivals and model.origin.sample is None and _SUMMARY_COPY.fullmatch(stem_of(model.entry)):
            nearest = min(rivals, key=lambda rival: _deviation(rival, model))
            if _deviation(nearest, model) < (_RELAXATION if model.origin.twin else _ROUNDING):
                _absorb(nearest, model)
                continue
        kept.append(model)
    return kept
