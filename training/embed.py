"""Embed every training and test sequence: python training/embed.py MODEL_FOLDER WORK_FOLDER"""

import hashlib
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from natives import structures, table
from qa_engine.predictions.esm import Embedding, Esm
from qa_engine.work import available_cores


def path_of(folder, sequence):
    return Path(folder, hashlib.sha256(sequence.encode()).hexdigest()[:20] + ".npz")


def stored(folder, sequence):
    with np.load(path_of(folder, sequence)) as arrays:
        return Embedding(*(arrays[name].astype(np.float32) for name in Embedding._fields))


def test_set(name):
    return table(name).query("similar_to_training == 'no'")


def main(model, folder, archives=("chains", "complexes")):
    sequences = [c.sequence for _, s in structures(archives[0]) for c in s.chains]
    sequences += [
        sequence for name in ("cb513", "ts115") for sequence in test_set(name)["sequence"]
    ]
    sequences += [
        c.sequence for name in archives[1:] for _, s in structures(name) for c in s.chains
    ]
    esm = Esm(Path(model))
    Path(folder).mkdir(exist_ok=True)

    def embed(sequence):
        if not path_of(folder, sequence).exists():
            arrays = {
                name: a.astype(np.float16) for name, a in esm.embed(sequence)._asdict().items()
            }
            np.savez(path_of(folder, sequence), **arrays)

    with threadpool_limits(1), ThreadPoolExecutor(available_cores()) as threads:
        list(threads.map(embed, dict.fromkeys(sequences)))


if __name__ == "__main__":
    main(*sys.argv[1:3])
