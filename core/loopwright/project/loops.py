"""A project's loops as a script takes them. Needs no torch."""

import json

from loopwright.diagram.compiler import compile_controllers
from loopwright.diagram.graph import Diagram
from loopwright.diagram.plant import plant_of
from loopwright.diagram.program import Program
from loopwright.plant.blocks import governors_in
from loopwright.project.project import Project


def programs_of(diagram: Diagram) -> dict[str, Program]:
    return compile_controllers(diagram, *plant_of(diagram))


def python_lines(project: Project, source: str) -> str:
    """What to paste in a script. `source` is where `from_project` finds the project."""
    programs = programs_of(project.diagram)
    governed = governors_in(programs, project.diagram)
    lines, is_game = ["from loopwright import optim", ""], len(programs) > 1
    if governed:
        lines.append("# The governor calls the loss function, which gives the loss of a batch and takes no arguments.")
    for player in programs:
        prefix, network = (f"{player}_", player) if is_game else ("", "model")
        arguments = [json.dumps(source, ensure_ascii=False), f"{network}.parameters()"]
        arguments += [f'player="{player}"'] * is_game + [f"loss_fn={prefix}loss_fn"] * (player in governed)
        lines.append(f"{prefix}optimizer = optim.from_project({', '.join(arguments)})")
    return "\n".join(lines) + "\n"
