"""Kills the window or the worker at random moments, and checks that nothing is lost: python benchmarks/soak.py

The window resumes one run, and edits and saves its project without a pause. Half the kills wait for a write to
begin. After each, the project, the draft and the last checkpoint must open, and no process may be left. At the end the
run must equal one that was never broken.
To be quick, both processes are forked from this one with their libraries loaded, so it needs Linux. In every
twentieth round the window starts its own worker, as it does for a user.
"""

import argparse
import collections
import contextlib
import io
import os
import random
import select
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path
from types import SimpleNamespace

os.environ.update(QT_QPA_PLATFORM="offscreen", OMP_NUM_THREADS="1")

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from loopwright.files import DRAFTS, data_folder
from loopwright.project.checkpoint_file import CheckpointFile
from loopwright.project.project_file import open_project, read_versioned, save_project
from loopwright.project.run import Run
from loopwright.project.run_folder import Status, read_arrays
from loopwright.training import worker
from loopwright.training.loop import Training
from loopwright_app.recovery import Draft
from loopwright_app.runs.session import State
from loopwright_app.window import MainWindow

PATIENCE_SECONDS = 90
VALUES = {"gan.width": 4, "gan.batch": 16, "data.points": 200, "training.steps": 10**6}
OFTEN = {"training.checkpoint_every": 5, "training.keep_checkpoints": 2, "training.probe_share": 0}


def fork(work, *ends_to_close):
    if pid := os.fork():
        return pid
    try:
        for end in ends_to_close:
            os.close(end)
        work()
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def be_worker(requests, replies):
    os.dup2(requests, 0)
    os.dup2(replies, 1)
    os.nice = lambda _: 0  # or a busy machine would leave it no time
    worker.main()


def be_window(file, news, pipes):
    """Says on `news` when it trains, when a save is done, and when it has noticed that its worker is dead."""

    def say(*words):
        os.write(news, f"{' '.join(map(str, words))}\n".encode())

    def edit_and_save():
        count = int(window.document.project.notes) + 1
        window.document.edit("Note", window.document.project.changed(notes=str(count)))
        window.filing.recovery.write()
        assert window.filing.save(), window.banner.message.text()
        say("saved", count)

    def follow():
        if session.state is State.TRAINING:
            say("training", getattr(session.worker.process, "pid", 0))
            saver.start()

    def fail(_, error, __):
        say("failed", repr(error))

    sys.excepthook = fail
    os.fsync = lambda _: time.sleep(0.02)  # a slow disk, or hardly a kill would fall within a save
    application = QApplication([])
    window = MainWindow(str(file))
    window._warm_worker.stop()
    session, saver = window.session, QTimer(interval=0)
    saver.timeout.connect(edit_and_save)
    session.state_changed.connect(follow)
    session.failed.connect(lambda message: say("ended", message))
    if pipes:
        ends = SimpleNamespace(stdin=os.fdopen(pipes[0], "w"), stdout=os.fdopen(pipes[1]), wait=lambda: -9)
        subprocess.Popen = lambda *_, **__: ends
    session.resume_run(window.library.selected)
    application.exec()


class News:
    """Every process of a round holds the writing end, so it closes only when all have gone."""

    def __init__(self):
        reading, self.writing = os.pipe()
        self._file, self.saved = io.FileIO(reading), 0

    def wait_for(self, wanted):
        """The rest of the line that starts with this word. For None, waits until every process has gone."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while select.select([self._file], [], [], max(deadline - time.monotonic(), 0))[0]:
            word, _, rest = (line := self._file.readline().decode()).partition(" ")
            if word == wanted or (wanted is None and not line):
                return rest
            if word == "saved":
                self.saved = int(rest)
            elif not line.startswith("This plugin does not support"):
                raise AssertionError(f"waited for {wanted}, and heard {line!r}")
        raise AssertionError(f"waited in vain for {wanted or 'every process to end'}")


def await_write(folder):
    deadline = time.monotonic() + 5
    while not any(folder.glob(DRAFTS)) and time.monotonic() < deadline:
        time.sleep(0.0002)


def one_round(file, victim, delay, aim, is_forked):
    """Returns the number of the last save that the window finished."""
    news, children, pipes = News(), [], ()

    def heard(work):
        os.dup2(news.writing, 2)  # which a spawned worker inherits
        work()

    if is_forked:
        (requests, asking), (hearing, replies) = os.pipe(), os.pipe()
        pipes = asking, hearing
        children.append(fork(lambda: heard(lambda: be_worker(requests, replies)), *pipes))
        os.close(requests)
        os.close(replies)
    children.append(window := fork(lambda: heard(lambda: be_window(file, news.writing, pipes))))
    for end in (news.writing, *pipes):
        os.close(end)
    try:
        trainer = int(news.wait_for("training")) or children[0]
        time.sleep(delay)
        if aim:
            await_write(aim)
        if victim != "window":
            os.kill(trainer, signal.SIGKILL)
        if victim == "worker":
            assert "ended unexpectedly" in news.wait_for("ended")
        os.kill(window, signal.SIGKILL)
        news.wait_for(None)
    finally:
        for child in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    return news.saved


def soak(folder, kills, seed):
    file, path = folder / "soak.loop", folder / "soak.runs" / "001"
    project = open_project("example:gan-ring").with_values(VALUES | OFTEN).changed(notes="0")
    save_project(project, file)
    Training.start(project.with_values({"training.steps": 1}), path, "cpu").run()
    chance, counts, step = random.Random(seed), collections.Counter(), 0
    for number in range(1, kills + 1):
        victim = chance.choice(["window", "worker", "both"])
        aim = chance.choice([None, folder if victim == "window" else path / "checkpoints"])
        saved = one_round(file, victim, chance.uniform(0, 0.3), aim, is_forked=number % 20 != 0)
        counts["finished saves"] = max(counts["finished saves"], saved)
        counts[f"kills of {victim}"] += 1
        for what, drafts in (("project", folder.glob(DRAFTS)), ("run", path.rglob(DRAFTS))):
            counts[f"kills within a write of the {what}"] += bool(drafts := list(drafts))
            for draft in drafts if what == "project" else ():
                draft.unlink()
        assert int(open_project(file).notes) >= saved, "a finished save was lost"
        for draft in data_folder("drafts").glob("*.json"):
            Draft.checked(read_versioned(draft, "draft"))
        run = Run(path)
        checkpoint = CheckpointFile(run)
        assert read_arrays(checkpoint.path)
        assert checkpoint.step >= step, "a checkpoint was lost"
        assert run.info.status is (Status.STOPPED if victim == "window" else Status.INTERRUPTED), run.info
        assert victim != "window" or checkpoint.step == run.step, "the worker left without a checkpoint"
        step = checkpoint.step
        print(f"{number}: killed {victim}, at step {step}", file=sys.stderr)

    end = {"training.steps": step + 5}
    assert Training.resume(path, end, "cpu").run() is Status.DONE
    Training.start(project.with_values(end | {"training.checkpoint_every": 10**6}), folder / "whole", "cpu").run()
    run, whole = Run(path), Run(folder / "whole")
    np.testing.assert_array_equal(run.series("loss/generator"), whole.series("loss/generator"))
    np.testing.assert_equal(*(read_arrays(CheckpointFile(one).path) for one in (run, whole)))
    print(*(f"{count:4} {what}" for what, count in sorted(counts.items())), sep="\n")
    print(f"{kills} kills (target: 100): nothing lost, no process left, and {run.step:,} steps equal an unbroken run's")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOOPWRIGHT_HOME"] = home
        soak(Path(home), options.kills, options.seed)
