"""Damages each kind of input at random, and lists what ends in anything but a PoolqaError.

python tests/mutating.py ROUNDS [FIRST_SEED]

With NUMBA_BOUNDSCHECK=1 and a NUMBA_CACHE_DIR of its own, a bad index in a kernel is listed too.
"""

import io
import json
import random
import re
import shutil
import sys
import tempfile
import traceback
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from builders import cif_text, complex_of, hetatm, noisy, pdb_text, write
from qa_engine import (
    PoolqaError,
    assess,
    compare,
    evaluate,
    load_labelled,
    load_pool,
    load_pools,
    read_results,
    write_results,
)
from qa_engine.scores.single_model import read_weights

TRIMER = [
    replace(chain, bfactors=np.linspace(50, 90, len(chain.sequence)))
    for chain in complex_of(A=16, B=16, C=12)
]
SIZE = 44
WORDS = (
    *b"0 -1 1e39 99999999999999999999 9999.999 nan inf null true [] {} [[1]] . ? A".split(),
    *(b"", b'"x"', b"\n", b"\0", b"\xff", b"\nTER\n", b"\nEND\n", b"\nMODEL 2\n", b"9" * 5000),
)


def damaged(content, chance):
    for _ in range(chance.choice((1, 1, 2, 5))):
        lines, at = content.split(b"\n"), chance.randrange(len(content) + 1)
        first, last = sorted(chance.randrange(len(lines) + 1) for _ in range(2))
        words = list(re.finditer(rb"[\w.-]+|\[[^\[\]]*\]", content))
        match chance.randrange(8):
            case 0:
                content = content[:at]
            case 1:
                content = content[:at] + chance.randbytes(1) + content[at + 1 :]
            case 2:
                content = b"\n".join(lines[:first] + lines[last:])
            case 3:
                content = b"\n".join(lines[:last] + lines[first:])
            case 4 if words:  # everywhere, and as wide, so that columns stay in place
                old, new = (chance.choice(words)[0] for _ in range(2))
                content = content.replace(old, new.rjust(len(old))[: len(old)])
            case _ if words:
                word = chance.choice(words)
                new = chance.choice(WORDS).rjust(len(word[0]))
                content = content[: word.start()] + new + content[word.end() :]
    return content


def npz(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def lay_out(root):
    """Sound inputs of every kind."""
    models = [noisy(TRIMER, 0.5, seed) for seed in range(3)]
    ligand = hetatm("ZN", "ZN", "L", 1, (0, 0, 0))
    a, _, c = (chain.sequence for chain in TRIMER)
    table = np.full((SIZE, SIZE), 0.5).tolist()
    full = {
        "pae": table,
        "contact_probs": table,
        "token_chain_ids": [chain.id for chain in TRIMER for _ in chain.sequence],
        "token_res_ids": [int(n) for chain in TRIMER for n in chain.numbers],
    }
    summary = {"ptm": 0.8, "iptm": 0.7, "ranking_score": 0.7, "chain_pair_iptm": [[0.5] * 3] * 3}
    rows = list(enumerate(a, 1))
    files = {
        "pool/plain.pdb": pdb_text(models[0]) + ligand,
        "pool/fold_x_model_0.cif": cif_text(models[1]),
        "pool/fold_x_full_data_0.json": json.dumps(full),
        "pool/fold_x_summary_confidences_0.json": json.dumps(summary),
        "pool/j_model_0.pdb": pdb_text(models[2]),
        "pool/pae_j_model_0.npz": npz(pae=np.array(table)),
        "pool/ranked_0.pdb": pdb_text(noisy(TRIMER, 0.5, 3)),
        "pool/ranking_debug.json": '{"iptm+ptm": {"model_1": 0.5}, "order": ["model_1"]}',
        "ensemble.pdb": "".join(f"MODEL {n}\n{pdb_text(m)}" for n, m in enumerate(models, 1)),
        "known.pdb": pdb_text(TRIMER),
        "target.fasta": f">a\n{a}\n>b\n{a}\n>c\n{c}\n",
        "map.rr": "PFRMAT RR\nMODEL 1\nA1 C3 0 8 0.9\nA16 C12 0 8 0.5\nEND\n",
        "map.htxt": ("0.25 " * 12 + "\n") * 16,
        "map.npz": npz(contacts=np.full((16, 12), 0.25)),
        "given/a.ss2": "".join(f"{n} {letter} H 0.1 0.8 0.1\n" for n, letter in rows),
        "given/a.horiz": f"Pred: {'C' * 16}\n  AA: {a}\n",
        "given/a.solv": "".join(f"{n} {letter} 0.4\n" for n, letter in rows),
        "given/a.rr": f"{a}\n1 9 0 8 0.9\n2 16 0 8 0.5\n",
        "given/c.acc": f">c\n{c}\n{'e-' * 6}\n",
        "given/c.npz": npz(dist=np.full((12, 12, 37), 0.02, np.float32)),
        "weights.json": read_weights(None).as_json(""),
        "table.csv": "model,pss,icps,true_tm\na,0.1,0.3,0.2\nb,0.5,0.2,0.6\nc,0.7,0.4,0.9\n",
        "region.txt": "A:2-14,C",
    }
    for name, content in files.items():
        write(root / name, content)
    shutil.make_archive(root / "packed", "zip", root / "pool")
    shutil.make_archive(root / "packed", "gztar", root / "pool")
    write_results(assess(load_pool(root / "pool")), root / "results")


def use(root, name):
    """Whatever reads the file `name`."""
    match name.partition("/")[0]:
        case "pool" | "ensemble.pdb" | "packed.zip" | "packed.tar.gz" as top:
            write_results([assess(pool) for pool in load_pools(root / top)], root / "out")
        case "known.pdb":
            compare(load_pool(root / "pool"), root / name)
        case "target.fasta":
            assess(load_pool(root / "pool", fasta=root / name))
        case "region.txt":
            assess(load_pool(root / "pool", region=(root / name).read_text("latin-1")))
        case "map.rr" | "map.htxt" | "map.npz":
            assess(load_pool(root / "pool"), contacts=root / name, only="icps")
        case "given":
            assess(load_pool(root / "pool"), predictions=root / "given", only="linear")
        case "weights.json":
            assess(load_pool(root / "pool"), weights=root / name)
        case "table.csv":
            evaluate(load_labelled([root / name]))
        case "results":
            read_results(root / "results")


def main(rounds, first_seed=0):
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", ".*Cannot cache")  # numba's, when it does not optimise
    faults = {}
    with tempfile.TemporaryDirectory() as temporary:
        lay_out(root := Path(temporary))
        files = [path for path in sorted(root.rglob("*")) if path.is_file()]
        for path in files:
            name, sound = path.relative_to(root).as_posix(), path.read_bytes()
            use(root, name)
            for seed in range(first_seed, first_seed + rounds):
                path.write_bytes(damaged(sound, random.Random(f"{name}{seed}")))
                try:
                    use(root, name)
                except PoolqaError:
                    pass
                except Exception as error:
                    ours = [
                        f for f in traceback.extract_tb(error.__traceback__) if "qa_engine" in f[0]
                    ]
                    place = f"{Path(ours[-1].filename).name}:{ours[-1].lineno}"
                    faults.setdefault((place, type(error)), f"{name} {seed} {place} {error!r:.150}")
            path.write_bytes(sound)
    print(*faults.values(), f"{len(files) * rounds} inputs, {len(faults)} faults", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
