"""Train the inter-chain contact predictor, and test it on held-back clusters.

    python training/train_interchain.py WORK_FOLDER

WORK_FOLDER is from embed.py; run train_heads.py first. Needs PyTorch.
"""

import sys
from itertools import combinations
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from embed import stored
from natives import is_held_back, structures, table
from qa_engine.files import PARAMETERS
from qa_engine.predictions import heads
from qa_engine.predictions.interchain import ChainView, pair_logits, probabilities, view_of
from qa_engine.reading.entities import Entity
from train_heads import as_singles, train

WIDTH, RANK = 32, 6
FEWEST_CONTACTS = 10


class Pair(NamedTuple):
    first: ChainView
    second: ChainView | None
    contacts: np.ndarray
    traces: tuple[np.ndarray, np.ndarray]
    cluster: list[int]


def pairs_of(folder):
    weights = as_singles(dict(np.load(PARAMETERS / "heads.npz")))
    clusters = table("complexes").set_index("id")["clusters"]
    training, held_back = [], []
    for id, structure in structures("complexes"):
        own = [int(cluster) for cluster in clusters[id].split(",")]
        # One held-back chain keeps the whole complex out of training.
        into = held_back if any(map(is_held_back, own)) else training
        predicted = {
            c.sequence: heads.predict(weights, c.sequence, stored(folder, c.sequence))
            for c in structure.chains
        }
        for a, b in combinations(structure.chains, 2):
            placement = Entity.of(a).place(b)
            is_copy, trace = placement.matches > 0.9 * min(len(a), len(b)), b.anchors
            if is_copy:
                trace = np.full_like(a.anchors, np.nan)
                trace[placement.positions[placement.positions >= 0]] = b.anchors[
                    placement.positions >= 0
                ]
            contacts = cdist(a.anchors, trace) < 8
            if contacts.sum() >= FEWEST_CONTACTS and min(len(a), len(b)) > 4:
                first = view_of(
                    a.sequence, predicted[a.sequence], a.anchors[None], has_copy=is_copy
                )
                second = (
                    None
                    if is_copy
                    else view_of(b.sequence, predicted[b.sequence], trace[None], has_copy=False)
                )
                # A test pair has no chain of a cluster that was trained on.
                into.append(Pair(first, second, contacts, (a.anchors, trace), own))
    seen = {cluster for pair in training for cluster in pair.cluster}
    return training, [pair for pair in held_back if seen.isdisjoint(pair.cluster)]


