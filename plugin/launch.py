"""Running commands on the user's behalf, for the panel and for `poolqa view`."""

import json
import os
import sys
from typing import Any

from pymol import cmd

from . import commands
from .syntax import command_line

Call = tuple[str, tuple[object, ...], dict[str, object]]


def run(call: Call) -> Any:
    """Run a command, and log it so that a script could do the same."""
    name, args, options = call
    line = command_line(name, args, options)
    print(f"PyMOL>{line}")
    result = getattr(commands, name)(*args, **options)
    # Each line brings its own import, since a log may be opened at any time.
    cmd.log(
        f"/import poolqa\n{line}\n", f"import poolqa\npoolqa.{name}(*{args!r}, **{options!r})\n"
    )
    return result


def present(names: list[str], scoring: dict[str, object]) -> None:
    """Score some pools, and show the best model of the first, coloured and with its contacts."""
    from .state import pools

    for name in reversed(names):
        if pools().get(name).result is None:
            run(("qa_score", (name,), scoring))
        run(("qa_sort", (), {"pool": name}))
        run(("qa_align", (), {}))
        run(("qa_color", (), {}))
        run(("qa_show", ("best",), {"zoom": 1}))
        run(("qa_contacts", (), {}))


def view() -> None:
    request = json.loads(os.environ.pop("POOLQA_VIEW"))
    request["weight"] = request["icps_weight"]

    def options(*keys: str) -> dict[str, object]:
        return {key: request[key] for key in keys if request[key] not in (None, [])}

    names = run(("qa_load", tuple(request["paths"]), options("fasta", "exclude", "include")))
    present(
        names,
        options(
            "method",
            "contacts",
            "weight",
            "region",
            "group",
            "predictions",
            "esm",
            "weights",
            "reference",
            "threads",
            "scheduler",
        ),
    )
    if "pmg_qt.pymol_qt_gui" in sys.modules:
        commands.qa_gui()
