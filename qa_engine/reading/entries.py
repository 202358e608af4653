"""The files under some paths, in folders, zips and tarballs alike."""

import gzip
import io
import lzma
import os
import re
import tarfile
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import IO, TypeAlias

import zstandard

from ..errors import PoolqaError
from . import limits

_TOO_LARGE = f"larger than the limit of {limits.FILE_BYTES >> 30} GiB for one file"
_TARBALL = re.compile(r"\.(tar(\.(gz|xz|bz2))?|tgz|txz|tbz2?)$", re.I)
_DECOMPRESSORS: dict[str, Callable[[io.BytesIO], IO[bytes] | io.BufferedIOBase]] = {
    ".gz": lambda file: gzip.GzipFile(fileobj=file),
    ".zst": lambda file: zstandard.open(file),
}
_READ_ERRORS = (
    OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError,
    tarfile.TarError, zipfile.BadZipFile, zstandard.ZstdError,
)  # fmt: skip
# Bulky things that lie beside models. They are never opened, so never copied out of a tarball.
_IRRELEVANT = re.compile(
    r"\.(a3m|sto|aln|m8|hhr|pkl|pickle|pt|pqt|png|jpe?g|svg|pdf|html|pse|py|sh|log|md|csv|"
    r"ffdata|ffindex|mrc|map|dcd|xtc)(\.(gz|xz|bz2|zst))?$",
    re.I,
)


@dataclass(frozen=True, eq=False)
class Entry:
    """A file on disk, in an archive or in memory.

    `path` runs through archives as if they were folders: "runs/job.zip/model_0.cif".
    """

    path: str
    fetch: Callable[[], bytes]
    below: str = ""  # the part of `path` below the folder or archive that the user named

    def __post_init__(self) -> None:
        # A name in an old encoding holds bytes that no table can store; they are spelled out.
        object.__setattr__(self, "path", self.path.encode(errors="backslashreplace").decode())

    @classmethod
    def in_memory(cls, path: str, content: bytes) -> "Entry":
        return cls(path, lambda: content)

    def __reduce__(self) -> tuple[object, ...]:
        """The content goes along to a cluster's workers, so that they need not see our disks."""
        fetch: Callable[[], bytes]
        try:
            fetch = partial(bytes, self.fetch())
        except (*_READ_ERRORS, PoolqaError) as error:
            fetch = partial(_fail, _cause(error))
        return Entry, (self.path, fetch, self.below)

    @cached_property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @cached_property
    def name(self) -> str:
        """The file's name without a compression extension."""
        name = self.path.rpartition("/")[2]
        stem, extension = os.path.splitext(name)
        return stem if extension.lower() in _DECOMPRESSORS else name

    def read(self) -> bytes:
        """The decompressed content. Raises PoolqaError with the cause."""
        try:
            content = self.fetch()
            if decompress := _DECOMPRESSORS.get(os.path.splitext(self.path)[1].lower()):
                content = _read_bounded(decompress(io.BytesIO(content)))
        except _READ_ERRORS as error:
            raise PoolqaError(_cause(error)) from error
        return content


def absolute(path: str | os.PathLike[str]) -> str:
    return os.path.abspath(os.path.expanduser(path))


def file_entry(path: str | os.PathLike[str], below: str = "") -> Entry:
    file = absolute(path)
    return Entry(file.replace(os.sep, "/"), partial(_read_file, file), below)


Source: TypeAlias = str | os.PathLike[str] | Entry


def as_entry(source: Source) -> Entry:
    return source if isinstance(source, Entry) else file_entry(source)


def list_entries(paths: Iterable[str | os.PathLike[str]]) -> Iterator[Entry]:
    """Every file once, as it is found. A broken archive is an entry whose read() says why."""
    roots = [os.path.expanduser(path) for path in paths]
    for root in roots:
        if not os.path.exists(root):
            raise PoolqaError(f"{root}: no such file or folder")
    spool = _Spool()
    seen: set[str] = set()
    for root in roots:
        for path, below in _walk(root, os.path.realpath(root), "", os.path.isdir(root), seen):
            limits.check(len(seen), limits.FILES, f"{root}: files")
            yield from _expand(file_entry(path, below), partial(io.FileIO, path), spool, depth=0)


def _walk(
    path: str, real: str, below: str, is_folder: bool, seen: set[str]
) -> Iterator[tuple[str, str]]:
    if real in seen:  # given twice, or reached again through a link
        return
    seen.add(real)
    if not (is_folder and os.access(path, os.R_OK | os.X_OK)):
        yield path, below
        return
    for child in sorted(os.scandir(path), key=lambda child: (child.is_symlink(), child.name)):
        is_special = not (child.is_file() or child.is_dir()) and os.path.exists(child)
        if _is_relevant(child.name) and not is_special:
            own = os.path.realpath(child) if child.is_symlink() else os.path.join(real, child.name)
            yield from _walk(child.path, own, f"{below}/{child.name}", child.is_dir(), seen)


