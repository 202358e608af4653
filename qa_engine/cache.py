"""The folder where finished work waits for later runs. Losing any of it costs only time."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from platformdirs import user_cache_path

from .arrays import Array, load_arrays
from .errors import PoolqaError
from .files import PARAMETERS, write_file

_KINDS = ("scores", "sequences")
_OURS = re.compile(r"\.?[0-9a-f]{64}(-[0-9a-f]+)?\.npz(\.[0-9a-f]+\.part)?")
_DEFAULT_GB = 5
_LEAST_CHARGE = 250_000  # bytes; keeps the number of files within bounds too
_room = 0  # bytes that this process may add before it looks at the whole cache again


class CacheUse(NamedTuple):
    folder: Path
    size: int  # bytes
    limit: int

    def __str__(self) -> str:
        return f"{self.folder}: {self.size / 1e6:,.0f} MB of at most {self.limit / 1e6:,.0f} MB"


def folder() -> Path:
    return Path(os.environ.get("POOLQA_CACHE") or user_cache_path("poolqa")).expanduser()


def limit() -> int:
    text = os.environ.get("POOLQA_CACHE_GB") or _DEFAULT_GB
    try:
        return max(0, int(float(text) * 1e9))
    except (ValueError, OverflowError) as error:
        raise PoolqaError(f"POOLQA_CACHE_GB must be a number, not {text!r}") from error


def cache_use(*, clear: bool = False) -> CacheUse:
    """Where the cache is and how full, perhaps after emptying it. Other files there stay."""
    if clear:
        try:
            _trim(0)
        except OSError as error:
            raise PoolqaError(f"cannot clear {folder()}: {error.strerror}") from error
    return CacheUse(folder(), sum(status.st_size for status, _ in _files()), limit())


def digest(*parts: object) -> bytes:
    """Of arrays and bytes by their content, and of anything else by its repr."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = f"{part.dtype}{part.shape}".encode() + part.tobytes()
        content = part if isinstance(part, bytes) else ascii(part).encode()
        hashed.update(len(content).to_bytes(8, "little"))
        hashed.update(content)
    return hashed.digest()


@cache
def method_version() -> bytes:
    """Changes with any of the engine's code or parameters, so nobody can forget to raise it."""
    files = sorted([*Path(__file__).parent.rglob("*.py"), *PARAMETERS.glob("*.*")])
    return digest(*(file.read_bytes() for file in files))


def load(path: Path, names: Sequence[str]) -> list[Array] | None:
    """Some arrays of an entry; None if it is gone or fails its checksums."""
    if not limit():
        return None
    try:
        with path.open("rb") as file:
            arrays = list(load_arrays(file, names).values())
    except (OSError, PoolqaError):
        return None
    with suppress(OSError):
        os.utime(path)  # what was used longest ago goes first
    return arrays


def place_of(kind: str, name: bytes) -> Path:
    """Where the entries with this digest lie, less their endings. No folder grows large."""
    return folder() / kind / name.hex()[:2] / name.hex()


def store(path: Path, arrays: Mapping[str, Any]) -> None:
    global _room
    size = sum(array.nbytes for array in arrays.values())
    if size < limit():
        with suppress(PoolqaError, OSError):  # a full disk or a read-only home
            path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_file(path, lambda file: np.savez(file, **arrays))
            if (_room := _room - max(size, _LEAST_CHARGE)) < 0:
                _room = limit() // 50
                _trim(limit() - _room)


def _files() -> Iterator[tuple[os.stat_result, Path]]:
    for kind in _KINDS:
        for path in (folder() / kind).rglob("*.npz*"):
            if _OURS.fullmatch(path.name):
                with suppress(FileNotFoundError):  # another run has just removed it
                    yield path.stat(), path


def _trim(room: int) -> None:
    for status, path in sorted(_files(), key=lambda file: -file[0].st_mtime):
        if (room := room - max(status.st_size, _LEAST_CHARGE)) < 0:
            path.unlink(missing_ok=True)
