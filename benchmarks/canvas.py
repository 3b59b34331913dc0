"""How quickly the window comes up, a rewire shows its response and 200 blocks pan, and whether training stalls it.

python benchmarks/canvas.py [--size 1920x1080]

It needs a display (`xvfb-run -s "-screen 0 1920x1080x24"` will do). Each figure is given on the clock and as the
processor time of the window's thread, which other work on the machine disturbs less.
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from loopwright.diagram.block import catalogue
from loopwright_app import theme
from loopwright_app.runs.session import State
from loopwright_app.window import MainWindow
from runs import stalls, watch
from window import PaintWatch, wait

LEFT = Qt.MouseButton.LeftButton
# The real command, with a word on standard output once the canvas is painted, and another at the first response.
START = """
import os, threading, time
from PySide6.QtCore import QTimer
from loopwright_app.canvas.viewport import Viewport
from loopwright_app.cli import main
paint = Viewport.drawBackground
def tell():
    print(time.thread_time(), flush=True)
def painted(canvas, *arguments):
    Viewport.drawBackground = paint
    paint(canvas, *arguments)
    QTimer.singleShot(0, tell)
    def watch():
        if canvas.window().simulator.design:
            tell()
            os._exit(0)
        QTimer.singleShot(10, watch)
    QTimer.singleShot(1, watch)
