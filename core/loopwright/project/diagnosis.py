"""What is wrong with a run, in plain words. A GAN's bounded oscillation is not a fault, and no rule looks for it."""

import contextlib
from dataclasses import dataclass

import numpy as np

from loopwright.diagram.netlist import Floats
from loopwright.errors import LoopwrightError
from loopwright.project.run import Arrays, Run
from loopwright.project.run_folder import Status
from loopwright.project.sheets import backdrop

SETTLING_STEPS = 200  # every network starts out with flat samples
WINDOW_STEPS = 300
WON_SHARE = 0.05
COLLAPSED_CREATIVITY, CREATIVITY_FALL = 0.7, 0.25
COPIED_SHARE = 0.3


@dataclass(frozen=True)
class Diagnosis:
    name: str
    advice: str


def diagnose(run: Run) -> list[Diagnosis]:
    """The faults of the run as it stands now, the gravest first."""
    if run.info.status is Status.DIVERGED:
        return [Diagnosis("Diverged", "The loop ran away. Lower the learning rate, or add damping.")]
    flat = None
    if run.sample_steps and run.sample_steps[-1] >= SETTLING_STEPS:
        with contextlib.suppress(LoopwrightError):  # whoever shows the samples reports a damaged file
            flat = _flat_samples(run.samples(run.sample_steps[-1]))
    found = discriminator_has_won(run.series("loss/discriminator")[1]), flat or _mode_collapse(run), _memorising(run)
    return [diagnosis for diagnosis in found if diagnosis]


def _flat_samples(samples: Arrays) -> Diagnosis | None:
    constant = Diagnosis("Constant samples", "Every sample is the same: the model ignores its input.")
    if "points" in samples:
        return constant if samples["points"].std(axis=0).max() < 0.01 * backdrop(samples).std(axis=0).max() else None
    if "translations" in samples:
        sets = samples["translations"][:, :, 1]
    elif "images" in samples:
        sets = samples["images"][None]
    else:
        return None
    if any(images.max() <= 12 for images in sets):
        return Diagnosis("Black samples", "The output has saturated, which usually follows too high a rate.")
    return constant if any(images.std(axis=0).max() < 4 for images in sets) else None


def discriminator_has_won(losses: Floats) -> Diagnosis | None:
    # A Wasserstein critic's loss goes negative and has no floor to reach.
    if len(losses) < WINDOW_STEPS or losses.min() < 0:
        return None
    if np.quantile(losses[-WINDOW_STEPS:], 0.9) < WON_SHARE * losses[0]:
        advice = f"It has spotted nearly every fake over its last {WINDOW_STEPS} losses. Lower its rate, or add R1."
        return Diagnosis("The discriminator has won", advice)
    return None


def _mode_collapse(run: Run) -> Diagnosis | None:
    """Low variety, twice running, from a model that has shown it can do better. Early noise is not collapse."""
    creativity, hallucination = run.series("creativity")[1], run.latest("hallucination")
    if len(creativity) < 2 or hallucination is None or not run.names("coverage"):
        return None
    recent = creativity[-2:].max()
    if recent < COLLAPSED_CREATIVITY and (hallucination < 0.5 or recent < creativity.max() - CREATIVITY_FALL):
        return Diagnosis("Mode collapse", f"The samples keep to a few kinds of the data (creativity {recent:.2f}).")
    return None


def _memorising(run: Run) -> Diagnosis | None:
    if (share := run.latest("near_copies") or 0) > COPIED_SHARE:
        return Diagnosis("Memorising", f"{share:.0%} of the samples all but repeat a training item. Add data.")
    return None
