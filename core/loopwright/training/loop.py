"""The training loop: steps, samples, measurements, checkpoints, and the user's commands between steps."""

import contextlib
import queue
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from loopwright.errors import LoopwrightError, NotFinite, describe_failure
from loopwright.metrics.tradeoff import Choice, frontier
from loopwright.models.model import Examiner
from loopwright.plant.divergence import Diverged
from loopwright.progress import Progress, silent
from loopwright.project.events import choices_of
from loopwright.project.naming import describe_optimizers
from loopwright.project.project import Project
from loopwright.project.run import Run
from loopwright.project.run_folder import RunInfo, Status
from loopwright.project.run_writer import RunWriter, check_unused
from loopwright.training.checkpoint import load_checkpoint, save_checkpoint
from loopwright.training.commands import Command, Commands
from loopwright.training.devices import choose_device
from loopwright.training.firing import watch_rules
from loopwright.training.live import LiveProbe
from loopwright.training.thinning import Thinning
from loopwright.training.trainer import Trainer


class Training:
    """A run, opened and ready to go."""

    def __init__(self, trainer: Trainer, examiner: Examiner | None, writer: RunWriter, progress: Progress) -> None:
        self.trainer, self.writer = trainer, writer
        self._examiner, self._progress = examiner, progress
        self._saved_step = -1
        self._best: list[Choice] = []
        self._is_unsurveyed = False
        self._thinning = Thinning(writer)
        self.live = LiveProbe(trainer)
        watch_rules(trainer, writer)

    @classmethod
    def start(cls, project: Project, path: Path, device: str = "auto", progress: Progress = silent) -> Self:
        """Nothing is written until the data and the model are known to be good."""
        check_unused(path)
        trainer = Trainer(project, choose_device(device), progress)
        examiner = trainer.model.examiner(progress)
        return cls(trainer, examiner, RunWriter.create(path, trainer.project, _describe(trainer, examiner)), progress)

    @classmethod
    def resume(cls, path: Path, values: Mapping[str, Any], device: str = "auto", progress: Progress = silent) -> Self:
        """Go on from the last checkpoint with the settings that it holds, and `values` on top."""
        run = Run(path)
        project = run.project  # all is checked before a lock is put into the folder
        with contextlib.ExitStack() as on_failure:
            writer = on_failure.enter_context(RunWriter(path))
            run.refresh()
            if steps := writer.folder.checkpoint_steps():
                trainer = load_checkpoint(writer.folder, steps[-1], choose_device(device))
            elif run.step == 0:  # it was cut off before its first
                trainer = Trainer(project, choose_device(device), progress, run.info.precision)
            else:
                raise LoopwrightError(f"{path} has no checkpoint to resume from.")
            for step, logged in run.changes:
                if step == trainer.step:  # these may have come after the checkpoint was written
                    trainer.retune(logged)
            changed = trainer.retune(values)
            if (total := trainer.project.training.steps) < trainer.step:
                raise LoopwrightError(f"The run is at step {trainer.step}, past the total of {total} steps.")
            training = cls(trainer, trainer.model.examiner(progress), writer, progress)
            choices = [choice for choice in run.choices if choice.step <= trainer.step]
            training._best = frontier(choices)
            training._is_unsurveyed = trainer.step not in {0, *(choice.step for choice in choices)}
            writer.rewind(trainer.step)
            if changed:
                writer.log(trainer.step, {"event": "set", "values": changed})
            on_failure.pop_all()
        return training

    def run(self, commands: Commands | None = None, warn: Callable[[str], None] = print) -> Status:
        """Train until the run is done, is stopped or diverges. `warn` hears of gains that were refused."""
        with self.writer:
            try:
                status, message = self._train(commands or queue.SimpleQueue(), warn), ""
            except Diverged as error:
                kept = self.writer.folder.checkpoint_steps()
                status = Status.DIVERGED
                message = f"{error} The last good checkpoint is at step {kept[-1]}." if kept else str(error)
            except BaseException as error:
                with contextlib.suppress(OSError):  # the disk may be the cause
                    self.writer.set_status(Status.FAILED, describe_failure(error))
                raise
            self.writer.set_status(status, message)
            return status

    def _train(self, commands: Commands, warn: Callable[[str], None]) -> Status:
        trainer = self.trainer
        if trainer.project.training.steps == 0 or self._is_unsurveyed:  # as after a crash just behind a checkpoint
            self._checkpoint()
        elif trainer.step == 0:
            save_checkpoint(trainer, self.writer.folder)
            self._look(preview=True, measure=False)
        while trainer.step < (settings := trainer.project.training).steps:
            if not self._obey(commands, warn):
                self._checkpoint()
                return Status.STOPPED
            began = time.perf_counter()
            values = trainer.advance()
            seconds = time.perf_counter() - began
            self.writer.log(trainer.step, {"seconds": round(trainer.seconds + seconds, 4), **values})
            for action in trainer.governing.actions:
                self.writer.log(trainer.step, {"event": "governor", **action})
            if probed := self.live.follow(values, seconds):
                self.writer.log(trainer.step, probed)
            if trainer.step == settings.steps:
                trainer.watch.check_end(trainer.step)
            if trainer.step % settings.checkpoint_every == 0 or trainer.step == settings.steps:
                self._checkpoint()
            else:
                self._look(trainer.step % settings.sample_every == 0, trainer.step % settings.measure_every == 0)
            trainer.seconds += time.perf_counter() - began
            self._progress("Training", trainer.step / settings.steps)
        return Status.DONE

    def _obey(self, commands: Commands, warn: Callable[[str], None]) -> bool:
        """Carry out the waiting commands, and wait for more while paused. False means stop."""
        paused = stopped = False
        changed: dict[str, Any] = {}
        while not stopped and (paused or not commands.empty()):
            match commands.get():
                case Command.STOP:
                    stopped = True
                case Command.PAUSE if not paused:
                    paused = True
                    self._checkpoint()
                    self.writer.set_status(Status.PAUSED)
                case Command.RESUME if paused:
                    paused = False
                    self.writer.set_status(Status.RUNNING)
                case dict(values):
                    try:
                        changed |= self.trainer.retune(values)
                    except LoopwrightError as error:
                        warn(f"The run keeps its gains. {error}")
        if changed:
            self.writer.log(self.trainer.step, {"event": "set", "values": changed})
            if self._saved_step == self.trainer.step or stopped:
                save_checkpoint(self.trainer, self.writer.folder)  # so that a resumed run has them too
        return not stopped

    def _checkpoint(self) -> None:
        step = self.trainer.step
        if step == self._saved_step:
            return
        save_checkpoint(self.trainer, self.writer.folder)
        self._saved_step = step
        self._look(preview=True, measure=True)
        if self._examiner:
            with self._examining():
                surveyed = self._examiner.survey()
            arrays = {
                f"{index}/{name}": array for index, (*_, shown) in enumerate(surveyed) for name, array in shown.items()
            }
            self.writer.write_arrays(self.writer.folder.choices_file(step), arrays)
            event = {"event": "choices", "choices": [{"setting": one, **figures} for one, figures, _ in surveyed]}
            self.writer.log(step, event)
            self._best = frontier(self._best + choices_of(step, event))
        self._thinning.thin(self._best, self.trainer.project.training.keep_checkpoints)

    def _look(self, preview: bool, measure: bool) -> None:
        if not (self._examiner and (preview or measure)):
            return
        step = self.trainer.step
        with self._examining():
            if preview:
                self.writer.write_arrays(self.writer.folder.samples_file(step), self._examiner.preview())
                self.writer.log(step, {"event": "samples"})
            if measure:
                self.writer.log(step, self._examiner.measure())

    @contextlib.contextmanager
    def _examining(self) -> Iterator[None]:
        try:
            with self.trainer.model.examined():
                yield
        except NotFinite:
            raise Diverged(f"Diverged at step {self.trainer.step}: the model's output is not finite.") from None


def _describe(trainer: Trainer, examiner: Examiner | None) -> RunInfo:
    return RunInfo.begun(
        describe_optimizers(trainer.project.diagram),
        str(trainer.device),
        (data.description for data in trainer.data),
        trainer.project.training.seed,
        examiner.floor if examiner else None,
        libraries=("loopwright", "torch", "numpy", "numba"),
    ).changed(precision=trainer.precision)
