"""Contact probabilities between two chains, from their sequences and their own CA traces.

No pose and no side chain is seen. From training/train_interchain.py.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Array
from .heads import Predicted, one_hot

_SHELLS = np.array([6.5, 8.0, 10.0, 13.0, 18.0])
_PATCHES = (6.0, 11.0)  # Å: the reach of the two averages over a residue's surroundings
_DISTANCES = np.array([0.0, 6, 10, 14, 19, 25, 33])
_FAR = 99.0


class ChainView(NamedTuple):
    """What the network sees of one chain. Arrays are numpy's, or PyTorch's in training."""

    embedding: Any
    features: Any  # (length, features)
    patches: Any  # (2, length, length): weights of the averages
    with_copy: Any  # (length, length, features): for contacts with a second copy of itself
    absent: Any  # (length,) 1 where no structure has the residue


def _shape_of(trace: Array) -> tuple[Array, Array, Array]:
    """Features of each residue, its distances to the others, and how alike they face outwards."""
    distance = np.nan_to_num(cdist(trace, trace), nan=_FAR)
    bent = np.nan_to_num(
        np.r_[
            trace[:1] - trace[1:2],
            2 * trace[1:-1] - trace[:-2] - trace[2:],
            trace[-1:] - trace[-2:-1],
        ]
    )
    filled = np.nan_to_num(trace - np.nanmean(trace, axis=0))
    side = bent / np.maximum(np.linalg.norm(bent, axis=1, keepdims=True), 1e-3)
    ahead = side @ filled.T > (side * filled).sum(axis=1)[:, None]
    crowd = [(distance < shell).sum(axis=1) / shell**2 * 5 for shell in _SHELLS]
    halves = [((distance < shell) & ahead).sum(axis=1) / shell**2 * 10 for shell in (9, 13)]
    near = distance < 14
    outward = filled - near @ filled / np.maximum(near.sum(axis=1, keepdims=True), 1)
    bulge = np.linalg.norm(outward, axis=1)
    outward /= np.maximum(bulge, 1e-3)[:, None]
    radius = np.linalg.norm(filled, axis=1)
    columns = [*crowd, *halves, bulge / 4, (outward * side).sum(axis=1), radius / radius.mean()]
    features = np.where(np.isnan(trace[:, :1]), np.nan, np.array(columns).T)
    return features, np.where(distance < _FAR, distance, np.nan), outward @ outward.T


def _mean(arrays: list[Array], otherwise: float) -> Array:
    count = sum(~np.isnan(array) for array in arrays)
    return np.where(count, sum(map(np.nan_to_num, arrays)) / np.maximum(count, 1), otherwise)


def view_of(sequence: str, predicted: Predicted, traces: Array, *, has_copy: bool) -> ChainView:
    """`traces` are (structures, length, 3) of this one chain, NaN where absent."""
    shapes = [_shape_of(trace) for trace in traces]
    shape, distance, facing = (
        _mean([s[n] for s in shapes], blank) for n, blank in enumerate((0, _FAR, 0))
    )
    size = len(sequence)
    from_end = np.minimum(np.arange(size), np.arange(size)[::-1])
    features = np.c_[
        shape, one_hot(sequence), predicted.states, predicted.buried, predicted.accessibility,
        np.exp(-from_end / 5), np.full(size, np.log(size / 150)),
    ]  # fmt: skip
    exposure = np.exp(-1.5 * shape[:, 6])  # the average runs over the surface, not the core
    patches = np.array([np.exp(-np.square(distance / reach)) * exposure for reach in _PATCHES])
    patches /= patches.sum(axis=2, keepdims=True) + 1e-6
    with_copy = np.zeros((0, 0, 0))
    if has_copy:
        # A predicted contact that the chain itself does not make may be one between copies.
        unmet = np.log(predicted.contacts + 1e-3) / 7 + 1
        spans = np.exp(-np.square((distance[:, :, None] - _DISTANCES) / 5))
        with_copy = np.dstack([spans, facing, unmet * (distance > 12), unmet * (distance <= 12)])
    absent = np.isnan(traces[:, :, 0]).all(axis=0)
    parts = (predicted.embedding, features, patches, with_copy, absent)
    return ChainView(*(np.asarray(part, np.float32) for part in parts))


def pair_logits(weights: Mapping[str, Any], first: ChainView, second: ChainView | None) -> Any:
    """`second` is None for a second copy of the first. Written for numpy and PyTorch alike."""

    def encode(chain: ChainView) -> Any:
        x = chain.embedding @ weights["embedding"] + chain.features @ weights["features"]
        x = (x + weights["bias"][0]).clip(min=0)
        for step in range(2):
            near, wide = chain.patches @ x
            own = weights["mixing"][step]
            mixed = x @ own[0] + near @ own[1] + wide @ own[2] + x.mean(0) @ own[3]
            x = x + (mixed + weights["bias"][1 + step]).clip(min=0)
        out = x @ weights["out"][int(second is None)]
        return out[:, 0] - 30 * chain.absent, out[:, 1:]

    own, vectors = encode(first)
    other, partners = (own, vectors) if second is None else encode(second)
    logits = own[:, None] + other + (vectors * weights["signs"]) @ partners.T
    return logits + first.with_copy @ weights["with_copy"] if second is None else logits


def probabilities(
    weights: Mapping[str, Array], first: ChainView, second: ChainView | None
) -> Array:
    """The network says where an interface lies; its usual size makes that a probability."""
    logits = pair_logits(weights, first, second) * weights["sharpness"]
    share = np.exp(logits - logits.max())
    return -np.expm1(-weights["contacts"][int(second is None)] * share / share.sum())
