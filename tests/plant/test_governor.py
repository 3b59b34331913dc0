import numpy as np
import pytest
import torch

from diagrams import block, governed, measured, small_ring, with_optimizer
from loopwright.diagram.editing import dissolve, group
from loopwright.plant.blocks import Governor
from loopwright.plant.divergence import Diverged
from loopwright.plant.governor import Governing
from loopwright.project.naming import describe_optimizers
from loopwright.project.project_file import open_project
from loopwright.project.run import Run
from loopwright.project.run_folder import Status
from loopwright.training.loop import Training
from loopwright.training.trainer import Trainer
from networks import bowl, classifier, rig_of


def govern(rig, steps, before_step=lambda: None, **settings):
    governing, actions, losses = Governing(rig, {"model": Governor(**settings)}), [], []
    for _ in range(steps):
        before_step()
        losses.append(governing.take_step().losses["model"])
        actions += governing.actions
    return actions, losses


@pytest.mark.parametrize("margin", [2.5, 6])
def test_it_holds_its_margin_as_the_curvature_grows(margin):
    (loss, params), scale = bowl([1e-3, 1.0]), torch.ones(())
    with rig_of(lambda: scale * loss(), params, block("sgd", lr=20)) as rig:
        actions, _ = govern(rig, 400, lambda: scale.fill_(1 + min(rig.step, 60) / 20), margin=margin)
        assert 2 / (20 * rig.gains["model"] * 4) == pytest.approx(margin, rel=0.05)
    assert {action["action"] for action in actions} == {"hold"}


def test_it_leaves_a_calm_run_alone():
    model, loss = classifier()
    with rig_of(lambda: loss(model), model.parameters(), block("sgd", lr=0.05)) as rig:
        with rig.borrowed():
            plain = [rig.take_step().losses["model"] for _ in range(100)]
        assert govern(rig, 100) == ([], plain)


@pytest.mark.parametrize(("optimizer", "lr"), [("sgd", 100), ("sgdm", 30), ("pid", 10), ("adam", 100)])
def test_it_saves_a_run_that_diverges(optimizer, lr):
    model, loss = classifier()
    with rig_of(lambda: loss(model), model.parameters(), block(optimizer, lr=lr)) as rig:
        with rig.borrowed():
            assert not np.median([rig.take_step().losses["model"] for _ in range(200)][-10:]) < 2
        began = rig.passes
        assert np.median(govern(rig, 300)[1][-10:]) < 0.25
        assert rig.passes - began <= 1.15 * 300


def test_it_goes_back_after_a_blow_up_and_gives_up_if_that_never_helps():
    (model, loss), poison = classifier(), torch.ones(())
    with rig_of(lambda: poison * loss(model), model.parameters(), block("sgd", lr=0.1)) as rig:
        actions, losses = govern(rig, 60, lambda: poison.fill_(np.nan if rig.step == 40 else 1))
        assert [(one["action"], one["to"], one["gains"]) for one in actions] == [("back", 32, {"model": 0.5})]
        assert max(losses[41:]) < losses[0]
        with pytest.raises(Diverged, match=r"loss is NaN\. The governor went back 12 times"):
            govern(rig, 60, lambda: poison.fill_(np.nan if rig.step > 60 else 1))


def test_it_damps_a_game_that_spirals_out():
    project, distances = open_project("example:dirac-gan"), []
    for one in (project, governed(project)):
        trainer = Trainer(one, torch.device("cpu"))
        logged = [trainer.advance() for _ in range(600)][-1]
        distances.append(np.hypot(logged["weight/θ"], logged["weight/ψ"]))
    assert distances[0] > 1 > 2 * distances[1]
    assert trainer.model.rules.damping > 0


def test_a_new_gain_is_looked_at_at_once_and_a_drag_costs_at_most_one_look_more():
    project = governed(open_project("example:dirac-gan"))
    steady, dragged = (Trainer(project, torch.device("cpu")) for _ in range(2))
    for step in range(120):
        if step >= 40:
            dragged.retune({"opt_g.lr": 0.1 + 1e-5 * step})
        before = dragged.passes
        steady.advance(), dragged.advance()
        if step == 40:
            look = dragged.passes - before - 1
    assert 0 < dragged.passes - steady.passes + look <= 2 * look


def test_a_governed_run_resumes_as_the_same_run(tmp_path):
    project = governed(with_optimizer(small_ring(60), block("sgdm", lr=3.0)))
    assert Training.start(project, tmp_path / "whole", "cpu").run() is Status.DONE
    Training.start(project.with_values({"training.steps": 11}), tmp_path / "halves", "cpu").run()
    Training.resume(tmp_path / "halves", {"training.steps": 60}, "cpu").run()
    whole, halves = Run(tmp_path / "whole"), Run(tmp_path / "halves")
    assert whole.info.name == "SGDM 3, governed"
    assert any(step > 11 and action["action"] == "back" for step, action in whole.events["governor"])
    assert whole.events["governor"] == halves.events["governor"]
    np.testing.assert_array_equal(whole.series("loss/generator"), halves.series("loss/generator"))


def test_a_governor_within_a_group_counts_in_the_name_and_the_verdict():
    plain = with_optimizer(small_ring(), block("sgd", lr=3.0)).diagram
    grouped = group(governed(small_ring().changed(diagram=plain)).diagram, ["governor0"], "guard")
    grouped = dissolve(grouped, ["governor1"])
    plant = measured(np.eye(2), ("discriminator", "generator"))
    assert [plant.outlook(one).is_governed for one in (plain, grouped)] == [False, True]
    assert [describe_optimizers(one).endswith(", governed") for one in (plain, grouped)] == [False, True]
