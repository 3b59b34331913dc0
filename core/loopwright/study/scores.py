"""The scores whose order is compared: what each plant predicts of a loop, and what its runs reach."""

import contextlib
import math
from collections.abc import Mapping

import numpy as np

from loopwright.errors import LoopwrightError
from loopwright.plant.measured import MeasuredPlant
from loopwright.project.loops import programs_of
from loopwright.project.project import Project
from loopwright.simulation.analysis import figures_of
from loopwright.simulation.design import Design
from loopwright.simulation.rivals import rates
from loopwright.study.grid import Rated
from loopwright.study.records import Foretold, Prediction

MEASURED_METHOD = (
    "The loss that a step takes off, on the probe's model of the network at its first weights: the steady step along "
    "the mean gradient, times (1 − rate/limit), as for a quadratic. In a game the slower player counts. Past "
    "the limit it is limit/rate − 1, which is negative. The score is asinh(steps × that)."
)
TEXTBOOK_METHOD = (
    "Minus log₁₀ of the mean distance between the reference and the textbook plant's response, under the project's "
    "source and noise. A response that runs away comes last."
)
REACHED_METHOD = (
    "The Fréchet distance of the last samples from real data; for a model without that, its hallucination, or else its "
    "loss. Lower is better. The median over seeds counts, and a diverged run comes last."
)
REACHED = "frechet_distance", "hallucination"


def at_rates(rated: Rated, plant: MeasuredPlant | None) -> Project:
    """The row's project. Equal margin needs the plant."""
    project, factor = rated.loop.project, rated.factor
    if rated.margin:
        if plant is None or (limit := Design(project.diagram, project.simulation, plant).limit) is None:
            raise LoopwrightError("The probe found no limit for this loop, so it has no margin to match.")
        factor *= limit / rated.margin
    if factor == 1:
        return project
    return project.with_values({key: float(f"{rate * factor:.3g}") for key, rate in rates(project.diagram).items()})


def predict(project: Project, plant: MeasuredPlant | None) -> Prediction:
    textbook = measured = margin = None
    with contextlib.suppress(LoopwrightError):  # a loop too large or too strong to simulate still trains
        design = Design(project.diagram, project.simulation)
        textbook = _foretold(design, _tracking(design))
    with contextlib.suppress(LoopwrightError):
        if plant:
            design = Design(project.diagram, project.simulation, plant)
            measured, margin = (
                _foretold(design, math.asinh(project.training.steps * _drop(plant, project))),
                design.limit,
            )
    return Prediction(rates=rates(project.diagram), margin=margin, textbook=textbook, measured=measured)


def reached_name(figures: Mapping[str, float]) -> str | None:
    """Which of a run's figures is its score."""
    return next((name for name in (*REACHED, *reversed(list(figures))) if name in figures), None)


def _tracking(design: Design) -> float | None:
    response = design.response
    if response.ran_away:
        return None
    return -math.log10(float(np.abs(response.traces["reference"] - response.values).mean()) + 1e-12)


def _drop(plant: MeasuredPlant, project: Project) -> float:
    """Gradient descent takes η·g²·(1 − η/η_limit) off a quadratic in a step."""
    loop = plant.loop(programs_of(project.diagram))
    limit, mean = plant.judge(loop).limits.divergence, plant.reduction.gradients.mean(axis=0)
    slopes = []
    for player, controller in loop.controllers.items():
        gradient = mean[plant.reduction.part(player)]
        if not gradient.any():  # a very large network's probe keeps the norm alone
            gradient = np.full_like(gradient, plant.reduction.norms[plant.reduction.players.index(player)])
        slopes.append(controller.steady_push * float(gradient @ loop.divided(player) @ gradient))
    if limit <= 1:
        return limit - 1  # the farther past the limit, the worse, whatever the step
    return min(slopes) * (1 - 1 / limit)


def _foretold(design: Design, score: float | None) -> Foretold:
    response, ringing = design.clean.response, None
    if not response.ran_away:
        values = response.values
        travel = np.abs(np.diff(values)).sum() - abs(values[-1] - values[0])
        ringing = float(max(travel, 0) / (np.abs(values).max() or 1))
    found = score, figures_of(design).overshoot_percent, ringing
    score, overshoot, ringing = (one if one is not None and math.isfinite(one) else None for one in found)
    return Foretold(score=score, overshoot_percent=overshoot, ringing=ringing)
