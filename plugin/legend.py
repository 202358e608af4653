"""The legend in the corner of the viewer.

It is made of labels fixed to the screen, since PyMOL's ramps have no title and only one place.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from chempy import Atom, models
from pymol import cmd

from qa_engine.reporting.palettes import Scale

from . import scene
from .state import TAG

_TAG = 32_767  # below every pool's tags
_CORNER = (-0.97, -0.97, 0.0)
_STEPS = 16  # colours in a bar
_TEXT_COLOUR = -6  # PyMOL's "front": whatever contrasts with the background
_drawn: list[tuple[str, int]] = []


class Categories(NamedTuple):
    title: str
    colours: dict[str, int]


def find() -> list[str]:
    return [
        n for n in cmd.get_names("public_nongroup_objects") if cmd.get_setting_int(TAG, n) == _TAG
    ]


def erase() -> None:
    for name in find():
        cmd.delete(name)


def _pieces(key: Scale | Categories) -> list[tuple[str, int, int]]:
    """Text, colour and width in spaces of each piece of a key's second line."""
    if isinstance(key, Categories):
        return [
            piece
            for name, colour in key.colours.items()
            for piece in (
                ("█", scene.DIRECT_RGB + colour, 3),
                (name, _TEXT_COLOUR, 2 * len(name) + 3),
            )
        ]
    colours = key.colours(np.linspace(key.worst, key.best, _STEPS)) + scene.DIRECT_RGB
    worst, best = (f"{value:.3g}" for value in (key.worst, key.best))
    swatches = [("█", int(colour), 2) for colour in colours]
    return [(worst, _TEXT_COLOUR, 2 * len(worst) + 1), *swatches, (f"  {best}", _TEXT_COLOUR, 0)]


def update(keys: Sequence[Scale | Categories]) -> None:
    # All start in one corner and are placed by spaces and empty lines, which suits any image size.
    labels = []
    for row, key in enumerate(reversed(keys)):
        below, indent = "\n " * 2 * row, 0
        labels.append((f"{key.title}{below}\n ", _TEXT_COLOUR))
        for text, colour, width in _pieces(key):
            labels.append((" " * indent + text + below, colour))
            indent += width
    # Its atoms lie in the middle of the view, where they upset no zoom and are never clipped.
    centre, existing = cmd.get_position(), find()
    if existing and _drawn == labels:
        cmd.load_coordset([centre] * len(labels), existing[0], 1)
        return
    erase()
    _drawn[:] = labels
    if not labels:
        return
    model = models.Indexed()
    for number in range(len(labels)):
        atom = Atom()
        atom.name, atom.symbol, atom.resn, atom.resi, atom.hetatm = (
            "PS",
            "PS",
            "PSD",
            str(number),
            1,
        )
        atom.coord = centre
        model.add_atom(atom)
    name = scene.unused_name("qa_legend")
    cmd.load_model(model, name, zoom=0)
    for setting, value in {
        TAG: _TAG, "label_relative_mode": 1, "label_screen_point": list(_CORNER),
        "label_position": [1, 1, 0], "label_size": 14,
        "label_font_id": 5, "float_labels": 1, "label_outline_color": -1,
    }.items():  # fmt: skip
        cmd.set(setting, value, name)
    cmd.alter(f"model {name}", "label, s.label_color = labels[resv]", space={"labels": labels})
    cmd.show_as("labels", name)
