"""Train the examples `ddpm-grid` and `ddpm-mnist`, print their figures, and write sheets of their samples."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from loopwright.metrics.tradeoff import best_choice
from loopwright.models.ddpm.examiner import MEASURED_IMAGES, REJECTED_SHARES
from loopwright.models.ddpm.sampler import Rejection
from loopwright.models.ddpm.trajectories import denoise
from loopwright.models.examiner import judge_for, to_pixels
from loopwright.progress import silent
from loopwright.project.project_file import open_project
from loopwright.project.run import Run
from loopwright.project.sample_files import write_samples
from loopwright.training.loop import Training

GRID_CHUNKS = 200  # of 1,000 points
DIGIT_CHUNKS = 32  # of 64 images
ALPHAS = (0, 0.5, 0.9, 1)


def clocks():
    """Wall and CPU seconds."""
    return np.array([time.perf_counter(), time.process_time()])


def train(example, seed, folder):
    """Run the example as it ships, with a cold cache, and return its model."""
    began, stepping = clocks(), np.zeros(2)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "run"
        training = Training.start(open_project(f"example:{example}").with_values({"training.seed": seed}), path, "cpu")
        trainer, advance, ready = training.trainer, training.trainer.advance, clocks()

        def timed_advance():
            nonlocal stepping
            before = clocks()
            values = advance()
            stepping += clocks() - before
            return values

        trainer.advance = timed_advance
        status = training.run()
        total, set_up = clocks() - began, ready - began
        print(f"\n{example}, seed {seed}: {status} at step {trainer.step:,}. {trainer.data[0].description}")
        print(
            f"  on {torch.get_num_threads()} threads. Looking is previews, measures, surveys, checkpoints and the log."
        )
        for clock, whole, start, steps in zip(("wall", "CPU"), total, set_up, stepping, strict=True):
            looking = 1 - steps / (whole - start)
            print(f"  {clock}: {whole:.0f} s, with {start:.0f} s to set up; looking took {looking:.1%} of the rest")
        report_run(Run(path), folder / f"{example}-{seed}")
    return trainer.model.eval()


def report_run(run, stem):
    print(f"  hallucination, where real data scores {run.info.hallucination_floor:.1%}:")
    for step, value in zip(*run.series("hallucination"), strict=True):
        print(f"    step {step:6,.0f} after {run.latest('seconds', step):4.0f} s: {value:.1%}")
    for alpha in ALPHAS:
        choice = best_choice(run.choices, alpha)
        print(f"  α = {alpha:g}: H {choice.hallucination:.1%}, C {choice.creativity:.3f} at {choice.describe()}")
        write_samples(run.chosen_samples(choice), Path(f"{stem}-alpha-{alpha:g}.png"))
    preview = run.samples(run.step)
    write_samples(preview, Path(f"{stem}-preview.png"))
    if "images" in preview:
        write_samples({"images": np.concatenate(preview["path"])}, Path(f"{stem}-path.png"))


def plain_chunks(model, indices):
    return [denoise(model, index, model.block.sampler_steps, noise_scale=1) for index in indices]


def measure_rejection(model):
    """The rule is the product's own, set on the first 1,000 trajectories. Only later ones are scored."""
    pool, *chunks = plain_chunks(model, range(1 + GRID_CHUNKS))
    symptoms, judge = torch.cat([chunk.symptoms for chunk in chunks]), judge_for(model.data, silent)
    bad = np.concatenate([judge.flag(chunk.samples.numpy())[0] for chunk in chunks])
    share = REJECTED_SHARES[1]
    print(f"  rejected share {share:g}, on {len(bad):,} fresh samples:")
    for name, used in (("both symptoms", [0, 1]), ("variance alone", [0]), ("last pull alone", [1])):
        kept = Rejection.calibrated(pool.symptoms[:, used], share).keeps(symptoms[:, used]).numpy()
        print(f"    {name}: {removed_and_kept(kept, bad, 'hallucinated')}")


def measure_reading(model):
    """A digit is readable if a classifier, trained on real digits alone, reads the class that was asked for."""
    data, chunks = model.data, plain_chunks(model, range(DIGIT_CHUNKS))
    images = to_pixels(torch.cat([chunk.samples for chunk in chunks]).numpy())
    asked = torch.cat([chunk.classes for chunk in chunks]).numpy()
    reader = make_pipeline(PCA(40, random_state=0), SVC(C=5)).fit(flat(data.train), data.labels)
    read = reader.predict(flat(images)) == asked
    print(f"  read as the digit asked for: {counted(read)}")
    symptoms, pool, share = torch.cat([chunk.symptoms for chunk in chunks]), MEASURED_IMAGES, REJECTED_SHARES[-1]
    kept = Rejection.calibrated(symptoms[:pool], share).keeps(symptoms[pool:]).numpy()
    print(f"  rejected share {share:g}: {removed_and_kept(kept, ~read[pool:], 'misread')}")
    print(
        f"  real held-out digits read rightly: {counted(reader.predict(flat(data.held_out)) == data.held_out_labels)}"
    )


def flat(images):
    return images.reshape(len(images), -1) / 255


def removed_and_kept(kept, bad, fault):
    return f"removes {counted(~kept[bad])} {fault}, keeps {counted(kept[~bad])} good"


def counted(hits):
    return f"{hits.sum():,} of {len(hits):,} ({hits.mean():.2%})"


def main():
    measures = {"ddpm-grid": measure_rejection, "ddpm-mnist": measure_reading}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="for the sheets; a temporary one if left out")
    parser.add_argument("--only", choices=measures)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    folder = arguments.folder or Path(tempfile.mkdtemp(prefix="ddpm-"))
    for example in [arguments.only] if arguments.only else measures:
        model = train(example, arguments.seed, folder)
        with torch.no_grad():
            measures[example](model)
    print(f"\nThe sheets are in {folder}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOOPWRIGHT_HOME"] = home
        main()
