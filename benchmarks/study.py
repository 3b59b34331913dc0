"""Times a study of 70 small runs against the same runs as separate `train` commands, one after another."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from loopwright.project.project_file import open_project, save_project
from loopwright.project.study_settings import StudySettings

COMMAND = [sys.executable, "-m", "loopwright_app"]
OPTIMIZERS = "adam", "sgd", "sgdm", "pid", "lpf-sgd", "hpf-sgd", "fuzzy-pid"
STEPS = 100


def timed(*arguments):
    began = time.perf_counter()
    ended = subprocess.run([*COMMAND, *map(str, arguments), "--json"], capture_output=True, check=False)
    assert ended.returncode in (0, 3), ended.stderr  # 3 is a run that diverged
    return time.perf_counter() - began, json.loads(ended.stdout)


def main(folder):
    study = StudySettings(optimizers=OPTIMIZERS, seeds=10)
    project = open_project("example:study-ring").with_values({"training.steps": STEPS}).changed(study=study)
    save_project(project, folder / "study.loop")
    timed("train", folder / "study.loop", "--out", folder / "warm")  # fills the caches for both sides
    together, result = timed("study", folder / "study.loop")
    print(f"A study of {len(result['cells'])} runs of {STEPS} steps, with its 7 probes: {together:.1f} s", flush=True)
    apart = sum(
        timed("train", Path(cell["run"]) / "project.loop", "--out", folder / str(number))[0]
        for number, cell in enumerate(result["cells"])
    )
    print(
        f"The same runs as separate commands: {apart:.1f} s. The study takes {together / apart:.2f} of that (aim: 0.5)"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
