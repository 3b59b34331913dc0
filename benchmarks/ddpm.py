"""Train the examples `ddpm-grid` and `ddpm-mnist`, print their figures, and write sheets of their samples."""

import argparse
import tempfile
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
from loopwright.project.sample_files import write_samples
from timed_run import cold_caches, timed_run

GRID_CHUNKS = 200  # of 1,000 points
DIGIT_CHUNKS = 32  # of 64 images
ALPHAS = (0, 0.5, 0.9, 1)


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


def digit_reader(data):
    return make_pipeline(PCA(40, random_state=0), SVC(C=5)).fit(flat(data.train[:10_000]), data.labels[:10_000])


def read_as_asked(reader, chunks):
    """A digit is readable if a classifier, trained on real digits alone, reads the class that was asked for."""
    images = to_pixels(torch.cat([chunk.samples for chunk in chunks]).numpy())
    return reader.predict(flat(images)) == torch.cat([chunk.classes for chunk in chunks]).numpy()


def measure_reading(model):
    data, chunks, reader = model.data, plain_chunks(model, range(DIGIT_CHUNKS)), digit_reader(model.data)
    read = read_as_asked(reader, chunks)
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


def main(home):
    measures = {"ddpm-grid": measure_rejection, "ddpm-mnist": measure_reading}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="for the sheets; a temporary one if left out")
    parser.add_argument("--only", choices=measures)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    folder = arguments.folder or Path(tempfile.mkdtemp(prefix="ddpm-"))
    for example in [arguments.only] if arguments.only else measures:
        model, run = timed_run(example, {"training.seed": arguments.seed}, home / example)
        report_run(run, folder / f"{example}-{arguments.seed}")
        with torch.no_grad():
            measures[example](model)
    print(f"\nThe sheets are in {folder}")


if __name__ == "__main__":
    with cold_caches() as home:
        main(home)
