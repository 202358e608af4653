"""Plots that mark the model in view, and take the viewer to what is clicked."""

from collections.abc import Callable
from functools import partial

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from qtpy import QtCore, QtGui, QtWidgets

from qa_engine import PoolqaError
from qa_engine.reporting import plots
from qa_engine.scores.confidence import model_pae

from ..scoring import scored_pool
from ..state import OpenPool
from .models_tab import CLUSTER_KEYS
from .runner import Runner
from .widgets import Button, Choice, Tab, label, row, shortened

Qt = QtCore.Qt
Draw = Callable[[Figure], plots.Picker]

SIMILARITY, GRAPH, SCORES, SEQUENCE, CONTACTS, PAE = KINDS = (
    "Similarity map", "Similarity graph", "Score against score", "Quality along the sequence",
    "Contact map", "Predicted aligned error",
)  # fmt: skip
_STEP_KEYS = {int(Qt.Key.Key_Up): "previous", int(Qt.Key.Key_Down): "next", **CLUSTER_KEYS}
_DELAY = 40  # ms; stepping and resizing never wait for a plot that is about to be replaced


class Canvas(QtWidgets.QWidget):
    picked = QtCore.Signal(object)
    stepped = QtCore.Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMinimumSize(240, 200)
        self.figure, self.problem = Figure(), ""
        self._draw: Draw | None = None
        self._picker: plots.Picker | None = None
        self._image = QtGui.QImage()
        self._timer = QtCore.QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._render)

    def plot(self, draw: Draw) -> None:
        self._draw = draw
        self._timer.start(_DELAY)

    def _render(self) -> None:
        if self._draw is None:
            return
        text, ground = (
            self.palette().color(r).name()
            for r in (QtGui.QPalette.ColorRole.Text, QtGui.QPalette.ColorRole.Base)
        )
        theme = dict.fromkeys(
            ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), text
        )
        theme |= dict.fromkeys(("figure.facecolor", "axes.facecolor"), ground)
        ratio = self.devicePixelRatioF()
        size = (self.width() / 100, min(self.height(), 1.1 * self.width()) / 100)
        with matplotlib.rc_context({**theme, "font.size": 8.5}):
            self.figure = Figure(size, 100 * ratio, layout="constrained")
            try:
                self._picker, self.problem = self._draw(self.figure), ""
            except PoolqaError as error:
                self._picker, self.problem = None, f"No plot: {error}."
            else:
                pixels, (width, height) = FigureCanvasAgg(self.figure).print_to_buffer()
                self._image = QtGui.QImage(
                    pixels, width, height, QtGui.QImage.Format.Format_RGBA8888
                ).copy()
                self._image.setDevicePixelRatio(ratio)
        self.update()

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        painter = QtGui.QPainter(self)
        if self.problem:
            painter.drawText(
                self.rect(),
                int(Qt.AlignmentFlag.AlignCenter) | int(Qt.TextFlag.TextWordWrap),
                self.problem,
            )
        else:
            painter.drawImage(0, 0, self._image)

    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        self._timer.start(_DELAY)

    def changeEvent(self, event: QtCore.QEvent) -> None:
        if event.type() == QtCore.QEvent.Type.PaletteChange:
            self._timer.start(_DELAY)

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        ratio = self.devicePixelRatioF()
        point = (event.position().x() * ratio, self._image.height() - event.position().y() * ratio)
        if self._picker and self.figure.axes[0].bbox.contains(*point):
            self.picked.emit(
                self._picker(*self.figure.axes[0].transData.inverted().transform(point))
            )

    def keyPressEvent(self, event: QtGui.QKeyEvent) -> None:
        if event.key() in _STEP_KEYS:
            self.stepped.emit(_STEP_KEYS[event.key()])
        else:
            super().keyPressEvent(event)


class PlotsTab(Tab):
    title = "Plots"

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        self._drawn: object = None
        self.kind, self.x_score, self.y_score = (
            Choice(lambda _: runner.changed.emit()) for _ in range(3)
        )
        self.kind.offer(KINDS, SIMILARITY)
        self.axes = QtWidgets.QWidget()
        self.axes.setLayout(row(self.y_score, "against", self.x_score))
        for choice in (self.x_score, self.y_score):
            choice.setSizePolicy(
                QtWidgets.QSizePolicy.Policy.Expanding, QtWidgets.QSizePolicy.Policy.Fixed
            )
        self.canvas, self.caption = Canvas(), label()
        self.canvas.picked.connect(self._go_to)
        self.canvas.stepped.connect(lambda step: runner.now("qa_show", step))
        steps = [
            Button("", partial(runner.now, "qa_show", step), f"{step.title()} model", step)
            for step in ("previous", "next")
        ]
        self.column.addLayout(row(self.kind, *steps, stretch=self.kind))
        self.column.addWidget(self.axes)
        self.column.addWidget(self.canvas, 1)
        self.column.addWidget(self.caption)

    def display(self, pool: OpenPool) -> None:
        result, model, kind = (
            pool.scores,
            pool.in_view,
            self.kind.currentText(),
        )
        for choice, usual in zip(
            (self.x_score, self.y_score), plots.default_axes(result), strict=True
        ):
            choice.offer(
                result.scores,
                choice.currentText() if choice.currentText() in result.scores else usual,
            )
        self.axes.setVisible(kind == SCORES)
        x, y, pair = (
            self.x_score.currentText(),
            self.y_score.currentText(),
            pool.view.focus.get("interface", ""),
        )
        of_models = kind in (SIMILARITY, GRAPH, SCORES)
        self.caption.setText(
            f"Click {'a model' if of_models else 'to go there'}.\nIn view: {shortened(model)}"
        )
        if (state := (result, model, kind, x, y, pair)) == self._drawn:
            return
        self._drawn = state
        first, _, second = pair.partition("+")
        drawings: dict[str, Draw] = {
            SIMILARITY: lambda figure: plots.similarity_map(figure, result, model),
            GRAPH: lambda figure: plots.similarity_graph(figure, result, model),
            SCORES: lambda figure: plots.score_against_score(figure, result, model, x, y),
            SEQUENCE: lambda figure: plots.along_sequence(figure, result, model),
            CONTACTS: lambda figure: plots.contact_map(
                figure, result, model, (first, second) if pair else None
            ),
            PAE: lambda figure: plots.aligned_error(
                figure, result, model, model_pae(scored_pool(pool), model)
            ),
        }
        self.canvas.plot(drawings[kind])

    def _go_to(self, pick: plots.Pick) -> None:
        if pick.models:
            self.runner.now("qa_show", *pick.models)
        else:
            self.runner.now("qa_show", residues="+".join(pick.residues))
