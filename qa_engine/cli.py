"""The `poolqa` shell command: its arguments. The work is in `shell.py`, which is slow to import."""

import argparse
import sys
from collections.abc import Sequence

from . import __version__
from .columns import ICPS_WEIGHT
from .errors import PoolqaError
from .messages import printable


def _parser() -> argparse.ArgumentParser:
    reading = argparse.ArgumentParser(add_help=False)
    add = reading.add_argument
    add("paths", nargs="+", metavar="PATH", help="model files, folders, zips or tarballs")
    add("--fasta", metavar="FILE", help="lay every model on these sequences")
    add("--exclude", action="append", default=[], metavar="GLOB", help="leave these files out")
    add("--include", action="append", default=[], metavar="GLOB",
        help="keep these files even if they look like references or inputs")  # fmt: skip
    add("--region", metavar="A:10-200,B", help="score only this part")
    add("--group", action="append", default=[], metavar="H+L",
        help="chains that form one side of the interface, or 'none'")  # fmt: skip
    add("--threads", type=int, metavar="N", help="default: every core")

    scoring = argparse.ArgumentParser(add_help=False)
    add = scoring.add_argument
    add("--method", metavar="COLUMN",
        help="rank by this (default: combined)")  # fmt: skip
    add("--contacts", action="append", default=[], metavar="FILE[:A,B]",
        help="a contact map (.htxt, .rr, .npy, .npz); A,B are its rows and columns")  # fmt: skip
    add("--icps-weight", type=float, default=ICPS_WEIGHT, metavar="W",
        help="of icps in multicom; pss gets the rest (default: %(default)s)")  # fmt: skip
    add("--predictions", action="append", default=[], metavar="DIR",
        help="outside predictions of secondary structure, burial or contacts")  # fmt: skip
    add("--esm", metavar="DIR", help="a folder with the ESM-2 model, or 'none' to do without")
    add("--weights", metavar="FILE",
        help="of linear: a file from `poolqa fit`, or default, searched or regressed")  # fmt: skip
    add("--reference", metavar="FILE", help="add true scores against this structure")
    add("--scheduler", metavar="ADDRESS", help="do the heavy work on this Dask cluster")

    parser = argparse.ArgumentParser(
        prog="poolqa", description="Rank a pool of predicted models of a protein or complex."
    )
    parser.add_argument("--version", action="version", version=f"poolqa {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=text, parents=parents)

    add = command("score", "score and rank the models", reading, scoring).add_argument
    add("--out", metavar="DIR", help="write the results into this folder")
    add("--only", action="append", metavar="COLUMN,...", help="compute only these columns")
    add("--report", metavar="FILE.html", help="write a self-contained report with plots")
    add("--top", type=int, default=10, metavar="N", help="rows to print; 0 for all (default: 10)")

    add = command("compare", "score models against a known structure", reading).add_argument
    add("--reference", required=True, metavar="FILE")
    add("--out", metavar="FILE.csv", help="write the table to this file")
    add("--capri-peptide", action="store_true", help="DockQ with CAPRI's cutoffs for peptides")

    command("view", "open PyMOL with the pool scored, sorted and coloured", reading, scoring)

    labelled = argparse.ArgumentParser(add_help=False)
    add = labelled.add_argument
    add("paths", nargs="+", metavar="TARGET",
        help="for each target: its models, a folder of results, or a CSV table")  # fmt: skip
    add(
        "--truth",
        metavar="FILE",
        help="a table of true scores, in each target's folder (default: truth.csv)",
    )
    add("--reference", metavar="FILE", help="or a known structure, in each target's folder")
    add("--column", metavar="NAME", help="the true score (default: tm, gdt_ts or dockq)")
    add("--esm", metavar="DIR", help="a folder with the ESM-2 model, or 'none'")
    add("--threads", type=int, metavar="N", help="default: every core")

    add = command("evaluate", "judge scores against true scores", labelled).add_argument
    add(
        "--scores", default="", metavar="COLUMN,...", help="to judge; -COLUMN where lower is better"
    )
    add(
        "--matrix",
        default="tm",
        metavar="NAME",
        help="the array to take pss from, in TABLE.pairwise_tm.npz",
    )
    add("--out", metavar="DIR", help="write tables and plots into this folder")

    add = command("fit", "fit the weights of the linear score", labelled).add_argument
    add("--method", choices=("search", "regression"), default="search")
    add("--out", required=True, metavar="FILE.json", help="the weights, for `score --weights`")

    add = command("cache", "show where the cache is and how full").add_argument
    add("--clear", action="store_true", help="empty it")

    add = command("demo", "rank a small pool of synthetic decoys").add_argument
    add("--out", metavar="DIR", help="keep the decoys in DIR/models and the results in DIR/results")
    add("--view", action="store_true", help="open it in PyMOL")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        from . import shell

        status: int | None = getattr(shell, options.command)(options)
        sys.stdout.flush()
    except PoolqaError as error:
        print(f"poolqa: error: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `poolqa score ... | head`
        sys.stdout = None
        return 0
    return status or 0
