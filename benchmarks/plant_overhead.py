"""What live probing and the governor add to the time of the examples' runs."""

import time

from loopwright.diagram.editing import insert
from loopwright.plant.blocks import Governor
from loopwright.plant.trials import probe_rig
from loopwright.project.project_file import open_project
from loopwright.training.loop import Training
from timed_run import cold_caches

EXAMPLES = {"gan-mnist": 600, "gan-ring": 1500, "ddpm-grid": 1000, "gpt-facts": 600}


def governed(project):
    diagram = project.diagram
    for index, wire in enumerate(wire for wire in project.diagram.wires if wire.target.endswith("update")):
        diagram = insert(diagram.add(f"governor{index}", Governor()), f"governor{index}", wire)
    return project.changed(diagram=diagram)


def timed(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


if __name__ == "__main__":
    with cold_caches() as home:
        for example, steps in EXAMPLES.items():
            project = open_project(f"example:{example}").with_values({"training.steps": steps})
            training = Training.start(project, home / example, "cpu")
            whole = timed(training.run)
            plain, held = training.trainer, Training.start(governed(project), home / f"{example}-2", "cpu").trainer
            # In turns, so that both meet the same machine.
            plain_seconds, held_seconds = map(
                sum, zip(*((timed(plain.advance), timed(held.advance)) for _ in range(steps)), strict=True)
            )
            print(
                f"{example}: live probes take {training.live.seconds / whole:.1%} of the run, "
                f"the governor adds {held_seconds / plain_seconds - 1:.1%} to its steps, "
                f"and a probe takes as long as {timed(lambda: probe_rig(plain)) / plain_seconds * steps:.0f} steps"  # noqa: B023
            )
