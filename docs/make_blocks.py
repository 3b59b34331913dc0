"""Writes docs/blocks.md and docs/project.schema.json from the blocks' parameter models: python docs/make_blocks.py"""

import json
from pathlib import Path

from loopwright.diagram.block import Category, catalogue
from loopwright.diagram.parameters import describe, format_value
from loopwright.project.project import TrainingSettings
from loopwright.project.schema import project_schema
from loopwright.simulation.settings import SimulationSettings

PAGE = Path(__file__).with_name("blocks.md")
SCHEMA = PAGE.with_name("project.schema.json")
HEAD = """# Blocks and parameters

Project files name a block by its type, and `--set NAME.PARAMETER=VALUE` by the name that it has on the canvas.
`python docs/make_blocks.py` writes this page from the code.
"""


def table(settings):
    rows = []
    for parameter in describe(settings):
        default = format_value(parameter.default)
        shown = "a table" if len(default) > 60 else f"`{default}` {parameter.unit}".strip() if default else "empty"
        choices = f" One of {', '.join(f'`{choice}`' for choice in parameter.choices)}." if parameter.choices else ""
        rows.append(f"| `{parameter.name}` | {shown} | {(parameter.meaning + choices).replace('|', '&#124;')} |")
    return "\n".join(["", "| parameter | default | meaning |", "|---|---|---|", *rows, ""]) if rows else ""


def page():
    parts = [HEAD, "## Project settings\n"]
    for name, settings in (("simulation", SimulationSettings), ("training", TrainingSettings)):
        parts.append(f"### `{name}`\n\n{settings.__doc__}\n{table(settings)}")
    for category in Category:
        parts.append(f"## {category}\n")
        for kind, block in sorted(catalogue().items()):
            if block.category is category:
                sides = (("Inputs", block().inputs()), ("Outputs", block().outputs()))
                ports = " ".join(
                    f"{side}: {', '.join(f'`{p.name}`' for p in ports)}." for side, ports in sides if ports
                )
                parts.append(
                    f"### {block.title} (`{kind}`)\n\n{block.purpose()} {ports}".rstrip() + f"\n{table(block)}"
                )
    return "\n".join(parts)


def schema():
    """One definition to a line."""
    whole = project_schema()
    lines = [f"{json.dumps(name)}: {json.dumps(one)}" for name, one in whole.pop("$defs").items()]
    return json.dumps(whole, indent=1).removesuffix("\n}") + ',\n"$defs": {\n' + ",\n".join(lines) + "\n}}\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
    SCHEMA.write_text(schema(), encoding="utf-8")
