"""What the benchmarks share."""

import resource
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from qa_engine.reading.models import structure_of
from qa_engine.reading.writing import mmcif_text

DATA = Path(__file__).parent.parent.parent / "shared" / "data"


def cpu_of_command(*command, **options):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    subprocess.run(list(map(str, command)), check=True, capture_output=True, **options)
    return used() - before


def seconds(function, clock=time.process_time, repeats=5):
    """The median, after one call that loads the compiled kernels."""
    times = []
    for _ in range(repeats + 1):
        start = clock()
        function()
        times.append(clock() - start)
    return float(np.median(times[1:]))


def unpack(name, folder):
    shutil.unpack_archive(next(DATA.glob(f"*/{name}/models.tar.xz")), folder / name)
    return folder / name


def write_shaken(pool, folder, count, shift, degrees):
    """Copies of a pool's models, each chain moved at random and the chains' order shuffled."""
    random = np.random.default_rng(0)
    folder.mkdir()
    structures = [structure_of(model) for model in pool.models[:count]]
    for number in range(count):
        structure = structures[number % len(structures)]
        xyz = structure.xyz.copy()
        for chain in structure.chains:
            atoms, centre = structure.atoms_of(chain.residues)[0], chain.anchors.mean(axis=0)
            axis, way = Rotation.random(2, random_state=random).apply([1, 0, 0])
            turn = Rotation.from_rotvec(axis * random.uniform(0, degrees), degrees=True)
            xyz[atoms] = turn.apply(xyz[atoms] - centre) + centre + way * random.uniform(0, shift)
        lines = np.array(mmcif_text(structure, xyz).splitlines(), object)
        header = len(lines) - len(xyz)
        chains = random.permutation(len(structure.chains))
        order = np.concatenate(
            [structure.atoms_of(structure.chains[c].residues)[0] for c in chains]
        )
        (folder / f"copy{number}.cif").write_text(
            "\n".join([*lines[:header], *lines[header + order]])
        )
    return folder
