"""Train the heads for secondary structure, burial and contacts, and test them.

    python training/train_heads.py WORK_FOLDER [OUT.npz]

WORK_FOLDER is from embed.py. Needs PyTorch. Labels come from our DSSP and accessibility kernels.
"""

import sys

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import nn
from torch.nn import functional

from embed import stored, test_set
from natives import is_held_back, structures, table
from qa_engine.files import PARAMETERS
from qa_engine.geometry.burial import BURIED
from qa_engine.geometry.protein import Protein
from qa_engine.predictions import heads

CROP = 96


class Network(nn.Module):
    def __init__(self, name, inputs, width, outputs, taps, dropout):
        super().__init__()
        convolution = nn.Conv1d if name == "residue" else nn.Conv2d
        self.first, self.last = convolution(inputs, width, 1), convolution(width, outputs, 1)
        self.blocks = nn.ModuleList(
            convolution(width, width, taps, dilation=d, padding="same")
            for d in heads.DILATIONS[name]
        )
        self.drop = nn.Dropout(dropout)

    def forward(self, x):
        x = self.first(self.drop(x.movedim(-1, 1))).relu()
        for block in self.blocks:
            x = x + block(self.drop(x)).relu()
        return self.last(self.drop(x)).movedim(1, -1)


def train(network, examples, loss_of, epochs, rate, batch):
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05)
    steps = epochs * -(-len(examples) // batch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=steps, pct_start=0.1
    )
    for _ in range(epochs):
        order = np.random.permutation(len(examples))
        for start in range(0, len(order), batch):
            optimiser.zero_grad()
            loss_of([examples[n] for n in order[start : start + batch]]).backward()
            optimiser.step()
            schedule.step()


def weights_of(name, network):
    return {
        f"{name}.{key}": value.numpy().astype(np.float16)
        for key, value in network.state_dict().items()
    }


def as_singles(weights):
    return {name: value.astype(np.float32) for name, value in weights.items()}


def train_residues(chains, folder):
    examples = [
        (
            torch.tensor(heads.residue_inputs(sequence, stored(folder, sequence))),
            torch.tensor(states).long(),
            torch.tensor(area).float(),
        )
        for sequence, states, area, _ in chains
    ]
    network = Network("residue", examples[0][0].shape[1], 96, 5, 7, 0.25)

    def loss_of(batch):
        loss = 0
        for inputs, states, area in batch:
            out = network(inputs[None])[0]
            burial = torch.stack([(area < BURIED).float(), area.clip(max=1)], dim=1)
            loss = loss + functional.cross_entropy(out[:, :3], states, reduction="sum")
            loss = loss + functional.binary_cross_entropy_with_logits(
                out[:, 3:], burial, reduction="sum"
            )
        return loss / 1000

    train(network, examples, loss_of, epochs=12, rate=3e-3, batch=6)
    return weights_of("residue", network)


def train_contacts(chains, folder, weights):
    def inputs_of(sequence):
        embedding = stored(folder, sequence)
        return heads.contact_inputs(
            embedding, *heads.predict_residues(weights, sequence, embedding)[:2]
        )

    examples = [
        (inputs_of(sequence).astype(np.float16), contacts) for sequence, *_, contacts in chains
    ]
    network = Network("contact", examples[0][0].shape[2], 24, 1, 3, 0.0)

    def loss_of(batch):
        ((inputs, contacts),) = batch
        crop = tuple(
            slice(at, at + CROP) for at in np.random.randint(0, max(len(inputs) - CROP, 0) + 1, 2)
        )
        out = network(torch.tensor(inputs[crop]).float()[None])[0, :, :, 0]
        return functional.binary_cross_entropy_with_logits(
            out, torch.tensor(contacts[crop]).float()
        )

    train(network, examples, loss_of, epochs=4, rate=4e-3, batch=1)
    return weights_of("contact", network)


def top_precision(scores, contacts):
    i, j = np.triu_indices(len(scores), 6)
    return contacts[i, j][np.argsort(-scores[i, j])[: len(scores)]].mean()


def main(folder, out=PARAMETERS / "heads.npz"):
    np.random.seed(0)
    torch.manual_seed(0)
    clusters = table("chains").set_index("id")["cluster"]
    training, held_back = [], []
    for id, structure in structures("chains"):
        protein, sequence = Protein.of(structure), structure.chains[0].sequence
        if len(structure.chains) == 1:
            touching = cdist(protein.beta(), protein.beta()) < 8
            labelled = (sequence, protein.secondary_structure(), protein.accessibility(), touching)
            (held_back if is_held_back(clusters[id]) else training).append(labelled)
    weights = train_residues(training, folder)
    for name in ("cb513", "ts115"):
        right = [
            heads.predict_residues(as_singles(weights), row.sequence, stored(folder, row.sequence))[
                0
            ].argmax(axis=1)
            == np.array(["CHE".index(state) for state in row.ss3])
            for row in test_set(name).itertuples()
        ]
        print(f"{name}: Q3 {np.concatenate(right).mean():.3f} on {len(right)} chains", flush=True)
    weights |= train_contacts(training, folder, as_singles(weights))
    np.savez_compressed(out, **weights)

    burial, precision = [], []
    for sequence, _, area, touching in held_back:
        embedding = stored(folder, sequence)
        found = heads.predict(as_singles(weights), sequence, embedding)
        burial += list((found.buried > 0.5) == (area < BURIED))
        precision.append(
            [top_precision(s, touching) for s in (found.contacts, embedding.contacts.sum(axis=2))]
        )
    ours, plain = np.mean(precision, axis=0)
    print(
        f"{len(held_back)} held-back chains: burial {np.mean(burial):.3f}, "
        f"top-L {ours:.3f} (ESM's own head {plain:.3f})"
    )


if __name__ == "__main__":
    main(*sys.argv[1:3])
