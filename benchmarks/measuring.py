"""What the benchmarks share."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from qa_engine import cache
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


@contextmanager
def workspace():
    """A temporary folder, with a cache of its own for this process and its children."""
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["POOLQA_CACHE"] = str(Path(temporary, "cache"))
        yield Path(temporary)


def forget_scores():
    """Empty the cache but for the predictions from sequence, which are timed apart."""
    shutil.rmtree(cache.folder() / "scores", ignore_errors=True)


def shell(*arguments, **environment):
    """The wall time of a poolqa command, and its peak memory in GB."""
    command = [sys.executable, "-m", "qa_engine", *map(str, arguments)]
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def archive(name):
    return next(DATA.glob(f"*/{name}/models.tar.xz"))


def unpack(name, folder):
    shutil.unpack_archive(archive(name), folder / name)
    return folder / name


def write_shaken(pool, folder, count, shift, degrees):
    """Copies of a pool's models, each chain moved at random and the chains' order shuffled."""
    random = np.random.default_rng(0)
    folder.mkdir(parents=True)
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
