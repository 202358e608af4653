"""The examples in the docs run as they are written, but for those marked as needing more."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from builders import complex_of, write, write_variants

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"(<!-- needs .*-->\n)?```(sh|python|pymol)\n((?s:.*?))```")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNERS = {
    "sh": ["bash", "-e"],
    "python": [sys.executable],
    "pymol": [sys.executable, "-m", "pymol", "-cqy"],  # -y: exit at an error
}


def examples(page):
    return [(kind, code) for needs, kind, code in EXAMPLE.findall(page.read_text()) if not needs]


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, request):
    pytest.importorskip("pymol")
    if "poolqa fit " in page.read_text():
        request.getfixturevalue("esm")
    dimer = complex_of(A=60, B=40)
    write(tmp_path / "native.pdb", dimer)
    write_variants(tmp_path / "runs/af3", dimer, range(4))
    boltz = write_variants(tmp_path / "boltz", dimer, range(4, 8))
    shutil.make_archive(tmp_path / "runs/boltz", "zip", boltz)
    for number in range(3):
        own = complex_of(number, A=40, B=30)
        write(tmp_path / f"targets/t{number}/native.pdb", own)
        write_variants(tmp_path / f"targets/t{number}", own, range(6))
    write(
        tmp_path / "tables/t.csv",
        "model,pss,icps,true_tm\na,0.1,0.3,0.2\nb,0.5,0.2,0.6\nc,0.7,0.4,0.9",
    )
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for kind, code in examples(page):
        code = re.sub(r"(?m)^poolqa view .*", "", code).replace("8786", port)  # see test_panel.py
        script = write(tmp_path / f"example.{kind.replace('pymol', 'pml')}", code)
        with (log := tmp_path / "log").open("w") as output:
            status = subprocess.call(
                [*RUNNERS[kind], script],
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
                stdout=output,
                stderr=output,
                timeout=200,
            )
        assert status == 0, code + log.read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file()
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
