"""The small networks on top of ESM-2, from training/train_heads.py."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ..arrays import Array
from ..geometry.protein import LETTERS, residue_kinds
from .esm import Embedding

DILATIONS = {"residue": (1, 2), "contact": (1, 2, 4, 1)}  # of each network's residual blocks


class Predicted(NamedTuple):
    states: Array  # (length, 3): probabilities of coil, helix, strand
    buried: Array  # probability
    accessibility: Array  # relative
    contacts: Array  # (length, length) probabilities, CB within 8 Å
    embedding: Array  # (length, width)


def one_hot(sequence: str) -> Array:
    return np.eye(len(LETTERS) + 1, dtype=np.float32)[residue_kinds(sequence)]


def residue_inputs(sequence: str, embedding: Embedding) -> Array:
    return np.c_[embedding.residues, one_hot(sequence)]


def contact_inputs(embedding: Embedding, states: Array, buried: Array) -> Array:
    index = np.arange(len(buried), dtype=np.float32)
    separation = np.abs(index - index[:, None])[:, :, None]
    own = np.c_[states[:, 1:], buried].astype(np.float32)
    logits = np.concatenate(
        [embedding.contacts, embedding.contacts.sum(axis=2, keepdims=True)], axis=2
    )
    pairs = (np.log1p(separation) / 3, separation < 6, own + own[:, None], own * own[:, None])
    return np.concatenate([np.arcsinh(4 * logits), *pairs], axis=2, dtype=np.float32)


def _convolve(x: Array, weight: Array, bias: Array, dilation: int) -> Array:
    """Channels last, over one axis or two, padded with zeros. `weight` is as PyTorch keeps it."""
    taps, size = weight.shape[2:], len(x)
    margin = dilation * (taps[0] // 2)
    padded = np.pad(x, [(margin, margin)] * len(taps) + [(0, 0)])
    out = np.broadcast_to(bias, (*x.shape[:-1], len(bias))).copy()
    for tap in product(*map(range, taps)):
        window = padded[tuple(slice(t * dilation, t * dilation + size) for t in tap)]
        out += window @ np.ascontiguousarray(weight.T[tap[::-1]])
    return out


def _network(weights: Mapping[str, Array], name: str, x: Array) -> Array:
    def layer(part: str, x: Array, dilation: int = 1) -> Array:
        return _convolve(
            x, weights[f"{name}.{part}.weight"], weights[f"{name}.{part}.bias"], dilation
        )

    x = layer("first", x).clip(min=0)
    for number, dilation in enumerate(DILATIONS[name]):
        x += layer(f"blocks.{number}", x, dilation).clip(min=0)
    return layer("last", x)


def predict_residues(
    weights: Mapping[str, Array], sequence: str, embedding: Embedding
) -> tuple[Array, Array, Array]:
    out = _network(weights, "residue", residue_inputs(sequence, embedding))
    return softmax(out[:, :3], axis=1), expit(out[:, 3]), expit(out[:, 4])


def predict(weights: Mapping[str, Array], sequence: str, embedding: Embedding) -> Predicted:
    states, buried, accessibility = predict_residues(weights, sequence, embedding)
    logits = _network(weights, "contact", contact_inputs(embedding, states, buried))[:, :, 0]
    return Predicted(
        states, buried, accessibility, expit((logits + logits.T) / 2), embedding.residues
    )
