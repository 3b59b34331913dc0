"""Measure the image judge on known cases, and print the table of docs/metrics.md."""

import os
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

from loopwright.metrics.images import ImageJudge

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from metrics import image_cases
from metrics.image_cases import as_samples, harmless, spoilt, unseen

FIGURES = ("hallucination", "creativity", "coverage", "frechet_distance", "near_copies")


def print_table(header, rows):
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in values)} |")


def figures(judge, samples):
    assessment = judge.assess(samples)
    return [getattr(assessment, name) for name in FIGURES]


def known_cases(train, held_out):
    real = as_samples(held_out)
    return {
        "held-out real": real,
        **harmless(real),
        "one image repeated": real[:1].repeat(len(real), axis=0),
        "training images + faint noise": harmless(as_samples(train[: len(real)]))["faint noise"],
        **spoilt(real),
        **{f"{name} (unseen)": samples for name, samples in unseen(real).items()},
    }


def timed_judge(train, held_out):
    for cache in ("cold", "warm"):
        start = time.perf_counter()
        judge = ImageJudge(train, held_out)
        print(f"{cache} construction: {time.perf_counter() - start:.3f} s")
    samples = as_samples(held_out)
    for name, call in (
        ("assess 1000", lambda: judge.assess(samples)),
        ("flag 64", lambda: judge.flag(samples[:64])),
    ):
        print(f"{name}: {1000 * np.median(timeit.repeat(call, number=1, repeat=50)):.1f} ms")
    return judge


def main():
    train, held_out = image_cases.digits()
    judge = timed_judge(train, held_out)
    rows = {name: figures(judge, samples) for name, samples in known_cases(train, held_out).items()}
    for data in (image_cases.colour_shapes(), image_cases.photo_patches()):
        other = ImageJudge(*data)
        for name, samples in known_cases(*data).items():
            rows[name].append(other.assess(samples).hallucination)
    print_table(["case", *FIGURES, "shapes: H", "photo: H"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOOPWRIGHT_HOME"] = home  # a cold cache
        main()
