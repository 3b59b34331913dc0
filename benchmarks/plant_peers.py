"""What people use in place of the measured plant."""

import math

import numpy as np
import optuna

from loopwright.diagram.blocks.arithmetic import Clip
from loopwright.diagram.blocks.dynamics import RateSchedule
from loopwright.diagram.blocks.nesting import SubDiagram, Wiring
from loopwright.diagram.compiler import compile_block
from loopwright.diagram.graph import Diagram
from loopwright.plant.divergence import Diverged
from loopwright.simulation.blocks import GanPlant, OnePlayerPlant
from loopwright.simulation.design import Design
from loopwright.simulation.settings import SimulationSettings
from plant_networks import OPTIMIZERS, optimizer_block, wire
from plant_truth import STEPS, outcome

MOST_OPTUNA_RUNS = 30


def range_test(rig, optimizer, steps):
    """Smith's sweep from 1e-5 to 1e3. It stops where the run diverges or the smoothed loss is 4× its least."""
    smooth, least = None, math.inf
    with rig.borrowed():
        wire(rig, optimizer, 1.0)
        for lr in np.geomspace(1e-5, 1e3, steps).tolist():
            rig.gains = dict.fromkeys(rig.players, lr)
            try:
                losses = rig.take_checked_step().losses
            except Diverged:
                break
            smooth = sum(losses.values()) if smooth is None else 0.9 * smooth + 0.1 * sum(losses.values())
            least = min(least, smooth)
            if len(losses) == 1 and smooth > 4 * least:
                break
    return lr


def textbook(players, optimizer, lr):
    plant = GanPlant() if len(players) > 1 else OnePlayerPlant()
    diagram = Diagram().add("plant", plant)
    for player in plant.players:
        diagram = diagram.add(player, optimizer_block(optimizer, lr))
        diagram = diagram.connect(f"plant.{plant.port_name(player, 'gradient')}", f"{player}.gradient")
        diagram = diagram.connect(f"{player}.update", f"plant.{plant.port_name(player, 'update')}")
    return Design(diagram, SimulationSettings())


def clipped_with_warm_up(optimizer, lr):
    """A gradient norm of at most 1, and a warm-up over a tenth of the run."""
    wiring = Wiring()
    clipped = wiring.add("clip", Clip(limit=1, by="norm"), wiring.input("in"))
    update = wiring.add("optimizer", optimizer_block(optimizer, lr), clipped)
    wiring.output("out", wiring.add("warm", RateSchedule(shape="constant", warmup=STEPS // 10), update))
    return compile_block(SubDiagram(diagram=wiring.diagram()))


def optuna_runs(network, seed, goal):
    """The full runs that TPE with median pruning spends until one falls by `goal`. It searches the same √2 grid."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed), pruner=optuna.pruners.MedianPruner())
    steps = 0
    while steps < MOST_OPTUNA_RUNS * STEPS:
        trial = study.ask()
        optimizer = trial.suggest_categorical("optimizer", [name for name in OPTIMIZERS if name != "HPF-SGD"])
        run = outcome(network, optimizer, seed, trial.suggest_int("place", -26, 4))  # rates of 1e-4 to 4
        for end in range(30, STEPS + 1, 30):
            steps += len(part := run.losses[end - 30 : end])
            if len(part) < 30 or not np.isfinite(part).all():
                study.tell(trial, 1e9)
                break
            trial.report(float(part.mean()), end)
            if end < STEPS and trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            if run.drop >= goal:
                return steps / STEPS
            study.tell(trial, min(run.start - run.drop, 1e9))
    return math.inf
