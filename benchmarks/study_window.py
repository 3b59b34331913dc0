"""A study of 1,000 cells in the real window: whether it stalls when opening, streaming, sorting or switching views.

python benchmarks/study_window.py [--cells 1000] [--size 1920x1080]

It needs a display (`xvfb-run -s "-screen 0 1920x1080x24"` will do). The study is made up, with a GAN's seven curves
and 2,000 points of samples for each row, once as rows of one seed and once as rows of ten.
"""

import argparse
import gc
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from loopwright.project.run_folder import Status
from loopwright.project.study_settings import Fairness
from loopwright.study.records import Combination
from loopwright_app import theme
from loopwright_app.studies.views import VIEWS
from loopwright_app.window import MainWindow
from runs import stalls, watch

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from made_studies import OPTIMIZERS, STEPS, cloud, end, foretell, plan, run_key

CURVES = "hallucination", "creativity", "coverage", "frechet_distance", "near_copies", "loss/d", "loss/g"
STREAM_SECONDS = 2  # in each view


def made_study(path, count, seeds):
    random, kinds = np.random.default_rng(0), [(name, way) for name in OPTIMIZERS for way in Fairness]
    rows = [
        Combination(model="GAN", optimizer=name, compare=way, factor=1 + number // len(kinds))
        for number, (name, way) in zip(range(count), kinds * count, strict=False)
    ]
    folder = plan(path, rows, seeds)
    for row, level in enumerate(random.normal(size=count).tolist()):
        foretell(folder, row, random.normal(-level, 0.5), None if row % 9 == 0 else random.normal())
        for seed in range(seeds):
            status = Status.DIVERGED if level > 1.5 else Status.DONE
            end(folder, row, seed, float(np.exp(random.normal(level, 0.2))), status, curves=CURVES)
        samples = folder.run(run_key(row, 0)).samples_file(STEPS)
        if row == 0:
            end(folder, row, 0, 1, arrays=cloud(1, 2000), curves=CURVES)
            first = samples
        else:
            samples.parent.mkdir(parents=True)
            os.link(first, samples)
    return folder


def during(page, *acts):
    """Each act is done within the event loop, and followed until all that it caused is on the screen."""
    waits = []
    for act in acts:
        QTimer.singleShot(0, act)
        soonest = time.perf_counter() + 0.1
        waits.append(watch(lambda soonest=soonest: time.perf_counter() > soonest and page.is_current)[1])
        soonest = time.perf_counter() + 0.05
        waits.append(watch(lambda soonest=soonest: time.perf_counter() > soonest)[1])
    return np.vstack(waits)


def report(name, waits):
    print(f"  {name} (target: none over 100 ms): {stalls(waits)}", flush=True)


def measure(window, folder, cells):
    page, follower = window.studies.page, window.studies.follower
    table, tabs = page.table, [page.views.tabs.buttons[name].click for name in VIEWS]
    began = time.perf_counter()
    waits = during(page, tabs[0], lambda: window.studies.open_folder(folder.path))
    report(f"Opening, all read after {time.perf_counter() - began:.1f} s", waits)
    assert sum(len(row.ended) for row in follower.rows) == cells
    report("Switching views", during(page, *tabs[1:], *tabs))
    assert len(page.views.charts.plots[0].plotItem.items) > len(OPTIMIZERS)
    header = table.horizontalHeader()
    report("Sorting", during(page, *(lambda n=n: header.sectionClicked.emit(n) for n in (0, 2, 3, 4, 5, 9, 9))))
    scores = [row.figures()["frechet_distance"].mean for row in table.shown.rows[:20]]
    assert table.shown.sorter == "frechet_distance"
    assert scores == sorted(scores, reverse=True)
    bar = page.views.sheet.verticalScrollBar()
    scrolls = [lambda share=share: bar.setValue(round(share * bar.maximum())) for share in (0.3, 0.6, 1, 0)]
    report("Selecting and scrolling", during(page, table.selectAll, tabs[1], table.clearSelection, tabs[0], *scrolls))

    held = folder.path / "held"
    (folder.path / "outcomes").rename(held)
    (folder.path / "outcomes").mkdir()
    during(page, follower.poll)
    waiting, waits = sorted(held.iterdir()), []
    assert not any(row.ended for row in follower.rows)
    arrivals = QTimer(interval=round(1000 * STREAM_SECONDS * len(tabs) * 5 / cells))
    arrivals.timeout.connect(
        lambda: [waiting.pop().rename(folder.path / "outcomes" / one.name) for one in waiting[:-6:-1]]
    )
    arrivals.start()
    for number, tab in enumerate(tabs, 1):
        QTimer.singleShot(0, tab)
        waits.append(watch(lambda number=number: len(waiting) <= cells * (1 - number / len(tabs)))[1])
    arrivals.stop()
    report("Streaming in, in each view", np.vstack([*waits, during(page, follower.poll)]))
    assert sum(len(row.ended) for row in follower.rows) == cells


def main(home):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=1000)
    parser.add_argument("--size", default="1920x1080")
    options = parser.parse_args()
    theme.apply(QApplication([]))
    window = MainWindow("example:study-ring")
    window._warm_worker.timeout.disconnect()  # loading torch in the worker is no part of this
    window.resize(*map(int, options.size.split("x")))
    window.show()
    watch(lambda: window.simulator.is_current)
    for seeds in (1, 10):
        rows = options.cells // seeds
        folder = made_study(home / f"study-{seeds}", rows, seeds)
        gc.collect()
        print(f"{rows:,} rows of {seeds} seed{'s' * (seeds > 1)}")
        measure(window, folder, rows * seeds)
    assert not {"torch", "distributed"} & sys.modules.keys()
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LOOPWRIGHT_HOME"] = folder
        main(Path(folder))
