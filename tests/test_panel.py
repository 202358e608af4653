"""The panel in PyMOL's real window, installed as users install it."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from builders import complex_of, moved, noisy, write
from qa_engine.cli import _parser

pytest.importorskip("pymol")
TESTS = Path(__file__).parent
IN_A_WINDOW = ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24", sys.executable, "-m", "pymol", "-q"]
needs_screen = pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb-run")


def run(*command, **environment):
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def antibody_runs(tmp_path):
    """Thirty models of a three-chain complex in three folders, with three poses of the antigen."""
    heavy, light, antigen = complex_of(H=50, L=45, A=40)
    for number in range(30):
        pose = (
            [antigen] if number < 16 else moved([antigen], 1 + (number > 24), about_own_centre=True)
        )
        chains = [
            replace(c, bfactors=np.linspace(60, 95, len(c.sequence))) for c in (heavy, light, *pose)
        ]
        folder, name = tmp_path / f"models/predictor{number % 3}", f"run{number}_model_0"
        write(folder / f"{name}.cif", moved(noisy(chains, 0.2, number), number))
        np.savez(folder / f"pae_{name}.npz", pae=np.full((135, 135), 4.0))
    return tmp_path


@pytest.fixture(scope="module")
def plugin_zip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zip")
    return Path(run(sys.executable, TESTS.parent / "distribution/build_zip.py", folder).strip())


def install_zip(plugin_zip, home):
    """Unpack it as the Plugin Manager does, into the folder that the manager uses."""
    from pymol.plugins.installation import extract_zipfile

    folder, packages = extract_zipfile(str(plugin_zip), "zip")
    assert packages == ("poolqa_plugin",)
    shutil.move(Path(folder, "poolqa_plugin"), home / ".pymol/startup/poolqa_plugin")
    return home / ".pymol/startup/poolqa_plugin"


@needs_screen
@pytest.mark.parametrize("binding", ["PySide6", "PyQt5"])
def test_the_whole_story_and_its_replay(antibody_runs, binding):
    if not find_spec(binding):
        pytest.skip(f"{binding} is not installed")
    if not find_spec("pmg_tk.startup.poolqa_autoload"):
        pytest.skip("PyMOL does not discover an editable install")
    environment = {
        "STORY_FOLDER": str(antibody_runs),
        "STORY_DRIVER": str(TESTS / "gui"),
        "QT_API": binding.lower(),
    }
    run(*IN_A_WINDOW, TESTS / "gui/story.py", **environment)

    check = (TESTS / "gui/snapshot.py").read_text() + "import json\nprint(json.dumps(snapshot()))"
    replayed = run(
        sys.executable,
        "-m",
        "pymol",
        "-cqy",
        antibody_runs / "log.pml",
        write(antibody_runs / "check.py", check),
    )
    assert json.loads(replayed.splitlines()[-1]) == json.loads(
        (antibody_runs / "expected.json").read_text()
    )


@needs_screen
def test_view_opens_with_the_best_model_drawn(antibody_runs):
    request = vars(_parser().parse_args(["view", str(antibody_runs / "models")]))
    script = f"""
import sys
sys.path.insert(0, {str(TESTS / "gui")!r})
import driver, poolqa.launch

def look():
    yield 2
    assert not driver.viewer_is_blank()

poolqa.launch.view()
driver.run(look)
"""
    run(*IN_A_WINDOW, write(antibody_runs / "view.py", script), POOLQA_VIEW=json.dumps(request))


def test_the_zip_brings_its_own_packages(plugin_zip, tmp_path):
    (tmp_path / ".pymol/startup").mkdir(parents=True)
    package = install_zip(plugin_zip, tmp_path)
    script = f"""
import sys
from pymol import cmd
sys.path[:0] = [{str(package / "lib")!r}, {str(package.parent)!r}]
import poolqa_plugin, poolqa.icons, qa_engine
assert all({str(package)!r} in module.__file__ for module in (poolqa, poolqa.icons, qa_engine))
assert "qa_score" in cmd.keyword and poolqa_plugin.install_line() == ""
"""
    run(sys.executable, "-c", script)


def test_the_zip_says_how_to_get_what_is_missing(plugin_zip, tmp_path):
    (tmp_path / ".pymol/startup").mkdir(parents=True)
    package = install_zip(plugin_zip, tmp_path)
    write(package / "requirements.txt", "numpy>=1.0\npandas>=999\nnot-installed>=1")
    printed = run(sys.executable, "-c", "import poolqa_plugin", PYTHONPATH=str(package.parent))
    assert f"{sys.executable} -m pip install 'pandas>=999' 'not-installed>=1'" in printed
