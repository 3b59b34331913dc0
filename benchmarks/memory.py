"""The memory of a run of ten times the usual length, on Linux: python benchmarks/memory.py [EXAMPLE [KEY=VALUE...]]"""

import resource
import sys
from pathlib import Path

from loopwright.project.project_file import open_project
from loopwright.project.run import Run
from loopwright.training.loop import Training
from timed_run import cold_caches


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def main(example, *assignments):
    project, sizes = open_project(f"example:{example}").with_values(dict(one.split("=") for one in assignments)), []
    usual = project.training.steps

    def weigh(task, share):
        if task == "Training" and round(share * 10 * usual) % usual == 0:
            sizes.append(resident_megabytes())

    with cold_caches() as home:
        status = Training.start(project.with_values({"training.steps": 10 * usual}), home / "run", "cpu", weigh).run()
        before, run = resident_megabytes(), Run(home / "run")
        kept = len(run.folder.checkpoint_steps())
        print(f"{example}: {status} at step {run.step:,} of {10 * usual:,}, {kept} checkpoints")
        print(f"  MB after each {usual:,} steps:", *(f"{size:.0f}" for size in sizes))
        print(f"  growth after the usual length: {sizes[-1] / sizes[0] - 1:.1%} (target: under 5%)")
        print(f"  reading the whole run, as the window does, adds {resident_megabytes() - before:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:] or ["gpt-facts", "gpt.batch=16", "gpt.width=16"])  # small, to be quick
