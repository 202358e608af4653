"""Installed where PyMOL looks for plugins, so that it finds poolqa after `pip install`."""

from poolqa import __init_plugin__

__all__ = ["__init_plugin__"]
