import numpy as np
import pytest
import torch

import loopwright
from diagrams import block, governed, small_ring, with_optimizer
from loopwright.diagram.plant import blocks_in_loop
from loopwright.errors import LoopwrightError
from loopwright.plant.pilots import with_choice
from loopwright.training.plant_jobs import tune_trainer
from loopwright.training.trainer import Trainer
from networks import classifier


def drop(make_optimizer, scale):
    model, loss = classifier()
    optimizer, losses = make_optimizer(model.parameters()), []
    for _ in range(300):
        optimizer.zero_grad()
        (scale * (value := loss(model))).backward()
        optimizer.step()
        losses.append(value.item())
    return losses[0] - np.mean(losses[-50:])


@pytest.mark.parametrize("scale", [1, 1000])
def test_it_comes_close_to_the_best_of_a_grid_whatever_the_losss_scale(scale):
    loss, calls = classifier()[1], []
    best = loopwright.tune(lambda: classifier()[0], lambda model: calls.append(1) or scale * loss(model))
    grid = [drop(lambda params, lr=lr: torch.optim.Adam(params, lr), scale) for lr in np.geomspace(0.003, 0.3, 7)]
    assert drop(best.optimizer, scale) > 0.97 * max(grid)
    assert len(calls) <= 2 * 300 + 2  # two check that a batch can be drawn again
    assert best.optimizer(classifier()[0].parameters()).param_groups[0]["lr"] == best.lr


def test_bad_input_is_named():
    loss = classifier()[1]
    with pytest.raises(LoopwrightError, match="at least 50 steps"):
        loopwright.tune(lambda: classifier()[0], loss, steps=5)
    with pytest.raises(LoopwrightError, match="got tuple"):
        loopwright.tune(classifier, loss)


def test_a_gan_is_judged_by_its_samples_and_both_players_are_tuned():
    project = governed(small_ring(opt_g__lr=1e-7, opt_d__lr=1e-7))
    tuning = tune_trainer(Trainer(project, torch.device("cpu")), 200)
    best, as_wired = tuning.pilots[0], next(pilot for pilot in tuning.pilots if not pilot.choice)
    assert best.figures.keys() == {"hallucination", "coverage", "frechet_distance"}
    assert best.steps == as_wired.steps
    assert best.figures["coverage"] > as_wired.figures["coverage"]
    tuned = with_choice(project.diagram, best.blocks)
    assert set(tuned.wires) == set(project.diagram.wires)
    assert [tuned.block(name).lr for name in ("opt_d", "opt_g")] == [one.lr for one in best.blocks.values()]
    assert tuning.runs <= 2


def test_a_loop_of_ones_own_keeps_its_blocks_and_gets_a_gain():
    project = with_optimizer(small_ring(), block("sgd"))
    diagram = project.diagram
    for name in ("opt_g", "opt_d"):
        diagram = diagram.replace(name, block("momentum"), {"gradient": "in", "update": "out"})
    tuning = tune_trainer(Trainer(project.changed(diagram=diagram), torch.device("cpu")), 50)
    choice = next(pilot.blocks for pilot in tuning.pilots if pilot.choice)
    once = with_choice(diagram, choice)
    assert [once.block(name).kind for name in blocks_in_loop(once, "generator")] == ["gain", "momentum"]
    assert with_choice(once, choice) == once
