import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diagrams import block, diagram
from loopwright.errors import LoopwrightError
from loopwright.files import write_atomically
from loopwright.project.project import Project
from loopwright.project.project_file import MAX_BYTES, example_names, open_project, save_project
from loopwright.simulation.response import simulate
from mutations import ODD_VALUES, places

EXAMPLE = open_project("example:gan-mnist")


def stored():
    return EXAMPLE.model_dump(mode="json")


@pytest.mark.parametrize("name", example_names())
def test_examples_simulate_and_survive_a_save(name, tmp_path):
    project = open_project(f"example:{name}")
    assert project.notes
    assert len(simulate(project.diagram, project.simulation).times) > 100
    save_project(project, tmp_path / "copy.loop")
    assert open_project(tmp_path / "copy.loop") == project


def test_sub_diagrams_and_odd_names_survive_and_can_be_set(tmp_path):
    inner = block("subdiagram", diagram=diagram({"增益 <b>": block("gain")}, ""))
    project = Project(diagram=diagram({"group": inner}, "")).with_values({"group.增益 <b>.gain": "2.5"})
    save_project(project, tmp_path / "a.loop")
    assert open_project(tmp_path / "a.loop").values()["group.增益 <b>.gain"] == 2.5


def test_a_file_as_an_editor_saves_it_is_the_same(tmp_path):
    text = json.dumps(stored(), indent="\t", sort_keys=True)
    (tmp_path / "a.loop").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert open_project(tmp_path / "a.loop") == EXAMPLE


def test_paths_move_with_the_project(tmp_path):
    (tmp_path / "old").mkdir()
    save_project(EXAMPLE.with_values({"data.folder": str(tmp_path / "old" / "digits")}), tmp_path / "old" / "a.loop")
    shutil.move(tmp_path / "old", tmp_path / "new")
    assert open_project(tmp_path / "new" / "a.loop").values()["data.folder"] == str(tmp_path / "new" / "digits")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"type": "adam"', '"type": "adma"', "opt_g.type: there is no block type 'adma'. Did you mean 'adam'?"),
        ('"beta1"', '"betta1"', "opt_g: there is no 'betta1' here. Did you mean 'beta1'?"),
        ('"beta1": 0.5', '"beta1": 1.5', "opt_g.beta1: should be less than 1; got 1.5."),
        ('"beta1": 0.5', '"beta1": NaN', "opt_g.beta1: should be a finite number"),
        ('"beta1": 0.5', '"beta1": 0.5, "beta1": 0.6', "'beta1' stands twice"),
        ('"opt_g.gradient"', '"opt_g.gradients"', "Block 'opt_g': it has no input 'gradients'"),
        ('"opt_g.gradient"', '"opt_x.gradient"', "There is no block 'opt_x'"),
        ('"format": 1', '"format": 2', "has format 2"),
        ('"format": 1', '"version": 1', "no 'format' number"),
        ('"runs": null', '"runs": "../elsewhere.runs"', "bare name of a folder"),
        ('"runs": null', '"runs": "C:x.runs"', "bare name of a folder"),
        ('"alpha": 0.5', '"alpha": 0.5,', "line 1 column"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    (tmp_path / "a.loop").write_text(json.dumps(stored()).replace(old, new, 1))
    with pytest.raises(LoopwrightError) as caught:
        open_project(tmp_path / "a.loop")
    assert message in str(caught.value)
    assert "a.loop" in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a Loopwright project"),
        (b"[1]", "not a Loopwright project"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * (MAX_BYTES + 1), "larger than the limit"),
    ],
    ids=["empty", "list", "utf-16", "deep", "huge"],
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "a.loop").write_bytes(content)
    with pytest.raises(LoopwrightError, match=message):
        open_project(tmp_path / "a.loop")


JSON = st.sampled_from(ODD_VALUES)


@pytest.mark.parametrize("round_", range(8))
@given(data=st.data())
def test_any_mutation_opens_or_is_refused_clearly(tmp_path_factory, round_, data):
    mutated, path = stored(), tmp_path_factory.getbasetemp() / "mutated.loop"
    container, key = data.draw(st.sampled_from(places(mutated)[round_::8]))
    if data.draw(st.integers(0, 4)):
        container[key] = data.draw(JSON)
    else:
        del container[key]
    path.write_text(json.dumps(mutated))
    try:
        project = open_project(path)
        simulate(project.diagram, project.simulation)
    except LoopwrightError as error:
        message = str(error)
    else:
        save_project(project, path)
        assert open_project(path) == project
        return
    assert message
    assert "\n" not in message


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"lr": 1}, "BLOCK.PARAMETER"),
        ({"opt.lr": 1}, "Did you mean 'opt_g'"),
        ({"opt_g.lr": "fast"}, "Block 'opt_g': lr: should be a valid number"),
        ({"opt_g.LR": 1}, "Did you mean 'lr'"),
        ({"opt_g.inner.lr": 1}, "not a sub-diagram"),
        ({"training.steps": -1}, "training.steps: should be greater than or equal to"),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(LoopwrightError, match=message):
        EXAMPLE.with_values(values)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "a.loop").write_bytes(b"old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match=r"a\.loop"):
        write_atomically(tmp_path / "a.loop", b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
