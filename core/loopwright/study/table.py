"""A study's results as one table, from which come the window's, the terminal's, the CSV, the LaTeX and the report's."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from loopwright.export.results import Cell as Entry
from loopwright.project.run import LAST_STEPS, is_under
from loopwright.project.run_folder import Status
from loopwright.study.records import Outcome
from loopwright.study.results import Row, StudyResults

TABLE_METHOD = "A figure is the mean over the seeds that did not diverge or fail, ± their standard deviation."
_KNOWN = {
    "hallucination": ("Hallucination", "The share of samples off the data's support."),
    "creativity": ("Creativity", "The normalised entropy of the samples over the data's modes or clusters."),
    "J": ("J", "(1 − α)·hallucination − α·creativity, at the checkpoint and sampler setting that α picks."),
    "coverage": ("Coverage", "The share of the real data that has a sample near it."),
    "frechet_distance": ("Fréchet distance", "Between the samples and real data, in the judge's feature space."),
    "near_copies": ("Near-copies", "The share of samples that all but repeat a training item."),
    "class_changed": ("Class changed", "The share of translations that a classifier reads as another class."),
}


class Column(NamedTuple):
    name: str
    title: str
    meaning: str = ""
    is_number: bool = False


_RATE = Column("lr", "Learning rate", "Of each player, where they differ.", True)
_MARGIN = Column("margin", "Margin", "How many times below the probe's limit the rates lie. Under 1 is past it.", True)
RUNS = Column("runs", "Runs", "How the seeds' runs ended.")


class Table(NamedTuple):
    columns: list[Column]
    rows: list[Row]
    entries: list[list[Entry]]


def figure_column(name: str, rows: Sequence[Row]) -> Column:
    if is_under(name, "loss"):
        return Column(
            name, f"Loss of the {name.removeprefix('loss/')}", f"The mean of the last {LAST_STEPS} steps.", True
        )
    if name == "hallucination" and any(measures := {outcome.measure for row in rows for outcome in row.ended}):
        return Column(name, " or ".join(sorted(one or "Hallucination" for one in measures)), "For text, in nats.", True)
    return Column(name, *_KNOWN.get(name, (name.replace("_", " ").capitalize(), "")), True)


def study_table(results: StudyResults, rows: Sequence[Row] | None = None) -> Table:
    rows = results.rows() if rows is None else list(rows)
    columns = columns_of(results, rows)
    return Table(columns, rows, [[entry_of(row, column) for column in columns] for row in rows])


def columns_of(results: StudyResults, rows: Sequence[Row]) -> list[Column]:
    found = dict.fromkeys(itertools.chain.from_iterable(row.figures() for row in rows))
    names = sorted(found, key=lambda name: [*_KNOWN, name].index(name) + is_under(name, "loss"))
    return [
        *(Column(axis, axis if "." in axis or axis == "α" else axis.capitalize()) for axis in results.axes),
        *(_RATE, _MARGIN, RUNS),
        *(figure_column(name, rows) for name in names),
    ]


def entry_of(row: Row, column: Column) -> Entry:
    if column is _RATE or column is _MARGIN:
        return _predicted(row)[column is _MARGIN]
    if column.is_number:
        spread = row.figures().get(column.name)
        return Entry(str(spread), *spread) if spread else Entry("", None)
    text = describe_runs(row) if column is RUNS else row.combination.texts().get(column.name, "")
    return Entry(text, text)


def describe_ending(outcome: Outcome) -> str:
    word = outcome.status.capitalize()
    return outcome.message if outcome.message.startswith(word) else f"{word}. {outcome.message}".strip()


def describe_runs(row: Row) -> str:
    counts, waiting = row.counts(), len(row.cells) - len(row.ended)
    parts = [f"{counts[status]} {status}" for status in (Status.DONE, Status.DIVERGED, Status.FAILED) if counts[status]]
    return ", ".join(parts + [f"{waiting} to go"] * bool(waiting))


def _predicted(row: Row) -> tuple[Entry, Entry]:
    rates = list(dict.fromkeys(row.prediction.rates.values())) if row.prediction else []
    margin, text = row.prediction.margin if row.prediction else None, "/".join(f"{rate:.3g}" for rate in rates)
    shown = "" if margin is None else f"{margin:,.0f}×" if margin >= 100 else f"{margin:.3g}×"
    return Entry(text, rates[0] if len(rates) == 1 else text or None), Entry(shown, margin)