Viewport.drawBackground = painted
threading.Timer(30, os._exit, [1]).start()
main([])
"""


def start_up():
    times, environment = [], os.environ | {"PYTHONPYCACHEPREFIX": os.environ["LOOPWRIGHT_HOME"] + "/bytecode"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    for _ in range(6):  # the first fills the caches
        began = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-c", START], stdout=subprocess.PIPE, text=True, env=environment
        ) as process:
            times.append([(time.perf_counter() - began, float(line)) for line in process.stdout])
        assert process.returncode == 0, "the window did not come up"
    (up, up_busy), (response, _) = np.median(times[1:], axis=0)
    print(f"Warm start to a painted window (target 1.5 s): {up:.2f} s (processor {up_busy:.2f} s)")
    print(f"  to the first response: {response:.2f} s")


def timed(act, target):
    """Milliseconds on the clock and on the processor until `act` has had `target` painted."""
    paints = PaintWatch()
    target.installEventFilter(paints)
    began = time.perf_counter(), time.thread_time()
    act()
    while not paints.painted:
        QApplication.processEvents()
        assert time.perf_counter() - began[0] < 10, "nothing was painted"
    return 1e3 * (time.perf_counter() - began[0]), 1e3 * (time.thread_time() - began[1])


def summary(times):
    clock, busy = zip(*times, strict=True)
    slowest = np.quantile(clock, 0.95)
    return (
        f"median {statistics.median(clock):.1f} ms, 95% {slowest:.1f} ms (processor {statistics.median(busy):.1f} ms)"
    )


def rewire(window, source, target, times=8):
    """From letting go of a wire until the new response is painted."""
    canvas, scene, found = window.canvas, window.scene, []
    for _ in range(times):
        start, end = (canvas.mapFromScene(scene.place(one, is_input=one == target)) for one in (source, target))
        QTest.mousePress(canvas.viewport(), LEFT, pos=start)
        QTest.mouseMove(canvas.viewport(), end)
        wait(lambda: window.simulator.is_current)
        QTest.qWait(150)
        found.append(
            timed(lambda end=end: QTest.mouseRelease(canvas.viewport(), LEFT, pos=end), window.response.plot.viewport())
        )
        assert scene.diagram.wired()[target] == source
        window.document.history.undo()
    return summary(found)


def pan(canvas, button=Qt.MouseButton.MiddleButton, start=None, frames=90):
    view, start = canvas.viewport(), start or QPoint(40, 40)
    QTest.mousePress(view, button, pos=start)
    places = (start + QPoint(5 * abs(frame % 60 - 30) + 1, 2 * abs(frame % 60 - 30)) for frame in range(frames))
    times = [timed(lambda place=place: QTest.mouseMove(view, place), view) for place in places]
    QTest.mouseRelease(view, button, pos=start)
    return f"{1e3 / statistics.fmean(clock for clock, _ in times):.0f} frames a second, {summary(times)}"


def train(window, steps=300):
    """A whole run, from a cold worker to its last checkpoint, with the learning rate moved at every hundredth step."""
    document, session = window.document, window.session
    document.edit("Set", document.project.with_values({"training.steps": steps}))

    def is_over():
        if session.run:
            window.inspector.editors["opt_g.lr"].propose(2e-3 - 1e-4 * (session.run.step // 100))
        return session.state is State.IDLE

    window.commands.train.trigger()
    seconds, waits = watch(is_over)
    assert window.library.selected.step == steps
    return f"{stalls(waits)}, in {seconds:.0f} s"


def crowded(diagram, blocks=200):
    """The GAN with chains of controller blocks in rows of 14, which wires join from each row's end to the next."""
    source, kinds = "gan.generator_gradient", ["gain", "clip", "gain", "noise"]
    for index in range(blocks - len(diagram.blocks)):
        values = {"gain": 0.5} if index == 2 else {"deviation": 0} if index % 4 == 3 else {}
        block = catalogue()[kinds[index % 4]](**values)
        diagram = diagram.add(f"b{index}", block, (230 * (index % 14), 300 + 130 * (index // 14)))
        diagram, source = diagram.connect(source, f"b{index}.in"), f"b{index}.out"
    return diagram.connect(source, "opt_g.gradient")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="1920x1080")
    size = parser.parse_args().size
    start_up()
    application = QApplication([])
    theme.apply(application)
    window = MainWindow("example:gan-mnist")
    window.document.path = Path(os.environ["LOOPWRIGHT_HOME"], "digits.loop")
    window.filing.save()
    window.resize(*map(int, size.split("x")))
    window.show()
    wait(lambda: window.simulator.is_current)
    print("From Train to the end of a run of gan-mnist (target: none over 100 ms):", train(window))
    document, canvas = window.document, window.canvas
    # Gentle rates, since the measured plant draws no response past its linear limit.
    plain = document.project.with_values({"opt_g.lr": 2e-5, "opt_d.lr": 2e-5}).diagram

    wait(lambda: document.plant)  # a probe follows by itself
    window.prediction.prober.close()  # and no other is to take the processor

    for plant, kind in itertools.product(("measured", "textbook"), ("adam", "fuzzy-pid")):
        window.simulator.prefer_measured(plant == "measured")
        spare = plain.add("spare", catalogue()[kind](lr=1e-5), (450, 260)).connect(
            "gan.generator_gradient", "spare.gradient"
        )
        document.edit_diagram("Add", spare)
        print(
            f"Rewire to {kind}, {plant} plant (target 100 ms):", rewire(window, "spare.update", "gan.generator_update")
        )

    document.edit_diagram("Add", crowded(plain))
    canvas.zoom_by(1 / canvas.zoom())
    canvas.centerOn(500, 350)
    print("Rewire among 200 blocks:", rewire(window, "b1.out", "b3.in", 6))
    wait(lambda: window.simulator.is_current)
    window.enlarger.enlarge(canvas)
    QTest.qWait(200)
    canvas.fit()
    print(f"Pan {len(window.scene.blocks)} blocks at {size}, all in view (target 30):", pan(canvas))
    steps = [
        timed(lambda step=step: canvas.zoom_by(1.1 if step < 12 else 1 / 1.1), canvas.viewport()) for step in range(24)
    ]
    print("A step of zoom:", summary(steps))
    canvas.zoom_by(1 / canvas.zoom())
    print("Pan at full size (target 30):", pan(canvas))
    canvas.centerOn(item := window.scene.blocks["b90"])
    print("Drag a block:", pan(canvas, LEFT, canvas.mapFromScene(item.area().center())))
    document.saved = document.project
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOOPWRIGHT_HOME"] = home
        main()
