"""Reads a study's folder, and follows one that is still running."""

import contextlib
import functools
import itertools
import operator
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from loopwright.diagram.netlist import Floats
from loopwright.diagram.parameters import Settings
from loopwright.errors import LoopwrightError
from loopwright.metrics.tradeoff import Choice, best_choice, objective
from loopwright.project.run import is_under
from loopwright.project.run_folder import Status, read_stored
from loopwright.study.folder import StudyFolder
from loopwright.study.records import Activity, Cell, Combination, Outcome, Prediction

WAITING = "waiting"

_Record = TypeVar("_Record", bound=Settings)


class Spread(NamedTuple):
    mean: float
    deviation: float | None
    """The sample standard deviation over seeds. None for one seed."""

    def __str__(self) -> str:
        return f"{self.mean:.3g}" + ("" if self.deviation is None else f" ± {self.deviation:.2g}")


class Band(NamedTuple):
    steps: Floats
    mean: Floats
    deviation: Floats


@dataclass(frozen=True)
class Row:
    combination: Combination
    label: str
    prediction_key: str
    prediction: Prediction | None
    cells: list[Cell]
    outcomes: list[Outcome | None]
    """One for each cell."""

    @functools.cached_property
    def ended(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome]

    def counts(self) -> Counter[Status]:
        return Counter(outcome.status for outcome in self.ended)

    def figures(self) -> dict[str, Spread]:
        """Over the seeds that did not diverge or fail."""
        return self._figures

    @functools.cached_property
    def _figures(self) -> dict[str, Spread]:
        each = [figures_at(outcome, self.combination.alpha) for outcome in self.ended]
        spreads = {}
        for name in dict.fromkeys(itertools.chain(*each)):
            values = [figures[name] for figures in each if name in figures]
            mean = sum(value / len(values) for value in values)
            squares = sum((value - mean) * (value - mean) for value in values)
            spreads[name] = Spread(mean, (squares / (len(values) - 1)) ** 0.5 if len(values) > 1 else None)
        return spreads

    @np.errstate(all="ignore")
    def band(self, name: str) -> Band | None:
        """At each step, over the seeds that got there."""
        curves = [outcome.curves[name] for outcome in self.ended if name in outcome.curves]
        if not any(curve.steps for curve in curves):
            return None
        steps, places = np.unique(np.concatenate([curve.steps for curve in curves]), return_inverse=True)
        values, counts = np.concatenate([curve.values for curve in curves]), np.bincount(places)
        mean = np.bincount(places, values) / counts
        variance = np.bincount(places, (values - mean[places]) ** 2) / np.maximum(counts - 1, 1)
        return Band(steps.astype(float), mean, np.sqrt(variance))

    def frontier(self) -> list[tuple[float, float]]:
        """Hallucination and creativity as α goes from 0 to 1, each the mean over seeds."""
        outcomes = [outcome for outcome in self.ended if outcome.choices]
        chosen = ([choice_at(outcome, alpha) for outcome in outcomes] for alpha in np.linspace(0, 1, 21).tolist())
        points = (
            (sum(one.hallucination for one in each) / len(each), sum(one.creativity for one in each) / len(each))
            for each in chosen
            if each
        )
        return list(dict.fromkeys(points))


def choice_at(outcome: Outcome, alpha: float) -> Choice:
    """The outcome must have choices."""
    if not outcome.is_tilted:
        return best_choice(outcome.choices, alpha)
    table = np.array([(one.setting.get("alpha", 0), one.hallucination, one.creativity) for one in outcome.choices])
    reached = (float(np.interp(alpha, table[:, 0], column)) for column in table.T[1:])
    return Choice(outcome.steps, 0, {"alpha": alpha}, *reached)


def figures_at(outcome: Outcome, alpha: float | None) -> dict[str, float]:
    """α picks other samples than the last, and of those only hallucination and creativity are known."""
    if alpha is None or not outcome.choices:
        return outcome.figures
    choice = choice_at(outcome, alpha)
    reached = {"hallucination": choice.hallucination, "creativity": choice.creativity}
    losses = {name: value for name, value in outcome.figures.items() if is_under(name, "loss")}
    return reached | {"J": objective(choice.hallucination, choice.creativity, alpha)} | losses


