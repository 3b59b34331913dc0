"""Long runs in the real window: how soon they open, how fast they pan, and whether training stalls the window.

python benchmarks/runs.py [--runs 20] [--steps 1000000] [--size 1920x1080] [--only long|training]

It needs a display (`xvfb-run -s "-screen 0 1920x1080x24"` will do), and some 4 GB of disk for the logs.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pydantic_core
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from loopwright.project.project_file import open_project, save_project
from loopwright.project.run_folder import RunInfo, Status
from loopwright.project.run_writer import RunWriter
from loopwright_app import theme
from loopwright_app.runs.session import State
from loopwright_app.window import MainWindow

BLOCK = 1000


def write_run(path, project, number, steps):
    """A GAN's log, line for line. Stretches of noise are reused, since formatting floats would take minutes."""
    random, seed = np.random.default_rng(number), number % 4
    project = project.with_values({"training.seed": seed, "opt_g.lr": 1e-3 * (1 + number // 4)})
    name = f"Adam {1e-3 * (1 + number // 4):g}, seed {seed}"
    info = RunInfo(name=name, created="", seed=seed, device="cpu", data=(), versions={}, hallucination_floor=None)
    names = "loss/discriminator", "loss/generator", "gradient/discriminator", "gradient/generator"
    blocks = []
    for level in np.linspace(0, 1, 40):
        values = np.array([1.3 - level / 2, 0.7 + level + number / 20, 1, 1]) * random.lognormal(0, 0.15, (BLOCK, 4))
        ends = (pydantic_core.to_json(dict(zip(names, row, strict=True)))[1:] for row in values.tolist())
        blocks.append(b"".join(b'{"step":@%03d,"seconds":@.%03d,%s\n' % (n, n, end) for n, end in enumerate(ends)))
    with RunWriter.create(path, project, info) as writer, writer.folder.log_file.open("ab") as log:
        for step in range(1, BLOCK):
            writer.log(step, {"seconds": step / BLOCK} | dict.fromkeys(names, 1.0))
        for count in range(1, steps // BLOCK + 1):
            level = np.clip(36 * (1 - np.exp(-4 * count * BLOCK / steps)) + random.normal(0, 2), 0, 39)
            log.write(blocks[int(level)].replace(b"@", b"%d" % count))
        writer.set_status(Status.DONE)


def watch(is_over):
    """Runs the event loop, and gives the seconds that took and each wait, in ms, of a timer that is due every 5."""
    loop, timer, beats = QEventLoop(), QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer), [time.perf_counter()]

    def beat():
        beats.append(time.perf_counter())
        if is_over():
            loop.quit()

    timer.timeout.connect(beat)
    timer.start()
    loop.exec()
    timer.stop()
    return beats[-1] - beats[0], 1e3 * np.diff(beats)


def stalls(waits):
    return f"longest stall {waits.max():.0f} ms, {(waits > 100).sum()} over 100 ms"


def open_runs(window, file):
    began = time.perf_counter()
    window.filing.open(str(file))
    first = time.perf_counter() - began
    seconds, waits = watch(lambda: window.library.share_read is None)
    return f"listed in {first:.2f} s, all read after {first + seconds:.1f} s, {stalls(waits)} meanwhile"


def pan(plot, frames=45):
    """Drags the plot to and fro, a quarter zoomed in, and times each move until it is painted."""
    view = plot.getViewBox()
    view.enableAutoRange()
    plot.grab()
    view.scaleBy(x=0.75, y=1)
    QApplication.processEvents()
    start, times, seen = plot.rect().center(), [], set()
    QTest.mousePress(plot.viewport(), Qt.MouseButton.LeftButton, pos=start)
    for frame in range(1, frames + 1):
        time.sleep(0.011)  # pyqtgraph drops moves that come within 10 ms
        began, spent = time.perf_counter(), time.thread_time()
        QTest.mouseMove(plot.viewport(), start + QPoint(round(0.4 * plot.width() * np.sin(frame / 10)), frame % 2))
        for _ in range(3):  # pyqtgraph asks for its repaint from a queued event
            QApplication.processEvents()
        times.append((time.perf_counter() - began, time.thread_time() - spent))
        seen.add(str(view.viewRange()))
    QTest.mouseRelease(plot.viewport(), Qt.MouseButton.LeftButton, pos=start)
    assert len(seen) > 0.9 * frames, "the plot did not move"
    picture = plot.grab().toImage()
    column = [picture.pixelColor(picture.width() // 2, y) for y in range(40, picture.height())]
    assert sum(colour.hsvSaturationF() > 0.35 for colour in column) > 10, "the curves were not drawn"
    wall, processor = 1e3 * np.transpose(times)
    return (
        f"{1e3 / wall.mean():.0f} frames a second, slowest {wall.max():.0f} ms, {processor.mean():.0f} ms of CPU each"
    )


def long_runs(window, folder, count, steps):
    project, file = open_project("example:gan-ring"), folder / "long.loop"
    save_project(project, file)
    for number in range(count):
        write_run(folder / "long.runs" / f"{number + 1:03d}", project, number, steps)
    size = sum(log.stat().st_size for log in folder.glob("long.runs/*/metrics.jsonl"))
    print(f"{count} runs of {steps:,} steps, two losses each, in {size / 1e9:.1f} GB of logs")
    print("First opening:", open_runs(window, file))
    watch(lambda: all(run.folder.cache_file.exists() or steps < 10**5 for run in window.library.runs))
    print("Second opening:", open_runs(window, file))
    window.run_tools.compare.trigger()
    for panel in (window.training, window.run_tools.comparison.training):
        window.run_tools.comparison.setVisible(panel is not window.training)
        QTest.qWait(100)
        options, usual = panel.options, panel.options.smoothing.value()
        print(f"Panning a plot of {panel.plot.width()}×{panel.plot.height()}: {pan(panel.plot)}")
        for name, boxes in (("log axes", (options.log_x, options.log_y)), ("mean over seeds", (options.seeds,))):
            for box in boxes:
                box.setChecked(True)
            print(f"  with {name}: {pan(panel.plot)}")
            for box in boxes:
                box.setChecked(False)
        options.smoothing.setValue(0)
        print(f"  unsmoothed: {pan(panel.plot)}")
        options.smoothing.setValue(usual)
    window.run_tools.comparison.close()


def training(window, what, seconds):
    window.commands.train.trigger()
    watch(lambda: window.session.state is not State.STARTING and window.session.run.step)
    run, began = window.session.run, time.perf_counter()
    _, waits = watch(lambda: time.perf_counter() - began > seconds)
    print(f"Training {what} for {seconds} s, to step {run.step:,}: {stalls(waits)}")
    window.session.stop()
    watch(lambda: window.session.state is State.IDLE)


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--steps", type=int, default=10**6)
    parser.add_argument("--size", default="1920x1080")
    parser.add_argument("--only", choices=("long", "training"))
    options = parser.parse_args()
    theme.apply(QApplication([]))
    save_project(open_project("example:gan-mnist"), folder / "digits.loop")
    window = MainWindow(str(folder / "digits.loop"))
    window.resize(*map(int, options.size.split("x")))
    window.show()
    watch(lambda: window.simulator.is_current)
    if options.only != "training":
        long_runs(window, folder, options.runs, options.steps)
        training(window, "gan-ring beside those runs", 4)
    if options.only != "long":
        window.filing.open(str(folder / "digits.loop"))
        training(window, "gan-mnist", 8)
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOOPWRIGHT_HOME"] = home
        main(Path(home))
