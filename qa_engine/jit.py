"""How kernels are compiled.

Kernels never allocate: callers pass outputs and scratch space in. That lets them run without
numba's reference counting, whose atomic operations would cost more than the short loops here.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event

from .messages import announce

Function = TypeVar("Function", bound=Callable[..., Any])

_COMMON = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# Numba compiles a helper anew for each constant that is passed to it, unless it is converted.
as_index: Any = np.intp
as_single: Any = np.float32


def kernel(function: Function) -> Function:
    """Compile a function that Python calls; it is cached on disk and releases the GIL."""
    return cast(Function, njit(cache=True, **_COMMON)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, njit(no_cpython_wrapper=True, **_COMMON)(function))


def inlined(function: Function) -> Function:
    """Compile a helper for inner loops, whose values must stay in registers."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_COMMON)(function))


class _CompilationNotice(event.Listener):
    """Explains the pause of a first run. Loading from the cache raises no such event."""

    told = False

    def on_start(self, started: event.Event) -> None:
        if not self.told and started.data["dispatcher"].__module__.startswith(__package__):
            self.told = True
            announce("Compiling kernels for this computer. This happens once and takes about 15 s.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
