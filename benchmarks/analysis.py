"""The control plots and the fuzzy editor in the real window, from an edit until all that it caused is painted.

python benchmarks/analysis.py

It needs a display (`xvfb-run -s "-screen 0 1920x1080x24"` will do).
"""

import os
import statistics
import tempfile
import time

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from loopwright.diagram.block import catalogue
from loopwright.optim.blocks.base import Optimizer
from loopwright.simulation.warm_up import load_libraries
from loopwright_app import theme
from loopwright_app.plots.response import VIEWS
from loopwright_app.window import MainWindow

MAPPED = [("ddpm-grid", "sgdm"), ("ddpm-grid", "pid"), ("gan-ring", "pid"), ("cyclegan-digits", "pid")]


def wait(condition):
    """Milliseconds until it holds and is painted, and the longest that the window did not answer."""
    began = last = time.perf_counter()
    stall, rounds = 0, 0
    while rounds < 3:  # pyqtgraph asks for its repaint from a queued event
        QApplication.processEvents()
        rounds = rounds + 1 if condition() else 0
        time.sleep(0 if rounds else 0.002)
        stall, last = max(stall, time.perf_counter() - last), time.perf_counter()
    return 1e3 * (last - began), 1e3 * stall


def timed(window, act):
    began = time.perf_counter()
    act()
    wait(lambda: window.response.is_current)
    return 1e3 * (time.perf_counter() - began)


def load(window, example, kind):
    window.response.choose("Time")
    window.document.saved = window.document.project
    window.filing.open(f"example:{example}")
    diagram = window.document.diagram
    for name in diagram.find(Optimizer):
        diagram = diagram.replace(name, catalogue()[kind]())
    window.document.edit_diagram("Swap", diagram)
    wait(lambda: window.simulator.is_current)


def maps(window):
    panel = window.response
    for example, kind in MAPPED:
        load(window, example, kind)
        times = []
        for _ in range(7):
            panel.choose("Formulas")  # which forgets the map
            wait(lambda: True)
            times.append(timed(window, lambda: panel.choose("Stability map")))
        assert panel.view.map.verdicts.shape == (100, 100)
        print(f"100×100 map, {kind} on the plant of {example}: {statistics.median(times):.0f} ms (target: under 200)")
    load(window, "gan-ring", "adam")
    panel.choose("Stability map")
    first, _ = wait(lambda: panel.view.map)
    rest, stall = wait(lambda: panel.is_current)
    print(
        f"Map of Adam, which is simulated cell by cell: first picture in {first:.0f} ms, last in "
        f"{(first + rest) / 1e3:.1f} s; longest stall {stall:.0f} ms (target: under 100)"
    )


def sliders(window):
    def drag():
        document, times = window.document, []
        for step in range(25):
            project = document.project.with_values({"opt_g.lr": 2e-4 * 1.1**step})
            times.append(timed(window, lambda project=project: document.edit("Set", project)))
        return statistics.median(times)

    load(window, "gan-ring", "pid")
    for name in (name for name in VIEWS if name != "Stability map"):  # which a rate leaves as it is
        timed(window, lambda name=name: window.response.choose(name))
        print(f"A new rate to {name}: {drag():.0f} ms (target: under 100)")
    window.response.choose("Time")
    print(f"All ten optimizers: {timed(window, window.response.all_ten.trigger):.0f} ms (target: under 1,000)")
    window.response.all_ten.trigger()


def fuzzy(window):
    load(window, "gan-ring", "fuzzy-pid")
    editor = window.analysis.edit_rules()
    QTest.qWaitForWindowExposed(editor)
    plot = editor.terms["e"].plot
    wait(lambda: True)
    peak = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(1, 1)))
    QTest.mousePress(plot.viewport(), Qt.MouseButton.LeftButton, pos=peak)
    places = [peak + QPoint(shift, 0) for shift in range(-15, 15)]
    times = [timed(window, lambda place=place: QTest.mouseMove(plot.viewport(), place)) for place in places]
    QTest.mouseRelease(plot.viewport(), Qt.MouseButton.LeftButton, pos=places[-1])
    assert window.document.diagram.block("opt_g").e_terms
    print(f"A dragged term to three surfaces and the response: {statistics.median(times):.0f} ms (target: under 100)")


def main():
    application = QApplication([])
    theme.apply(application)
    window = MainWindow("example:gan-ring")
    window.resize(1280, 800)
    window.show()
    window._warm_worker.timeout.disconnect()  # no probe: all of this is on the textbook plants
    load_libraries()
    for part in (sliders, maps, fuzzy):
        part(window)
    window.document.saved = window.document.project
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOOPWRIGHT_HOME"] = home
        main()
