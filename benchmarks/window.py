"""The main job in the real window: slider to repainted plot, Train to digits, and α to samples.

python benchmarks/window.py [--size 1920x1080] [--screenshot FILE]

It needs a display (`xvfb-run -s "-screen 0 1920x1080x24"` will do), and starts from empty caches.
"""

import argparse
import os
import tempfile
import time

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from loopwright.optim.blocks.fuzzy_pid import FuzzyPid
from loopwright_app import theme
from loopwright_app.runs.session import State
from loopwright_app.window import MainWindow


class PaintWatch(QObject):
    painted = False

    def eventFilter(self, watched, event):
        self.painted |= event.type() == QEvent.Type.Paint
        return False


def wait(condition):
    while not condition():
        QApplication.processEvents()
        time.sleep(0.005)


def leave(window):
    window.filing.may_leave = lambda: True  # there is nobody to ask about the unsaved edits
    window.close()


def drag(window, slider, target, low, high, moves=150):
    """Milliseconds from each mouse move, at 60 a second, until all that it caused is painted."""
    watch, times = PaintWatch(), []
    target.installEventFilter(watch)
    pixels = np.arange(round(low * slider.width()), round(high * slider.width()))
    start = QPoint(int(pixels[0]), slider.height() // 2)
    QTest.mousePress(slider, Qt.MouseButton.LeftButton, pos=start)
    for x in np.resize([*pixels[1:], *pixels[-2::-1]], moves):
        watch.painted, began, busy = False, time.perf_counter(), time.thread_time()
        QTest.mouseMove(slider, QPoint(int(x), start.y()))
        for _ in range(3):  # pyqtgraph asks for its repaint from a queued event
            QApplication.processEvents()
        if watch.painted:
            times.append([time.perf_counter() - began, time.thread_time() - busy])
        wait(lambda began=began: time.perf_counter() - began > 1 / 60)
    QTest.mouseRelease(slider, Qt.MouseButton.LeftButton, pos=start)
    window.document.history.undo()
    (median, processor), (slowest, _) = 1e3 * np.quantile(times, [0.5, 0.95], axis=0)
    return f"median {median:.1f} ms, 95% {slowest:.1f} ms (processor {processor:.1f} ms), {len(times)} repaints"


def drag_rate(window, low=0.2, high=0.5):
    times = drag(window, window.inspector.editors["opt_g.lr"].slider, window.response.plot.viewport(), low, high)
    return f"{times}, on the {'measured' if window.simulator.design.plant else 'textbook'} plant (target 16 ms)"


def train(window):
    began = time.perf_counter()
    window.commands.train.trigger()
    wait(lambda: window.session.run and window.session.run.step)
    return window.session.run, began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="1280x800")
    parser.add_argument("--screenshot", help="where to save a picture of the window after the first run")
    options = parser.parse_args()
    application = QApplication([])
    theme.apply(application)
    window = MainWindow("example:gan-mnist")
    window.resize(*map(int, options.size.split("x")))
    window.show()
    wait(lambda: window.simulator.is_current)

    run, began = train(window)
    print(f"Train to the first loss, with a cold worker and cache: {time.perf_counter() - began:.1f} s")
    wait(lambda: time.perf_counter() - began > 60 or window.session.state is State.IDLE)
    figures = f"hallucination {run.latest('hallucination'):.1%}, creativity {run.latest('creativity'):.3f}"
    print(f"{time.perf_counter() - began:.0f} s after Train: step {run.step}, {figures}")
    wait(lambda: window.session.state is State.IDLE)
    figures = f"hallucination {run.latest('hallucination'):.1%}, creativity {run.latest('creativity'):.3f}"
    print(f"The whole run: {run.step} steps in {run.latest('seconds'):.0f} s, {figures}")
    wait(lambda: window.prediction.outlook)
    if options.screenshot:
        window.grab().save(options.screenshot)

    print("α to samples:", drag(window, window.alpha.editor.slider, window.samples.viewer.grid, 0.05, 0.95, 250))
    print("Adam's rate to response:", drag_rate(window))
    print("The same, into oscillation:", drag_rate(window, 0.6, 0.9))
    run, began = train(window)
    print(f"Train to the first loss, with a warm worker (target 1 s): {time.perf_counter() - began:.1f} s")
    wait(lambda: run.step > 300)
    print("Adam's rate to response, while training:", drag_rate(window))
    window.session.finish()
    window.document.edit_diagram("Swap", window.document.diagram.replace("opt_g", FuzzyPid()))
    print("FuzzyPID's rate to response:", drag_rate(window))
    leave(window)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOOPWRIGHT_HOME"] = home
        main()
