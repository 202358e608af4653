"""The array type of signatures, and arrays from files."""

from collections.abc import Sequence
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import PoolqaError

Array: TypeAlias = NDArray[Any]


def load_arrays(file: IO[bytes], names: Sequence[str] = (), lone: str = "") -> dict[str, Array]:
    """Some or all arrays of an .npz file, or that of an .npy file under the name `lone`."""
    try:
        loaded = np.load(file, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {lone: loaded}
        return {name: np.asarray(loaded[name]) for name in names or loaded}
    except Exception as error:  # damage surfaces as the errors of zipfile, zlib, ast and tokenize
        raise PoolqaError("not a NumPy file of plain numbers") from error
