"""Writing into a user's folder without harming what else is in it."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..errors import PoolqaError
from ..files import Content, pour, write_file, writing

FORMAT_VERSION = 1
MANIFEST = "poolqa.json"
_LOCK, _STAGING = ".poolqa.lock", ".poolqa.partial"


def read_manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and "format_version" in manifest else None


def _our_files(folder: Path) -> set[str]:
    manifest = read_manifest(folder)
    if manifest is None:
        return set()
    listed, real = manifest.get("files"), folder.resolve()
    names = [n for n in listed if isinstance(n, str)] if isinstance(listed, list) else []
    return {MANIFEST, *(n for n in names if (real / n).parent.resolve().is_relative_to(real))}


def check_free(folder: Path, names: Iterable[str]) -> None:
    """Refuse to replace a file that no earlier run wrote."""
    folder = folder.expanduser()
    if folder.exists() and not folder.is_dir():
        raise PoolqaError(f"{folder} is a file; results need a folder")
    for name in sorted({MANIFEST, *names} - _our_files(folder)):
        if os.path.lexists(folder / name):
            raise PoolqaError(f"{folder / name} was not written by poolqa; choose another folder")


def manifest_text(manifest: Mapping[str, Any], files: Iterable[str], complete: bool) -> bytes:
    return json.dumps({**manifest, "files": sorted(files), "complete": complete}, indent=1).encode()


def write_folder(folder: Path, files: Mapping[str, Content], manifest: Mapping[str, Any]) -> None:
    """Replace an earlier run's files, which stay whole until all the new ones are on the disk."""
    folder = folder.expanduser()
    check_free(folder, files)
    staging = folder / _STAGING
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK):
            shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
            try:
                for name, content in files.items():
                    (staging / name).parent.mkdir(parents=True, exist_ok=True)
                    with (staging / name).open("xb") as file:
                        pour(content, file)
                write_file(staging / MANIFEST, manifest_text(manifest, files, complete=True))
                check_free(folder, files)
                _move_in(folder, list(files), manifest)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
                with suppress(PermissionError):  # Windows removes it on release
                    (folder / _LOCK).unlink()  # a run that waits on it notices, and makes another


def _move_in(folder: Path, names: list[str], manifest: Mapping[str, Any]) -> None:
    """Old and new files never lie side by side, and no manifest claims files that are absent."""
    old = _our_files(folder) - {MANIFEST}
    write_file(folder / MANIFEST, manifest_text(manifest, {*names, *old}, complete=False))
    for name in sorted(old, key=lambda name: not name.endswith(MANIFEST)):
        (folder / name).unlink(missing_ok=True)
    for parent in {(folder / name).parent for name in old}:
        if parent.is_dir() and not any(parent.iterdir()):
            parent.rmdir()
    for name in [*sorted(names, key=lambda name: name.endswith(MANIFEST)), MANIFEST]:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / _STAGING / name).replace(folder / name)


def safe_names(wishes: Iterable[str]) -> list[str]:
    """Distinct even where letter case is not, and safe on every file system."""
    names: dict[str, str] = {}
    for wish in wishes:
        name = re.sub(r"[^\w+-]+", "_", wish).strip("_")[:80] or "target"
        while name.lower() in names:
            name += "_"
        names[name.lower()] = name
    return list(names.values())
