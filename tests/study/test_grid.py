import os
import shutil

import pytest

from loopwright.diagram.blocks.arithmetic import Clip
from loopwright.diagram.editing import insert
from loopwright.errors import LoopwrightError
from loopwright.project.project_file import example_names, open_project, save_project
from loopwright.study import inputs
from loopwright.study.grid import count_cells, spell_out
from studies import on_own_points, small_study


def runs(project):
    return [cell.run for cell in spell_out(project).manifest.cells]


def projects(grid):
    return [grid.rated[row.prediction].loop.project for row in grid.manifest.rows]


def test_every_combination_is_a_cell_and_first_seeds_come_first():
    project = small_study(
        optimizers="Adam, SGD",
        compare=["equal-lr", "equal-margin"],
        factors=[1, 10],
        values={"gan.width": [2, 4]},
        seeds=3,
    )
    manifest = spell_out(project).manifest
    assert len(manifest.cells) == count_cells(project) == len(set(runs(project))) == 2 * 2 * 2 * 2 * 3
    assert len({row.combination for row in manifest.rows}) == 16
    assert [cell.seed for cell in manifest.cells] == [0] * 16 + [1] * 16 + [2] * 16


def test_a_gain_of_one_optimizer_goes_to_both_players_and_multiplies_only_its_own_cells():
    grid = spell_out(small_study(optimizers=["sgd", "pid"], values={"pid.kd": ["1e2", 100, 5], "pid.ki": 3}))
    sgd, strong, weak = (project.values() for project in projects(grid))
    assert [row.combination.values for row in grid.manifest.rows] == [(), (("pid.kd", "100"),), (("pid.kd", "5"),)]
    assert (strong["opt_g.kd"], strong["opt_d.kd"], weak["opt_d.kd"], weak["opt_g.ki"]) == (100, 100, 5, 3)
    assert sgd["opt_g.lr"] == weak["opt_d.lr"] == small_study().values()["opt_g.lr"]


def test_blocks_around_an_optimizer_stay():
    project = small_study(optimizers=["sgd"])
    wire = next(wire for wire in project.diagram.wires if wire.target == "opt_g.gradient")
    (varied,) = projects(spell_out(project.changed(diagram=insert(project.diagram.add("clip", Clip()), "clip", wire))))
    assert varied.diagram.sources()["opt_g.gradient"].startswith("clip.")
    assert varied.diagram.block("opt_g").kind == "sgd"


def test_alpha_makes_new_runs_only_for_a_model_that_trains_on_it():
    study = small_study(alphas=[0.1, 0.6], seeds=1)
    assert len(runs(study)) == 2 * len(set(runs(study)))
    gpt = open_project("example:gpt-facts").with_values({"gpt.objective": "J"}).changed(study=study.study)
    assert len(set(runs(gpt))) == 2
    assert [project.alpha for project in projects(spell_out(gpt))] == [0.1, 0.6]


def test_a_run_keeps_its_name_until_something_that_decides_its_result_changes(tmp_path):
    project = on_own_points(small_study(optimizers=["adam"], seeds=1), tmp_path / "a.csv")
    (name,) = runs(project)
    shutil.copy(tmp_path / "a.csv", tmp_path / "moved.csv")
    same = [
        project.changed(notes="Other words", alpha=0.9),
        project.with_values({"data.file": str(tmp_path / "moved.csv"), "simulation.source": "sine"}),
        project.changed(diagram=project.diagram.move({"gan": (5, 5)})),
        project.changed(study=project.study.changed(optimizers=["sgd", "adam"], seeds=2, alphas=[0.3], margin=9)),
    ]
    assert all(name in runs(one) for one in same)
    changes = {"training.steps": 31, "training.seed": 1, "opt_d.lr": 0.5, "gan.batch": 17, "data.scale": "standardise"}
    assert not any(name in runs(project.with_values({key: value})) for key, value in changes.items())
    (tmp_path / "a.csv").write_text((tmp_path / "a.csv").read_text().replace("1", "2"))
    assert name not in runs(project)


@pytest.mark.parametrize("most_read", [0, 100])
def test_a_folder_of_data_changes_with_an_edit_of_equal_size_and_not_with_its_runs(tmp_path, monkeypatch, most_read):
    monkeypatch.setattr(inputs, "MOST_BYTES_READ", most_read)
    (tmp_path / "a.txt").write_text("one")
    os.utime(tmp_path / "a.txt", (1, 1))
    before = inputs.signature(tmp_path)
    (tmp_path / "mine.runs").mkdir()
    (tmp_path / "mine.runs" / "queue.json").write_text("{}")
    assert inputs.signature(tmp_path) == before
    (tmp_path / "a.txt").write_text("two")
    assert inputs.signature(tmp_path) != before


def test_other_models_are_linked_by_relative_paths_and_keep_their_own_length(tmp_path):
    (tmp_path / "a").mkdir()
    save_project(open_project("example:ddpm-grid").with_values({"training.steps": 7}), tmp_path / "a" / "grid.loop")
    project = small_study(
        models=[str(tmp_path / "a" / "grid.loop"), "example:dirac-gan"], values={"ddpm.width": [8, 9]}
    )
    save_project(project, tmp_path / "a" / "study.loop")
    grid = spell_out(open_project((tmp_path / "a").rename(tmp_path / "b") / "study.loop"))
    assert [row.combination.model for row in grid.manifest.rows] == ["GAN", "grid", "grid", "dirac-gan"]
    assert [project.training.steps for project in projects(grid)[:2]] == [30, 7]


@pytest.mark.parametrize(
    ("study", "cause"),
    [
        ({"optimizers": ["adamm"]}, "Did you mean 'adam'"),
        ({"values": {"gan.widht": [2]}}, "Did you mean 'gan.width'"),
        ({"values": {"gan.width": [4, 1]}}, "width: should be greater than or equal to 2"),
        ({"values": {"pid.kd": [2]}}, "No cell of the study has 'pid.kd'"),
        ({"values": {"training.seed": [1, 2]}}, "its own setting, seeds"),
        ({"values": {"gan.width": []}}, "at least 1 item"),
        ({"alphas": [2]}, "less than or equal to 1"),
        ({"models": ["example:nothing"]}, "There is no example"),
        ({"values": {f"opt_{p}.{k}": list(range(99)) for p in "gd" for k in ("lr", "eps")}}, "the limit is 10,000"),
    ],
)
def test_a_bad_grid_is_refused_with_its_cause(study, cause):
    with pytest.raises(LoopwrightError, match=cause):
        spell_out(small_study(**study))


@pytest.mark.parametrize("name", [name for name in example_names() if name.startswith("study-") and "ring" not in name])
def test_the_papers_studies_hold_its_optimizers_rate_and_gains(name):
    grid = spell_out(open_project(f"example:{name}"))
    assert len({row.combination.optimizer for row in grid.manifest.rows}) == (10 if "ddpm" in name else 7)
    blocks = [node.params for one in projects(grid) for node in one.diagram.blocks.values()]
    assert {block.lr for block in blocks if hasattr(block, "lr")} == {2e-4}
    assert {(block.kp, block.ki, block.kd) for block in blocks if hasattr(block, "kd")} == {(1, 3, 100)}