def fit(pairs, epochs=14):
    first = pairs[0].first
    shapes = {
        "embedding": ((first.embedding.shape[1], WIDTH), 0.003),
        "features": ((first.features.shape[1], WIDTH), 0.15),
        "bias": ((3, WIDTH), 0.01),
        "mixing": ((2, 4, WIDTH, WIDTH), 0.08),
        "out": ((2, WIDTH, 1 + RANK), 0.03),
        "with_copy": ((10,), 0.01),
    }
    network = torch.nn.ParameterDict(
        {k: torch.randn(shape) * size for k, (shape, size) in shapes.items()}
    )
    network["out"].data[1] = network["out"].data[0]
    signs = torch.tensor(
        [1.0, -1.0] * (RANK // 2)
    )  # like attracts like in some ways, repels in others

    def effective():
        # The embedding has most of the parameters and overfits first; the others need larger steps.
        return {
            **network,
            "signs": signs,
            "embedding": network["embedding"] * 0.3,
            "with_copy": network["with_copy"] * 5,
        }

    def tensors(view):
        view = view and ChainView(*map(torch.from_numpy, view))
        return view and view._replace(embedding=torch.nn.functional.dropout(view.embedding, 0.5))

    def loss_of(batch):
        loss = 0
        for pair in batch:
            logits = pair_logits(effective(), tensors(pair.first), tensors(pair.second))
            loss = loss + logits.logsumexp((0, 1)) - logits[torch.from_numpy(pair.contacts)].mean()
        return loss

    train(network, pairs, loss_of, epochs=epochs, rate=3e-3, batch=4)
    return {name: value.detach().numpy() for name, value in effective().items()}


def decoy_contacts(pair, random, count=40):
    """The second chain slid in from a random side until it touches with about the native's size."""
    first, second = (trace - np.nanmean(trace, axis=0) for trace in pair.traces)
    decoys = []
    for turn in Rotation.random(400, random_state=random):
        moved, way = (
            turn.apply(np.nan_to_num(second)),
            Rotation.random(random_state=random).apply([1, 0, 0]),
        )
        along = (first @ way)[:, None] - moved @ way
        across = np.maximum(cdist(first, moved, "sqeuclidean") - along**2, 0)
        across[:, np.isnan(second[:, 0])] = np.inf
        touch = (along + np.sqrt(np.maximum(64 - across, 0)))[across < 64]
        if len(touch) > pair.contacts.sum():
            shift = np.sort(touch)[-pair.contacts.sum()]
            decoys.append((across + (along - shift) ** 2) <= 64)
        if len(decoys) == count:
            break
    return decoys


def evaluate(weights, pairs):
    random, rows = np.random.default_rng(0), []
    for pair in pairs:
        ours = probabilities(weights, pair.first, pair.second)
        exposure = [
            np.exp(-view.features[:, 6]) for view in (pair.first, pair.second or pair.first)
        ]
        surface, decoys = np.outer(*exposure), decoy_contacts(pair, random)
        row = [pair.second is None, ours.sum() / pair.contacts.sum()]
        for scores in (ours, surface):
            row.append(pair.contacts.ravel()[np.argsort(-scores.ravel())[:50]].mean())
            row.append(
                100 * np.mean([scores[pair.contacts].mean() > scores[d].mean() for d in decoys])
            )
        rows.append(row)
    rows = np.array(rows)
    for name, part in (
        ("all", rows),
        ("homo", rows[rows[:, 0] == 1]),
        ("hetero", rows[rows[:, 0] == 0]),
    ):
        _, _, precision, percentile, base_precision, base_percentile = part.mean(axis=0)
        print(
            f"{name} ({len(part)} pairs): "
            f"top-50 precision {precision:.3f} (surface {base_precision:.3f}), "
            f"native's percentile {percentile:.1f} (surface {base_percentile:.1f})"
        )
    p = np.concatenate([probabilities(weights, pair.first, pair.second).ravel() for pair in pairs])
    touching = np.concatenate([pair.contacts.ravel() for pair in pairs])
    band = np.digitize(p, [0.001, 0.003, 0.01, 0.03, 0.1])
    print(
        "predicted, observed:",
        *(f"{p[band == n].mean():.4f} {touching[band == n].mean():.4f};" for n in np.unique(band)),
    )


def calibration(weights, pairs):
    """The sharpness that best fits pairs which the network was not trained on."""

    def loss(sharpness):
        logits = [sharpness * pair_logits(weights, pair.first, pair.second) for pair in pairs]
        return sum(
            np.logaddexp.reduce(x.ravel()) - x[pair.contacts].mean()
            for x, pair in zip(logits, pairs, strict=True)
        )

    return min(np.arange(0.4, 1.25, 0.05), key=loss)


def main(folder):
    np.random.seed(0)
    torch.manual_seed(0)
    training, held_back = pairs_of(folder)
    print(len(training), "training pairs", flush=True)
    inner = [min(pair.cluster) % 4 == 0 for pair in training]
    trial = fit([pair for pair, out in zip(training, inner, strict=True) if not out])
    sharpness = calibration(trial, [pair for pair, out in zip(training, inner, strict=True) if out])
    sizes = [
        np.mean([p.contacts.sum() for p in training if (p.second is None) == copy])
        for copy in (False, True)
    ]
    weights = as_singles(
        fit(training) | {"sharpness": np.array(sharpness), "contacts": np.array(sizes)}
    )
    print(f"sharpness {sharpness:.2f}")
    np.savez_compressed(PARAMETERS / "interchain.npz", **weights)
    evaluate(weights, held_back)


if __name__ == "__main__":
    main(sys.argv[1])
