"""Study folders with known numbers, written without training."""

import shutil

import numpy as np
import safetensors.numpy

from loopwright.metrics.tradeoff import Choice
from loopwright.project.run_folder import Status
from loopwright.study.folder import PARTS, StudyFolder
from loopwright.study.records import Cell, Combination, Curve, Foretold, Manifest, Outcome, Planned, Prediction

STEPS = 400
OPTIMIZERS = "Adam", "AdamW", "RAdam", "NAdam", "SGD", "SGDM", "PID", "LPF-SGD", "HPF-SGD", "FuzzyPID"


def run_key(row, seed):
    return f"{row:08x}{seed:08x}"


def plan(path, combinations, seeds, notes=""):
    """A study in which nothing has run yet."""
    folder = StudyFolder(path)
    for part in PARTS:
        (path / part).mkdir(parents=True)
    rows = [Planned(combination=one, prediction=f"{row:016x}") for row, one in enumerate(combinations)]
    cells = [Cell(row=row, seed=seed, run=run_key(row, seed)) for seed in range(seeds) for row in range(len(rows))]
    folder.manifest_file.write_text(Manifest(notes=notes, margin=4, rows=rows, cells=cells).model_dump_json(), "utf-8")
    return folder


def foretell(folder, row, measured, textbook):
    """A score of None runs away."""
    measured, textbook = (Foretold(score=one, overshoot_percent=None, ringing=None) for one in (measured, textbook))
    prediction = Prediction(rates={"opt.lr": 1.25e-5}, margin=4.0, measured=measured, textbook=textbook)
    folder.file("predictions", f"{row:016x}").write_text(prediction.model_dump_json())


def end(folder, row, seed, distance, status=Status.DONE, *, arrays=None, like=None, curves=("loss/model",), **values):
    """Each curve is `distance` + 100/step. `like` is a run folder to copy, and `arrays` are the last samples."""
    steps = np.arange(4, STEPS + 1, 4)[: 100 if status is Status.DONE else 10]
    curve = Curve(steps=steps.tolist(), values=(distance + 100 / steps).round(5).tolist())
    share = distance / (1 + distance)
    choices = [
        Choice(STEPS, index, {}, share * (2 + index) / 4, (1 - share) * (1 + index) ** 0.5 / 2) for index in range(3)
    ]
    figures = {"hallucination": share, "creativity": 1 - share, "frechet_distance": distance}
    outcome = Outcome(status=status, steps=int(steps[-1]), seconds=2, device="cpu", data=["Made-up data"])
    if status is not Status.FAILED:
        outcome = outcome.changed(curves=dict.fromkeys(curves, curve))
    if status is Status.DONE:
        outcome = outcome.changed(figures=dict.fromkeys(curves, distance) | figures, choices=choices, sample_step=STEPS)
    run = folder.run(run_key(row, seed))
    if like:
        shutil.copytree(like, run.path)
    if arrays:
        run.samples_file(STEPS).parent.mkdir(parents=True, exist_ok=True)
        safetensors.numpy.save_file(arrays, run.samples_file(STEPS))
    folder.file("outcomes", run_key(row, seed)).write_text(outcome.changed(**values).model_dump_json(), "utf-8")


def cloud(spread, count=50):
    random = np.random.default_rng(0)
    points = random.normal(0, spread, (count, 2)).astype(np.float32)
    return {
        "points": points,
        "real": random.normal(size=(count, 2)).astype(np.float32),
        "hallucinated": points[:, 0] > 1,
    }


def five_rows(path, text="plain", like=None):
    """Of two seeds. SGD diverges, and runs away on the textbook plant. A seed of PID fails for `text`."""
    names = "Adam", "SGD", "PID", "HPF-SGD", text
    folder = plan(path, [Combination(model=text, optimizer=name) for name in names], 2, text)
    for row, scores in enumerate([(4, 1), (-1, None), (2, 3), (0, 0), (3, 2)]):
        foretell(folder, row, *scores)
    for row, seed, distance in [(0, 0, 1 / 3), (0, 1, 2 / 3), (2, 0, 2), (3, 0, 9), (3, 1, 11), (4, 0, 3), (4, 1, 4)]:
        end(folder, row, seed, distance, arrays=cloud(distance), like=like)
    for seed in range(2):
        end(folder, 1, seed, 1e6, Status.DIVERGED, message="The loss is not finite.", like=like)
    end(folder, 2, 1, 0, Status.FAILED, message=text)
    return folder
