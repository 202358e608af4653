"""Writing single files safely, and where our own lie."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

from .errors import PoolqaError

PARAMETERS = Path(__file__).with_name("parameters")

Content: TypeAlias = bytes | Callable[[IO[bytes]], object]
"""What a file holds, or a function that writes it, so that it need not fit in memory."""


def pour(content: Content, file: IO[bytes]) -> None:
    if isinstance(content, bytes):
        file.write(content)
    else:
        content(file)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's errors into ours."""
    try:
        yield
    except OSError as error:
        raise PoolqaError(f"cannot write {path}: {error.strerror or error}") from error


def write_file(path: Path, content: Content) -> None:
    """Write all of a file or none of it."""
    partial = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                pour(content, file)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_new_or_alike(path: Path, content: Content, signature: bytes) -> None:
    """Write a file, replacing only one that has our signature near its start."""
    path = path.expanduser()
    if path.is_file():
        with writing(path), path.open("rb") as existing:
            start = existing.read(1000)
        if start and signature not in start:
            raise PoolqaError(f"{path} exists and was not written by poolqa; choose another name")
    write_file(path, content)