class StudyResults:
    def __init__(self, path: Path, *, most: int | None = None) -> None:
        self.folder = StudyFolder(path)
        self.outcomes: dict[str, Outcome] = {}
        self.predictions: dict[str, Prediction] = {}
        self.activity: Activity | None = None
        """None unless the study is running."""
        self.is_behind = False
        self._stamps: dict[tuple[str, str], int] = {}
        self._manifest_stamp = 0
        self._read_manifest()
        self.refresh(most=most)

    def _read_manifest(self) -> bool:
        stamp = self.folder.manifest_file.stat().st_mtime_ns if self.folder.is_begun else -1
        if stamp == self._manifest_stamp:
            return False
        self.manifest, self._manifest_stamp = self.folder.read_manifest(), stamp
        texts = [row.combination.texts() for row in self.manifest.rows]
        axes = dict.fromkeys(itertools.chain(*texts))
        self.axes = [axis for axis in axes if len({one.get(axis) for one in texts}) > 1] or ["optimizer"]
        """Those along which the rows differ."""
        self.labels = [_label(one, self.axes) for one in texts]
        self._rows = [
            Row(row.combination, label, row.prediction, None, [], [])
            for row, label in zip(self.manifest.rows, self.labels, strict=True)
        ]
        for cell in self.manifest.cells:
            self._rows[cell.row].cells.append(cell)
        return True

    def label_of(self, combination: Combination, without: Collection[str]) -> str:
        return _label(combination.texts(), [axis for axis in self.axes if axis not in without])

    def refresh(self, *, most: int | None = None) -> bool:
        """Says whether anything is new. With `most`, reads that many files of a kind, and may stay `is_behind`."""
        before, self.activity, self.is_behind = self.activity, self._read_activity(), False
        changes = [
            self._read_manifest(),
            self._read("outcomes", Outcome, self.outcomes, {cell.run for cell in self.manifest.cells}, most),
            self._read(
                "predictions", Prediction, self.predictions, {row.prediction for row in self.manifest.rows}, most
            ),
        ]
        return any(changes) or before != self.activity

    def _read_activity(self) -> Activity | None:
        if not self.folder.is_running():
            return None
        with contextlib.suppress(LoopwrightError):
            return read_stored(self.folder.activity_file, Activity, "study")
        return Activity(doing="Starting")

    def _read(
        self, part: str, kind: type[_Record], into: dict[str, _Record], wanted: set[str], most: int | None
    ) -> bool:
        stamps = {key: stamp for key, stamp in self.folder.stamps(part).items() if key in wanted}
        gone = into.keys() - stamps.keys()
        for key in gone:
            del into[key], self._stamps[part, key]
        fresh = [key for key, stamp in stamps.items() if self._stamps.get((part, key)) != stamp]
        self.is_behind |= len(fresh) > len(fresh[:most])
        for key in fresh[:most]:
            self._stamps[part, key] = stamps[key]
            with contextlib.suppress(LoopwrightError):  # a damaged one is made again from its run at the next start
                into[key] = read_stored(self.folder.file(part, key), kind, "study")
        return bool(gone or fresh)

    def status_of(self, cell: Cell) -> str:
        """done, diverged, failed, running or waiting."""
        if outcome := self.outcomes.get(cell.run):
            return outcome.status
        return Status.RUNNING if self.activity and cell.run in self.activity.running else WAITING

    @property
    def status(self) -> Status:
        """A diverged run is a result, so it leaves the study done."""
        found = {self.status_of(cell) for cell in self.manifest.cells}
        if self.activity or WAITING in found:
            return Status.RUNNING if self.activity else Status.STOPPED
        return Status.FAILED if Status.FAILED in found else Status.DONE

    def rows(self) -> list[Row]:
        """A row with nothing new is the same object as before, and keeps what it has worked out."""
        for place, row in enumerate(self._rows):
            prediction = self.predictions.get(row.prediction_key)
            outcomes = [self.outcomes.get(cell.run) for cell in row.cells]
            is_same = len(row.outcomes) == len(outcomes) and all(map(operator.is_, outcomes, row.outcomes))
            if not is_same or prediction is not row.prediction:
                self._rows[place] = Row(row.combination, row.label, row.prediction_key, prediction, row.cells, outcomes)
        return list(self._rows)


def _label(texts: dict[str, str], axes: list[str]) -> str:
    bare = "model", "optimizer", "compared at", "factor"
    return ", ".join(texts[axis] if axis in bare else f"{axis} {texts[axis]}" for axis in axes if texts.get(axis))
