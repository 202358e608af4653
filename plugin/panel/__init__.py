"""The Qt panel. It changes nothing itself: every click runs, and logs, a qa_ command."""

# First, so that qtpy picks the Qt binding that PyMOL runs on.
import pymol.Qt  # noqa: F401

from .dock import open_panel

__all__ = ["open_panel"]
