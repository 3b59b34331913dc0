"""Sample quality in bfloat16 beside float32, over three seeds: python benchmarks/precision.py [CASE...] [--times N]

The runs are short, about 15 minutes on one thread in all, and `--times` lengthens them. A figure is the mean of three
measures near a run's end. bfloat16 counts as worse if it is so by over two standard errors and over 2% of the figure.
"""

import argparse
import math
import statistics

import torch

from loopwright.progress import silent
from loopwright.project.project_file import open_project
from loopwright.training.trainer import Trainer

CASES = {
    "gpt": ("gpt-facts", 800, {}),
    "gan": ("gan-mnist", 700, {}),
    "paper-gan": ("paper-gan", 2500, {"gan.batch": 64}),
    "ddpm": ("ddpm-mnist", 500, {}),
    "cyclegan": ("cyclegan-digits", 300, {}),
}
SEEDS = range(3)
WORSE_IF_HIGHER = {"hallucination": 1, "frechet_distance": 1, "creativity": -1, "coverage": -1}


def quality(project, steps):
    trainer, measures = Trainer(project, torch.device("cpu")), []
    examiner = trainer.model.examiner(silent)
    for share in (0.8, 0.9, 1):
        while trainer.step < share * steps:
            trainer.advance()
        with trainer.model.examined():
            measures.append(examiner.measure())
    return {name: statistics.mean(one[name] for one in measures) for name in WORSE_IF_HIGHER if name in measures[0]}


def compare(case, times):
    example, steps, values = CASES[case]
    project, steps = open_project(f"example:{example}").with_values(values), round(steps * times)
    full, low = (
        [quality(project.with_values({"training.precision": one, "training.seed": seed}), steps) for seed in SEEDS]
        for one in ("float32", "bfloat16")
    )
    print(f"{case}, {steps:,} steps: float32 | bfloat16 (target: not worse)")
    is_untrained = min(run["hallucination"] for run in full) > 0.95
    for name in full[0]:
        first, second = ([run[name] for run in runs] for runs in (full, low))
        loss = WORSE_IF_HIGHER[name] * (statistics.mean(second) - statistics.mean(first))
        error = math.sqrt((statistics.variance(first) + statistics.variance(second)) / len(SEEDS))
        verdict = "WORSE" if loss > max(2 * error, 0.02 * statistics.mean(first)) else "not worse"
        shown = " | ".join(" ".join(f"{value:.4g}" for value in values) for values in (first, second))
        print(f"  {name:17}{shown}: {'too short to tell' if is_untrained else verdict}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; all unless given")
    parser.add_argument("--times", type=float, default=1)
    given = parser.parse_args()
    if unknown := set(given.cases) - CASES.keys():
        parser.error(f"There is no case {', '.join(unknown)}.")
    for case in given.cases or CASES:
        compare(case, given.times)
