"""Writing the results out."""

from functools import partial

from qtpy import QtWidgets

from ..state import OpenPool
from .runner import Runner
from .widgets import Button, Choice, Tab, label, row

# For each format of qa_export: its button, what it is, and its extension (none for a folder).
_FORMATS = {
    "csv": ("Table", "Every score, mark and note, as CSV.", ".csv"),
    "html": ("Report", "Table and plots in one HTML file.", ".html"),
    "png": ("Figure", "The view, ray-traced, with its legend.", ".png"),
    "pml": ("Script", "A .pml that rebuilds this view.", ".pml"),
    "casp": ("CASP QA 1", "QMODE 1: scores of each model.", ".txt"),
    "casp2": ("CASP QA 2", "QMODE 2: with residues.", ".txt"),
    "results": ("All results", "A folder that opens without scoring.", ""),
    "kept": ("Kept models", "", ""),
}
_QUALITY = {
    "exact copies": "none",
    "with quality as ModelCIF": "modelcif",
    "with quality as B-factors": "bfactor",
}


class ExportTab(Tab):
    title = "Export"

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        self.buttons, self.kept = {}, label()
        self.quality = Choice(lambda _: None, "Your own files are never changed")
        self.quality.offer(list(_QUALITY), "")
        grid = QtWidgets.QGridLayout()
        for line, (kind, (title, text, _)) in enumerate(_FORMATS.items()):
            self.buttons[kind] = Button(f"{title}…", partial(self._export, kind), picture="export")
            self.buttons[kind].setStyleSheet("text-align: left; padding: 4px 8px")
            grid.addWidget(self.buttons[kind], line, 0)
            grid.addWidget(label(text) if text else self.quality, line, 1)
        grid.addLayout(row(self.kept), len(_FORMATS), 1)
        grid.setColumnStretch(1, 1)
        self.column.addLayout(grid)
        self.column.addStretch()
        self.column.addWidget(label("File → Save Session keeps the scores, marks and notes too."))

    def display(self, pool: OpenPool) -> None:
        count = list(pool.stored.marks.values()).count("keep")
        self.kept.setText(f"{count} marked keep")
        self.buttons["kept"].setEnabled(count > 0)

    def _export(self, kind: str) -> None:
        title, _, extension = _FORMATS[kind]
        options: dict[str, object] = {}
        if extension:  # the dialog asks before an existing file is chosen
            path = QtWidgets.QFileDialog.getSaveFileName(
                self, title, self.runner.pool + extension, f"*{extension}"
            )[0]
            options["overwrite"] = 1
        else:
            path = QtWidgets.QFileDialog.getExistingDirectory(self, title)
        if kind == "kept":
            options["quality"] = _QUALITY[self.quality.currentText()]
        if path:
            self.runner.in_background(lambda: self.runner.call("qa_export", path, kind, **options))
