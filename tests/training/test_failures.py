"""Each failure names its cause and damages nothing. Another process meets them, and this one takes its runs over."""

import errno
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from diagrams import block, small_ring
from loopwright.errors import describe_failure
from loopwright.project.project_file import save_project
from loopwright.project.run import Run
from loopwright.project.run_folder import Status, read_arrays
from loopwright.project.run_writer import RunWriter
from loopwright.training.loop import Training
from made_runs import contents

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits on a process")

PROJECT = small_ring(40, training__probe_share=0)
TRAIN = "train ring.loop --device cpu --out"
# A limit on the size of files stands for a full disk: a write is cut short, and the next one fails.
COMMANDS = {
    "half": (f"{TRAIN} half --steps 10", None),
    "no room to begin": (f"{TRAIN} unborn", "disk", 500),
    "no room for a checkpoint": (f"{TRAIN} first", "disk", 5000),
    "no room for the log": (f"{TRAIN} log --resume --set training.sample_every=999", "disk", 5000),
    "no room to save": ("examples gan-ring --to copy.loop", "disk", 500),
    "memory": (f"{TRAIN} big --set gan.width=512 --set gan.batch=65536", "memory", 2**26),
    "data": ("train digits.loop --out digits", None),
    "device": ("train ring.loop --device cuda:99 --out half --resume", None),
    "taken": (f"{TRAIN} whole --resume", None),
    "exists": (f"{TRAIN} whole", None),
    "read-only": (f"{TRAIN} locked/run", "unprivileged"),
}


@pytest.fixture(scope="module")
def outcome():
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        folder = Path(name)
        save_project(PROJECT, folder / "ring.loop")
        digits = PROJECT.diagram.replace("data", block("mnist", folder=str(folder / "gone")))
        save_project(PROJECT.changed(diagram=digits), folder / "digits.loop")
        Training.start(PROJECT, folder / "whole", "cpu").run()
        Training.start(PROJECT.with_values({"training.steps": 5}), folder / "log", "cpu").run()
        (folder / "locked").mkdir(0o555)
        folder.chmod(0o755)
        with RunWriter(folder / "whole"):
            before = contents(folder / "whole")
            script = [sys.executable, Path(__file__).with_name("hardships.py"), json.dumps(COMMANDS)]
            results = json.loads(subprocess.run(script, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)
            assert contents(folder / "whole") == before
        yield folder, results


TOO_LARGE = os.strerror(errno.EFBIG)


@pytest.mark.parametrize(
    ("name", "cause", "absent"),
    [
        ("no room to begin", f"project.loop: {TOO_LARGE}", "unborn/*"),
        ("no room for a checkpoint", f"000000000.safetensors: {TOO_LARGE}", "first/checkpoints/*"),
        ("no room for the log", f"metrics.jsonl: {TOO_LARGE}", "log/**/*.tmp"),
        ("no room to save", f"copy.loop: {TOO_LARGE}", "copy.loop"),
        ("memory", "Out of memory. Choose a smaller batch", "big/**/*.tmp"),
        ("data", "gone does not exist", "digits"),
        ("device", "There is no device 'cuda:99' here", "**/*.tmp"),
        ("taken", "Another process is training the run in whole", "**/*.tmp"),
        ("exists", "whole already exists", "**/*.tmp"),
        ("read-only", "locked/run: Permission denied", "locked/*"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_no_debris(outcome, name, cause, absent):
    folder, results = outcome
    assert results[name][0] == 2
    assert cause in results[name][1]
    assert not list(folder.glob(absent))


@pytest.mark.parametrize(("name", "status"), [("half", Status.DONE), ("first", Status.FAILED), ("log", Status.FAILED)])
def test_the_run_goes_on_in_another_process_as_if_unbroken(outcome, name, status):
    path, whole = outcome[0] / name, Run(outcome[0] / "whole")
    assert Run(path).info.status is status
    assert Training.resume(path, {"training.steps": 40}, "cpu").run() is Status.DONE
    run = Run(path)
    np.testing.assert_array_equal(run.series("loss/generator"), whole.series("loss/generator"))
    np.testing.assert_equal(*(read_arrays(one.folder.checkpoint_file(40)) for one in (run, whole)))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs the device that is always full")
def test_a_full_disk_is_called_that():
    with pytest.raises(OSError, match="No space") as caught:
        Path("/dev/full").write_text("more")
    assert "The disk is full" in describe_failure(caught.value)