def _is_relevant(member: str) -> bool:
    parts = [part for part in member.split("/") if part not in (".", "..")]
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in parts)
    return not hidden and not _IRRELEVANT.search(member)


def _expand(
    entry: Entry, open_file: Callable[[], IO[bytes]], spool: "_Spool", depth: int
) -> Iterator[Entry]:
    is_zip = entry.path.lower().endswith(".zip")
    if not (is_zip or _TARBALL.search(entry.path)):
        yield entry
        return
    try:
        limits.check(depth + 1, limits.NESTING, "archives within archives", PoolqaError)
        with open_file() as file:
            for name, size, open_member in (_zip_members if is_zip else _tar_members)(file):
                fetch = spool.keep(entry.path, size, open_member)
                name = name.removeprefix("./").lstrip("/")
                inner = Entry(f"{entry.path}/{name}", fetch, f"{entry.below}/{name}")
                yield from _expand(inner, partial(_as_file, fetch), spool, depth + 1)
    except limits.TooMuchError:
        raise
    except (*_READ_ERRORS, PoolqaError) as error:
        yield Entry(entry.path, partial(_fail, f"archive unreadable: {_cause(error)}"))


_Member: TypeAlias = tuple[str, int, Callable[[], IO[bytes] | None]]  # name, stated size, opener


def _zip_members(file: IO[bytes]) -> Iterator[_Member]:
    with zipfile.ZipFile(file) as archive:
        for info in archive.infolist():
            name = info.filename.replace("\\", "/")
            if not name.endswith("/") and _is_relevant(name):
                yield name, info.file_size, partial(archive.open, info)


def _tar_members(file: IO[bytes]) -> Iterator[_Member]:
    with tarfile.open(fileobj=file) as archive:
        for info in archive:
            # tar stores the second name of a hard-linked file as a link, but it is a file.
            if (info.isfile() or info.islnk()) and _is_relevant(info.name):
                yield info.name, info.size, partial(archive.extractfile, info)


class _Spool:
    """One nameless temporary file that gives archive members random access with flat memory."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self._members = self._bytes = 0

    def keep(
        self, archive: str, size: int, open_member: Callable[[], IO[bytes] | None]
    ) -> Callable[[], bytes]:
        self._members, self._bytes = self._members + 1, self._bytes + size
        limits.check(self._members, limits.FILES, f"{archive}: files")
        limits.check(self._bytes, limits.UNPACKED_BYTES, f"{archive}: bytes when unpacked")
        if size > limits.FILE_BYTES:
            return partial(_fail, _TOO_LARGE)
        content = _read_bounded(open_member() or io.BytesIO())
        try:
            with self._lock:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                offset = self._file.seek(0, os.SEEK_END)
                self._file.write(content)
                self._file.flush()
        except OSError as error:
            raise limits.TooMuchError(
                f"{archive}: cannot be unpacked into {tempfile.gettempdir()}: {error.strerror}; "
                "TMPDIR chooses another place"
            ) from error
        return partial(self._read, self._file, offset, len(content))

    def _read(self, file: IO[bytes], offset: int, size: int) -> bytes:
        with self._lock:
            file.seek(offset)
            return file.read(size)


def _read_file(path: str) -> bytes:
    with io.FileIO(path) as file:
        _check_size(os.fstat(file.fileno()).st_size)
        return file.readall()


def _read_bounded(file: IO[bytes] | io.BufferedIOBase) -> bytes:
    chunks, size = [], 0
    while chunk := file.read(1 << 22):
        chunks.append(chunk)
        _check_size(size := size + len(chunk))
    return b"".join(chunks)


def _check_size(size: int) -> None:
    if size > limits.FILE_BYTES:
        raise PoolqaError(_TOO_LARGE)


def _as_file(fetch: Callable[[], bytes]) -> IO[bytes]:
    return io.BytesIO(fetch())


def _fail(cause: str) -> bytes:
    raise PoolqaError(cause)


def _cause(error: BaseException) -> str:
    return (
        (getattr(error, "strerror", None) or str(error) or repr(error)).splitlines()[0].rstrip(":")
    )


class EntryFinder:
    """Finds entries again by their paths, opening each archive only once."""

    def __init__(self) -> None:
        self._known: dict[str, Entry] = {}

    def find(self, path: str) -> Entry:
        if path not in self._known:
            container = next((p for p in (Path(path), *Path(path).parents) if p.exists()), None)
            if container and container.is_file():
                self._known |= {entry.path: entry for entry in list_entries([container])}
        if path not in self._known:
            raise PoolqaError(f"{path} is not there any more")
        return self._known[path]
