"""Drives PyMOL's real window. A script is a generator: each `yield` lets the window work."""

import os
import sys
import time
import traceback

from pymol import cmd
from pymol.Qt import QtCore, QtGui, QtWidgets

# isort: split
from qtpy.QtTest import QTest

Qt = QtCore.Qt


def run(script):
    """`yield` a number of seconds, or a function to wait for. Exits 0 only if the script ends."""
    steps = script()
    waiting = [lambda: True, time.monotonic()]

    def tick():
        try:
            if not waiting[0]():
                assert time.monotonic() - waiting[1] < 150, "timed out"
            else:
                wish, now = next(steps), time.monotonic()
                waiting[:] = wish if callable(wish) else lambda: time.monotonic() > now + wish, now
            QtCore.QTimer.singleShot(10, tick)
        except StopIteration:
            leave(0)
        except BaseException:
            traceback.print_exc()
            leave(1)

    def failed_in_slot(*error):
        traceback.print_exception(*error)
        leave(1)

    sys.excepthook = failed_in_slot
    QtCore.QTimer.singleShot(500, tick)


def leave(status):
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main_window():
    return next(w for w in QtWidgets.QApplication.topLevelWidgets() if hasattr(w, "pymolwidget"))


def click(widget, point=None, modifier=Qt.KeyboardModifier.NoModifier):
    assert widget.isVisible() and widget.isEnabled()
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton, modifier, point or widget.rect().center())


def click_row(table, row, modifier=Qt.KeyboardModifier.NoModifier):
    index = table.model().index(row, 0)
    table.scrollTo(index)
    click(table.viewport(), table.visualRect(index).center(), modifier)


def click_header(table, name):
    header, column = table.horizontalHeader(), table.frame.names.index(name)
    table.scrollTo(table.model().index(0, column))
    click(header.viewport(), QtCore.QPoint(header.sectionViewportPosition(column) + 15, 8))


def open_tab(panel, tab):
    bar = panel.tabs.tabBar()
    click(bar, bar.tabRect(panel.tabs.indexOf(tab)).center())


def choose(box, text):
    """Pick an item with the arrow keys."""
    while box.currentText() != text:
        assert box.findText(text) >= 0, text
        press(box, "Down" if box.findText(text) > box.currentIndex() else "Up")


def press(widget, key):
    QTest.keyClick(widget, getattr(Qt.Key, f"Key_{key}"))


def type_text(widget, text):
    QTest.keyClicks(widget, text)


def drop(widget, paths):
    data = QtCore.QMimeData()
    data.setUrls([QtCore.QUrl.fromLocalFile(str(path)) for path in paths])
    rest = (
        Qt.DropAction.CopyAction,
        data,
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier.NoModifier,
    )
    for event in (
        QtGui.QDragEnterEvent(QtCore.QPoint(50, 200), *rest),
        QtGui.QDropEvent(QtCore.QPointF(50, 200), *rest),
    ):
        QtWidgets.QApplication.sendEvent(widget, event)


def answer_dialog(path):
    """Type a path into the file dialog that the next click opens."""

    def answer():
        dialog = QtWidgets.QApplication.activeModalWidget()
        if dialog is None:
            QtCore.QTimer.singleShot(50, answer)
            return
        field = dialog.findChild(QtWidgets.QLineEdit, "fileNameEdit")
        field.setText(str(path))
        press(field, "Return")

    QtCore.QTimer.singleShot(50, answer)


def idle(panel):
    return lambda: not panel.runner.busy


def use_dark_theme():
    palette, role = QtGui.QPalette(QtGui.QColor("#3a3a3a")), QtGui.QPalette.ColorRole
    for name, colour in {
        "Base": "#242424",
        "AlternateBase": "#2e2e2e",
        "PlaceholderText": "#999999",
    }.items():
        palette.setColor(getattr(role, name), QtGui.QColor(colour))
    QtWidgets.QApplication.setPalette(palette)


def viewer_is_blank():
    picture = QtWidgets.QApplication.primaryScreen().grabWindow(0).toImage()
    return len({picture.pixel(x, y) for x in range(100, 600) for y in (430, 470)}) < 10


def screenshot(path):
    cmd.refresh()
    QtWidgets.QApplication.primaryScreen().grabWindow(0).save(str(path))
