"""The part of a run that rests on what the sequences predict."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..arrays import Array
from ..columns import FEATURES
from ..predictions.builtin import Predictor, UnavailableError
from ..predictions.contact_map import ContactMap
from ..predictions.expectations import KINDS, fill_built_in, fill_interchain, outside_expectations
from ..reading.loading import PathLike
from ..reading.pool import Pool
from ..work import Workers
from .single_model import TOTALS, FeatureMeter, read_weights

_COLUMNS_OF = {"states": "ss_e, ss_h", "buried": "sa", "contacts": "contact"}
_SMOOTHING = 7  # residues; one residue's features are mostly yes or no


class FromSequence:
    def __init__(
        self,
        pool: Pool,
        predictions: Sequence[PathLike],
        esm: PathLike | None,
        weights: PathLike | None,
        workers: Workers,
    ) -> None:
        self._pool, self._weights = pool, read_weights(weights)
        self._predictor = Predictor(esm, workers)
        self.expected, self._notes = outside_expectations(pool, predictions)
        self._unavailable = ""

    @contextmanager
    def _if_available(self) -> Iterator[None]:
        try:
            yield
        except UnavailableError as error:
            self._unavailable = str(error)

    def meter(self, *, predict: bool) -> FeatureMeter:
        if predict:
            with self._if_available():
                fill_built_in(self._pool, self.expected, self._predictor)
            proteins = [
                own
                for own, e in zip(self.expected, self._pool.target.entities, strict=True)
                if e.polymer == "protein"
            ]
            if lacking := [
                _COLUMNS_OF[k] for k in KINDS if not any(k in own.sources for own in proteins)
            ]:
                rest = " In linear each counts 0.5." if proteins else " They judge proteins only."
                self._notes.append(f"Empty for want of a prediction: {', '.join(lacking)}.{rest}")
        return FeatureMeter(self._pool, self.expected)

    def fill(self, contact_map: ContactMap, pairs: list[tuple[int, int]]) -> None:
        """Only for a pool without any map: a blend of good and weak maps would mislead."""
        if not contact_map.blocks:
            with self._if_available():
                fill_interchain(self._pool, pairs, contact_map, self._predictor)

    def model_scores(self, features: Array) -> dict[str, Array]:
        scores = {name: features[name] for name in TOTALS}
        return scores | {"linear": self._weights.linear(scores)}

    def residue_scores(self, features: Array) -> dict[str, Array]:
        scores = dict(zip(FEATURES, features["by_residue"].swapaxes(0, 1), strict=True))
        linear = self._weights.linear(scores).astype(np.float32)
        known = ~np.isnan(linear)
        for start, stop in pairwise(self._pool.target.slot_start):
            total, count = (
                uniform_filter1d(
                    np.nan_to_num(part[:, start:stop]).astype(float), _SMOOTHING, mode="constant"
                )
                for part in (linear, known)
            )
            linear[:, start:stop] = total / np.maximum(count, 1e-6)
        return scores | {"linear": np.where(known, linear, np.float32(np.nan))}

    def sources(self) -> dict[str, dict[str, str]]:
        found = zip(self._pool.entity_labels, self.expected, strict=True)
        return {label: own.sources for label, own in found if own.sources}

    def notes(self) -> list[str]:
        reason = [f"No built-in predictions: {self._unavailable}."] if self._unavailable else []
        return [*self._notes, *reason]
