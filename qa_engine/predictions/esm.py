"""The ESM-2 protein language model (Lin et al. 2023), run with numpy."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file
from scipy.special import erf

from ..arrays import Array
from ..errors import PoolqaError

MAX_LENGTH = 1022  # residues that the model was trained on
_START, _END, _UNKNOWN = 0, 2, 24
_TOKENS = {letter: token for token, letter in enumerate("LAGVSERTIDPKQNFYMHWCXBUZO", 4)}
# Training zeroed masked tokens and scaled the rest up; with none masked, that is undone.
_UNMASKED = np.float32(1 - 0.15 * 0.8)


class Embedding(NamedTuple):
    residues: Array  # (length, width)
    contacts: Array  # (length, length, layers): each layer's share of the contact head's logit


class Esm:
    def __init__(self, folder: Path) -> None:
        """`folder` holds config.json and model.safetensors, as on Hugging Face."""
        try:
            config = json.loads((folder / "config.json").read_bytes())
            self.layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
            stored = load_file(folder / "model.safetensors")
            self._weights = {name.removeprefix("esm."): value for name, value in stored.items()}
            self._contact = self._weights["contact_head.regression.weight"].reshape(self.layers, -1)
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise PoolqaError(f"{folder} holds no ESM-2 model: {error}") from error
        self.width = len(self._weights["encoder.emb_layer_norm_after.bias"])
        self.contact_bias = float(self._weights["contact_head.regression.bias"][0])

    def _linear(self, name: str, x: Array) -> Array:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, name: str, x: Array) -> Array:
        x = x - x.mean(axis=-1, keepdims=True)
        x /= np.sqrt(np.square(x).mean(axis=-1, keepdims=True) + np.float32(1e-5))
        return x * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]

    def embed(self, sequence: str) -> Embedding:
        tokens = [_START, *(_TOKENS.get(letter, _UNKNOWN) for letter in sequence), _END]
        x = self._weights["embeddings.word_embeddings.weight"][tokens] * _UNMASKED
        size, half = len(tokens), x.shape[1] // self._heads // 2
        # The checkpoint's frequencies are rounded, and the model was trained with those.
        frequencies = self._weights["encoder.layer.0.attention.self.rotary_embeddings.inv_freq"]
        angles = np.outer(np.arange(size), frequencies)
        cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)

        def rotated(heads: Array) -> Array:
            a, b = heads[..., :half], heads[..., half:]
            return np.concatenate([a * cos - b * sin, b * cos + a * sin], axis=-1)

        contacts = []
        for layer in range(self.layers):
            name = f"encoder.layer.{layer}"
            normal = self._norm(f"{name}.attention.LayerNorm", x)
            query, key, value = (
                self._linear(f"{name}.attention.self.{part}", normal)
                .reshape(size, self._heads, -1)
                .transpose(1, 0, 2)
                for part in ("query", "key", "value")
            )
            attention = rotated(query * np.float32((2 * half) ** -0.5)) @ rotated(key).transpose(
                0, 2, 1
            )
            attention -= attention.max(axis=-1, keepdims=True)
            np.exp(np.maximum(attention, -60, out=attention), out=attention)  # no slow denormals
            attention /= attention.sum(axis=-1, keepdims=True)
            contacts.append(_contact_share(attention, self._contact[layer]))
            mixed = (attention @ value).transpose(1, 0, 2).reshape(size, -1)
            x = x + self._linear(f"{name}.attention.output.dense", mixed)
            hidden = self._linear(f"{name}.intermediate.dense", self._norm(f"{name}.LayerNorm", x))
            hidden *= np.float32(0.5) + np.float32(0.5) * erf(hidden * np.float32(0.5**0.5))
            x = x + self._linear(f"{name}.output.dense", hidden)
        return Embedding(
            self._norm("encoder.emb_layer_norm_after", x)[1:-1], np.stack(contacts, axis=-1)
        )


def _contact_share(attention: Array, weights: Array) -> Array:
    """The weighted sum over heads of symmetrised attention, less its average product."""
    inner = attention[:, 1:-1, 1:-1]
    sums = inner.sum(axis=1) + inner.sum(axis=2)
    weighted = np.tensordot(weights, attention, 1)[1:-1, 1:-1]
    return weighted + weighted.T - (sums.T * (weights / sums.sum(axis=1))) @ sums
