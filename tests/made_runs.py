"""Run folders with known numbers, written without training."""

import json

import numpy as np

from diagrams import small_ring
from loopwright.project.run import Run
from loopwright.project.run_folder import RunInfo, Status
from loopwright.project.run_writer import RunWriter


def made_run(path, losses, name="made", *, pace=0.5, sampled=(), **values):
    """It logs `losses` for the generator and their doubles for the discriminator, `pace` seconds apart."""
    project = small_ring(len(losses), **values)
    info = RunInfo(
        name=name, created="", seed=project.training.seed, device="cpu", data=(), versions={}, hallucination_floor=0.01
    )
    with RunWriter.create(path, project, info) as writer:
        for step, loss in enumerate(map(float, losses), 1):
            writer.log(step, {"seconds": step * pace, "loss/generator": loss, "loss/discriminator": 2 * loss})
            if step in sampled:
                random = np.random.default_rng([step, project.training.seed])
                points, real = random.normal(size=(2, 30, 2))
                arrays = {"points": points, "real": real, "hallucinated": points[:, 0] > 1}
                writer.write_arrays(writer.folder.samples_file(step), arrays)
                writer.log(step, {"event": "samples"})
                writer.log(step, {"hallucination": 1 / step, "creativity": 0.5})
        writer.set_status(Status.DONE)
    return Run(path)


def append(run, *records):
    with run.folder.log_file.open("a") as log:
        log.writelines(json.dumps(record) + "\n" for record in records)


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


AWKWARD = {
    "none": [],
    "one": [3.0],
    "nan": [np.nan] * 50,
    "infinite": [1, np.inf, 2, -np.inf] * 200,
    "tiny": [1e-310, 3e-310] * 30,
    "huge": [1e300, -1e300, 1.7e308],
    "mixed": [1, 1e-310, 1e300, np.nan, 0, -1, 9e29, 2],
    "flat": [1e20] * 50,
}
MARKUP = '=1+1 <b>&amp;</b> $x_$ "a"'
"""A name that a spreadsheet, Qt, XML or matplotlib could each take for more than text."""


def awkward_runs(folder):
    """They differ only in seed. Their logs spell out infinity, as another program's may."""
    runs = []
    for seed, (name, values) in enumerate(AWKWARD.items()):
        runs.append(run := made_run(folder / f"{seed + 1:03d}", [], name, training__seed=seed))
        append(run, *({"step": n, "seconds": n / 2, "loss/generator": value} for n, value in enumerate(values, 1)))
        run.refresh()
    return runs
