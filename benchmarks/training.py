"""Training beside the usual script: python benchmarks/training.py [CASE...] [--device cuda] [--data FOLDER]

Our side is `Training.run`. The usual script takes its steps in turns with it, so that both meet the same machine, and
a step's time is the median. These runs are far shorter than the examples, so a preview, a measure and a checkpoint are
each timed once and charged at the example's own interval. Live probes are on, and are charged their whole allowance.
"""

import argparse
import contextlib
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import torch

from loopwright.models.ddpm.model import DdpmModel
from loopwright.project.project_file import open_project
from loopwright.project.run_folder import Status
from loopwright.training.devices import choose_device
from loopwright.training.loop import Training
from loopwright.training.precision import cpu_has_bfloat16
from usual import usual_script


class Case(NamedTuple):
    example: str
    cpu_steps: int
    targets: dict
    """By the CPU's precision, or for a GPU."""
    values: dict = {}  # noqa: RUF012


TWICE = {"bfloat16": 2, "cuda": 2}
CASES = {
    "paper-gan": Case("paper-gan", 101, {"float32": 2, "bfloat16": 3, "cuda": 5}),
    "paper-cyclegan": Case("paper-cyclegan", 9, TWICE),
    "paper-ddpm": Case("paper-ddpm", 7, TWICE),
    "wide-gpt": Case("gpt-facts", 31, TWICE, {"gpt.width": 256, "gpt.layers": 4}),
    "gan": Case("gan-mnist", 81, {}),
    "cyclegan": Case("cyclegan-digits", 81, TWICE),
    "ddpm": Case("ddpm-mnist", 81, TWICE),
    "gpt": Case("gpt-facts", 151, TWICE),
}
GPU_STEPS = 301
TURNS = 10


def with_data(project, folder):
    """`folder` may hold the folders mnist and usps."""
    for name, node in project.diagram.blocks.items():
        if folder and node.type in ("mnist", "usps") and (folder / node.type).is_dir():
            project = project.with_values({f"{name}.folder": str(folder / node.type), f"{name}.source": "auto"})
    return project


def race(project, steps, device):
    """Seconds a step: of the usual script, of our steps alone, and of our whole run. Then the trainer."""
    script, usual, ours, turn = usual_script(project, device), [], [], max(steps // TURNS, 1)
    # Each step ends by reading its loss, so a GPU is at rest. One thread's own time leaves out other programs'.
    clock = time.process_time if device.type == "cpu" and torch.get_num_threads() == 1 else time.perf_counter

    def after_step(task, _):
        nonlocal began
        if task == "Training":
            ours.append(clock() - began)
            if len(ours) == steps - 3:  # a probe would blur the three steps that time the other jobs
                training.trainer.retune({"training.probe_share": 0})
            while len(ours) % turn == 0 and len(usual) < len(ours) <= steps - 3:
                began = clock()
                next(script)
                usual.append(clock() - began)
            began = clock()

    # `steps` is odd, so the last three end in a preview, a measure that is not the first, and a checkpoint.
    short = {"steps": steps, "sample_every": steps - 2, "measure_every": steps // 2, "checkpoint_every": steps}
    with tempfile.TemporaryDirectory() as folder:
        shortened = project.changed(training=project.training.changed(**short))
        training = Training.start(shortened, Path(folder), str(device), after_step)
        began = clock()
        if (status := training.run()) is not Status.DONE:
            raise SystemExit(f"The run ended as {status}.")
    step, settings = statistics.median(ours[1:-3]), project.training
    preview, measure, checkpoint = (max(seconds - step, 0) for seconds in ours[-3:])
    looks = preview / settings.sample_every + measure / settings.measure_every
    looks += max(checkpoint - preview - measure, 0) / settings.checkpoint_every  # a checkpoint includes the other two
    return statistics.median(usual[1:]), step, step * (1 + settings.probe_share) + looks, training.trainer


def report(name, precision, device, data):
    case, on_cpu, note = CASES[name], device.type == "cpu", ""
    project = open_project(f"example:{case.example}").with_values(case.values | {"training.precision": precision})
    with contextlib.ExitStack() as patches:
        if name == "paper-ddpm" and on_cpu:  # one measure would take a quarter of an hour
            project, note = project.with_values({"ddpm.batch": 24}), " At batch 24, without samples or measures."
            patches.enter_context(mock.patch.object(DdpmModel, "examiner", return_value=None))
        usual, step, whole, trainer = race(with_data(project, data), case.cpu_steps if on_cpu else GPU_STEPS, device)
    if trainer.replaying:
        note = f" {trainer.replaying.replays} of {trainer.step} steps were replays."
    target = case.targets.get(precision if on_cpu else device.type)
    print(
        f"{name:15}{precision:9} {usual * 1e3:7.1f} ms to {whole * 1e3:7.1f} ms: {usual / whole:.2f}× "
        f"(target: {f'{target}×' if target else 'none'}); steps alone {usual / step:.2f}×.{note}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; all unless given")
    parser.add_argument("--device", default="cpu", type=choose_device)
    parser.add_argument("--data", type=Path, help="holds the folders mnist and usps; starter data unless given")
    parser.add_argument("--precision", choices=("float32", "bfloat16"), help="otherwise, each that has a target")
    given = parser.parse_args()
    if unknown := set(given.cases) - CASES.keys():
        parser.error(f"There is no case {', '.join(unknown)}.")
    is_cpu = given.device.type == "cpu"
    print(f"On {given.device}, with {torch.get_num_threads()} threads. Time a step, the usual script's to ours:")
    for name in given.cases or CASES:
        precisions = ["float32"] * (not is_cpu or not cpu_has_bfloat16() or "float32" in CASES[name].targets)
        precisions += ["bfloat16"] * (cpu_has_bfloat16() if is_cpu else torch.cuda.is_bf16_supported(False))
        for precision in [given.precision] if given.precision else precisions:
            report(name, precision, given.device, given.data)
