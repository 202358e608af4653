"""How the pool is scored and ranked."""

from qtpy import QtWidgets

from qa_engine.scores.ranking import METHODS

from .. import launch
from ..state import OpenPool
from .runner import Runner
from .widgets import Button, Choice, Share, Tab, label, row

_FIELDS = {
    "contacts": ("Contact maps", "FILE or FILE:A,B; several parted by |"),
    "region": ("Region", "all; or such as A:10-200,B"),
    "group": ("One side", "automatic; or such as H+L, or none"),
    "predictions": ("Predictions", "built-in; or a folder of outside ones"),
    "weights": ("Linear weights", "default, searched, regressed, or a file"),
    "reference": ("Reference", "an object or file, for true scores"),
}


class ComputingRow(QtWidgets.QWidget):
    """Where the work is done and kept. It is needed before there is a pool, so it is in no tab."""

    def __init__(self, runner: Runner) -> None:
        super().__init__()
        self._runner = runner
        self.scheduler = QtWidgets.QLineEdit()
        self.scheduler.setPlaceholderText("This computer; or a Dask scheduler's address")
        self.scheduler.textChanged.connect(self._choose)
        self.clear = Button(
            "Clear the cache",
            lambda: runner.in_background(lambda: launch.run(("qa_cache", ("clear",), {}))),
            "Forget the comparisons and predictions that are kept for later runs",
        )
        self.setLayout(row(self.scheduler, self.clear, stretch=self.scheduler))

    def _choose(self, address: str) -> None:
        self._runner.computing = {"scheduler": address.strip()} if address.strip() else {}


class OptionsTab(Tab):
    title = "Options"

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        self._filled: object = None
        self.method = Choice(lambda method: runner.now("qa_rank", method), "The score that ranks")
        self.weight = Share(
            lambda weight: runner.now("qa_rank", self._blend(), weight),
            "Of icps in multicom; pss gets the rest",
        )
        self.fields = {name: QtWidgets.QLineEdit() for name in _FIELDS}
        self.without_rejected = QtWidgets.QCheckBox("Leave out the rejected models")
        self.rescore = Button("Score again", self._rescore, picture="score")
        self.relocate = Button(
            "Find moved files…",
            self._relocate,
            "Point the pool at the new place of its files",
            "folder",
        )
        extras = {
            "predictions": Button("", self._choose_predictions, "Choose a folder", "folder"),
            "contacts": Button(
                "", lambda: self._browse("contacts"), "Choose a contact map", "file"
            ),
            "reference": Button(
                "", lambda: self._browse("reference"), "Choose a structure", "file"
            ),
            "region": Button(
                "sele", self._use_selection, "Score the residues of the selection (sele)"
            ),
        }
        extras["region"].setFixedWidth(44)
        ranking, scoring = QtWidgets.QGroupBox("Ranking, at once"), QtWidgets.QGroupBox("Scoring")
        form = QtWidgets.QFormLayout(ranking)
        form.addRow("Rank by", self.method)
        form.addRow("Weight of icps", self.weight)
        form = QtWidgets.QFormLayout(scoring)
        for name, (title, hint) in _FIELDS.items():
            self.fields[name].setPlaceholderText(hint)
            self.fields[name].setToolTip(hint)
            form.addRow(title, row(self.fields[name], *([extras[name]] if name in extras else [])))
        form.addRow(self.without_rejected)
        form.addRow(self.rescore)
        self.groups = label()
        reset = Button(
            "Reset the view",
            lambda: runner.now("qa_reset"),
            "Give the objects back their colours and positions",
        )
        for widget in (ranking, scoring, self.groups):
            self.column.addWidget(widget)
        self.column.addStretch()
        self.column.addLayout(row(self.relocate, reset))

    def display(self, pool: OpenPool) -> None:
        result, options = pool.scores, pool.stored.options
        self.method.offer(
            ["auto", *(m for m in METHODS if m in result.scores)], options.get("method", "")
        )
        self.weight.put(result.icps_weight)
        self.weight.setEnabled("multicom" in result.scores)
        self.groups.setText(
            f"Scored with {' and '.join(result.groups)} as one side." if result.groups else ""
        )
        # Only after new scores, so that what the user is typing stays.
        if (state := (pool, id(result.residues))) != self._filled:
            self._filled = state
            for name, field in self.fields.items():
                value = options.get(name) or ""
                field.setText("|".join(value) if isinstance(value, list) else value)
            self.without_rejected.setChecked(not options.get("rejected", True))
            self._region = self.fields["region"].text()

    def _blend(self) -> str:
        """Moving the weight means ranking by a blend."""
        return "multicom_rank" if self.method.currentText() == "multicom_rank" else "multicom"

    def _options(self) -> dict[str, object]:
        texts: dict[str, object] = {
            name: field.text().strip() for name, field in self.fields.items()
        }
        if texts["region"] == self._region:  # keeps the numbering of the model it was picked in
            del texts["region"]
        texts["rejected"] = int(not self.without_rejected.isChecked())
        return texts | self.runner.computing

    def _rescore(self) -> None:
        options = self._options()
        self.runner.in_background(lambda: self.runner.call("qa_score", **options))

    def _use_selection(self) -> None:
        options = self._options() | {"region": ""}
        self.runner.in_background(lambda: self.runner.call("qa_score", "sele", **options))

    def _browse(self, name: str) -> None:
        if path := QtWidgets.QFileDialog.getOpenFileName(self, _FIELDS[name][0])[0]:
            earlier = self.fields[name].text() if name == "contacts" else ""
            self.fields[name].setText(f"{earlier}|{path}" if earlier else path)

    def _choose_predictions(self) -> None:
        if folder := QtWidgets.QFileDialog.getExistingDirectory(self, "Outside predictions"):
            self.fields["predictions"].setText(folder)

    def _relocate(self) -> None:
        if folder := QtWidgets.QFileDialog.getExistingDirectory(self, "Where the models are now"):
            self.runner.in_background(lambda: self.runner.call("qa_relocate", folder))
