"""Running commands for the panel: quick ones at once, slow ones on a thread."""

import threading
import time
import traceback
from collections.abc import Callable

from pymol import CmdException
from qtpy import QtCore

from qa_engine import PoolqaError

from .. import launch, syntax

_PROGRESS_INTERVAL = 0.05  # seconds


class _CancelledError(Exception):
    pass


class Runner(QtCore.QObject):
    changed = QtCore.Signal()  # after any qa_ command, typed ones too
    started = QtCore.Signal()
    progressed = QtCore.Signal(str, int, int)
    finished = QtCore.Signal(str)  # with what went wrong, if anything
    _ended = QtCore.Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.busy = False
        self.pool = ""  # the name of the one on show
        self.computing: dict[str, object] = {}  # options of qa_score that no pool remembers
        self._cancelled = threading.Event()
        self._last_progress = 0.0
        self._ended.connect(self._finish)
        syntax.listeners.append(self.changed.emit)

    def call(self, name: str, /, *args: object, **options: object) -> None:
        launch.run((name, args, options | {"pool": self.pool}))

    def now(self, name: str, /, *args: object, **options: object) -> None:
        if not self.busy:
            self.finished.emit(_outcome(lambda: self.call(name, *args, **options)))

    def in_background(self, work: Callable[[], object]) -> None:
        if self.busy:
            return
        self.busy = True
        self._cancelled.clear()
        self.started.emit()

        def run() -> None:
            syntax.progress.set(self._progress)
            self._ended.emit(_outcome(work))

        threading.Thread(target=run, name="poolqa", daemon=True).start()

    def cancel(self) -> None:
        self._cancelled.set()

    def _progress(self, stage: str, done: int, total: int | None) -> None:
        if self._cancelled.is_set():
            raise _CancelledError
        if done == 0 or time.monotonic() > self._last_progress + _PROGRESS_INTERVAL:
            self._last_progress = time.monotonic()
            self.progressed.emit(stage, done, total or 0)

    def _finish(self, problem: str) -> None:
        self.busy = False
        self.finished.emit(problem)
        self.changed.emit()


def _outcome(work: Callable[[], object]) -> str:
    try:
        work()
    except _CancelledError:
        return "Cancelled."
    except (CmdException, PoolqaError) as error:
        message = str(getattr(error, "message", error))
        return message[:1].upper() + message[1:] if message.split(" ")[0].isalpha() else message
    except Exception as error:  # a fault of ours must not leave the panel stuck
        traceback.print_exc()
        return f"Something went wrong inside poolqa ({error!r}). PyMOL's console has the details."
    return ""
