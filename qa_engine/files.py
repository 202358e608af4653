"""Writing single files safely."""

import os
from pathlib import Path

from .errors import PoolqaError


def write_file(path: Path, content: bytes) -> None:
    """Write all of a file or none of it."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise PoolqaError(f"cannot write {path}: {error.strerror}") from error


def write_new_or_alike(path: Path, content: bytes, signature: bytes) -> None:
    """Write a file, replacing only one that has our signature near its start."""
    path = path.expanduser()
    if path.is_file():
        with path.open("rb") as existing:
            start = existing.read(1000)
        if start and signature not in start:
            raise PoolqaError(f"{path} exists and was not written by poolqa; choose another name")
    write_file(path, content)
