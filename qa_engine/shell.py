"""What each `poolqa` subcommand does."""

import json
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from .cache import cache_use
from .cluster import connected
from .errors import PoolqaError
from .evaluation import compare as truth
from .evaluation.labelled import Labelled, load_labelled
from .files import write_new_or_alike
from .messages import few, printable
from .reading.loading import load_pools
from .reading.pool import Pool
from .reporting import text
from .reporting.csv_text import to_csv
from .reporting.output_folder import FORMAT_VERSION, check_free, write_folder
from .reporting.results import summary, write_results
from .scoring import assess_all
from .work import Progress


@contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading", total=None)

        def show(stage: str, done: int, total: int | None) -> None:
            if done == 0:
                bar.reset(task, total=total)
            bar.update(task, completed=done, total=total, description=escape(printable(stage)))

        yield show


def _load(options: Namespace, progress: Progress | None) -> list[Pool]:
    return load_pools(
        options.paths, fasta=options.fasta, exclude=options.exclude, include=options.include,
        region=options.region, threads=options.threads, progress=progress,
    )  # fmt: skip


def _report_set_aside(pools: list[Pool]) -> None:
    if items := [item.as_row() for pool in pools for item in pool.set_aside]:
        print(text.describe_set_aside(items), file=sys.stderr)


def score(options: Namespace) -> None:
    if options.out:
        check_free(Path(options.out), ["scores.csv", "summary.csv"])
    with connected(options.scheduler) as cluster, _progress_bar() as progress:
        pools = _load(options, progress)
        results = assess_all(
            pools, only=options.only, method=options.method, contacts=options.contacts,
            group=options.group, icps_weight=options.icps_weight, reference=options.reference,
            predictions=options.predictions, esm=options.esm, weights=options.weights,
            threads=options.threads, scheduler=cluster and cluster.client, progress=progress,
        )  # fmt: skip
    _report_set_aside(pools)
    if options.out:
        write_results(results, options.out)
    if options.report:
        from .reporting.html import write_report

        write_report(results, options.report)
    if len(results) == 1:
        print(text.describe(results[0], options.top or None))
    else:
        print(f"{len(results)} targets, and the best model of each\n")
        print(text.format_table(text.best_of_each(summary(results))), end="\n\n")
        targets_of: dict[str, list[str]] = {}
        for result in results:
            for note in result.notes:
                targets_of.setdefault(note, []).append(result.name)
        for note, names in targets_of.items():
            print(printable(f"{few(names)}: {note}"))
    print(f"Results are in {options.out}" if options.out else "Add --out DIR to keep the results.")


def compare(options: Namespace) -> None:
    with _progress_bar() as progress:
        pools = _load(options, progress)
        tables = [
            truth.compare(
                pool, options.reference, group=options.group, capri_peptide=options.capri_peptide,
                threads=options.threads, progress=progress,
            )
            for pool in pools
        ]  # fmt: skip
    _report_set_aside(pools)
    table = pd.concat(tables, ignore_index=True)
    if options.out:
        write_new_or_alike(Path(options.out), to_csv(table), b"model,tm,gdt_ts,")
    print(text.format_table(table.drop(columns="dockq_mapping")), end="\n\n")
    notes = [
        n for pool, own in zip(pools, tables, strict=True) for n in pool.notes + own.attrs["notes"]
    ]
    print("\n".join(map(printable, dict.fromkeys(notes))))


def _load_labelled(options: Namespace, progress: Progress | None, **extra: str) -> list[Labelled]:
    return load_labelled(
        options.paths, truth=options.truth, column=options.column, reference=options.reference,
        esm=options.esm, threads=options.threads, progress=progress, **extra,
    )  # fmt: skip


def evaluate(options: Namespace) -> None:
    from .evaluation.evaluate import evaluate as judge
    from .reporting.evaluation import describe_evaluation, write_evaluation

    with _progress_bar() as progress:
        targets = _load_labelled(options, progress, matrix=options.matrix)
    found = judge(targets, [name.strip() for name in options.scores.split(",") if name.strip()])
    if options.out:
        write_evaluation(found, options.out)
    print(describe_evaluation(found))


def fit(options: Namespace) -> None:
    from .evaluation import fitting
    from .reporting.evaluation import describe_summary

    with _progress_bar() as progress:
        targets = _load_labelled(options, progress)
        found = fitting.fit(targets, method=options.method, progress=progress)
    about = f"Fitted by {options.method} to {targets[0].column} on {len(targets)} targets."
    write_new_or_alike(Path(options.out), found.weights.as_json(about), b'"poolqa_weights"')
    print(f"Cross-validated by target\n\n{describe_summary(found.summary)}\n")
    print(
        about,
        *(f"{name} {weight:.4g}" for name, weight in found.weights.features.items()),
        sep="\n",
    )
    if find_spec("sklearn") is None:
        print("With the [fit] extra, a random forest and a perceptron are compared too.")


def cache(options: Namespace) -> None:
    print(printable(str(cache_use(clear=options.clear))))


def view(options: Namespace) -> int:
    for path in options.paths:
        if not os.path.exists(path):
            raise PoolqaError(f"{path}: no such file or folder")
    return _start_pymol(vars(options))


def _start_pymol(request: dict[str, object]) -> int:
    if find_spec("pymol") is None:
        raise PoolqaError("PyMOL is not installed here; install poolqa with its [pymol] extra")
    # The request travels as JSON, so that no file name is ever read as a PyMOL command.
    environment = {**os.environ, "POOLQA_VIEW": json.dumps(request)}
    if find_spec("PySide6"):  # PyMOL would prefer a stray PyQt5, some of which crash it
        environment.setdefault("QT_API", "pyside6")
    start = "/import poolqa.launch; poolqa.launch.view()"
    return subprocess.call([sys.executable, "-m", "pymol", "-q", "-d", start], env=environment)


def demo(options: Namespace) -> int | None:
    from .cli import main
    from .demo import NOTICE, demo_files

    files = demo_files()
    print(NOTICE, end="\n\n")
    with tempfile.TemporaryDirectory() as temporary:
        models = Path(options.out, "models") if options.out else Path(temporary, "demo")
        write_folder(models, files, {"format_version": FORMAT_VERSION, "about": NOTICE})
        arguments = [str(models), "--contacts", str(models / "contacts.rr")]
        status = main(
            [
                "score",
                *arguments,
                *(["--out", str(Path(options.out, "results"))] if options.out else []),
            ]
        )
        return main(["view", *arguments]) if options.view and not status else status
