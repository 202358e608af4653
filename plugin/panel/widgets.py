"""Small pieces that the tabs share."""

from collections.abc import Callable, Sequence
from importlib import resources

from qtpy import QtCore, QtGui, QtSvg, QtWidgets

from qa_engine.columns import COLUMNS

from ..state import OpenPool
from .runner import Runner

Qt = QtCore.Qt


class Tab(QtWidgets.QWidget):
    """One page of the panel. `display` is called when it is in view and anything has changed."""

    title = ""

    def __init__(self, runner: Runner) -> None:
        super().__init__()
        self.runner = runner
        self.column = QtWidgets.QVBoxLayout(self)
        self.column.setContentsMargins(6, 6, 6, 6)
        self.column.setSpacing(5)

    def display(self, pool: OpenPool) -> None:
        raise NotImplementedError


def icon(name: str, palette: QtGui.QPalette) -> QtGui.QIcon:
    """One of our icons, in the colour of the theme's text."""
    svg = resources.files("poolqa.icons").joinpath(f"{name}.svg").read_bytes()
    renderer = QtSvg.QSvgRenderer(
        svg.replace(b"currentColor", palette.buttonText().color().name().encode())
    )
    image = QtGui.QPixmap(48, 48)
    image.fill(Qt.GlobalColor.transparent)
    painter = QtGui.QPainter(image)
    renderer.render(painter)
    painter.end()
    return QtGui.QIcon(image)


class Button(QtWidgets.QPushButton):
    def __init__(
        self, text: str, action: Callable[[], object], tip: str = "", picture: str = ""
    ) -> None:
        super().__init__(text)
        self._picture = picture
        self.setToolTip(tip)
        self.setAccessibleName(text or tip)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the arrow keys with the table
        self.clicked.connect(lambda *_: action())
        self._paint_icon()

    def _paint_icon(self) -> None:
        if self._picture:
            self.setIcon(icon(self._picture, self.palette()))

    def changeEvent(self, event: QtCore.QEvent) -> None:
        if event.type() == QtCore.QEvent.Type.PaletteChange:
            self._paint_icon()
        super().changeEvent(event)


class Choice(QtWidgets.QComboBox):
    """A list that acts only when the user picks from it, and explains the scores in it."""

    def __init__(self, action: Callable[[str], object], tip: str = "") -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setMinimumContentsLength(7)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(lambda index: action(self.itemText(index)))

    def offer(self, items: Sequence[str], current: str) -> None:
        if list(items) != [self.itemText(index) for index in range(self.count())]:
            self.clear()
            self.addItems(list(items))
            for index, item in enumerate(items):
                if item in COLUMNS:
                    self.setItemData(index, COLUMNS[item].description, Qt.ItemDataRole.ToolTipRole)
        self.setCurrentIndex(max(self.findText(current), 0))


class Share(QtWidgets.QWidget):
    """A slider from 0 to 1 with its value beside it."""

    def __init__(self, action: Callable[[float], object], tip: str) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.slider, self._label = (
            QtWidgets.QSlider(Qt.Orientation.Horizontal),
            label("0.00", wrap=False),
        )
        self.slider.setRange(0, 100)
        self.slider.valueChanged.connect(lambda value: action(value / 100))
        self.setLayout(row(self.slider, self._label))

    def put(self, value: float) -> None:
        with QtCore.QSignalBlocker(self.slider):
            self.slider.setValue(round(100 * value))
        self._label.setText(f"{value:.2f}")


def label(text: str = "", *, wrap: bool = True) -> QtWidgets.QLabel:
    """Never rich text, since labels show users' file names."""
    widget = QtWidgets.QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    if wrap:  # a long name must not widen the panel
        widget.setMinimumWidth(60)
    return widget


def row(
    *widgets: QtWidgets.QWidget | str, stretch: QtWidgets.QWidget | None = None
) -> QtWidgets.QHBoxLayout:
    layout = QtWidgets.QHBoxLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(
            label(widget, wrap=False) if isinstance(widget, str) else widget, int(widget is stretch)
        )
    return layout


def shortened(name: str, most: int = 40) -> str:
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"
