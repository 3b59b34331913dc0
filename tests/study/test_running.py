import json
import signal
import subprocess
import sys
import threading
import time

import pytest

from loopwright.errors import LoopwrightError
from loopwright.project.model_files import custom_of, with_file
from loopwright.project.project_file import open_project, save_project
from loopwright.project.run import Run
from loopwright.project.run_folder import RunFolder
from loopwright.project.study_settings import StudySettings
from loopwright.study.folder import StudyFolder
from loopwright.study.results import StudyResults
from loopwright.study.runner import run_study
from loopwright.training.loop import Training
from studies import last_weights, on_own_points, small_study

COMMAND = [sys.executable, "-m", "loopwright_app", "study"]
FRAGILE = """
import os, pathlib, torch

def networks(shape, crashes):
    network = torch.nn.Linear(2, 2)
    network.crashes, network.calls = crashes, 0
    return network

def loss(model, batch):
    model.calls += 1
    marks = pathlib.Path(__file__).with_name(f"crashed-{model.crashes}")
    if model.calls == 12 and len(marks.read_text() if marks.exists() else "") < model.crashes:
        with marks.open("a") as file:
            file.write("x")
        os._exit(9)
    return (model(batch) - batch).square().mean()
"""


def logs(path):
    return {file: file.stat().st_mtime_ns for file in path.glob("runs/*/metrics.jsonl")}


def test_a_study_that_is_stopped_and_grown_repeats_nothing_and_gives_what_plain_runs_give(tmp_path):
    project = small_study(600, optimizers=["sgd"], compare=["equal-margin"], factors=[1, 1e6], seeds=2)
    save_project(project, tmp_path / "s.loop")
    path, command = tmp_path / "s.runs" / "study", [*COMMAND, "s.loop", "--workers=1", "--json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        while len(logs(path)) < 3 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        stopped = json.loads(process.communicate()[0])
    assert (process.returncode, stopped["status"]) == (0, "stopped")
    assert [cell["status"] for cell in stopped["cells"]] == ["done", "diverged", "waiting", "waiting"]
    halted = Run(tmp_path / stopped["cells"][2]["run"])
    reached, before = halted.step, logs(path)
    assert reached < 600

    for probe in path.glob("probes/*"):
        probe.unlink()  # the rates are settled, so it is not needed again
    result = subprocess.run([*command, "--seeds=3"], cwd=tmp_path, capture_output=True, check=True)
    grown = json.loads(result.stdout)
    assert [cell["status"] for cell in grown["cells"]] == ["done", "diverged"] * 3
    assert [file for file, stamp in before.items() if logs(path)[file] != stamp] == [halted.folder.log_file]
    assert halted.folder.log_file.read_text().count('"loss/generator"') == 600
    assert not list(path.glob("probes/*"))
    assert grown["rows"][0]["prediction"]["margin"] == pytest.approx(4, rel=0.01)

    Training.start(halted.project, tmp_path / "plain", "cpu").run()
    assert last_weights(RunFolder(tmp_path / "plain")) == last_weights(halted.folder)
    assert grown["cells"][2]["figures"]["hallucination"] == Run(tmp_path / "plain").latest("hallucination")

    # As after a kill between a run's end and its record, and after damage.
    before, (lost, damaged, *_) = logs(path), sorted(path.glob("outcomes/*"))
    lost.unlink()
    damaged.write_text("{")
    again = subprocess.run([*command, "--seeds=3"], cwd=tmp_path, capture_output=True, check=True)
    assert (json.loads(again.stdout), logs(path)) == (grown, before)


def test_a_crashed_run_is_retried_once_and_then_reported(tmp_path):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    project = with_file(open_project("example:custom-flow"), tmp_path / "fragile.py")
    values = {f"{custom_of(project)[0]}.options": ["crashes=1", "crashes=5"]}
    study = StudySettings(values=values, seeds=1, predict=False)
    project = project.with_values({"training.steps": 20, "training.probe_share": 0}).changed(study=study)
    with pytest.raises(LoopwrightError, match="you have not trusted it"):
        run_study(project, tmp_path / "study")
    assert not (tmp_path / "study").exists()

    custom_of(project)[1].source().trust()
    results = run_study(project, tmp_path / "study", workers=1)
    saved, lost = (row.outcomes[0] for row in results.rows())
    assert (saved.status, saved.steps, lost.status, results.status) == ("done", 20, "failed", "failed")
    assert "with code 9" in lost.message
    assert [(tmp_path / f"crashed-{count}").read_text() for count in (1, 5)] == ["x", "xx"]


def test_nothing_is_written_for_bad_data_or_into_anothers_folder(tmp_path):
    project = on_own_points(small_study(), tmp_path / "points.csv")
    with pytest.raises(LoopwrightError, match="holds no study"):
        run_study(project, tmp_path)
    with StudyFolder(tmp_path / "busy").held(), pytest.raises(LoopwrightError, match="Another process"):
        run_study(project, tmp_path / "busy", device="cpu", workers=1)
    (tmp_path / "points.csv").unlink()
    with pytest.raises(LoopwrightError, match=r"points\.csv"):
        run_study(project, tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_a_folder_from_elsewhere_cannot_name_files_outside_itself(tmp_path):
    stop = threading.Event()
    stop.set()
    run_study(small_study(), tmp_path, device="cpu", workers=1, stop=stop)
    results = StudyResults(tmp_path)
    assert results.status == "stopped"
    file = results.folder.manifest_file
    file.write_text(file.read_text().replace(results.manifest.cells[0].run, "../../elsewhere"))
    with pytest.raises(LoopwrightError, match=r"cells\.0\.run"):
        StudyResults(tmp_path)
