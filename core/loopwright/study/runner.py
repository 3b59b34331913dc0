"""Runs a study: decides what is still to do, hands it out, and records what comes back."""

import contextlib
import importlib.util
import json
import threading
import time
from collections import Counter
from pathlib import Path

from loopwright.diagram.parameters import Settings
from loopwright.errors import LoopwrightError, extra_advice
from loopwright.files import write_atomically
from loopwright.models.base import load_data
from loopwright.plant.measured import MeasuredPlant
from loopwright.progress import Cancelled, Progress, silent
from loopwright.project.model_files import custom_of
from loopwright.project.project import Project
from loopwright.project.run import Run
from loopwright.project.run_folder import Label, Status
from loopwright.project.study_settings import StudySettings
from loopwright.study.folder import StudyFolder
from loopwright.study.grid import Grid, Loop, spell_out
from loopwright.study.local import LocalWorkers
from loopwright.study.outcome import outcome_of
from loopwright.study.pace import Pace
from loopwright.study.records import Activity, Cell, Outcome, Prediction
from loopwright.study.results import StudyResults
from loopwright.study.scores import at_rates, predict
from loopwright.study.slot import Executor, Reply, Task

ATTEMPTS = 2
PROBE_STEPS = 200
BEAT_SECONDS = 0.5
LONGEST_STOP = 120


def run_study(
    project: Project,
    path: Path,
    *,
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    stop: threading.Event | None = None,
) -> StudyResults:
    """Does the runs that the folder lacks. Nothing is written until the grid, its data and the workers are good."""
    folder, stop = StudyFolder(path.absolute()), stop or threading.Event()
    folder.check_usable()
    if scheduler and not importlib.util.find_spec("distributed"):
        raise LoopwrightError(extra_advice("Studies on a cluster", "cluster"))
    grid, threads = spell_out(project), (project.study or StudySettings()).threads

    def checking(task: str, share: float) -> None:
        if stop.is_set():
            raise Cancelled
        progress(task, share)

    for model in grid.models.values():
        if custom := custom_of(model):
            custom[1].source().check_trusted()
        load_data(model.diagram, checking)
    executor: Executor
    if scheduler:
        from loopwright.study.cluster import Cluster

        executor = Cluster(scheduler, device, threads, grid.models.values(), folder.path)
    else:
        executor = LocalWorkers(device, threads, workers, len({cell.run for cell in grid.manifest.cells}))
    # The workers end first, so that a free lock means that all is written.
    with contextlib.ExitStack() as stack:
        stack.callback(executor.close)
        with folder.held():
            try:
                _store(folder.manifest_file, grid.manifest)
                _Runner(grid, folder, executor).run(progress, stop)
            finally:
                stack.close()
                folder.activity_file.unlink(missing_ok=True)
    return StudyResults(folder.path)


def _store(path: Path, record: Settings) -> None:
    write_atomically(path, record.model_dump_json().encode())


