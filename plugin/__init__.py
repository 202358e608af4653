"""poolqa in PyMOL. Importing this package adds the qa_ commands."""

from .commands import (
    qa_align,
    qa_color,
    qa_contacts,
    qa_demo,
    qa_export,
    qa_gui,
    qa_load,
    qa_mark,
    qa_rank,
    qa_relocate,
    qa_reset,
    qa_score,
    qa_show,
    qa_sort,
)

__all__ = [
    "qa_align",
    "qa_color",
    "qa_contacts",
    "qa_demo",
    "qa_export",
    "qa_gui",
    "qa_load",
    "qa_mark",
    "qa_rank",
    "qa_relocate",
    "qa_reset",
    "qa_score",
    "qa_show",
    "qa_sort",
]


def __init_plugin__(app: object = None) -> None:
    from pymol.plugins import addmenuitemqt

    addmenuitemqt("poolqa|Open the panel", qa_gui)
    addmenuitemqt("poolqa|Try the demo", lambda: qa_gui().run_demo())
