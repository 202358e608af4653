"""Massive pools: time and memory, growth by stage, threads, the cache, Dask, sampling. Linux only.

python benchmarks/scale.py [massive] [growth] [cores] [extend] [sampling]

The pools are real models, copied with each chain moved by up to 2 Å and 5 degrees.
"""

import multiprocessing
import re
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from measuring import DATA, archive, forget_scores, shell, workspace, write_shaken
from qa_engine import assess, load_pool, write_results
from qa_engine.scores import pairwise


def shaken(source, count, folder):
    """With its kernels compiled and its sequences' predictions cached."""
    models = write_shaken(load_pool(source), folder / f"{source.parent.name}{count}", count, 2, 5)
    shell("score", *sorted(models.iterdir())[:3])
    return models


def cold(*arguments):
    forget_scores()
    return shell("score", *arguments)


def massive(folder):
    for name in ("H1140", "T231"):
        models = shaken(archive(name), 8000, folder)
        for only in (["--only", "pss"], []):
            took, memory = cold(models, "--out", folder / "out", *only)
            print(f"8,000 of {name} {' '.join(only):12}{took:6.0f} s {memory:5.2f} GB")


def by_stage(models, out):
    """Seconds and peak GB of each stage, which takes in what follows it up to the next."""
    found, current = defaultdict(lambda: np.zeros(2)), ["Reading", time.perf_counter()]

    def note(stage, *_):
        if stage != current[0]:
            peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6
            found[current[0]] += time.perf_counter() - current[1], 0
            found[current[0]][1] = max(found[current[0]][1], peak)
            Path("/proc/self/clear_refs").write_text("5")
            current[:] = stage, time.perf_counter()

    assess(load_pool(sorted(models.iterdir())[:2]))  # loads the kernels
    note("Starting")
    result = assess(load_pool(models, progress=note), progress=note)
    note("Writing")
    write_results(result, out)
    note("")
    return pd.DataFrame(found, ["s", "GB"]).T


def growth(folder):
    tables, fresh = {}, multiprocessing.get_context("spawn")
    for title, source, count in (
        ("300 x 351", archive("H1140"), 300),
        ("3,000 x 351", archive("H1140"), 3000),
        ("300 x 3,343", DATA / "assemblies/H1137.pdb.gz", 300),
    ):
        models = shaken(source, count, folder)
        forget_scores()
        with ProcessPoolExecutor(1, fresh) as process:
            tables[title] = process.submit(by_stage, models, folder / "out").result()
    print(pd.concat(tables, axis=1).round(2).to_string())


def cores(folder):
    from distributed import LocalCluster

    loopback = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    for count, only in ((8000, ["--only", "pss"]), (6000, ["--only", "pss"]), (3000, [])):
        models = shaken(archive("H1140"), count, folder)
        one, two = (
            cold(models, "--out", folder / f"{n}", "--threads", n, *only)[0] for n in (1, 2)
        )
        with LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", **loopback
        ) as cluster:
            address = cluster.scheduler_address
            dask, _ = cold(models, "--out", folder / "dask", "--scheduler", address, *only)
        same = len({(folder / n / "scores.csv").read_bytes() for n in ("1", "2", "dask")}) == 1
        print(
            f"{count} models {' '.join(only):12}one thread {one:.0f} s; two {two:.0f} s "
            f"({one / two:.2f}x); Dask {dask:.0f} s ({dask / two - 1:+.0%}); same: {same}"
        )


def extend(folder):
    models = shaken(archive("H1140"), 5100, folder)
    first = ["--exclude", "copy5[0-9][0-9][0-9].cif"]
    for only in (["--only", "pss"], []):
        before, _ = cold(models, "--out", folder / "out", *first, *only)
        after, _ = shell("score", models, "--out", folder / "out", *only)
        print(f"5,000 models {' '.join(only):12}{before:.0f} s; with 100 more {after:.0f} s")


def sampling(folder):
    pool = load_pool(shaken(archive("H1140"), 3000, folder))
    sampled = assess(pool)
    pairwise.MOST_VOTERS = len(pool)
    exact = assess(pool)
    models = [result.models.set_index("model") for result in (exact, sampled)]
    errors = {c: models[0][c] - models[1][c] for c in ("dimer_pss", "monomer_pss", "quality")}
    errors |= {f"residue {c}": exact.residues[c] - sampled.residues[c] for c in ("lddt", "quality")}
    print(f"3,000 models: the sampled pick's exact rank is {models[0]['rank'][sampled.best]}")
    for column, error in errors.items():
        print(f"  {column:16} error: mean {error.abs().mean():.4f}, most {error.abs().max():.4f}")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    for part in (massive, growth, cores, extend, sampling):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with workspace() as temporary:
                part(temporary)
