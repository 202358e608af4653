"""The pool as a whole: its distinct answers, and what was decided in reading and scoring it."""

from functools import partial

from qtpy import QtWidgets

from qa_engine.reporting.text import conclusions, describe_set_aside

from ..state import OpenPool
from .runner import Runner
from .tables import FrameView
from .widgets import Button, Tab, label, row


class ClustersTab(Tab):
    title = "Clusters"

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        self._listed: object = None
        self._cluster = 1
        self.table = FrameView(
            {
                "size": "Models in the cluster.",
                "best": "Its best model.",
                "mark": "Set if all its models have it.",
            }
        )
        self.table.chosen.connect(
            lambda rows: runner.now("qa_show", self.table.frame.cells["best"][rows[0]])
        )
        self.marks = {
            mark: Button(f"{mark.title()} cluster", partial(self._mark, mark), picture=mark)
            for mark in ("keep", "reject", "clear")
        }
        self.notes = QtWidgets.QPlainTextEdit()
        self.notes.setReadOnly(True)
        self.column.addWidget(self.table, 3)
        self.column.addLayout(row(*self.marks.values()))
        self.column.addWidget(label("About this pool"))
        self.column.addWidget(self.notes, 2)

    def display(self, pool: OpenPool) -> None:
        result, marks = pool.scores, pool.stored.marks
        models = result.models
        if (result, marks) != self._listed:
            self._listed = (result, dict(marks))
            own = models["model"].map(marks).fillna("").groupby(models["cluster"])
            shared = own.first().where(own.nunique() == 1, "")
            table = result.clusters().sort_values("rank")
            table["mark"] = table["cluster"].map(shared)
            self.table.put(
                table[
                    [
                        "cluster",
                        "size",
                        "best",
                        "quality",
                        "mark",
                        *["predictors"] * bool(table["predictors"].any()),
                    ]
                ]
            )
            lines = [*conclusions(result), *describe_set_aside(result.set_aside).splitlines()]
            self.notes.setPlainText("\n\n".join(lines) or "Nothing unusual.")
        clusters = models.loc[models["model"] == pool.in_view, "cluster"].tolist()
        self._cluster = clusters[0] if clusters else 0
        self.table.select([self.table.frame.cells["cluster"].index(number) for number in clusters])

    def _mark(self, mark: str) -> None:
        self.runner.now("qa_mark", mark, cluster=self._cluster)
