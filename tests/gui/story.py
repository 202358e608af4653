"""Curating a pool with the mouse and keyboard alone. Run by test_panel.py, inside PyMOL."""

import json
import os
import shutil
import sys
from pathlib import Path

from pymol import cmd

from qa_engine import cache_use

HERE = Path(os.environ["STORY_FOLDER"])
sys.path.insert(0, os.environ["STORY_DRIVER"])

from snapshot import atoms, snapshot  # noqa: E402

import driver as ui  # noqa: E402


def open_from_the_menu():
    bar = ui.main_window().menuBar()
    plugins = next(a.menu() for a in bar.actions() if a.text().replace("&", "") == "Plugin")
    ours = next(action.menu() for action in plugins.actions() if action.text() == "poolqa")
    ours.actions()[0].trigger()
    return ui.main_window().findChild(ui.QtWidgets.QDockWidget, "poolqa")


def untouched():
    settings = {name: cmd.get(name) for name in ("bg_rgb", "assembly", "ray_opaque_background")}
    return atoms("mine", "color, reps, b"), cmd.get_coords("mine").tolist(), settings


def shown():
    return [name for name in cmd.get_names("public_objects", 1) if name.startswith("run")]


def export(panel, kind, path):
    ui.answer_dialog(path)
    ui.click(panel.export.buttons[kind])
    yield ui.idle(panel)
    assert path.exists() and not panel.problem.isVisible(), panel.problem.text()


def curate():
    ui.main_window().setGeometry(0, 0, 1366, 768)
    cmd.fab("ACDE", "mine")
    before = untouched()
    panel = open_from_the_menu()
    yield 0.3
    assert panel.demo.isVisible() and not panel.tabs.isVisible()

    (HERE / "nothing").mkdir()
    ui.drop(panel, [HERE / "nothing"])
    ui.click(panel.score)
    yield ui.idle(panel)
    assert "No models in" in panel.problem.text()
    ui.click(panel.forget)

    cmd.log_open(str(HERE / "log.pml"))
    ui.drop(panel, sorted((HERE / "models").iterdir()))
    ui.click(panel.score)
    ui.click(panel.cancel)
    yield ui.idle(panel)
    assert panel.problem.text() == "Cancelled."
    ui.click(panel.score)
    yield ui.idle(panel)
    yield 0.3
    table = panel.models.table
    ranked = table.frame.cells["model"]
    assert len(ranked) == 30 and shown() == ranked[:1] and not panel.problem.isVisible()
    assert cmd.get_names_of_type("object:cgo") == [f"{panel.runner.pool}_contact_probability"]
    assert not ui.viewer_is_blank()

    camera = cmd.get_view()
    ui.press(table, "Down")
    yield 0.1
    assert shown() == [ranked[1]]
    ui.press(table, "Right")
    yield 0.1
    rival = ranked.index(shown()[0])
    assert table.frame.cells["cluster"][rival] != table.frame.cells["cluster"][0]
    assert cmd.get_view() == camera
    ui.click_row(table, 0, ui.Qt.KeyboardModifier.ControlModifier)
    yield 0.1
    assert set(shown()) == {ranked[0], ranked[rival]}

    ui.open_tab(panel, panel.interfaces)
    ui.click_row(panel.interfaces.table, 0)
    yield 0.1
    assert cmd.count_atoms("qa_interface") > 0 and cmd.get_view() != camera
    ui.press(panel.interfaces.threshold.slider, "PageUp")
    ui.click(panel.interfaces.whole)

    ui.open_tab(panel, panel.plots)
    for index in range(panel.plots.kind.count()):
        ui.choose(panel.plots.kind, panel.plots.kind.itemText(index))
        yield 0.8
        assert not panel.plots.canvas.problem
        ui.click(panel.plots.canvas, ui.QtCore.QPoint(150, 150))
        yield 0.1
        assert ("qa_residues" in cmd.get_names("selections")) == (index > 2)

    ui.open_tab(panel, panel.models)
    for row in (0, 1, 2):
        ui.click_row(table, row)
        ui.press(table, "K") if row else ui.click(panel.models.marks["keep"])
        yield 0.1
    ui.type_text(panel.models.note, "fits; see (lab) notes, 'p. 4'")
    ui.press(panel.models.note, "Return")
    ui.open_tab(panel, panel.clusters)
    ui.click_row(panel.clusters.table, 1)
    yield 0.1
    rejected = panel.clusters.table.frame.cells["size"][1]
    ui.click(panel.clusters.marks["reject"])

    ui.open_tab(panel, panel.options)
    ui.press(panel.options.weight.slider, "PageUp")
    ui.press(panel.options.without_rejected, "Space")
    ui.type_text(panel.computing.scheduler, "nonsense://127.0.0.1:0")
    ui.click(panel.options.rescore)
    yield ui.idle(panel)
    assert "No Dask scheduler at nonsense" in panel.problem.text()
    panel.computing.scheduler.clear()
    assert cache_use().size > 0
    ui.click(panel.computing.clear)
    yield ui.idle(panel)
    assert cache_use().size == 0
    ui.click(panel.options.rescore)
    yield ui.idle(panel)
    assert panel.summary.text().startswith(f"{30 - rejected} models")

    ui.open_tab(panel, panel.models)
    ui.click_header(table, "pss")
    ui.click_row(table, 0)
    yield 0.1
    listed = [name for name in cmd.get_names() if name.startswith("run")]
    assert listed == [model for model in table.frame.cells["model"] if model in listed]
    ui.type_text(panel.models.filter, "keep pss>0.1")
    yield 0.1
    assert table.frame.cells["mark"] == ["keep"] * 3
    panel.models.filter.clear()
    cmd.log_close()
    (HERE / "expected.json").write_text(json.dumps(snapshot()))

    ui.open_tab(panel, panel.export)
    (HERE / "kept").mkdir()
    for kind, name in (("csv", "t.csv"), ("png", "f.png"), ("kept", "kept")):
        yield from export(panel, kind, HERE / name)
    assert len(list((HERE / "kept").glob("run*"))) == 3 and untouched() == before

    state = snapshot()
    cmd.save(str(HERE / "s.pse"))
    shutil.move(HERE / "models", HERE / "moved")
    cmd.reinitialize()
    yield panel.demo.isVisible
    cmd.load(str(HERE / "s.pse"))
    yield panel.tabs.isVisible
    ui.open_tab(panel, panel.models)
    assert snapshot() == state and "fits; see (lab) notes, 'p. 4'" in table.frame.cells["note"]
    ui.click_row(table, 1)
    assert not panel.problem.isVisible()
    absent = next(n for n, m in enumerate(table.frame.cells["model"]) if m not in cmd.get_names())
    ui.click_row(table, absent)
    assert "qa_relocate" in panel.problem.text()
    ui.open_tab(panel, panel.options)
    ui.answer_dialog(HERE / "moved")
    ui.click(panel.options.relocate)
    yield ui.idle(panel)
    ui.open_tab(panel, panel.models)
    ui.click_row(table, absent)
    assert shown() == [table.frame.cells["model"][absent]]
    shutil.move(HERE / "moved", HERE / "models")


ui.run(curate)
