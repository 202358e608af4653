"""CPU time against other programs, in one run. Each peer is optional.

python benchmarks/peers.py --usalign PROGRAM --foldseek PROGRAM --ipsae ipsae.py
    --mkdssp mkdssp --voromqa voronota-voromqa
"""

import argparse
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

# Idle BLAS threads spin, which would count as CPU time on both sides.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["POOLQA_CACHE_GB"] = "0"

import gemmi

from measuring import DATA, cpu_of_command, seconds, unpack
from qa_engine import assess, load_pool
from qa_engine.geometry.contacts import PlacedAtoms
from qa_engine.geometry.tm_score import TMScorer
from qa_engine.reading.confidence import read_confidence
from qa_engine.reading.models import structure_of
from qa_engine.scores.confidence import chain_pair_scores
from qa_engine.scores.from_sequence import FromSequence
from qa_engine.scores.pairwise import Pairwise
from qa_engine.work import Workers

USALIGN_PAIRS = {
    "H1140": 30,
    "T1119o": 30,
    "H1036": 6,
    "CASP13_T0980s1": 200,
    "T234": 6,
    "CASP12_T0912D1": 30,
}


def report(what, theirs, ours):
    print(
        f"{what:48} peer {theirs:9.4g} s   poolqa {ours:9.4g} s   {theirs / ours:10,.1f}x",
        flush=True,
    )


def usalign(program, folder):
    for name, count in USALIGN_PAIRS.items():
        pool, choose = load_pool(unpack(name, folder)), random.Random(0)
        files = [model.source for model in pool.models]
        theirs = sum(
            cpu_of_command(program, "-mm", 1, "-ter", 1, *choose.sample(files, 2))
            for _ in range(count)
        )
        ours = seconds(
            lambda p=pool: Pairwise(p, TMScorer.of(p.target, p.anchors), Workers(1), mappings=True)
        )
        report(
            f"US-align, a pair of {name}", theirs / count, ours / (len(pool) * (len(pool) - 1) / 2)
        )


def foldseek(program, folder):
    models = unpack("H1140", folder)
    theirs = cpu_of_command(
        program, "easy-multimersearch", models, models, folder / "hits", folder / "work"
    )
    ours = seconds(lambda: assess(load_pool(models, threads=1), only="pss", threads=1))
    report("Foldseek-Multimer, H1140 from files to matrix", theirs, ours)


def ipsae(script, folder):
    shutil.unpack_archive(DATA / "predictors/ipsae_examples.tar.xz", folder)
    for model in sorted((folder / "Example").glob("*model_*.[cp][id][fb]")):
        files = [model, *(folder / "Example").glob("*.json")]
        side = load_pool(files).models[0].origin.matrices[0].path

        def score(files=files):
            pool = load_pool(files, threads=1)
            structure = structure_of(pool.models[0])
            found = read_confidence(pool.models[0], structure, ["pae"])
            chain_pair_scores(
                PlacedAtoms(pool.target, pool.residues[0], structure), found, pool.target.slot
            )

        theirs = sum(cpu_of_command(sys.executable, script, side, model, 10, 10) for _ in range(3))
        report(f"IPSAE, {model.name[:30]}", theirs / 3, seconds(score, repeats=15))


def six_features(peer, folder, command):
    pool = load_pool(unpack("H1140", folder))
    meter = FromSequence(pool, [], None, None, Workers(1)).meter(predict=True)
    theirs = ours = 0
    for number, model in enumerate(pool.models[::26]):
        structure = gemmi.read_pdb(model.source, max_line_length=76)
        # mkdssp needs a header, and a cell that gemmi writes.
        text = "HEADER    MODEL\n" + structure.make_pdb_string(gemmi.PdbWriteOptions(minimal=True))
        (folder / "model.pdb").write_text(text)
        theirs += cpu_of_command(*command, folder / "model.pdb") / 5
        ours += (
            seconds(
                lambda n=26 * number, m=model: meter.measure(
                    PlacedAtoms(pool.target, pool.residues[n], structure_of(m))
                )
            )
            / 5
        )
    report(f"{peer} and our six features, a model of H1140", theirs, ours)


def mkdssp(program, folder):
    six_features("mkdssp", folder, [program, "--output-format", "dssp"])


def voromqa(program, folder):
    six_features("VoroMQA", folder, [program, "-i"])


def reading(folder):
    shutil.unpack_archive(DATA / "predictors/chai1_local.tar.xz", folder / "chai1_local")
    for place in (
        *(unpack(n, folder) for n in ("H1140", "H1036", "CASP13_T0980s1")),
        folder / "chai1_local",
    ):
        files = [model.source for model in load_pool(place).models]

        def with_gemmi(files=files):
            for file in files:
                gemmi.read_structure(file) if file.endswith(".cif") else gemmi.read_pdb(
                    file, max_line_length=76
                )

        report(
            f"gemmi, reading {place.name}",
            seconds(with_gemmi),
            seconds(lambda p=place: load_pool(p, threads=1)),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    peers = (usalign, foldseek, ipsae, mkdssp, voromqa)
    for peer in peers:
        parser.add_argument(f"--{peer.__name__}", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        reading(Path(temporary))
        for peer in peers:
            if program := getattr(options, peer.__name__):
                peer(program, Path(temporary))
