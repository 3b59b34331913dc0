"""The response figures of a logged loss, and what they mean in plain words."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from loopwright.diagram.netlist import Floats
from loopwright.logs.log import Curve, player_of
from loopwright.plant.divergence import GRADIENT_GROWTH, LOSS_GROWTH
from loopwright.plant.ringing import CLEAR_OF_NOISE, Course, Ringing, course_of, period_in
from loopwright.project.diagnosis import Diagnosis, discriminator_has_won
from loopwright.simulation.figures import drift

FEWEST = 10
NOTABLE = 0.1
"""Of the loss's range: a spike or a rebound that is worth a word."""


@dataclass(frozen=True)
class Findings:
    """A figure is None where the curve does not have it."""

    points: int
    first_step: int
    last_step: int
    last_value: float
    overshoot_percent: float | None
    settling_step: float | None
    ringing_steps: float | None
    drift_per_step: float | None
    diagnoses: list[Diagnosis]


def examine(name: str, curve: Curve) -> Findings:
    is_finite = np.isfinite(curve.values)
    steps, values = curve.steps[is_finite], curve.values[is_finite]
    figures, slope, diagnoses = Ringing(), None, []
    if not is_finite[-1]:
        since = curve.steps[curve.steps > steps.max(initial=-1)][0]
        diagnoses.append(Diagnosis("Diverged", f"It is NaN or infinite from step {since:,.0f} on. Lower the rate."))
    elif len(values) < FEWEST:
        diagnoses.append(Diagnosis("Too short", f"Figures need at least {FEWEST} points."))
    else:
        size = float(np.abs(values).max()) or 1.0  # squares of a runaway loss would overflow
        course = course_of(steps, values / size)
        figures = course.figures()._replace(period_steps=period_in(steps, values / size, course))
        slope = drift(steps, values / size) * size
        won = discriminator_has_won(values) if player_of(name) == "discriminator" else None
        found = won, *_read(course, figures, player_of(name) is not None), _spikes(steps, values / size, course)
        diagnoses += [one for one in found if one]
    if is_finite[-1] and not is_finite.all():
        gaps = curve.steps[~is_finite]
        diagnoses.append(Diagnosis("Not finite", f"NaN or infinite {_times(gaps)}. The figures leave that out."))
    ends = int(curve.steps[0]), int(curve.steps[-1])
    return Findings(len(curve.steps), *ends, float(curve.values[-1]), *figures, slope, diagnoses)


def _read(course: Course, figures: Ringing, is_game: bool) -> list[Diagnosis]:
    found, (start, end) = [], (course.start, course.end)
    has_risen = course.has_moved and end > start
    if has_risen and end - start > ((GRADIENT_GROWTH if is_game else LOSS_GROWTH) - 1) * abs(start) and start > 0:
        return [Diagnosis("Diverged", f"It ends at {end / start:.3g}× its start. Lower the rate.")]
    if period := figures.period_steps:
        advice = "A bounded swing is usual in a game." if is_game else "Lower the rate or the momentum."
        found.append(
            Diagnosis(
                "Ringing", f"It swings every {period:,.{int(period < 20)}f} steps. {advice} An epoch can do that too."
            )
        )
    lowest = int((course.levels + course.doubts).argmin())
    rebound = end - course.levels[lowest] - course.doubts[lowest]
    if not (is_game or period or has_risen) and rebound > NOTABLE * np.ptp(course.levels):
        advice = "In a validation loss that is overfitting. Otherwise, lower the rate."
        found.append(Diagnosis("Rebound", f"It was lowest near step {course.steps[lowest]:,.0f}. {advice}"))
    if figures.settling_steps is not None:
        return [*found, Diagnosis("Settled", f"Its mean has held still since step {figures.settling_steps:,.0f}.")]
    if course.trend < 0:
        return [*found, Diagnosis("Still falling", "It has not come to rest, so it has no overshoot or settling yet.")]
    if course.trend > 0:
        advice = "In a game, the other player is gaining." if is_game else "Lower the rate, or stop earlier."
        return [*found, Diagnosis("Rising", f"It climbs over its last third. {advice}")]
    if is_game:
        return found or [Diagnosis("Swinging", "It moves about with no trend or fixed period, as is usual in a game.")]
    if course.has_moved:
        late = course.levels[course.steps >= (course.steps[0] + 2 * course.steps[-1]) / 3]
        wander = np.abs(late - end).max() / abs(start - end)
        advice = f"It has levelled off, but strays by {wander:.0%} of its fall." + " Lower the rate." * bool(
            wander > NOTABLE
        )
        return found or [Diagnosis("Wandering", advice)]
    return found or [Diagnosis("Not learning", "It ends where it began. Check the gradient, or raise the rate.")]


def _spikes(steps: Floats, values: Floats, course: Course) -> Diagnosis | None:
    """Points far above their neighbours, by the measure of the scatter there."""
    above = values - median_filter(values, 15, mode="nearest")
    scatter = np.maximum(median_filter(np.abs(np.diff(values, prepend=values[1])), 51, mode="mirror"), course.noise)
    is_spike = (above > 2 * CLEAR_OF_NOISE * scatter) & (above > NOTABLE * np.ptp(course.levels))
    if len(starts := steps[1:][is_spike[1:] & ~is_spike[:-1]]):
        return Diagnosis("Spikes", f"It leaps {_times(starts)}. Clip the gradient, or lower the rate.")
    return None


def _times(steps: Floats) -> str:
    return f"at step {steps[0]:,.0f}" + f" and {len(steps) - 1:,} more" * (len(steps) > 1)
