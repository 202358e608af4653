"""Writing into a user's folder without harming what else is in it."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..errors import PoolqaError
from ..files import write_file

FORMAT_VERSION = 1
MANIFEST = "poolqa.json"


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
    inside = (
        n for n in manifest.get("files", ()) if not Path(n).anchor and ".." not in Path(n).parts
    )
    return {MANIFEST, *inside}


def check_free(folder: Path, names: Iterable[str]) -> None:
    """Refuse to replace a file that no earlier run wrote."""
    folder = folder.expanduser()
    if folder.exists() and not folder.is_dir():
        raise PoolqaError(f"{folder} is a file; results need a folder")
    for name in sorted({MANIFEST, *names} - _our_files(folder)):
        if os.path.lexists(folder / name):
            raise PoolqaError(f"{folder / name} was not written by poolqa; choose another folder")


def write_folder(folder: Path, files: Mapping[str, bytes], manifest: Mapping[str, Any]) -> None:
    """Replace an earlier run's files. The manifest says "complete" only once all are in place."""
    folder = folder.expanduser()
    check_free(folder, files)
    stale = _our_files(folder) - {MANIFEST, *files}

    def announce(names: Iterable[str], complete: bool) -> None:
        content = {**manifest, "files": sorted(names), "complete": complete}
        write_file(folder / MANIFEST, json.dumps(content, indent=1).encode())

    announce([*files, *stale], complete=False)
    for name, content in files.items():
        write_file(folder / name, content)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    for parent in {(folder / name).parent for name in stale}:
        if parent.is_dir() and not any(parent.iterdir()):
            parent.rmdir()
    announce(files, complete=True)


def safe_names(wishes: Iterable[str]) -> list[str]:
    """Distinct even where letter case is not, and safe on every file system."""
    names: dict[str, str] = {}
    for wish in wishes:
        name = re.sub(r"[^\w+-]+", "_", wish).strip("_")[:80] or "target"
        while name.lower() in names:
            name += "_"
        names[name.lower()] = name
    return list(names.values())
