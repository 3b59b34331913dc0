"""Small language projects."""

from loopwright.language.blocks import TextFiles
from loopwright.project.project_file import open_project
from loopwright.project.run import Run
from loopwright.training.loop import Training

TEXT = (
    "The keeper climbed the stairs of the lighthouse, and the lamp began to turn.\n"
    "Far below, the café by the harbour closed its shutters against the wind.\n\n"
    "In the morning the boats came home, and the keeper went down to meet them.\n"
) * 4


def facts_project(steps=6, **values):
    """Write `gpt__batch` for `gpt.batch`."""
    small = {"gpt.width": 16, "gpt.layers": 1, "gpt.batch": 8, "optimizer.lr": 0.01, "training.steps": steps}
    small |= {"training.measure_every": 1000, "training.sample_every": 1000}
    return open_project("example:gpt-facts").with_values(small | _dotted(values))


def text_project(file, steps=6, **values):
    project = facts_project(steps, gpt__context=16)
    return project.changed(diagram=project.diagram.replace("data", TextFiles(file=str(file)))).with_values(
        _dotted(values)
    )


def pretrained_project(file, folder, steps=0, **values):
    return text_project(file, steps, **{"gpt__network": "pretrained", "gpt__folder": str(folder), **values})


def with_task(project, block):
    return project.changed(diagram=project.diagram.add("task", block).connect("task.data", "gpt.task"))


def trained(project, path, commands=None):
    Training.start(project, path, "cpu").run(commands)
    return Run(path)


def _dotted(values):
    return {key.replace("__", "."): value for key, value in values.items()}
