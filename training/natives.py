"""The experimental structures that everything here is trained on, and how they are split.

Coordinates are from the Protein Data Bank (CC0), by way of arronelab/PDownB, bibip-impmc/mypmfs,
Docking Benchmark 5.5, DIPS and SKEMPI 2.0. The test sets are CB513 (Cuff and Barton 1999) and TS115
(Yang et al. 2018).
"""

import tarfile
from pathlib import Path

import pandas as pd

from qa_engine.reading.structure import parse

DATA = Path(__file__).parent.parent.parent / "shared" / "data"


def table(name):
    return pd.read_csv(DATA / "natives" / f"{name}.tsv", sep="\t", dtype={"clusters": str})


def texts(name):
    with tarfile.open(DATA / "natives" / f"{name}.tar.xz") as archive:
        for member in archive:
            if member.isfile():
                yield Path(member.name).stem, archive.extractfile(member).read()


def structures(name):
    return ((id, parse(text).models[0]) for id, text in texts(name))


def is_held_back(cluster):
    """A fifth of the sequence clusters, the same in both archives, is never trained on."""
    return int(cluster) % 5 == 0
