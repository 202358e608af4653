"""The table of models: stepping, overlaying, marking."""

import operator
import re
from functools import partial

import pandas as pd
from qtpy import QtCore, QtWidgets

from qa_engine.scores.ranking import lower_is_better

from ..colouring import residue_scores
from ..state import OpenPool
from .runner import Runner
from .tables import FrameView
from .widgets import Button, Choice, Tab, label, row

Key = QtCore.Qt.Key
CLUSTER_KEYS = {int(Key.Key_Left): "previous_cluster", int(Key.Key_Right): "next_cluster"}
_MARK_KEYS = {int(Key.Key_K): "keep", int(Key.Key_R): "reject", int(Key.Key_C): "clear"}
_MOST_OVERLAID = 5
_FIRST = ("rank", "model", "quality", "cluster", "mark")
_TEXTS = ["model", "predictor", "mark", "note"]
_CONDITION = re.compile(r"(\w+)\s*(<=|>=|<|>|==?)\s*(-?\d*\.?\d+)")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BY_RESIDUE = " by residue"


def filtered(table: pd.DataFrame, query: str) -> pd.DataFrame:
    """The rows that meet every condition, such as iptm>0.7, and hold every other word."""
    query = query.lower()
    for column, sign, number in _CONDITION.findall(query):
        if column not in table or not pd.api.types.is_numeric_dtype(table[column]):
            return table[:0]
        table = table[_OPERATORS.get(sign, operator.eq)(table[column], float(number)).fillna(False)]
    for word in _CONDITION.sub("", query).split():
        found = [table[c].str.lower().str.contains(word, regex=False) for c in _TEXTS]
        table = table[pd.concat(found, axis=1).any(axis=1)]
    return table


class ModelsTab(Tab):
    title = "Models"

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        self._pool: OpenPool | None = None
        self._listed: object = None
        self._selected: list[str] = []
        self._noted = ""
        self.filter = QtWidgets.QLineEdit()
        self.filter.setPlaceholderText("Filter: text, or pss>0.7")
        self.filter.setClearButtonEnabled(True)
        self.filter.textChanged.connect(lambda: runner.changed.emit())
        self.colour = Choice(self._colour, "What the colours in the viewer mean")
        self.colour.setMinimumContentsLength(13)
        self.table = FrameView({"mark": "Your verdict on the model.", "note": "Your note."})
        self.table.setSelectionMode(self.table.SelectionMode.ExtendedSelection)
        self.table.chosen.connect(self._show)
        self.table.pressed_key.connect(self._key)
        self.table.horizontalHeader().sectionClicked.connect(self._sort)
        self.marks = {
            mark: Button(mark.title(), partial(self._mark, mark), f"Key {mark[0].upper()}", mark)
            for mark in _MARK_KEYS.values()
        }
        self.note = QtWidgets.QLineEdit()
        self.note.setPlaceholderText("Note on this model")
        self.note.editingFinished.connect(self._save_note)
        self.column.addLayout(row(self.filter, "Colour", self.colour, stretch=self.filter))
        self.column.addWidget(self.table)
        self.column.addLayout(row(*self.marks.values(), self.note, stretch=self.note))
        self.column.addWidget(label("↑↓ model    ←→ cluster    Ctrl-click to overlay"))

    def display(self, pool: OpenPool) -> None:
        self._pool, stored, view = pool, pool.stored, pool.view
        state = (pool.scores, view.sort, dict(stored.marks), dict(stored.notes), self.filter.text())
        if state != self._listed:
            self._listed = state
            table = filtered(pool.table(), self.filter.text())
            texts = ["predictor"] * bool(pool.scores.models["predictor"].any()) + ["note"]
            scores = pool.scores.scores
            self.table.put(table[list(dict.fromkeys([*_FIRST, *scores[1:4], *texts, *scores]))])
            self._show_sorting(pool)
        if view.shown != self._selected[:_MOST_OVERLAID]:
            self._selected = list(view.shown)
        models = self.table.frame.cells["model"]
        self.table.select([models.index(model) for model in self._selected if model in models])
        if not self.note.isModified():
            self._noted = next(iter(view.shown), "")
            self.note.setText(stored.notes.get(self._noted, ""))
        choices = [*(name + _BY_RESIDUE for name in residue_scores(pool.scores)), "chain"]
        choices += [name for name in pool.scores.scores if name != "rank"]
        score, by = (view.colour["score"], view.colour["by"]) if view.colour else ("", "")
        current = score + _BY_RESIDUE * (by == "residue" and score != "chain")
        self.colour.offer(choices if current else ["", *choices], current)

    def _show_sorting(self, pool: OpenPool) -> None:
        column, reverse = pool.view.sort or ("rank", False)
        header, names = self.table.horizontalHeader(), self.table.frame.names
        rising = (column in _TEXTS or lower_is_better(pool.scores.models, column)) != reverse
        order = (
            QtCore.Qt.SortOrder.AscendingOrder if rising else QtCore.Qt.SortOrder.DescendingOrder
        )
        header.setSortIndicatorShown(column in names[1:])
        header.setSortIndicator(names.index(column) if column in names else -1, order)

    def _show(self, rows: list[int]) -> None:
        self._save_note()
        self._selected = [self.table.frame.cells["model"][row] for row in rows]
        self.runner.now("qa_show", *self._selected[:_MOST_OVERLAID])

    def _key(self, key: int) -> None:
        if key in CLUSTER_KEYS:
            self.runner.now("qa_show", CLUSTER_KEYS[key])
        elif key in _MARK_KEYS:
            self._mark(_MARK_KEYS[key])

    def _mark(self, mark: str) -> None:
        self.runner.now("qa_mark", mark, *self._selected)

    def _save_note(self) -> None:
        if self.note.isModified() and self._noted:
            self.note.setModified(False)
            self.runner.now("qa_mark", "note", self._noted, note=self.note.text())

    def _sort(self, section: int) -> None:
        column = self.table.frame.names[section]
        again = self._pool is not None and self._pool.view.sort == [column, False]
        self.runner.now("qa_sort", column, int(again))

    def _colour(self, choice: str) -> None:
        if choice:
            by = "residue" if choice.endswith(_BY_RESIDUE) or choice == "chain" else "model"
            self.runner.now("qa_color", choice.removesuffix(_BY_RESIDUE), by=by)
