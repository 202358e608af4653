"""The interfaces of the model in view, and how its contacts are drawn."""

import pandas as pd
from qtpy import QtWidgets

from ..state import OpenPool
from .runner import Runner
from .tables import FrameView
from .widgets import Button, Choice, Share, Tab, label, row, shortened

_TIPS = {
    "chains": "Two chains. Those in brackets are on one side, so their interface is not scored.",
    "contacts": "Pairs of residues whose CA atoms are under 8 Å apart.",
    "energy": "GOAP-style energy between the two chains; lower is better.",
    "frequency": "Mean share of the pool's models that have these contacts.",
}


class InterfacesTab(Tab):
    title = "Interfaces"

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        self._listed: object = None
        self._pairs: list[str] = []
        self.heading, self.source = label(), label()
        self.table = FrameView(_TIPS)
        self.table.chosen.connect(
            lambda rows: runner.now("qa_show", interface=self._pairs[rows[0]])
        )
        self.by = Choice(lambda by: runner.now("qa_contacts", by=by))
        self.drawn = QtWidgets.QCheckBox("Draw contacts by")
        self.drawn.clicked.connect(
            lambda on: runner.now(
                "qa_contacts", *(() if on else ("off",)), by=self.by.currentText()
            )
        )
        self.inner = QtWidgets.QCheckBox("Also within one side, such as heavy with light")
        self.inner.clicked.connect(lambda on: runner.now("qa_contacts", all=int(on)))
        self.threshold = Share(
            lambda least: runner.now("qa_contacts", threshold=least),
            "Leave out contacts below this",
        )
        self.whole = Button("Back to the whole model", lambda: runner.now("qa_show", zoom=1))
        self.column.addWidget(self.heading)
        self.column.addWidget(self.table, 1)
        self.column.addWidget(
            label("Click a row to look closely. Its residues become the selection qa_interface.")
        )
        self.column.addWidget(self.whole)
        self.column.addLayout(row(self.drawn, self.by, stretch=self.by))
        self.column.addLayout(row("Threshold", self.threshold))
        self.column.addWidget(self.inner)
        self.column.addWidget(self.source)

    def display(self, pool: OpenPool) -> None:
        result, model = pool.scores, pool.in_view
        is_complex = not result.interfaces.empty
        self.table.setEnabled(is_complex)
        self.heading.setText(
            f"Interfaces of {shortened(model)}"
            if is_complex
            else "A single chain has no interface."
        )
        if (result, model) != self._listed:
            self._listed = (result, model)
            self._list(result.rows("interfaces", model))
        looked_at = pool.view.focus.get("interface")
        self.table.select([n for n, pair in enumerate(self._pairs) if pair == looked_at])
        options = pool.view.contacts or {}
        self.drawn.setChecked(pool.view.contacts is not None)
        kinds = {
            "probability": bool(result.contact_source),
            "frequency": is_complex,
            "predicted": not result.expected_contacts.empty,
        }
        self.by.offer([kind for kind, offered in kinds.items() if offered], options.get("by", ""))
        self.inner.setChecked(options.get("all", False))
        self.inner.setVisible(bool(result.groups))
        self.threshold.put(options.get("threshold", 0))
        self.source.setText(
            f"Probabilities: {result.contact_source or 'none; add a map under Options'}."
        )

    def _list(self, rows: pd.DataFrame) -> None:
        if rows.empty:
            self._pairs = []
            self.table.put(pd.DataFrame())
            return
        rows = rows.sort_values(["contested", "contacts"], ascending=False)
        self._pairs = [f"{a}+{b}" for a, b in zip(rows["chain_a"], rows["chain_b"], strict=True)]
        names = [
            p if own else f"({p})" for p, own in zip(self._pairs, rows["contested"], strict=True)
        ]
        scores = rows.drop(columns=["model", "chain_a", "chain_b", "contested"]).dropna(
            axis=1, how="all"
        )
        self.table.put(scores.assign(chains=names)[["chains", *scores]])