class _Runner:
    def __init__(self, grid: Grid, folder: StudyFolder, executor: Executor) -> None:
        self._grid, self._folder, self._executor = grid, folder, executor
        self._attempts = Counter[str]()
        self._given: dict[str, Cell] = {}
        self._plants: dict[str, MeasuredPlant | str] = {}
        """Each probe's plant, or why it has none."""
        self._projects: dict[str, Project | str] = {}
        earlier = StudyResults(folder.path)
        self._labels = earlier.labels
        # The cause of a failure may have been mended since.
        self._ended = {key for key, outcome in earlier.outcomes.items() if outcome.status is not Status.FAILED}
        self._predicted = {key: one for key, one in earlier.predictions.items() if not one.problem}
        for key in earlier.outcomes.keys() - self._ended:
            folder.file("outcomes", key).unlink()
        self._open = [
            cell
            for cell in grid.manifest.cells
            if cell.run not in self._ended or self._prediction_of(cell) not in self._predicted
        ]
        work = {cell.run: self._loop_of(cell).project.training.steps + 1 for cell in grid.manifest.cells}
        self._runs = set(work)
        probes = {loop.probe: PROBE_STEPS for loop in map(self._loop_of, grid.manifest.cells) if loop.is_probed}
        self._pace = Pace(work | probes, self._ended | folder.stamps("probes").keys())

    def _prediction_of(self, cell: Cell) -> str:
        return self._grid.manifest.rows[cell.row].prediction

    def _loop_of(self, cell: Cell) -> Loop:
        return self._grid.rated[self._prediction_of(cell)].loop

    def run(self, progress: Progress, stop: threading.Event) -> None:
        deadline, last_beat = None, 0.0
        while True:
            if stop.is_set() and deadline is None:
                self._executor.stop()
                deadline = time.monotonic() + LONGEST_STOP
            if deadline is None:
                self._hand_out()
            if (not self._given and (deadline or not self._open)) or (deadline and time.monotonic() > deadline):
                return
            if time.monotonic() - last_beat > BEAT_SECONDS:
                last_beat, activity = time.monotonic(), self._activity(deadline is not None)
                _store(self._folder.activity_file, activity)
                progress(activity.summary, activity.share)
            for task, reply in self._executor.finished(BEAT_SECONDS):
                self._take(task, reply, deadline is not None)

    def _activity(self, is_stopping: bool) -> Activity:
        shares = dict(self._executor.shares)
        share, left = self._pace.follow(shares)
        doing = f"{len(self._runs & self._ended):,} of {len(self._runs):,} runs"
        doing += ", stopping" if is_stopping else "" if self._given else ", waiting for workers"
        running = {key: done for key, done in shares.items() if key in self._runs}
        return Activity(doing=doing, running=running, share=share, seconds_left=left)

    def _hand_out(self) -> None:
        room, still_open = self._executor.capacity(), []
        for index, cell in enumerate(self._open):
            if len(self._given) >= room:
                still_open += self._open[index:]
                break
            if not self._advance(cell):
                still_open.append(cell)
        self._open = still_open

    def _advance(self, cell: Cell) -> bool:
        """Do or hand out what the cell needs next. True once it needs nothing."""
        loop = self._loop_of(cell)
        if loop.is_probed and self._prediction_of(cell) not in self._predicted and not self._has_plant(loop.probe):
            self._give(Task(loop.probe, loop.project, None), cell)
            return False
        project = self._rated_project(cell)
        if cell.run in self._ended or cell.run in self._given:
            return cell.run in self._ended
        if isinstance(project, str):
            self._end(cell, Outcome(status=Status.FAILED, message=project))
        elif not self._has_ended(cell):
            seeded = project.with_values({"training.seed": cell.seed})
            self._give(Task(cell.run, seeded, self._folder.run(cell.run).path), cell)
        return cell.run in self._ended

    def _give(self, task: Task, cell: Cell) -> None:
        if task.key not in self._given:
            self._given[task.key] = cell
            self._executor.submit(task)

    def _has_plant(self, key: str) -> bool:
        if key not in self._plants and key not in self._given:
            with contextlib.suppress(OSError, ValueError, TypeError, KeyError):  # then it is probed again
                self._plants[key] = MeasuredPlant.from_json(json.loads(self._folder.file("probes", key).read_bytes()))
        return key in self._plants

    def _rated_project(self, cell: Cell) -> Project | str:
        """The row's project, or why it has none. Its prediction is stored before any of its runs begins."""
        key = self._prediction_of(cell)
        rated = self._grid.rated[key]
        if key in self._predicted:  # a later seed takes the rates that the first had, whatever a probe would say now
            return rated.loop.project.with_values(self._predicted[key].rates)
        if key not in self._projects:
            found = self._plants[rated.loop.probe] if rated.loop.is_probed else ""
            plant, problem = (None, found) if isinstance(found, str) else (found, "")
            try:
                project = self._projects[key] = at_rates(rated, plant)
                prediction = predict(project, plant).changed(problem=problem)
            except LoopwrightError as error:
                self._projects[key] = problem = problem or str(error)
                prediction = Prediction(problem=problem)
            _store(self._folder.file("predictions", key), prediction)
        return self._projects[key]

    def _take(self, task: Task, reply: Reply, is_stopping: bool) -> None:
        cell = self._given.pop(task.key)
        if reply.plant:
            write_atomically(self._folder.file("probes", task.key), json.dumps(reply.plant).encode())
            self._plants[task.key] = MeasuredPlant.from_json(reply.plant)
            self._pace.finish(task.key)
        elif not (task.path and self._has_ended(cell)) and not is_stopping:
            self._attempts[task.key] += 1
            error = reply.error or "The task was stopped from outside."
            if self._attempts[task.key] < ATTEMPTS:
                return
            if task.path:
                self._end(cell, Outcome(status=Status.FAILED, message=error))
            else:
                self._plants[task.key] = f"The probe failed. {error}"
                self._pace.finish(task.key)

    def _has_ended(self, cell: Cell) -> bool:
        """By its folder, since a study may be killed between a run's end and its record."""
        folder = self._folder.run(cell.run)
        with contextlib.suppress(LoopwrightError):  # training tells what is wrong with a folder
            if folder.read_info().status in (Status.DONE, Status.DIVERGED):
                folder.write_label(Label(name=f"{self._labels[cell.row][:170]}, seed {cell.seed}"))
                self._end(cell, outcome_of(Run(folder.path)))
        return cell.run in self._ended

    def _end(self, cell: Cell, outcome: Outcome) -> None:
        _store(self._folder.file("outcomes", cell.run), outcome)
        self._ended.add(cell.run)
        self._pace.finish(cell.run)
