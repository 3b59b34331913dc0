"""Goes through docs/tutorial.md in the real window, and writes its pictures, docs/window.png and docs/study.png.

python docs/make_screenshots.py [PART ...]

It needs no display. The parts `train` and `compare` each train gan-mnist, which takes a minute or two, and `study`
runs study-ring.
"""

import argparse
import io
import os
import tempfile
import time
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QBuffer, QPointF
from PySide6.QtWidgets import QApplication

from loopwright.diagram.graph import Wire
from loopwright_app import theme
from loopwright_app.runs.session import State
from loopwright_app.window import MainWindow

DOCS = Path(__file__).parent
SIZE = 1280, 800
QUIET_SECONDS = 0.9  # longer than the pause before a probe


def wait(window, is_over=lambda: True, seconds=900):
    """Until `is_over`, and the plots have been current for a moment."""
    began = busy = time.monotonic()
    while time.monotonic() - busy < QUIET_SECONDS:
        QApplication.processEvents()
        time.sleep(0.02)
        if window.banner.isVisible():
            raise SystemExit(window.banner.message.text())
        if time.monotonic() - began > seconds:
            raise SystemExit(f"The window is still busy after {seconds} s.")
        is_current = window.simulator.is_current and window.response.is_current
        if window.prediction.prober.job.is_busy or not (is_current and is_over()):
            busy = time.monotonic()


def grab(window, widget=None):
    wait(window)
    buffer = QBuffer()
    (widget or window).grab().save(buffer, "PNG")
    return Image.open(io.BytesIO(buffer.data().data())).convert("RGB")


def save(name, *pictures):
    """Side by side, and in 256 colours to keep the file small."""
    sheet, left = Image.new("RGB", (sum(one.width for one in pictures), max(one.height for one in pictures))), 0
    for picture in pictures:
        sheet.paste(picture, (left, 0))
        left += picture.width
    path = DOCS / f"{name}.png"
    path.parent.mkdir(exist_ok=True)
    sheet.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(path, optimize=True)
    print(f"{name}.png: {path.stat().st_size // 1000} kB")


def run(window):
    window.commands.train.trigger()
    wait(window, lambda: window.session.state is State.IDLE)
    done = window.library.selected
    figures = f"hallucination {done.latest('hallucination'):.1%}, creativity {done.latest('creativity'):.3f}"
    print(f"{done.info.name}: {done.step} steps, {figures}")


def gains(window):
    window.response.pin.trigger()
    window.scene.select("opt_d")
    window.inspector.editors["opt_d.lr"].propose(0.01)
    wait(window)
    print(window.status.verdict.text())
    save("tutorial/gains", grab(window))
    window.response.unpin.trigger()


def analysis(window):
    window.response.all_ten.trigger()
    save("tutorial/all-ten", grab(window))
    window.response.all_ten.trigger()
    window.analysis.views["Stability map"].trigger()
    window.analysis.large.trigger()
    save("tutorial/map", grab(window, window.response))
    window.analysis.large.trigger()
    window.analysis.views["Time"].trigger()


def rewire(window):
    scene, edits, offers = window.scene, window.canvas.edits, window.block_palette.offers
    scene.enter(("opt_g",))
    save("tutorial/parts", grab(window, window.canvas))
    scene.leave()
    edits.swap(offers["pid"], "opt_d")
    edits.insert(offers["clip"], Wire(source="gan.generator_gradient", target="opt_g.gradient"))
    _, socket = scene.socket("opt_g.update", is_input=False)
    edits.add_wired(offers["scope"], socket, scene.place(socket.endpoint, is_input=False) + QPointF(100, 40))
    save("tutorial/rewired", grab(window, window.canvas))


def train(window):
    window.simulator.prefer_measured(None)  # as a new user has it
    run(window)
    save("window", grab(window))
    ends = []
    for alpha in (0, 1):
        window.alpha.editor.propose(alpha)
        ends.append(grab(window, window.samples))
        print(window.samples.caption.text(), window.samples.scores.texts())
    save("tutorial/alpha", *ends)


def compare(window):
    if not window.library.runs:
        run(window)
    for block in ("opt_g", "opt_d"):
        window.canvas.edits.swap(window.block_palette.offers["sgdm"], block)
    run(window)
    window.run_tools.compare.trigger()
    comparison = window.run_tools.comparison
    comparison.tabs.buttons["Samples"].click()
    save("tutorial/compare", grab(window, comparison))


def study(window):
    """In a window of its own, since it is another project."""
    own = MainWindow("example:study-ring")
    own.resize(*SIZE)
    own.show()
    page = own.studies.page
    wait(own, page.run.isEnabled)
    page.run.click()
    wait(own, lambda: not own.study_session.is_busy and page.is_current)
    print(page.status.text())
    save("study", grab(own))
    own.document.path = Path(os.environ["LOOPWRIGHT_HOME"], "ring.loop")
    own.filing.save()
    own.close()


PARTS = {part.__name__: part for part in (gains, analysis, rewire, train, compare, study)}
ON_TEXTBOOK = "gains", "analysis", "rewire"


def main(home):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; all if none is named")
    names = parser.parse_args().parts or PARTS
    if unknown := set(names) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    os.environ |= {"LOOPWRIGHT_HOME": home, "QT_QPA_PLATFORM": "offscreen", "QT_LOGGING_RULES": "default.warning=false"}
    theme.apply(QApplication([]))
    theme.choose(theme.DARK)
    window = MainWindow("example:gan-mnist")
    window.resize(*SIZE)
    window.show()
    wait(window, lambda: window.document.plant)
    for name in names:
        window.simulator.prefer_measured(name not in ON_TEXTBOOK)
        window.scene.select("opt_g")
        wait(window)
        PARTS[name](window)
        window.document.history.setIndex(0)
        window.document.history.clear()
        window.canvas.fit()
    window.document.path = Path(home, "digits.loop")  # saved, it closes without a question
    window.filing.save()
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
