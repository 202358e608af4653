"""Wall time as a user meets it, through the shell, PyMOL's commands and the panel.

python benchmarks/interfaces.py [shell] [assembly] [pymol] [panel]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import DATA, seconds, unpack, write_shaken
from qa_engine import load_pool


def wall(*arguments, **environment):
    start = time.perf_counter()
    command = [sys.executable, "-m", "qa_engine", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - start


def report(what, took):
    print(f"{what:56} {took:7.2f} s", flush=True)


def archive(name):
    return DATA / "complexes" / name / "models.tar.xz"


def shell(folder):
    first = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    native = DATA / "complexes/H1143/native.pdb.gz"
    report(
        "first run, every kernel compiled",
        wall("score", archive("H1143"), "--reference", native, **first),
    )
    report("--help", wall("--help"))
    wall("score", archive("H1143"), "--reference", native)
    for name in ("H1143", "H1140", "T1119o", "H1036"):
        for extra in (["--only", "pss"], []):
            took = wall("score", archive(name), "--out", folder / "out", *extra)
            report(f"score {name} {' '.join(extra)}", took)
    report(
        "compare H1140",
        wall("compare", archive("H1140"), "--reference", DATA / "complexes/H1140/native.pdb.gz"),
    )


def assembly(folder):
    models = write_shaken(
        load_pool(DATA / "assemblies/4OYN.pdb.gz"), folder / "ferritin", 300, 15, 30
    )
    report("score --only pss, 300 models of 24 chains", wall("score", models, "--only", "pss"))


def pymol(folder):
    from pymol import cmd

    import poolqa

    for name in ("H1143", "H1140", "H1036"):
        cmd.reinitialize()
        files = [model.source for model in load_pool(unpack(name, folder)).models]
        times = {}
        for command, *arguments in (
            ("load", archive(name)),
            ("score",),
            ("sort",),
            ("align",),
            ("color",),
            ("show", "best"),
            ("contacts",),
            ("reset",),
        ):
            start = time.perf_counter()
            getattr(poolqa, f"qa_{command}")(*map(str, arguments))
            times[command] = time.perf_counter() - start
        loaded = len(cmd.get_object_list("all"))

        def plain_load(files=files[:loaded]):
            cmd.reinitialize()
            for file in files:
                cmd.load(file, format="pdb", zoom=0)

        times[f"(PyMOL's own load of {loaded})"] = seconds(plain_load, time.perf_counter, repeats=1)
        print(
            f"{name}:",
            ", ".join(f"{step} {took:.2f}" for step, took in times.items()),
            file=sys.stderr,
        )


def panel(folder):
    models = write_shaken(load_pool(archive("T231")), folder / "antibody", 300, 2, 5)
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24"]
    script = Path(__file__).with_name("panel.py")
    environment = os.environ | {
        "POOL": str(models),
        "DRIVER": str(script.parent.parent / "tests/gui"),
    }
    done = subprocess.run(
        [*screen, sys.executable, "-m", "pymol", "-q", script],
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    print(*(line for line in done.stdout.splitlines() if line.startswith("panel")), sep="\n")


if __name__ == "__main__":
    for part in (shell, assembly, pymol, panel):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary))
