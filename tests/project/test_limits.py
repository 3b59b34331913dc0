"""Projects that ask for too much, opened in a process whose memory and processor time are capped."""

import json
import os
import subprocess
import sys

import pytest

from loopwright.diagram.graph import Diagram
from loopwright.errors import LoopwrightError
from loopwright.project.project import Project
from loopwright.project.project_file import save_project

CAPPED = """
import resource, sys
from loopwright.errors import LoopwrightError
from loopwright.project.project_file import open_project
from loopwright.simulation.response import simulate

resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for file in sys.argv[1:]:
    try:
        project = open_project(file)
        simulate(project.diagram, project.simulation)
    except LoopwrightError as error:
        print(error)
"""


def row(count, kind, **params):
    return {f"b{number}": {"type": kind, "params": params} for number in range(count)}


def within(diagram):
    return {"type": "subdiagram", "params": {"diagram": diagram}}


def nested(depth):
    return {"blocks": {"inner": within(nested(depth - 1))}} if depth else {}


def looped(blocks):
    """In series around a plant, but for scopes, which only listen."""
    wires, last = [], "plant.gradient"
    for name, block in blocks.items():
        wires.append({"source": last, "target": f"{name}.in"})
        last = last if block["type"] == "scope" else f"{name}.out"
    wires.append({"source": last, "target": "plant.update"})
    return {"blocks": blocks | {"plant": {"type": "one-player-plant"}}, "wires": wires}


GROUPS = {"blocks": {name: within({"blocks": row(1700, "gain")}) for name in "abc"}}
CASES = {
    "limit of 200,000 values": {"diagram": {"wires": [[]] * 300_000}},
    "limit of 5,000 blocks": {"diagram": GROUPS},
    "at most 2000 items": {"diagram": {"blocks": row(2001, "gain")}},
    "inner: sub-diagrams nest at most 16 deep": {"diagram": nested(17)},
    "nested too deeply": {"diagram": nested(100)},
    "should be a valid number": {"diagram": {"blocks": row(1, "sum", weights="x " * 1_000_000)}},
    "less than or equal to 10000": {"simulation": {"seconds": 1e9}},
    "limit of 30,000 operations": {"diagram": looped(row(400, "delay", steps=100))},
    "states, and a simulation's limit is 500": {"diagram": looped(row(6, "delay", steps=100))},
    "a simulation's limit is 1,": {"diagram": looped(row(200, "scope")), "simulation": {"seconds": 10_000}},
}


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits on a process")
def test_past_a_limit_the_refusal_is_cheap_and_names_it(tmp_path):
    files = [tmp_path / f"{number}.loop" for number in range(len(CASES))]
    for file, content in zip(files, CASES.values(), strict=True):
        file.write_text(json.dumps({"format": 1, **content}))
    command = [sys.executable, "-c", CAPPED, *files, "/dev/zero"]
    alone = os.environ | {"OMP_NUM_THREADS": "1"}  # each thread of the linear algebra has its own buffers
    said = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, env=alone).stdout.splitlines()
    for limit, line in zip([*CASES, "a device"], said, strict=True):
        assert limit in line


def test_nothing_is_saved_that_would_not_open(tmp_path):
    with pytest.raises(LoopwrightError, match="limit of 5,000 blocks"):
        save_project(Project(diagram=Diagram.checked(GROUPS)), tmp_path / "big.loop")
    assert not list(tmp_path.iterdir())
