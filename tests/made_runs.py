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
