"""Sums a run up."""

import numpy as np

from loopwright.metrics.tradeoff import Choice, frontier
from loopwright.models.base import find_model
from loopwright.project.language_run import known_truth, stored_frontier
from loopwright.project.run import Run, is_under
from loopwright.project.run_folder import Status
from loopwright.study.records import Curve, Outcome

POINTS = 100


def outcome_of(run: Run) -> Outcome:
    """A diverged run keeps its curves, but has no figures: its last ones are from before it fell."""
    info, truth = run.info, known_truth(run)
    names = [name for name in run.names() if "/" not in name and name != "seconds"] + run.names("loss/")
    is_done = info.status is Status.DONE
    figures = {name: run.final(name) for name in names if is_done}
    settings = run.project.training
    # A stop adds a checkpoint and a measure. The results should not depend on whether there was one.
    planned = [one for one in run.choices if one.step % settings.checkpoint_every == 0 or one.step == run.step]
    choices = frontier(planned) if is_done else []
    is_tilted = bool(truth and choices and not find_model(run.project.diagram)[1].trains_on_alpha())
    if is_tilted and (stored := stored_frontier(run)):
        points = zip(*(stored.alpha[name].tolist() for name in ("setting", "hallucination", "creativity")), strict=True)
        choices = [Choice(run.step, 0, {"alpha": alpha}, *reached) for alpha, *reached in points]
    elif truth:
        choices = run.choices[-1:] if is_done else []  # α went into the weights
    return Outcome(
        status=info.status,
        message=info.message,
        steps=run.step,
        seconds=run.latest("seconds") or 0,
        device=info.device,
        data=info.data,
        floor=info.hallucination_floor,
        measure=truth.label if truth else "",
        figures={name: value for name, value in figures.items() if value is not None and np.isfinite(value)},
        curves={name: _thinned(run, name) for name in names},
        choices=tuple(one for one in choices if np.isfinite([one.hallucination, one.creativity]).all()),
        is_tilted=is_tilted,
        sample_step=run.sample_steps[-1] if run.sample_steps else None,
    )


def _thinned(run: Run, name: str) -> Curve:
    """Means over stretches that are the same for every seed."""
    steps, values = run.series(name)
    settings = run.project.training
    is_planned = (steps % settings.measure_every == 0) | (steps % settings.checkpoint_every == 0) | (steps == run.step)
    kept = np.isfinite(values) & (is_planned | is_under(name, "loss"))
    steps, values = steps[kept], values[kept]
    stretch = max(-(-run.total_steps // POINTS), 1) if is_under(name, "loss") or len(steps) > POINTS else 1
    ends, places = np.unique(np.minimum(np.ceil(steps / stretch) * stretch, run.total_steps), return_inverse=True)
    means = np.bincount(places, values / np.bincount(places)[places])
    return Curve(steps=tuple(ends.astype(int).tolist()), values=tuple(float(f"{mean:.5g}") for mean in means))
