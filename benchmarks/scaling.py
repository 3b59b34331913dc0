"""Time and memory of training at ten times the usual size, on Linux: python benchmarks/scaling.py [EXAMPLE...]

Each size runs in a process of its own, on one thread. Its memory is the peak beyond that of a tiny network,
which loads the libraries. `memory.py` does the same for ten times the steps.
"""

import multiprocessing
import resource
import statistics
import sys
import time

import torch

from loopwright.models.base import find_model
from loopwright.project.project_file import open_project
from loopwright.training.trainer import Trainer

LARGER = {
    "gan-mnist": {"batch": {"gan.batch": 640}, "network": {"gan.width": 52}},
    "cyclegan-digits": {"batch": {"cyclegan.batch": 160}, "network": {"cyclegan.width": 52}},
    "ddpm-grid": {"batch": {"ddpm.batch": 5120}, "network": {"ddpm.width": 56}, "data": {"data.points": 500_000}},
    "gpt-facts": {"batch": {"gpt.batch": 1280}, "network": {"gpt.layers": 20}, "data": {"data.sentences": 30_000}},
}


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10


def measure(project):
    name, _ = find_model(project.diagram)
    Trainer(project.with_values({f"{name}.width": 4, f"{name}.batch": 2}), torch.device("cpu")).advance()
    before, trainer, seconds = peak_megabytes(), Trainer(project, torch.device("cpu")), []
    while len(seconds) < 4 or sum(seconds[1:]) < 0.3:
        began = time.process_time()
        trainer.advance()
        seconds.append(time.process_time() - began)
    weights = sum(len(player.weights) for player in trainer.players.values())
    return statistics.median(seconds[1:]), peak_megabytes() - before, weights


if __name__ == "__main__":
    torch.set_num_threads(1)  # a process with threads cannot be forked
    Trainer(open_project("example:dirac-gan"), torch.device("cpu")).advance()  # spares each process the imports
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for example in sys.argv[1:] or LARGER:
            project = open_project(f"example:{example}").with_values({"training.precision": "float32"})
            seconds, megabytes, weights = pool.apply(measure, [project])
            print(f"{example}: {seconds * 1e3:.1f} ms a step, {megabytes:.0f} MB")
            for name, values in LARGER[example].items():
                more_seconds, more_megabytes, more_weights = pool.apply(measure, [project.with_values(values)])
                print(
                    f"  {more_weights / weights if name == 'network' else 10:.1f}× the {name}: "
                    f"{more_seconds / seconds:.1f}× the time, {more_megabytes / megabytes:.1f}× the memory "
                    "(target: no more than the job)",
                    flush=True,
                )
