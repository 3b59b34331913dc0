"""A language model in the real window: α to the repainted frontier, and α to the first rewritten token.

python benchmarks/language_window.py [--size 1920x1080] [--screenshot FILE]

It needs a display (`xvfb-run -s "-screen 0 1920x1080x24"` will do), and trains `gpt-shifted-task` first.
"""

import argparse
import os
import tempfile
import time

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from loopwright_app import theme
from loopwright_app.runs.session import State
from loopwright_app.window import MainWindow
from window import drag, leave, train, wait


def rewrite(window, clicks=30):
    """Milliseconds from a click on the slider until the first token, and the last, is in the text view."""
    slider, writing = window.frontier.editor.slider, window.text.writing
    first, last = [], []
    for share in np.resize([0.1, 0.5, 0.3, 0.7], clicks):
        wait(lambda: not writing.job.is_busy)
        began = time.perf_counter()
        QTest.mouseClick(slider, Qt.MouseButton.LeftButton, pos=QPoint(round(share * slider.width()), 9))
        assert writing.job.is_busy
        wait(lambda: writing.written or not writing.job.is_busy)
        first.append(1e3 * (time.perf_counter() - began))
        wait(lambda: not writing.job.is_busy)
        last.append(1e3 * (time.perf_counter() - began))
        assert writing.written, writing.activity.problem.text()
    return first, last


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="1280x800")
    parser.add_argument("--screenshot", help="where to save a picture of the window after the run")
    options = parser.parse_args()
    application = QApplication([])
    theme.apply(application)
    window = MainWindow("example:gpt-shifted-task")
    window.resize(*map(int, options.size.split("x")))
    window.show()
    wait(lambda: window.simulator.is_current)
    train(window)
    wait(lambda: window.session.state is State.IDLE and not window.text.writing.job.is_busy)
    if options.screenshot:
        QTest.qWait(100)
        window.grab().save(options.screenshot)

    panel = window.frontier
    print("α to frontier and figures:", drag(window, panel.editor.slider, panel.plot.viewport(), 0.05, 0.95, 250))
    for name, times in zip(("the first rewritten token", "all 64 tokens"), rewrite(window), strict=True):
        print(f"α to {name}: median {np.median(times):.1f} ms, 95% {np.quantile(times, 0.95):.1f} ms")
    leave(window)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOOPWRIGHT_HOME"] = home
        main()
