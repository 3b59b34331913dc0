"""Files from another time or from other people: they open, or are refused, and do no harm."""

import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import loopwright_resources
from loopwright.errors import LoopwrightError
from loopwright.metrics.tradeoff import best_choice, frontier
from loopwright.project import run_log
from loopwright.project.diagnosis import diagnose
from loopwright.project.project_file import open_project, runs_folder
from loopwright.project.run import Run
from loopwright.project.run_folder import RunFolder, Status, erase_run, list_runs, relocate_run
from loopwright.project.schema import project_schema
from loopwright.training.loop import Training
from made_runs import append, contents
from mutations import mutate_value, mutated_text

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
"""Never written again: a new format gets a folder beside it."""


@pytest.fixture
def folder(tmp_path):
    return RunFolder(shutil.copytree(FORMAT_1, tmp_path / "received") / "ring.runs" / "001")


def test_format_1_opens_and_its_run_goes_on(folder):
    file = folder.path.parents[1] / "ring.loop"
    project = open_project(file)
    values = project.values()
    assert (values["group.half.gain"], values["data.file"]) == (0.5, str(file.with_name("points.csv")))
    (run,) = map(Run, list_runs(runs_folder(project, file)))
    assert (run.info.name, run.info.status, run.step, run.sample_steps) == ("Format 1", Status.DONE, 12, [0, 6, 12])
    assert run.changes == [(6, {"training.steps": 12, "opt_d.lr": 0.002})]
    assert run.chosen_samples(best_choice(run.choices, 0.5))["points"].shape == (1000, 2)
    before = run.series("loss/generator")[1]
    assert Training.resume(folder.path, {"training.steps": 13}, "cpu").run() is Status.DONE
    run.refresh()
    assert run.series("loss/generator")[1].tolist() == [*before, pytest.approx(before[-1], rel=0.2)]


def test_the_schema_takes_what_is_saved_and_names_what_is_wrong():
    checker = pytest.importorskip("jsonschema").Draft202012Validator(project_schema())
    checker.check_schema(checker.schema)
    for file in (FORMAT_1 / "ring.loop", *loopwright_resources.EXAMPLES.glob("*.loop")):
        checker.validate(json.loads(file.read_bytes()))
    text = (FORMAT_1 / "ring.loop").read_text("utf-8")
    for old, new in (('"adam"', '"adma"'), ('"gain": 0.5', '"gian": 0.5'), ('"beta1": 0.5', '"beta1": 1.5')):
        assert not checker.is_valid(json.loads(text.replace(old, new)))


@pytest.mark.parametrize("name", ["run.json", "label.json", "project.loop"])
def test_a_newer_run_is_refused_and_left_untouched(folder, name):
    file = folder.path / name
    file.write_bytes(file.read_bytes().replace(b'"format": 1', b'"format": 2, "more": 1'))
    before = contents(folder.path)
    with pytest.raises(LoopwrightError, match=f"{name} has format 2.*Update"):
        Training.resume(folder.path, {"training.steps": 13}, "cpu")
    assert contents(folder.path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="making a link needs a privilege there")
class TestLinks:
    @pytest.mark.parametrize(
        "name", ["label.json", "metrics.jsonl", ".metrics.npz", ".lock", "checkpoints", "samples/000000013.safetensors"]
    )
    def test_none_in_a_run_is_followed(self, folder, tmp_path, name):
        (outside := tmp_path / "outside").mkdir()
        link, goal = folder.path / name, outside / "mine"
        link.rename(goal) if link.exists() else goal.write_text("mine")
        link.symlink_to(goal)
        before = contents(outside)
        for use in (
            lambda: Run(folder.path),
            lambda: Training.resume(folder.path, {"training.steps": 13}, "cpu"),
            lambda: relocate_run(folder, tmp_path / "moved", keep_original=False),
        ):
            with pytest.raises(LoopwrightError, match=f"{name} is a link"):
                use()
        erase_run(folder)
        assert contents(outside) == before

    def test_erasing_one_to_a_run_spares_the_run(self, folder, tmp_path):
        (tmp_path / "002").symlink_to(folder.path)
        erase_run(RunFolder(tmp_path / "002"))
        assert (Run(folder.path).step, (tmp_path / "002").exists()) == (12, False)


