"""Long runs in the real window: how soon they open, how fast they pan, and whether training stalls the window.

python benchmarks/runs.py [--runs 20] [--steps 1000000] [--size 1920x1080]

It needs a display (`xvfb-run -s "-screen 0 1920x1080x24"` will do) and 1 GB of disk. Three logs are written, and read
for the first time. The other runs link to those logs and their caches, but each is loaded and drawn by itself.
"""

import argparse
import os
import re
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
from loopwright.project.run_log import WORTH_CACHING_BYTES
from loopwright.project.run_writer import RunWriter
from loopwright_app import theme
from loopwright_app.runs.session import State
from loopwright_app.window import MainWindow

BLOCK, LOGS, SEEDS = 1000, 3, 4


def make_run(folder, project, number):
    seed, rate = number % SEEDS, 1e-3 * (1 + number // SEEDS)
    name, project = f"Adam {rate:g}, seed {seed}", project.with_values({"training.seed": seed, "opt_g.lr": rate})
    info = RunInfo(name=name, created="", seed=seed, device="cpu", data=(), versions={}, hallucination_floor=None)
    with RunWriter.create(folder / f"{number + 1:03d}", project, info) as writer:
        writer.set_status(Status.DONE)
    return writer.folder


def write_log(file, number, steps):
    """A GAN's, line for line. Stretches of noise are reused, since formatting floats would take minutes."""
    random = np.random.default_rng(number)
    names = "loss/discriminator", "loss/generator", "gradient/discriminator", "gradient/generator"
    blocks = []
    for level in np.linspace(0, 1, 40):
        values = np.array([1.3 - level / 2, 0.7 + level + number / 3, 1, 1]) * random.lognormal(0, 0.15, (BLOCK, 4))
        ends = (pydantic_core.to_json(dict(zip(names, row, strict=True)))[1:] for row in values.tolist())
        blocks.append(b"".join(b'{"step":@%03d,"seconds":@.%03d,%s\n' % (n, n, end) for n, end in enumerate(ends)))
    with file.open("wb") as log:
        log.write(re.sub(rb"@0*", b"", blocks[0].split(b"\n", 1)[1].replace(b"@.", b"0.")))
        for count in range(1, steps // BLOCK + 1):
            level = np.clip(36 * (1 - np.exp(-4 * count * BLOCK / steps)) + random.normal(0, 2), 0, 39)
            log.write(blocks[int(level)].replace(b"@", b"%d" % count))


def clocks():
    return time.perf_counter(), time.thread_time()


def watch(is_over):
    """Runs the event loop, and gives the seconds that took and each wait of a timer that is due every 5 ms.

    A wait is a pair of milliseconds: on the clock, and on the processor.
    """
    loop, timer, beats = QEventLoop(), QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer), [clocks()]

    def beat():
        beats.append(clocks())
        if is_over():
            loop.quit()

    timer.timeout.connect(beat)
    timer.start()
    loop.exec()
    timer.stop()
    return beats[-1][0] - beats[0][0], 1e3 * np.diff(beats, axis=0)


def stalls(waits):
    wall, processor = waits.T
    return f"longest stall {wall.max():.0f} ms ({processor.max():.0f} ms of CPU), {(wall > 100).sum()} over 100 ms"


def open_runs(window, file):
    began = time.perf_counter()
    window.filing.open(str(file))
    first = time.perf_counter() - began
    seconds, waits = watch(lambda: window.library.share_read is None)
    waits = np.vstack([waits, watch(lambda: time.perf_counter() - began > first + seconds + 0.2)[1]])  # a last drawing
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
        began = clocks()
        QTest.mouseMove(plot.viewport(), start + QPoint(round(0.4 * plot.width() * np.sin(frame / 10)), frame % 2))
        for _ in range(3):  # pyqtgraph asks for its repaint from a queued event
            QApplication.processEvents()
        times.append(np.subtract(clocks(), began))
        seen.add(str(view.viewRange()))
    QTest.mouseRelease(plot.viewport(), Qt.MouseButton.LeftButton, pos=start)
    assert len(seen) > 0.9 * frames, "the plot did not move"
    picture = plot.grab(view.sceneBoundingRect().toRect()).toImage()
    pixels = np.frombuffer(picture.constBits(), np.uint8).reshape(picture.height(), -1, 4)[..., :3]
    assert (np.ptp(pixels, axis=-1) > 50).any(axis=0).mean() > 0.5, "the curves were not drawn"
    wall, processor = 1e3 * np.transpose(times)
    return (
        f"{1e3 / wall.mean():.0f} frames a second, slowest {wall.max():.0f} ms, {processor.mean():.0f} ms of CPU each"
    )


def long_runs(window, folder, count, steps):
    project, file = open_project("example:gan-ring"), folder / "long.loop"
    save_project(project, file)
    originals = [make_run(file.with_suffix(".runs"), project, number) for number in range(LOGS)]
    for number, run in enumerate(originals):
        write_log(run.log_file, number, steps)
    size = originals[0].log_file.stat().st_size
    print(f"First opening of {LOGS} runs of {steps:,} steps, each {size / 1e6:.0f} MB:", open_runs(window, file))
    watch(lambda: size < WORTH_CACHING_BYTES or all(run.cache_file.exists() for run in originals))
    for number in range(LOGS, count):
        run = make_run(file.with_suffix(".runs"), project, number)
        run.log_file.unlink()
        for original in originals[number % LOGS].path.glob("*metrics.*"):
            os.link(original, run.path / original.name)
    print(f"Later opening of {count} such runs, with two losses each:", open_runs(window, file))
    assert [run.step >= steps for run in window.library.runs] == [True] * count
    window.run_tools.compare.trigger()
    for panel in (window.training, window.run_tools.comparison.training):
        window.run_tools.comparison.setVisible(panel is not window.training)
        QTest.qWait(100)
        options, usual = panel.options, panel.options.smoothing.value()
        print(f"Panning a plot of {panel.plot.width()}×{panel.plot.height()} (target 30):", pan(panel.plot))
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


def training(window, seconds=4):
    window.commands.train.trigger()
    watch(lambda: window.session.state is not State.STARTING and window.session.run.step)
    run, began = window.session.run, time.perf_counter()
    _, waits = watch(lambda: time.perf_counter() - began > seconds)
    print(f"Training beside them, to step {run.step:,} (target: no stall over 100 ms): {stalls(waits)}")
    window.session.stop()
    watch(lambda: window.session.state is State.IDLE)


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--steps", type=int, default=10**6)
    parser.add_argument("--size", default="1920x1080")
    options = parser.parse_args()
    theme.apply(QApplication([]))
    window = MainWindow("example:gan-ring")
    window.resize(*map(int, options.size.split("x")))
    window.show()
    watch(lambda: window.simulator.is_current)
    long_runs(window, folder, options.runs, options.steps)
    training(window)
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOOPWRIGHT_HOME"] = home
        main(Path(home))
