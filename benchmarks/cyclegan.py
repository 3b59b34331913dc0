"""Does a quick CycleGAN between MNIST and USPS keep the digit's class?

    python benchmarks/cyclegan.py --mnist FOLDER --usps FOLDER

Trains the `cyclegan-digits` example on those sets, from cold caches and without labels. Then every test digit is
translated, and read by a classifier of the target set. The sheet has, for each direction: sources, the sources
merely resized, translations, round trips, and real images of the target set.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from loopwright.metrics.classes import Classifier
from loopwright.metrics.images import ImageJudge
from loopwright.models.batches import as_tensor
from loopwright.models.cyclegan.examiner import REJECTED
from loopwright.models.cyclegan.model import DIRECTIONS
from loopwright.models.cyclegan.networks import conform
from loopwright.models.examiner import to_pixels
from timed_run import cold_caches, timed_run

NAMES = ("MNIST", "USPS")
CPU = torch.device("cpu")
SHEET_COLUMNS = 24
SHEET_CELL = (1, 56, 56)


@torch.no_grad()
def report_direction(model, source, target):
    """Prints the figures, and returns this direction's rows of the sheet."""
    origin, goal, generator = model.data[source], model.data[target], model.averaged[source]
    classifier, judge = Classifier(goal.train, goal.labels), ImageJudge(goal.train, goal.held_out)
    sources, real = as_tensor(origin.held_out, CPU), as_tensor(goal.held_out, CPU)
    resized, translated = conform(sources, goal.shape), torch.cat([generator(part) for part in sources.split(250)])
    cases = {
        f"real {NAMES[target]}: the classifier's accuracy": (real, goal.held_out_labels),
        "merely resized": (resized, origin.held_out_labels),
        "framed, as before training": (generator.framing(sources), origin.held_out_labels),
        "translated": (translated, origin.held_out_labels),
    }
    print(f"\n| {NAMES[source]} to {NAMES[target]}, {len(sources):,} digits | class kept | off the support | Fréchet |")
    print("|---|---|---|---|")
    for name, (images, labels) in cases.items():
        kept, found = np.mean(classifier.predict(images.numpy()) == labels), judge.assess(images.numpy())
        print(f"| {name} | {kept:.1%} | {found.hallucination:.1%} | {found.frechet_distance:.3f} |")
    returned = model.averaged[target](translated[:SHEET_COLUMNS])
    rows = (conform(images[:SHEET_COLUMNS], SHEET_CELL) for images in (sources, resized, translated, returned, real))
    return [np.hstack(to_pixels(row[:, 0].numpy())) for row in rows]


def report_choices(run):
    print("\n| rejected share, at the last checkpoint | hallucination | creativity |\n|---|---|---|")
    for choice in run.choices:
        if choice.step == run.choices[-1].step:
            print(f"| {choice.setting[REJECTED]:g} | {choice.hallucination:.3f} | {choice.creativity:.3f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mnist", type=Path, required=True, help="a folder of the IDX files")
    parser.add_argument("--usps", type=Path, required=True, help="a folder of the LIBSVM files")
    parser.add_argument("--steps", type=int, help="the example's, if left out")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sheet", type=Path, default=Path("cyclegan.png"))
    options = parser.parse_args()
    values = {"mnist.folder": str(options.mnist), "usps.folder": str(options.usps), "training.seed": options.seed}
    values |= {"training.steps": options.steps} if options.steps else {}
    with cold_caches() as home:
        model, run = timed_run("cyclegan-digits", values, home / "run")
        rows = [row for direction in DIRECTIONS for row in report_direction(model, *direction)]
        report_choices(run)
    Image.fromarray(np.vstack(rows)).save(options.sheet)
    print(f"\nWrote {options.sheet}")


if __name__ == "__main__":
    main()
