"""A project's loops as a script takes them. Needs no torch."""

import json

from loopwright.diagram.compiler import compile_controllers
from loopwright.diagram.graph import Diagram
from loopwright.diagram.plant import Plant, find_plant
from loopwright.diagram.program import Program
from loopwright.errors import LoopwrightError
from loopwright.plant.blocks import governors_in
from loopwright.project.project import Project


def plant_of(diagram: Diagram) -> tuple[str, Plant]:
    if (found := find_plant(diagram)) is None:
        raise LoopwrightError("The project has no loop. Wire an optimizer from a model's gradient to its update.")
    return found


def programs_of(diagram: Diagram) -> dict[str, Program]:
    return compile_controllers(diagram, *plant_of(diagram))


def python_lines(project: Project, source: str) -> str:
    """What to paste in a script. `source` is where `from_project` finds the project."""
    programs = programs_of(project.diagram)
    governed = governors_in(programs, dict(project.sections()))
    lines, is_game = ["from loopwright import optim", ""], len(programs) > 1
    if governed:
        lines.append("# The governor calls the loss function, which gives the loss of a batch and takes no arguments.")
    for player in programs:
        prefix, network = (f"{player}_", player) if is_game else ("", "model")
        arguments = [json.dumps(source, ensure_ascii=False), f"{network}.parameters()"]
        arguments += [f'player="{player}"'] * is_game + [f"loss_fn={prefix}loss_fn"] * (player in governed)
        lines.append(f"{prefix}optimizer = optim.from_project({', '.join(arguments)})")
    return "\n".join(lines) + "\n"
