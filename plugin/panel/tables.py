"""A pandas table in a Qt view, with bars behind its scores."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd
from qtpy import QtCore, QtGui, QtWidgets

from qa_engine.columns import CLUSTERS, COLUMNS
from qa_engine.reporting.palettes import CATEGORIES, category_colours
from qa_engine.reporting.text import format_value

Qt = QtCore.Qt
_Role = Qt.ItemDataRole
_BAR = int(_Role.UserRole)
_MARKS = {"keep": "✓ keep", "reject": "✗ reject"}
_WIDTHS = {"model": 210, "best": 124, "note": 130, "mark": 62, "predictor": 90, "predictors": 170}
_OPAQUE = 255
_ROOT = QtCore.QModelIndex()


class FrameModel(QtCore.QAbstractTableModel):
    """Cells are formatted only when painted, so that ten thousand rows cost no more than ten."""

    def __init__(self, tips: Mapping[str, str]) -> None:
        super().__init__()
        self._tips = {name: column.description for name, column in COLUMNS.items()} | dict(tips)
        self.names: list[str] = []
        self.cells: dict[str, list[Any]] = {}
        self._rows = 0

    def put(self, table: pd.DataFrame) -> None:
        self.beginResetModel()
        self.names, self._rows = list(map(str, table)), len(table)
        self.cells = {name: table[name].tolist() for name in self.names}
        self.endResetModel()

    def rowCount(self, parent: Any = _ROOT) -> int:
        return 0 if parent.isValid() else self._rows

    def columnCount(self, parent: Any = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.names)

    def headerData(self, section: int, orientation: Any, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and section < len(self.names):
            name = self.names[section]
            return {_Role.DisplayRole: name, _Role.ToolTipRole: self._tips.get(name)}.get(role)
        return None

    def data(self, index: Any, role: int = _Role.DisplayRole) -> Any:
        name = self.names[index.column()]
        value = self.cells[name][index.row()]
        if role == _Role.DisplayRole:
            return _MARKS.get(value, "") if name == "mark" else format_value(name, value)
        if isinstance(value, str):
            return f"<p>{escape(value)}</p>" if role == _Role.ToolTipRole and value else None
        if role == _Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == _BAR and value is not pd.NA and value == value:
            if name in CLUSTERS:
                return 0.25, int(category_colours(value)), _OPAQUE
            top = COLUMNS[name].top if name in COLUMNS else 1.0 if name == "frequency" else None
            return (min(value / top, 1), CATEGORIES[4], 100) if top else None
        return None


class _Bars(QtWidgets.QStyledItemDelegate):
    def paint(self, painter: QtGui.QPainter, option: Any, index: Any) -> None:
        bar = index.model().data(index, _BAR)
        if not bar or bar[2] == _OPAQUE:  # a swatch goes over the selection, a bar under the text
            super().paint(painter, option, index)
        if bar:
            share, colour, opacity = bar
            fill, area = QtGui.QColor(colour), option.rect.adjusted(1, 3, -1, -3)
            fill.setAlpha(opacity)
            area.setWidth(round(area.width() * share))
            painter.fillRect(area, fill)
            if opacity != _OPAQUE:
                super().paint(painter, option, index)


class FrameView(QtWidgets.QTableView):
    chosen = QtCore.Signal(list)  # the rows that the user selected, in that order
    pressed_key = QtCore.Signal(int)  # left, right and letters

    def __init__(self, tips: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.frame, self._quiet = FrameModel(tips or {}), False
        self._order: list[int] = []
        self.setModel(self.frame)
        self.setItemDelegate(_Bars(self))
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setWordWrap(False)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setStretchLastSection(True)
        self.selectionModel().selectionChanged.connect(self._selection_changed)

    def put(self, table: pd.DataFrame) -> None:
        new_columns = list(table) != self.frame.names
        scrolled = self.verticalScrollBar().value()
        self._quiet = True
        self.frame.put(table)
        self._quiet = False
        self.verticalScrollBar().setValue(scrolled)
        for column, name in enumerate(self.frame.names if new_columns else ()):
            header = max(self.fontMetrics().horizontalAdvance(text) for text in (name, "0.000"))
            self.setColumnWidth(column, _WIDTHS.get(name, header + 12))

    def select(self, rows: Sequence[int]) -> None:
        """Follow the state, without running a command."""
        model = self.selectionModel()
        self._order = list(rows)
        if set(rows) == {index.row() for index in model.selectedRows()}:
            return
        self._quiet = True
        model.clearSelection()
        across = self.horizontalScrollBar().value()
        for row in rows:
            flags = model.SelectionFlag.Select | model.SelectionFlag.Rows
            model.setCurrentIndex(self.frame.index(row, 0), flags)
        self.horizontalScrollBar().setValue(across)
        self._quiet = False

    def _selection_changed(self) -> None:
        rows = [index.row() for index in self.selectionModel().selectedRows()]
        if rows and not self._quiet:
            kept = [row for row in self._order if row in set(rows)]
            self._order = list(dict.fromkeys([*kept, *rows]))
            self.chosen.emit(self._order)

    def keyPressEvent(self, event: QtGui.QKeyEvent) -> None:
        plain = not event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if plain and (event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right) or event.text().isalpha()):
            self.pressed_key.emit(int(event.key()))
        else:
            super().keyPressEvent(event)
