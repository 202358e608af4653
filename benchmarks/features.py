"""Wall time of each feature through Python, the shell, PyMOL's commands and the panel.

python benchmarks/features.py [small] [usual] [tenfold] [chains] [screen] [start] [panel]

Each time is followed by its ratio to gemmi's parsing of the same files in the same run.
"""

import io
import os
import subprocess
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import gemmi

import qa_engine
from measuring import (
    DATA,
    archive,
    forget_scores,
    seconds,
    shell,
    unpack,
    workspace,
    write_shaken,
)

SCREEN_TARGETS = 100


def native_of(name):
    return archive(name).with_name("native.pdb.gz")


def small(folder):
    return unpack("H1143", folder), native_of("H1143")


def usual(folder):
    return unpack("H1140", folder), native_of("H1140")


def tenfold(folder):
    pool = qa_engine.load_pool(archive("H1140"))
    return write_shaken(pool, folder / "tenfold", 1300, 2, 5), native_of("H1140")


def chains(folder):
    ferritin = DATA / "assemblies/4OYN.pdb.gz"
    return write_shaken(qa_engine.load_pool(ferritin), folder / "ferritin", 50, 4, 10), ferritin


def screen(folder):
    """Mutants of a dimer, five models each."""
    texts = [file.read_text() for file in sorted(unpack("H1143", folder).rglob("H1143TS*"))[:5]]
    for target in range(SCREEN_TARGETS):
        for number, text in enumerate(texts):
            lines = [
                f"{line[:17]}{'ALA' if line[17:20] == 'GLY' else 'GLY'}{line[20:]}"
                if line.startswith("ATOM") and int(line[22:26]) == target + 1
                else line
                for line in text.splitlines()
            ]
            (job := folder / f"screen/job{target}").mkdir(parents=True, exist_ok=True)
            (job / f"model{number}.pdb").write_text("\n".join(lines))
    return folder / "screen", None


def in_python(models, native, out):
    pools = qa_engine.load_pools(models)
    yield "load"
    qa_engine.assess_all(pools, only="pss")
    yield "pss"
    forget_scores()
    results = qa_engine.assess_all(pools)
    yield "all scores"
    qa_engine.assess_all(pools)
    yield "all scores again"
    qa_engine.write_results(results, out / "results")
    yield "write"
    qa_engine.read_results(out / "results")
    yield "read results"
    qa_engine.write_report(results, out / "report.html")
    yield "report"
    if native:
        qa_engine.compare(pools[0], native)
        yield "compare"


def in_the_shell(models, native, out):
    shell("score", models, "--only", "pss", "--out", out / "results")
    yield "pss"
    forget_scores()
    shell("score", models, "--out", out / "results")
    yield "all scores"
    shell("score", models, "--out", out / "results", "--report", out / "report.html")
    yield "again, with report"
    if native:
        shell("compare", models, "--reference", native, "--out", out / "truth.csv")
        yield "compare"
        shell("evaluate", out / "results", "--truth", out / "truth.csv")
        yield "evaluate"


def in_pymol(models, native, out):
    from pymol import cmd

    import poolqa

    cmd.reinitialize()
    for name, *arguments in (
        ("qa_load", models),
        ("qa_score",),
        ("qa_rank", "pss"),
        ("qa_sort",),
        ("qa_align",),
        ("qa_color",),
        ("qa_show", "best"),
        ("qa_contacts",),
        ("qa_export", out / "exported"),
        ("save", out / "session.pse"),
        ("load", out / "session.pse"),
        ("qa_reset",),
    ):
        with redirect_stdout(io.StringIO()):
            getattr(poolqa if name.startswith("qa_") else cmd, name)(*map(str, arguments))
        yield name


def pymol_alone(models, native, out):
    """What its sessions cost without us."""
    from pymol import cmd

    cmd.reinitialize()
    for file in [model.source for model in qa_engine.load_pool(models).models]:
        cmd.load(file, format="pdb", zoom=0)
    yield "load models"
    cmd.save(str(out / "session.pse"))
    yield "save"
    cmd.load(str(out / "session.pse"))
    yield "load"


def time_features(make, folder):
    models, native = make(folder)
    # A screen's time would be that of the language model, a second for each sequence.
    os.environ["POOLQA_ESM"] = "none" if make is screen else ""
    pools = qa_engine.load_pools(models)
    qa_engine.assess(pools[0], reference=native, only="sa,icps")  # loads kernels and predictions
    files = [model.source for pool in pools for model in pool.models]

    def with_gemmi():
        for file in files:
            gemmi.read_structure(file) if file.endswith(".cif") else gemmi.read_pdb(file, 76)

    peer = seconds(with_gemmi, time.perf_counter, repeats=1)
    print(f"\n{make.__name__}: {len(files)} models; gemmi parses them in {peer:.3f} s")
    for interface in (in_python, in_the_shell, in_pymol, *[pymol_alone] * (make is usual)):
        forget_scores()
        start = time.perf_counter()
        for feature in interface(models, native, folder):
            took = time.perf_counter() - start
            print(f"  {interface.__name__:13}{feature:19}{took:8.2f} s {took / peer:7.1f}x")
            start = time.perf_counter()


def start(folder):
    first = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    took, _ = shell("score", archive("H1143"), "--reference", native_of("H1143"), **first)
    print(f"\nfirst run, every kernel compiled: {took:.1f} s; --help: {shell('--help')[0]:.2f} s")


def panel(folder):
    models = write_shaken(qa_engine.load_pool(archive("T231")), folder / "antibody", 300, 2, 5)
    window = ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24"]
    script = Path(__file__).with_name("panel.py")
    environment = os.environ | {
        "POOL": str(models),
        "DRIVER": str(script.parent.parent / "tests/gui"),
    }
    done = subprocess.run(
        [*window, sys.executable, "-m", "pymol", "-q", script],
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    print(*(line for line in done.stdout.splitlines() if line.startswith("panel")), sep="\n")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    for part in (start, panel, small, usual, tenfold, chains, screen):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with workspace() as folder:
                part(folder) if part in (start, panel) else time_features(part, folder)
