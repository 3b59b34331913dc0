"""Short ways to build the diagrams and projects that tests need."""

import numpy as np

from loopwright.diagram.block import catalogue
from loopwright.diagram.editing import insert
from loopwright.diagram.graph import Diagram
from loopwright.plant.measured import MeasuredPlant
from loopwright.plant.reduction import Reduction
from loopwright.project.project_file import open_project

OPTIMIZERS = ["sgd", "sgdm", "pid", "fuzzy-pid", "lpf-sgd", "hpf-sgd", "adam", "adamw", "radam", "nadam"]


def block(kind, /, **params):
    return catalogue()[kind](**params)


def diagram(blocks, wires):
    """`wires` is text such as "a.out>b.in b.out>c.in"."""
    built = Diagram()
    for name, one in blocks.items():
        built = built.add(name, one)
    for wire in wires.split():
        built = built.connect(*wire.split(">"))
    return built


def loop(plant, optimizer):
    """A plant with one copy of the optimizer for each player, named after the player."""
    built = Diagram().add("plant", plant)
    for player in plant.players:
        built = built.add(player, optimizer)
        built = built.connect(f"plant.{plant.port_name(player, 'gradient')}", f"{player}.gradient")
        built = built.connect(f"{player}.update", f"plant.{plant.port_name(player, 'update')}")
    return built


def with_optimizer(project, optimizer):
    """The project with every optimizer block replaced."""
    changed = project.diagram
    for name, node in project.diagram.blocks.items():
        if node.type in OPTIMIZERS:
            changed = changed.replace(name, optimizer)
    return project.changed(diagram=changed)


def small_ring(steps=20, **values):
    """A GAN that takes a millisecond a step. Write `opt_g__lr` for `opt_g.lr`."""
    small = {"gan.width": 2, "gan.batch": 16, "data.points": 200, "training.steps": steps}
    more = {key.replace("__", "."): value for key, value in values.items()}
    return open_project("example:gan-ring").with_values(small | more)


def measured(jacobian, players=("model",)):
    """A probed network whose gradient is `jacobian` times its weights, which the players share equally."""
    size, ones = len(jacobian), (1,) * len(players)
    counts = (size // len(players),) * len(players)
    arrays = np.array(jacobian, float), np.eye(size), np.ones((2, size)), np.ones((len(players), size))
    return MeasuredPlant(Reduction(players, True, 0, counts, ones, 0.0, counts, *arrays), 0)


def governed(project):
    """The project with a governor before each of the model's updates."""
    changed = project.diagram
    for index, wire in enumerate(wire for wire in project.diagram.wires if wire.target.endswith("update")):
        changed = insert(changed.add(f"governor{index}", block("governor")), f"governor{index}", wire)
    return project.changed(diagram=changed)
