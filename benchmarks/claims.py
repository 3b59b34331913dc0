"""Runs the paper's three studies at laptop size, or goes on with them, and prints the figures of docs/claims.md."""

import argparse
import math
import statistics
from pathlib import Path

import torch

from ddpm import digit_reader, plain_chunks, read_as_asked
from loopwright.progress import silent
from loopwright.project.project_file import open_project
from loopwright.project.run import Run
from loopwright.project.study_settings import Fairness
from loopwright.study.agreement import PLANTS, agreements, foretold, median_of, spearman
from loopwright.study.results import StudyResults
from loopwright.study.runner import run_study
from loopwright.study.table import study_table
from loopwright.training.checkpoint import load_checkpoint
from loopwright.training.trainer import Trainer

CPU = torch.device("cpu")
SHOWN = "optimizer", "compared at", "lr", "margin", "runs", "hallucination", "coverage", "frechet_distance"
READ_CHUNKS = 2  # of 64 images


def print_table(results, more):
    columns, rows, entries = study_table(results)
    places = [place for place, column in enumerate(columns) if column.name in (*SHOWN, "class_changed")]
    print("|", " | ".join(columns[place].title for place in places), "|")
    for row, line in sorted(zip(rows, entries, strict=True), key=lambda pair: pair[0].combination.compare):
        print("|", " | ".join([*(line[place].text for place in places), *more(row)]), "|")
    outcomes = [outcome for outcome in results.outcomes.values() if outcome.status == "done"]
    print(f"{outcomes[0].data}, {outcomes[0].steps} steps. Real data hallucinates {outcomes[0].floor:.1%}.")


def print_untrained(results):
    trainer = Trainer(Run(results.folder.run(results.manifest.cells[0].run).path).project, CPU)
    examiner = trainer.model.examiner(silent)
    with trainer.model.examined():
        print("Untrained:", {name: round(value, 3) for name, value in examiner.measure().items()})
    return trainer


def readable(results, reader, row):
    shares = []
    for cell, outcome in zip(row.cells, row.outcomes, strict=True):
        if outcome and outcome.status == "done":
            model = load_checkpoint(results.folder.run(cell.run), outcome.steps, CPU).model
            with model.examined():
                shares.append(read_as_asked(reader, plain_chunks(model, range(READ_CHUNKS))).mean())
    return [f"readable {statistics.mean(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})" if shares else ""]


def print_correlations(rows):
    for agreement in agreements(rows):
        print(" ", agreement.summary)
    for plant in PLANTS:
        for figure in ("overshoot_percent", "ringing"):
            pairs = [
                (math.inf if told.ringing is None else getattr(told, figure), median_of(row, "hallucination"))
                for row in rows
                if (told := foretold(row, plant))
            ]  # a response that runs away overshoots and rings without bound
            pairs = [pair for pair in pairs if None not in pair]
            found = spearman([one for one, _ in pairs], [other for _, other in pairs])
            print(f"  {plant} {figure} against hallucination: {found and round(found, 2)} over {len(pairs)} rows")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the studies")
    parser.add_argument("--data", type=Path, help="holds the folders mnist and usps; the downloads if left out")
    parser.add_argument("--only", choices=("gan", "cyclegan", "ddpm"))
    parser.add_argument("--read", action="store_true", help="only read the studies that are in the folder")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else ("gan", "cyclegan", "ddpm"):
        project = open_project(f"example:study-{name}")
        for block, node in project.diagram.blocks.items() if arguments.data else ():
            if node.type in ("mnist", "usps"):
                project = project.with_values({f"{block}.folder": str(arguments.data.resolve() / node.type)})
        path = arguments.folder / name
        results = StudyResults(path) if arguments.read else run_study(project, path)
        print(f"\nstudy-{name}: {results.status}")
        trainer = print_untrained(results)
        reader = digit_reader(trainer.data[0]) if name == "ddpm" else None
        print_table(
            results, lambda row, results=results, reader=reader: readable(results, reader, row) if reader else []
        )
        for title, wanted in (("both", list(Fairness)), *((one.label, [one]) for one in Fairness)):
            print(title)
            print_correlations([row for row in results.rows() if row.combination.compare in wanted])


if __name__ == "__main__":
    main()
