"""The colours of scores, the same in PyMOL and the plots. All are colour-blind safe."""

from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap

from ..arrays import Array
from ..errors import PoolqaError

QUALITY = "quality"
CONTACTS = "contacts"
NO_VALUE = 0x999999
# Okabe and Ito's colours, and the ends of ColorBrewer's RdYlBu and RdPu without their extremes.
CATEGORIES = (0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0x56B4E9, 0xD55E00, 0xF0E442)
_OURS = {
    QUALITY: ("#d73027", "#fc8d59", "#fee090", "#91bfdb", "#3f6fc4"),
    CONTACTS: ("#d9d0d6", "#fa9fb5", "#f768a1", "#dd3497", "#b5179e"),
}


def colormap(name: str) -> Colormap:
    if name in _OURS:
        return LinearSegmentedColormap.from_list(name, _OURS[name])
    known = {other.lower(): other for other in colormaps}
    if name.lower() not in known:
        raise PoolqaError(
            f"no palette {name!r}; use {QUALITY}, or one of matplotlib's such as viridis"
        )
    return colormaps[known[name.lower()]]


class Scale(NamedTuple):
    """A palette stretched from the worst value to the best."""

    title: str
    palette: str
    worst: float
    best: float

    def colours(self, values: Array) -> Array:
        """0xRRGGBB for each value."""
        values = np.asarray(values, float)
        span = self.best - self.worst
        share = np.clip((values - self.worst) / span, 0, 1) if span else np.ones_like(values)
        rgb = colormap(self.palette)(np.nan_to_num(share), bytes=True)[..., :3].astype(int)
        return np.where(np.isnan(values), NO_VALUE, rgb @ [1 << 16, 1 << 8, 1])


def category_colours(numbers: Array) -> Array:
    """For clusters 1, 2, ...; those past the largest few are grey."""
    index = np.nan_to_num(np.asarray(numbers, float), nan=99).astype(int) - 1
    return np.array([*CATEGORIES, NO_VALUE])[np.minimum(index, len(CATEGORIES))]


def as_hex(colour: int) -> str:
    return f"#{colour:06x}"
