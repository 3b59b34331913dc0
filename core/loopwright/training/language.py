"""Opens a language model for use, and finds its α*."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from loopwright.diagram.plant import find_plant
from loopwright.errors import LoopwrightError, NotFinite
from loopwright.language.frontier import ALPHAS, Truth
from loopwright.language.network import LanguageModel
from loopwright.language.readings import Readings
from loopwright.language.sweep import TRAINED_ALPHAS, Method, Sweep
from loopwright.metrics.tradeoff import check_alpha
from loopwright.models.gpt.assembly import with_pretrained
from loopwright.models.gpt.model import GptModel
from loopwright.plant.divergence import Diverged
from loopwright.progress import Progress, silent
from loopwright.project.language_run import gpt_of, truth_of, with_objective
from loopwright.project.project import Project
from loopwright.project.project_file import open_project
from loopwright.project.run_folder import RunFolder
from loopwright.training.checkpoint import load_checkpoint
from loopwright.training.devices import choose_device
from loopwright.training.trainer import Trainer

Source = Project | RunFolder
"""A run stands for its latest checkpoint, and a project for its model before any training."""


def latest_checkpoint(folder: RunFolder) -> Path:
    folder.read_info()
    if not (steps := folder.checkpoint_steps()):
        raise LoopwrightError(f"{folder.path} has no checkpoint yet.")
    return folder.checkpoint_file(steps[-1])


def open_model(source: Source, device: str = "auto") -> GptModel:
    _truth(_project(source))
    if isinstance(source, Project):
        return _ready(Trainer(source, choose_device(device)))
    return _ready(load_checkpoint(source, int(latest_checkpoint(source).stem), choose_device(device)))


def open_language(source: Source, device: str = "auto") -> LanguageModel:
    """To write and to score with. A pretrained model does both whatever is, or is not, wired to it."""
    if isinstance(source, Project) and (gpt := gpt_of(source)) and gpt.network == "pretrained":
        model = with_pretrained(gpt)
        model.network.to(choose_device(device)).eval()
        return model
    return open_model(source, device).language


def find_alpha(
    source: Source,
    method: Method = "tilting",
    alphas: Sequence[float] = (),
    seeds: int = 3,
    device: str = "auto",
    progress: Progress = silent,
) -> Sweep:
    """The task's KL at each α, for each seed.

    By training, a model is trained on J for every α and seed. By tilting, one is trained on likelihood for every
    seed; given a run, its checkpoint is used instead. A seed also picks the passages of a long task text.
    """
    project = _project(source)
    truth = _truth(project)
    if method not in ("tilting", "training") or seeds < 1:
        raise LoopwrightError(f"α* is found by tilting or by training, with at least 1 seed; got {method} and {seeds}.")
    tried = sorted(set(alphas or (ALPHAS.tolist() if method == "tilting" else TRAINED_ALPHAS)))
    for alpha in tried:
        check_alpha(alpha)
    if method == "training" and project.training.steps == 0:
        raise LoopwrightError("The project trains for 0 steps, so α would change nothing. Sweep by tilting.")
    given = open_model(source, device) if method == "tilting" and isinstance(source, RunFolder) else None
    if given and truth is Truth.EXACT:
        seeds = 1  # one model, measured exactly

    values = np.full((seeds, len(tried)), np.nan)
    for number, row in enumerate(values):
        seeded = project.with_values({"training.seed": project.training.seed + number})
        if method == "tilting":
            part = _part(progress, f"Seed {number + 1} of {seeds}", number, seeds)
            plain = with_objective(seeded, "likelihood")
            if readings := given.read(number, part) if given else _train_and_read(plain, number, device, part):
                row[:] = readings.curve(readings.tilted, tried, part)["hallucination"]
            continue
        for column, alpha in enumerate(tried):
            label = f"Seed {number + 1} of {seeds}, α = {alpha:g}"
            part = _part(progress, label, number * len(tried) + column, values.size)
            on_j = with_objective(seeded, "J").changed(alpha=alpha)
            if readings := _train_and_read(on_j, number, device, part):
                row[column] = readings.figures(readings.log_p)["hallucination"]
    if np.isnan(values).any(axis=0).all():
        raise Diverged("Training diverged at every α. Lower the learning rate.")
    return Sweep(method, truth, np.array(tried, float), values)


def _train_and_read(project: Project, seed: int, device: str, progress: Progress) -> Readings | None:
    """None if training diverges."""
    trainer, steps = Trainer(project, choose_device(device)), project.training.steps
    try:
        while trainer.step < steps:
            progress("Training", trainer.step / steps)
            trainer.advance()
        trainer.watch.check_end(steps)
        return _ready(trainer).read(seed, progress)
    except (Diverged, NotFinite):
        return None


def _part(progress: Progress, label: str, number: int, count: int) -> Progress:
    """One of several equal parts of a job. Its share never falls, though it goes through several tasks."""
    furthest = 0.0

    def report(task: str, share: float) -> None:
        nonlocal furthest
        furthest = max(furthest, share)
        progress(label, (number + furthest) / count)

    return report


def _project(source: Source) -> Project:
    if isinstance(source, Project):
        return source
    source.read_info()
    return open_project(source.project_file)


def _truth(project: Project) -> Truth:
    find_plant(project.diagram)  # names the fault if two models are wired up
    if (truth := truth_of(project)) is None:
        raise LoopwrightError("This needs a language model, and the project has no GPT block wired up.")
    return truth


def _ready(trainer: Trainer) -> GptModel:
    assert isinstance(trainer.model, GptModel)
    return trainer.model.eval()
