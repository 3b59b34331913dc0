"""Small studies, and what their runs came to."""

import numpy as np
import safetensors.numpy

from diagrams import small_ring
from loopwright.project.study_settings import StudySettings


def small_study(steps=30, **study):
    every = {f"training.{name}_every": 1000 for name in ("sample", "measure", "checkpoint")}
    project = small_ring().with_values({"training.steps": steps, "training.probe_share": 0, **every})
    return project.changed(study=StudySettings.checked(study))


def on_own_points(project, file):
    from loopwright.data.blocks.own import CsvPoints

    np.savetxt(file, np.random.default_rng(0).normal(size=(300, 2)), delimiter=",")
    return project.changed(diagram=project.diagram.replace("data", CsvPoints(file=str(file))))


def last_weights(folder):
    stored = safetensors.numpy.load_file(folder.checkpoint_file(folder.checkpoint_steps()[-1]))
    return {name: values.tobytes() for name, values in stored.items()}
