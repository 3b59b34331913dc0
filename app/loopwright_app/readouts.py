"""Figures as labelled text, the same in the window and on the command line."""

import dataclasses
import math
from typing import TYPE_CHECKING, NamedTuple

from loopwright.language.frontier import Truth
from loopwright.plant.measured import Outlook
from loopwright.plant.pilots import Pilot
from loopwright.simulation.analysis import Analysis
from loopwright.simulation.figures import StepFigures

if TYPE_CHECKING:
    from loopwright.logs.findings import Findings

ABSENT = "–"


class Readout(NamedTuple):
    label: str
    text: str
    method: str


def quantity(value: float | None, unit: str) -> str:
    if value is None:
        return ABSENT
    value = round(value, 2 if unit == "%" else 4) + 0.0  # the addition turns −0 into 0
    number = f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"
    return f"{number} {unit}" if unit[:1].isalpha() else number + unit


def figure_readouts(figures: StepFigures) -> list[Readout]:
    return [
        Readout(
            field.metadata["label"],
            quantity(getattr(figures, field.name), field.metadata["unit"]),
            field.metadata["method"],
        )
        for field in dataclasses.fields(figures)
    ]


def margin_readouts(analysis: Analysis) -> list[Readout]:
    poles = [complex(round(pole.real, 4) + 0.0, round(pole.imag, 4)) for pole in analysis.poles_in_s.tolist()]
    shown = [f"{pole.real:.4g}" + (f" ± {pole.imag:.4g}j" if pole.imag else "") for pole in poles if pole.imag >= 0]
    return [
        Readout(
            "Gain margin",
            quantity(analysis.margins.gain, "×"),
            "The factor on every learning rate at which the loop's stability changes.",
        ),
        Readout(
            "Phase margin",
            quantity(analysis.margins.phase_degrees, "°"),
            "The extra lag that would make the loop unstable.",
        ),
        Readout(
            "Poles in s",
            ", ".join(shown[:12]) + " …" * (len(shown) > 12) or ABSENT,
            "ln(z)/0.01, slowest first.",
        ),
    ]


def outlook_readouts(outlook: Outlook) -> list[Readout]:
    def factor(value: float) -> str:
        return quantity(value, "×") if math.isfinite(value) else "none"

    source = "From short trial runs." if outlook.tried else "From the linear model alone."
    return [
        Readout(
            "Divergence limit",
            factor(outlook.limits.divergence),
            f"The factor on every learning rate at which a run diverges within 300 steps. {source}",
        ),
        Readout(
            "Linear margin",
            factor(outlook.limits.linear),
            "The factor at which the linearised loop turns unstable. Healthy runs often hover at 1.",
        ),
        Readout("Ringing period", quantity(outlook.ringing_steps, "steps"), "That of the pole that shows most."),
        *(
            Readout(
                f"Curvature of the {player}",
                f"{curvature:.4g}",
                "The Hessian's largest eigenvalue, over the gradient's RMS if the optimizer divides by that.",
            )
            for player, curvature in outlook.curvatures.items()
        ),
    ]


def log_readouts(found: "Findings") -> list[Readout]:
    settling = ABSENT if found.settling_step is None else f"step {found.settling_step:,.0f}"
    drift = ABSENT if found.drift_per_step is None else f"{found.drift_per_step + 0.0:.2g}/step"
    return [
        Readout("Points", f"{found.points:,}", "How many values were logged."),
        Readout("Steps", f"{found.first_step:,} to {found.last_step:,}", "As the log counts them."),
        Readout("Last value", f"{found.last_value:.4g}", "As it was logged."),
        Readout(
            "Overshoot",
            quantity(found.overshoot_percent, "%"),
            "How far the loss passes its final level, as a share of its fall from the start. Noise does not count.",
        ),
        Readout("Settling", settling, "From when on it stays within 2% of its fall, or its noise, of the final level."),
        Readout("Ringing period", quantity(found.ringing_steps, "steps"), "Of a regular swing, lasting or dying away."),
        Readout("Drift", drift, "The slope of a straight line fitted to the last third of the points."),
    ]


def share(value: float | None) -> str:
    return ABSENT if value is None else f"{value:.1%}"


class Measure(NamedTuple):
    label: str
    form: str
    method: str
    unit: str = ""

    def readout(self, value: float | None) -> Readout:
        text = ABSENT if value is None else f"{value:{self.form}} {self.unit}".rstrip()
        return Readout(self.label, text, self.method)


MEASURES = {
    "hallucination": Measure(
        "Hallucination",
        ".1%",
        "The share of samples off the data's support: beyond 4σ of every mode of a mixture, or else outside every "
        "real item's nearest-neighbour ball. Real held-out data scores a little too, which is the floor.",
    ),
    "creativity": Measure(
        "Creativity",
        ".3f",
        "The entropy of the samples over the data's modes or clusters, from 0 (one) to 1 (all).",
    ),
    "coverage": Measure("Coverage", ".1%", "The share of real items that have a sample among their near neighbours."),
    "frechet_distance": Measure(
        "Fréchet distance", ".3g", "Between Gaussians fitted to real and sampled features. It is not FID."
    ),
    "class_changed": Measure(
        "Class changed", ".1%", "The share of a CycleGAN's translations that a classifier gives another label."
    ),
    "near_copies": Measure("Near-copies", ".1%", "The share of samples that all but repeat a training item."),
}
SCORES = ("hallucination", "creativity")
OBJECTIVE = Measure("J", ".3f", "(1 − α)·H − α·C, with H in nats. Lower is better.")


def measures_of(truth: Truth | None) -> dict[str, Measure]:
    """What a run logs: a language model's with this source of truth or, with None, any other model's."""
    if truth is None:
        return MEASURES
    measures = {
        "hallucination": Measure(truth.label, ".3f", f"{truth.method} In nats.", "nats"),
        "creativity": Measure("Creativity", ".3f", "The entropy of the next token over ln|V|: 0 is sure, 1 uniform."),
    }
    rates = {
        "false_statements": Measure("False statements", ".1%", "The exact share of sentences that are not true."),
        "new_statements": Measure("True and new", ".1%", "The exact share of true sentences not seen in training."),
    }
    return measures | rates if truth is Truth.EXACT else measures


def pilot_readouts(pilot: Pilot) -> list[Readout]:
    measures = MEASURES | {
        "loss": Measure("Loss", ".4g", "The mean over the last third of the pilot run."),
        "gradient": Measure("Gradient norm", ".3g", "The mean over the last third of the pilot run."),
    }
    return [measures[name].readout(value) for name, value in pilot.figures.items()]
