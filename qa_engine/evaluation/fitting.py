"""Weights for the linear score, fitted and judged on different targets."""

import warnings
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from ..arrays import Array
from ..columns import FEATURES
from ..errors import PoolqaError
from ..scores.single_model import Weights
from ..work import Progress, Workers
from . import metrics
from .labelled import Labelled

_DRAWS, _ROUNDS, _LEADERS, _AVERAGED = 10_000, 3, 100, 50
_FOLDS = 10


class Fit(NamedTuple):
    weights: Weights  # fitted on every target
    summary: pd.DataFrame  # of each method, on targets that it was not fitted on
    predictions: dict[str, dict[str, Array]]  # those predictions, by target and method


def _features(target: Labelled) -> Array:
    if missing := [
        name for name in FEATURES if name not in target.table or target.table[name].isna().any()
    ]:
        raise PoolqaError(
            f"{target.name} has no values for {', '.join(missing)}, so it cannot be fitted on"
        )
    return target.table[list(FEATURES)].to_numpy(float)


def _centred(targets: Sequence[Labelled]) -> tuple[Array, Array]:
    """Only differences within a target matter, and each target counts the same."""
    parts = []
    for target in targets:
        both = np.c_[_features(target), target.truth]
        parts.append((both - both.mean(axis=0)) / np.sqrt(len(both)))
    rows = np.concatenate(parts)
    return rows[:, :-1], rows[:, -1]


def _on_the_true_scale(targets: Sequence[Labelled], direction: Array) -> Weights:
    features, truth = _centred(targets)
    penalty = features @ direction
    scaled = direction * max(-(penalty @ truth) / max(penalty @ penalty, 1e-12), 1e-12)
    intercept = np.mean([(target.truth + _features(target) @ scaled).mean() for target in targets])
    return Weights(dict(zip(FEATURES, scaled.tolist(), strict=True)), float(intercept))


def regression(targets: Sequence[Labelled]) -> Weights:
    """Least squares, with no penalty allowed to become a reward."""
    features, truth = _centred(targets)
    return _on_the_true_scale(targets, nnls(-features, truth)[0])


def search(targets: Sequence[Labelled]) -> Weights:
    """Random search for the highest sum of per-target correlations."""
    random, units = np.random.default_rng(0), _centred(targets)[0].std(axis=0) + 1e-12
    moments = [
        np.cov(np.c_[_features(t) / units, t.truth].T) for t in targets if np.ptp(t.truth) > 0
    ]
    low, high = np.zeros(len(FEATURES)), np.ones(len(FEATURES))
    for _ in range(_ROUNDS):
        draws = random.uniform(low, high, (_DRAWS, len(FEATURES)))
        merit = sum(
            -(draws @ own[:-1, -1])
            / np.sqrt(((draws @ own[:-1, :-1]) * draws).sum(axis=1) * own[-1, -1] + 1e-20)
            for own in moments
        )
        leaders = draws[np.argsort(-np.asarray(merit))[:_LEADERS]]
        # Where the leaders crowd an edge of a range, the best weight probably lies beyond it.
        place = (np.median(leaders, axis=0) - low) / (high - low + 1e-20)
        low, high = leaders.min(axis=0), leaders.max(axis=0)
        low, high = np.where(place < 0.1, low / 10, low), np.where(place > 0.9, high * 10, high)
    return _on_the_true_scale(targets, leaders[:_AVERAGED].mean(axis=0) / units)


def _learners() -> dict[str, Callable[[], Any]]:
    if find_spec("sklearn") is None:
        return {}
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return {
        "random forest": lambda: RandomForestRegressor(100, min_samples_leaf=5, random_state=0),
        "perceptron": lambda: make_pipeline(
            StandardScaler(),
            MLPRegressor(hidden_layer_sizes=(16,), solver="lbfgs", alpha=1, random_state=0),
        ),
    }


def fit(
    targets: Sequence[Labelled], *, method: str = "search", progress: Progress | None = None
) -> Fit:
    """Fit by "search" or "regression", and cross-validate all methods in ten folds of targets.

    A random forest and a perceptron are among them if scikit-learn is installed.
    """
    if len(targets) < 3:
        raise PoolqaError(
            "fitting needs three targets or more, to be judged on one that it has not seen"
        )
    linear = {"regression": regression, "search": search}
    predictions: dict[str, dict[str, Array]] = {target.name: {} for target in targets}

    def hold_out(fold: int) -> None:
        training = [target for n, target in enumerate(targets) if n % _FOLDS != fold]
        for name, fitter in linear.items():
            weights = fitter(training)
            for target in targets[fold::_FOLDS]:
                predictions[target.name][name] = weights.linear(target.table)
        for name, make in _learners().items():
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # that the perceptron has not fully converged
                learner = make().fit(
                    np.concatenate([_features(t) for t in training]),
                    np.concatenate([t.truth for t in training]),
                )
            for target in targets[fold::_FOLDS]:
                predictions[target.name][name] = learner.predict(_features(target))

    Workers(1, progress).run("Cross-validating", hold_out, range(min(_FOLDS, len(targets))))
    rows = metrics.by_target(
        {target.name: (predictions[target.name], target.truth) for target in targets}
    )
    return Fit(linear[method](targets), metrics.summarise(rows), predictions)
