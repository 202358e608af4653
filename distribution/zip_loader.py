"""poolqa, as PyMOL's Plugin Manager installs it. The packages themselves lie in lib/."""

import re
import shlex
import subprocess
import sys
from importlib import metadata
from pathlib import Path

_HERE = Path(__file__).parent


def _is_met(requirement: str) -> bool:
    name, _, least = requirement.partition(">=")
    try:
        installed = metadata.version(name)
    except metadata.PackageNotFoundError:
        return False
    have, need = ([int(n) for n in re.findall(r"\d+", v)[:3]] for v in (installed, least))
    return have >= need


def install_line() -> str:
    """The command that adds what this PyMOL's Python lacks; empty if it lacks nothing."""
    missing = [r for r in (_HERE / "requirements.txt").read_text().split() if not _is_met(r)]
    if not missing:
        return ""
    if sys.platform == "win32":  # list2cmdline would leave the > to the shell
        quoted = " ".join(f'"{requirement}"' for requirement in missing)
        return f"{subprocess.list2cmdline([sys.executable])} -m pip install {quoted}"
    return shlex.join([sys.executable, "-m", "pip", "install", *missing])


def _advice() -> str:
    return (
        f"poolqa needs some packages. Run this in a terminal, then restart PyMOL:\n{install_line()}"
    )


def _show_advice() -> None:
    from pymol.Qt import QtCore, QtWidgets

    box = QtWidgets.QMessageBox(QtWidgets.QMessageBox.Icon.Information, "poolqa", _advice())
    box.setTextInteractionFlags(QtCore.Qt.TextInteractionFlag.TextSelectableByMouse)
    box.exec()


def __init_plugin__(app: object = None) -> None:
    if install_line():
        from pymol.plugins import addmenuitemqt

        addmenuitemqt("poolqa", _show_advice)
    else:
        poolqa.__init_plugin__(app)


if install_line():
    print(_advice())
else:
    sys.path.append(str(_HERE / "lib"))
    import poolqa
