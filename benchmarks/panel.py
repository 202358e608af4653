"""The panel's response times. Run by features.py, inside PyMOL."""

import os
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd

sys.path.insert(0, os.environ["DRIVER"])

import driver as ui
import poolqa
from poolqa.state import pools


def report(what, times):
    print(
        f"panel: {what:34} median {1000 * np.median(times):5.0f}, most {1000 * max(times):5.0f} ms"
    )


def timed(panel, action):
    """Our own time: the command and the panel's update, without PyMOL's rendering."""
    start = time.perf_counter()
    action()
    panel.refresh()
    panel.models.table.viewport().repaint()
    return time.perf_counter() - start


def measure():
    ui.main_window().setGeometry(0, 0, 1366, 768)
    panel = poolqa.qa_gui()
    table, ticks = panel.models.table, []
    yield 1
    timer = ui.QtCore.QTimer()
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(5)
    ui.drop(panel, [os.environ["POOL"]])
    ui.click(panel.score)
    yield ui.idle(panel)
    timer.stop()
    print(f"panel: from Score to the best model on screen {ticks[-1] - ticks[0]:.1f} s")
    report("pauses of the window while scoring", np.diff(ticks))
    yield 1

    for what, count in (("step to a loaded model", 10), ("step, loading the model", 40)):
        times = []
        for _ in range(count):
            times.append(timed(panel, lambda: ui.press(table, "Down")))
            yield 0.2
        report(what, times)
    sorts = [lambda c=column: ui.click_header(table, c) for column in ("pss", "model", "rank") * 2]
    report("sort 300 rows", [timed(panel, sort) for sort in sorts])

    pool = pools().get()
    rows = pd.concat([pool.scores.models] * 34, ignore_index=True)[:10_000]
    rows.loc[300:, "model"] = [f"extra{n}" for n in range(300, 10_000)]
    pool.stored.models |= {name: ["", ""] for name in rows["model"][300:]}
    pool.result = replace(pool.scores, models=rows, names=rows["model"].tolist())
    report("sort 10,000 rows", [timed(panel, sort) for sort in sorts])
    bar = table.verticalScrollBar()
    report(
        "scroll 10,000 rows",
        [timed(panel, lambda n=n: bar.setValue(n)) for n in range(0, 9000, 450)],
    )


ui.run(measure)
