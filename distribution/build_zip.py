"""Build the zip for PyMOL's Plugin Manager: python distribution/build_zip.py [FOLDER]"""

import re
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = "poolqa_plugin"
PLACES = {"qa_engine": "qa_engine", "plugin": "poolqa", "icons": "poolqa/icons"}


def requirements() -> list[str]:
    """Those of the engine, and qtpy; PyMOL has brought its own Qt."""
    project = (ROOT / "pyproject.toml").read_text()
    listed = project.partition("\ndependencies = [")[2].partition("]")[0]
    return re.findall(r'"([^"]+)"', listed) + re.findall(r'"(qtpy[^"]*)"', project)[:1]


def build(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{PACKAGE}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(ROOT / "distribution/zip_loader.py", f"{PACKAGE}/__init__.py")
        archive.write(ROOT / "LICENSE", f"{PACKAGE}/LICENSE")
        archive.writestr(f"{PACKAGE}/requirements.txt", "\n".join(requirements()))
        for source, place in PLACES.items():
            for file in sorted((ROOT / source).rglob("*")):
                if file.is_file() and "__pycache__" not in file.parts:
                    inside = file.relative_to(ROOT / source).as_posix()
                    archive.write(file, f"{PACKAGE}/lib/{place}/{inside}")
    return path


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist"))