def test_no_name_in_a_project_or_a_run_becomes_a_path(folder, tmp_path):
    project, path = open_project(folder.project_file).with_values({"training.steps": 0}), tmp_path / "a" / "b" / "new"
    before = contents(tmp_path)
    Training.start(project.changed(diagram=project.diagram.rename("opt_g", "/a\\b:c")), path, "cpu").run()
    (run := Run(path)).relabel(name="../../name")
    append(run, {"step": 0, "../../quantity": 1}, {"step": 0, "event": "../kind", "file": "../../file"})
    assert Training.resume(path, {"training.steps": 1}, "cpu").run() is Status.DONE
    made = {file.as_posix() for file in contents(tmp_path).keys() - before.keys()}
    ours = r"a/b/new/(\.lock|(run|label)\.json|project\.loop|metrics\.jsonl|\w+/\d+(-choices)?\.safetensors)"
    assert all(re.fullmatch(ours, file) for file in made)
    assert contents(tmp_path).items() >= before.items()
    append(run, {"step": 1, "event": "thinned", "steps": ["../../file"]})
    with pytest.raises(LoopwrightError, match="is damaged"):
        Run(path)


OPENING = """
import sys
from pathlib import Path
from loopwright.diagram.block import catalogue
from loopwright.project.checkpoint_file import CheckpointFile
from loopwright.project.project_file import example_names, open_project
from loopwright.project.run import Run

catalogue()
ACTS = ("socket.", "subprocess.", "os.system", "os.exec", "os.posix_spawn", "pickle.", "urllib.", "ctypes.")
sys.addaudithook(lambda act, _: act.startswith(ACTS) and print(act))
for name in example_names():
    open_project(f"example:{name}")
run = Run(Path(sys.argv[1]))
print(CheckpointFile(run).project.training.steps, len(run.samples(12)["points"]))
"""


def test_opening_runs_nothing_and_downloads_nothing(folder):
    np.savez(folder.cache_file, state=np.array([print], object))  # which would have to be unpickled
    command = [sys.executable, "-c", OPENING, folder.path]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "12 1000\n"


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"step": 13, "x" * run_log.LONGEST_LINE * 2: 1}], r"line \d+ is longer than the limit of 4 MB"),
        ([{"step": 13} | dict.fromkeys(map(str, range(run_log.MOST_NAMES)), 1)], "limit of 10,000 quantities"),
        ([{"step": 14, "x": 1}, {"step": 13, "x": 1}], "'x' goes back to step 13"),
        ([{"step": 1e300, "x": 1}], "is damaged"),
        ([{"step": 13, "event": "probe", "margins": {}}], "is damaged"),
        ([{"step": 13, "event": "governor", "action": "back", "gains": {}, "damping": 0}], "is damaged"),
    ],
    ids=["line", "names", "backward", "step", "probe", "governor"],
)
def test_a_log_past_its_limits_is_refused(folder, records, message):
    append(Run(folder.path), *records)
    with pytest.raises(LoopwrightError, match=message):
        Run(folder.path)


def test_a_log_without_line_feeds_does_not_pass_for_empty(folder):
    folder.log_file.write_bytes(folder.log_file.read_bytes().replace(b"\n", b"\r"))
    with pytest.raises(LoopwrightError, match="should end in LF or CRLF"):
        Run(folder.path)


def plain_reading(content):
    """Each quantity's steps and values, by the rules in docs/files.md."""
    rows = []
    for record in (json.loads(line) for line in content.split(b"\n")[:-1] if line.strip()):
        if record.get("event") == "resume":
            rows = [row for row in rows if row["step"] <= record["step"]]
        elif "event" not in record:
            rows.append(record)
    names = {name for row in rows for name in row} - {"step"}
    return {name: np.array([(row["step"], row[name]) for row in rows if name in row], float).T for name in names}


def test_any_mutation_of_a_log_reads_rightly_or_is_refused_clearly(folder):
    good, chance, refusals = folder.log_file.read_bytes(), random.Random(0), []
    for round_ in range(240):
        records = [json.loads(line) for line in good.splitlines()]
        mutate_value(chance, records)
        content = (
            mutated_text(chance, good) if round_ % 2 else "".join(f"{json.dumps(one)}\n" for one in records).encode()
        )
        folder.log_file.write_bytes(content)
        try:
            run = Run(folder.path)
        except LoopwrightError as error:
            refusals.append(str(error))
            continue
        np.testing.assert_equal({name: np.array(run.series(name)) for name in run.names()}, plain_reading(content))
        assert all(choice.describe() for choice in frontier(run.choices))
        assert all(one.advice for one in diagnose(run))
    assert 60 < len(refusals) < 180
    assert all("metrics.jsonl" in message and "\n" not in message for message in refusals)
