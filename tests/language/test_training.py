import math
import queue

import numpy as np
import pytest
import torch

from diagrams import block, small_ring, with_optimizer
from language.cases import facts_project, pretrained_project, text_project, trained, with_task
from loopwright.errors import LoopwrightError
from loopwright.language.blocks import Facts, TextFiles
from loopwright.language.frontier import Truth
from loopwright.language.sweep import Sweep
from loopwright.plant.divergence import Diverged
from loopwright.project.project_file import open_project
from loopwright.project.run_folder import Status, read_arrays
from loopwright.training.gains import gain_changes
from loopwright.training.language import find_alpha, open_model
from loopwright.training.loop import Training
from loopwright.training.trainer import Trainer

CPU = torch.device("cpu")


def advanced(project):
    trainer = Trainer(project, CPU)
    logs = [trainer.advance() for _ in range(project.training.steps)]
    return trainer, logs


@pytest.mark.parametrize("kind", ["sgdm", "pid", "fuzzy-pid"])
def test_other_optimizers_train_it(kind):
    _, logs = advanced(with_optimizer(facts_project(40), block(kind, lr=0.02)))
    assert logs[-1]["loss/model"] < 0.9 * logs[0]["loss/model"]


def test_training_on_j_reaches_the_closed_form():
    def figures(objective, tilt):
        project = facts_project(150, gpt__objective=objective, gpt__batch=32, alpha=0.7)
        readings = advanced(project)[0].model.read()
        return readings.figures(readings.tilted(tilt))

    plain, tilted, on_j = figures("likelihood", 0), figures("likelihood", 0.7), figures("J", 0)
    assert on_j["creativity"] == pytest.approx(tilted["creativity"], abs=0.08)
    assert on_j["creativity"] > plain["creativity"] + 0.15


@pytest.mark.parametrize("network", ["small", "pretrained"])
def test_a_resumed_run_is_the_same_run_even_after_alpha_moved(tmp_path, text_file, network, request):
    project = text_project(text_file, 6, gpt__objective="J")
    if network == "pretrained":
        project = pretrained_project(text_file, request.getfixturevalue("pretrained"), 6, gpt__objective="J")
    whole = trained(project.changed(alpha=0.6), tmp_path / "whole")
    commands = queue.SimpleQueue()
    commands.put(gain_changes(project, project.changed(alpha=0.6)))
    parts = trained(project.with_values({"training.steps": 3}), tmp_path / "parts", commands)
    Training.resume(parts.folder.path, {"training.steps": 6}, "cpu").run()
    assert parts.changes == [(0, {"alpha": 0.6})]
    one, other = (read_arrays(run.folder.checkpoint_file(6)) for run in (whole, parts))
    assert all(np.array_equal(one[name], other[name]) for name in one)
    assert not any("lm_head" in name for name in one)


def test_alpha_is_a_gain_only_where_it_is_part_of_the_loss():
    for project in (facts_project(), small_ring()):
        assert gain_changes(project, project.changed(alpha=0.9)) == {}


def test_divergence_is_judged_by_cross_entropy(tmp_path):
    # J starts below zero here, where its own growth would tell nothing.
    project = facts_project(12, gpt__objective="J", alpha=0.9, optimizer__lr=3)
    run = trained(project, tmp_path / "run")
    assert run.series("loss/model")[1][0] < 0
    assert run.info.status is Status.DIVERGED
    with pytest.raises(Diverged, match="every α"):
        find_alpha(project, "training", [0.9], seeds=1)


def test_output_that_overflows_before_the_loss_does_is_divergence_too(tmp_path):
    run = trained(facts_project(optimizer__lr=1e30, training__sample_every=1), tmp_path / "run")
    assert run.info.status is Status.DIVERGED
    assert "output is not finite" in run.info.message


def test_a_separate_task_is_what_is_measured(tmp_path, text_file):
    (tmp_path / "task.txt").write_text("0123456789" * 5)
    project = text_project(text_file, 30)
    own, task = (
        advanced(one)[0].model.read()
        for one in (project, with_task(project, TextFiles(file=str(tmp_path / "task.txt"))))
    )
    assert len(task.shares) == 51
    assert (
        own.figures(own.log_p)["hallucination"] < math.log(own.vocabulary) < task.figures(task.log_p)["hallucination"]
    )


def test_the_shipped_shifted_task_has_its_minimum_inside():
    project = open_project("example:gpt-shifted-task").with_values({"training.steps": 150})
    sweep = find_alpha(project, alphas=[0, 0.15, 0.3, 0.6, 1], seeds=2)
    assert 0 < sweep.best_alpha < 0.6
    assert "lower for 2 of 2 seeds" in sweep.verdict()
    assert sweep.spread[0] > 0


def test_a_minimum_at_zero_is_said_so():
    sweep = find_alpha(facts_project(30), "training", [0, 0.8], seeds=1)
    assert sweep.verdict().startswith("α* = 0: no α")
    assert Sweep.from_dict(sweep.as_dict()).rows() == sweep.rows()


def test_a_sweep_passes_over_diverged_runs_and_warns_of_its_edge():
    sweep = Sweep("training", Truth.TEXT, np.array([0, 0.2, 0.4]), np.array([[3, np.nan, 2], [3, 1, 2]]))
    assert sweep.best_alpha == 0.4
    assert "cross-entropy" in sweep.verdict()
    assert "may lie beyond" in sweep.verdict()


def test_what_does_not_fit_names_its_cause(text_file):
    with pytest.raises(LoopwrightError, match="takes text"):
        facts_project().diagram.add("ring", block("ring")).connect("ring.data", "gpt.data")
    for project, cause in [
        (with_task(text_project(text_file), Facts()), "tokenizers do not match"),
        (facts_project(gpt__network="pretrained"), "tokenizers do not match"),
        (facts_project(gpt__heads=3), "multiple of the 3 heads"),
        (small_ring(), "no GPT block"),
    ]:
        with pytest.raises(LoopwrightError, match=cause):
            open_model(project, "cpu")
