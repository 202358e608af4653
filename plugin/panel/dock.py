"""The panel's frame: opening pools, progress and errors, and the tabs."""

import os

import pymol
from pmg_qt import pymol_qt_gui
from pymol import cmd
from qtpy import QtCore, QtGui, QtWidgets

from qa_engine import PoolqaError

from .. import launch
from ..state import OpenPool, pools
from .clusters_tab import ClustersTab
from .export_tab import ExportTab
from .framebuffer import FramebufferKeeper
from .interfaces_tab import InterfacesTab
from .models_tab import ModelsTab
from .options_tab import ComputingRow, OptionsTab
from .plots_tab import PlotsTab
from .runner import Runner
from .widgets import Button, Choice, Tab, icon, label, row

Qt = QtCore.Qt
_WIDTH = 450
_OBJECTS = 12  # loaded at first; others follow when they are shown
_POLL = 700  # ms between looks for what PyMOL does not announce: a new session, a deleted group
_WELCOME = (
    "Drop the folders, zips or files of your predictions here, then press Score.\n\n"
    "AlphaFold, ColabFold, Boltz, Chai and docking output work as they were written, "
    "several at once."
)


class Panel(QtWidgets.QDockWidget):
    def __init__(self, window: QtWidgets.QMainWindow) -> None:
        super().__init__("poolqa", window)
        self.setObjectName("poolqa")
        self.setWindowIcon(icon("poolqa", self.palette()))
        self.setAcceptDrops(True)
        self.runner, self.waiting = Runner(), list[str]()
        self._seen: object = None
        self._keeper = FramebufferKeeper(getattr(window, "pymolwidget", None))

        self.pool_choice = Choice(self._switch, "The open pools")
        self.score = Button(
            "Score", self._score, "Score the dropped files, or the objects in PyMOL", "score"
        )
        folder = Button("", self._add_folder, "Add a folder of models", "folder")
        files = Button("", self._add_files, "Add model files or archives", "file")
        self.summary, self.problem = label(), label()
        self.problem.setStyleSheet("border: 2px solid #d55e00; border-radius: 3px; padding: 4px")
        self.problem.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar, self.cancel = QtWidgets.QProgressBar(), Button("Cancel", self.runner.cancel)
        self.working = QtWidgets.QWidget()
        self.working.setLayout(row(self.bar, self.cancel))

        self.models, self.clusters, self.plots = (
            ModelsTab(self.runner),
            ClustersTab(self.runner),
            PlotsTab(self.runner),
        )
        self.interfaces, self.options, self.export = (
            InterfacesTab(self.runner),
            OptionsTab(self.runner),
            ExportTab(self.runner),
        )
        self.tabs = QtWidgets.QTabWidget()
        for tab in (
            self.models,
            self.clusters,
            self.plots,
            self.interfaces,
            self.options,
            self.export,
        ):
            self.tabs.addTab(tab, tab.title)
        self.welcome, self.welcome_text = QtWidgets.QFrame(), label()
        self.demo = Button("Try the demo", self.run_demo, "A small pool of synthetic decoys")
        self.forget = Button("Clear this list", self._forget)
        self._lay_out_welcome()
        self.computing = ComputingRow(self.runner)

        self.setWidget(QtWidgets.QWidget())
        column = QtWidgets.QVBoxLayout(self.widget())
        column.setContentsMargins(4, 4, 4, 4)
        self.top = QtWidgets.QWidget()
        self.top.setLayout(
            row(self.pool_choice, folder, files, self.score, stretch=self.pool_choice)
        )
        for widget in (self.top, self.summary, self.working, self.problem):
            column.addWidget(widget)
        column.addWidget(self.welcome, 1)
        column.addWidget(self.tabs, 1)
        column.addWidget(self.computing)

        self.runner.started.connect(self._started)
        self.runner.progressed.connect(self._progressed)
        self.runner.finished.connect(self._finished)
        # Queued, so that no table is rebuilt from inside its own click.
        self.runner.changed.connect(self.refresh, Qt.ConnectionType.QueuedConnection)
        self.tabs.currentChanged.connect(lambda _: self.refresh())
        timer = QtCore.QTimer(self)
        timer.timeout.connect(self._poll)
        timer.start(_POLL)
        self._finished("")
        self.refresh()

    def _lay_out_welcome(self) -> None:
        self.welcome.setFrameShape(QtWidgets.QFrame.Shape.StyledPanel)
        self.welcome_text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        column = QtWidgets.QVBoxLayout(self.welcome)
        column.addStretch()
        column.addWidget(self.welcome_text)
        for button in (self.demo, self.forget):
            column.addWidget(button, 0, Qt.AlignmentFlag.AlignHCenter)
        column.addStretch()

    def refresh(self) -> None:
        if self.runner.busy:
            return
        try:
            open_pools = pools().all()
        except PoolqaError as error:
            open_pools = []
            self._finished(str(error))
        pool = open_pools[-1] if open_pools else None
        self.runner.pool = pool.name if pool else ""
        self.pool_choice.offer(
            sorted(own.name for own in open_pools) or ["No pool"], self.runner.pool
        )
        self.pool_choice.setEnabled(bool(open_pools))
        ready = pool is not None and pool.result is not None and not self.waiting
        self.tabs.setVisible(ready)
        self.summary.setVisible(ready)
        self.welcome.setVisible(not ready)
        self.demo.setVisible(not self.waiting and pool is None)
        self.forget.setVisible(bool(self.waiting))
        self.welcome_text.setText(self._advice(pool))
        tab = self.tabs.currentWidget()
        self.computing.setVisible(tab is self.options if ready else bool(self.waiting or pool))
        if pool and ready and isinstance(tab, Tab):
            result = pool.scores
            self.summary.setText(
                f"{len(result.names)} models of {result.stoichiometry}, ranked by {result.method}. "
                + result.verdict
            )
            tab.display(pool)

    def _advice(self, pool: OpenPool | None) -> str:
        if self.waiting:
            names = "\n".join(
                os.path.basename(path.rstrip("/"))[-50:] for path in self.waiting[:12]
            )
            return f"{names}\n{'…' * (len(self.waiting) > 12)}\nDrop more, or press Score."
        if pool:
            return f"{pool.name} has {len(pool.stored.models)} models. Press Score."
        return _WELCOME + "\n\nOr press Score now, for the objects in PyMOL." * bool(
            cmd.get_names("public_objects")
        )

    def _poll(self) -> None:
        if self.isVisible() and not self.runner.busy:
            now = (id(pymol.session), cmd.get_names("public_objects"))
            if now != self._seen:
                self._seen = now
                self.refresh()

    def dragEnterEvent(self, event: QtGui.QDragEnterEvent) -> None:
        if not self.runner.busy and any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QtGui.QDropEvent) -> None:
        event.acceptProposedAction()
        self._add([url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()])

    def _add(self, paths: list[str]) -> None:
        self.waiting = list(dict.fromkeys([*self.waiting, *filter(None, paths)]))
        self.refresh()

    def _add_folder(self) -> None:
        self._add([QtWidgets.QFileDialog.getExistingDirectory(self, "A folder of models")])

    def _add_files(self) -> None:
        self._add(QtWidgets.QFileDialog.getOpenFileNames(self, "Model files or archives")[0])

    def _forget(self) -> None:
        self.waiting = []
        self.refresh()

    def _score(self) -> None:
        computing = self.runner.computing

        def work() -> None:
            if self.waiting:
                names = launch.run(("qa_load", tuple(self.waiting), {"limit": _OBJECTS}))
                self.waiting = []
                launch.present(names, computing)
            else:
                result = launch.run(
                    ("qa_score", (self.runner.pool,) if self.runner.pool else (), computing)
                )
                if not pools().get(result.name).view.shown:
                    launch.present([result.name], {})

        self.runner.in_background(work)

    def run_demo(self) -> None:
        self.runner.in_background(lambda: launch.present(launch.run(("qa_demo", (), {})), {}))

    def _switch(self, name: str) -> None:
        self.runner.pool = name
        if pools().get(name).result is not None:
            self.runner.now("qa_show", zoom=1)
        self.refresh()

    def _started(self) -> None:
        self._progressed("Starting", 0, 0)
        self._set_working(True, "")

    def _progressed(self, stage: str, done: int, total: int) -> None:
        # Qt shows no text on a bar without an end.
        self.bar.setRange(0, total or done + 20)
        self.bar.setValue(done)
        self.bar.setFormat(f"{stage}  %p%" if total else f"{stage}  {done or ''}")

    def _finished(self, problem: str) -> None:
        was_working = self.working.isVisible()
        self._set_working(False, problem)
        if was_working:
            self.refresh()
            self.models.table.setFocus()

    def _set_working(self, working: bool, problem: str) -> None:
        self.working.setVisible(working)
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        for widget in (self.top, self.tabs, self.welcome, self.computing):
            widget.setEnabled(not working)


def open_panel() -> Panel:
    windows = QtWidgets.QApplication.topLevelWidgets()
    window = next(w for w in windows if isinstance(w, pymol_qt_gui.PyMOLQtGUI))
    panel: Panel | None = window.findChild(Panel)
    if panel is None:
        panel = Panel(window)
        # The whole height of the window, beside PyMOL's console rather than under it.
        for corner in (Qt.Corner.TopRightCorner, Qt.Corner.BottomRightCorner):
            window.setCorner(corner, Qt.DockWidgetArea.RightDockWidgetArea)
        window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, panel)
        if not window.isMaximized():
            room = window.screen().availableGeometry()
            window.resize(
                min(window.width() + _WIDTH, room.width()), min(window.height(), room.height())
            )
        window.resizeDocks([panel], [_WIDTH], Qt.Orientation.Horizontal)
    panel.show()
    panel.raise_()
    return panel
