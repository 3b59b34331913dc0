"""`watch`: a script's training loop writes a run folder, which the window follows."""

import contextlib
import itertools
import os
import platform
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import torch
from torch import Tensor
from torch.optim import Optimizer

from loopwright.diagram.graph import Diagram
from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError, describe_failure
from loopwright.optim.recognition import block_of
from loopwright.plant.forecast import FEWEST
from loopwright.plant.isolation import Isolation
from loopwright.plant.script_rig import LossFn, is_distributed
from loopwright.project.project import Project
from loopwright.project.run_folder import RunFolder, RunInfo, Status
from loopwright.project.run_writer import RunWriter
from loopwright.scripting.margins import RecentLosses, look, prepare
from loopwright.scripting.optimizer_rig import parameters_of
from loopwright.scripting.players import ForEach, Players
from loopwright.scripting.samples import as_arrays
from loopwright.scripting.wired import WiredOptimizer
from loopwright.training.live import FIRST_GUESS, Allowance

ROUND_SECONDS = 0.2
FIRST_PROBE = FEWEST
"""The step of the first probe, which does not wait until it has been earned."""
_MARGIN, _SAMPLES, _LOG = "margin and forecast", "samples", "log"


class Watched:
    """A run in progress. Use it in a `with`, or call `close` at the end."""

    def __init__(self, path: Path, players: Players, *, name: str, share: float, start: int) -> None:
        self.path, self.step = path, start
        """`path` is the run folder, and `step` the latest that was logged."""
        self._players, self._share, self._start, self._logged = players, share, start, set[str]()
        self._counts, self._turns = Counter[Optimizer](), 0
        self._waiting: list[tuple[int, dict[str, Any]]] = []
        self._losses = RecentLosses()
        self._probes, self._pictures = Allowance(FIRST_GUESS), Allowance(0)
        self._unshown: tuple[Any, Any] | None = None
        self._given_up: set[str] = set()
        self._device = parameters_of(next(iter(players.optimizers.values())))[0].device
        self._closing = contextlib.ExitStack()
        self._writer: RunWriter | None = None
        if is_distributed() and torch.distributed.get_rank():
            return  # the first rank speaks for all
        self._writer = self._closing.enter_context(self._open(name))
        for optimizer in players.optimizers.values():
            self._closing.enter_context(optimizer.register_step_post_hook(self._count))
        if players.loss_fns:
            with self._attempt(_MARGIN):
                prepare(players.optimizers.values(), players.loss_fns.values())
        self._began = self._next_round = time.perf_counter()

    def _open(self, name: str) -> RunWriter:
        if self._start and RunFolder(self.path).info_file.exists():
            writer = RunWriter(self.path)
            writer.rewind(self._start)
            return writer
        later = (self.path.with_name(f"{self.path.name}-{number}") for number in itertools.count(2))
        self.path = next(one for one in itertools.chain([self.path], later) if not RunFolder(one).info_file.exists())
        diagram = Diagram()  # so that a comparison of runs names the settings that differ
        for number, optimizer in enumerate(self._players.optimizers.values(), 1):
            with contextlib.suppress(LoopwrightError):
                diagram = diagram.add(f"optimizer{number}", block_of(optimizer)[0])
        data, libraries = [f"Trained by a script on {platform.node()}."], ("loopwright", "torch")
        info = RunInfo.begun(name or self.path.name, str(self._device), data, torch.initial_seed(), libraries=libraries)
        return RunWriter.create(self.path, Project(diagram=diagram), info)

    def _count(self, optimizer: Optimizer, *_: object) -> None:
        self._counts[optimizer] += 1
        self._turns = min(self._counts.values())
        if isinstance(optimizer, WiredOptimizer):
            step = self._start + self._counts[optimizer]
            self._waiting += [(step, {"event": "governor", **action}) for action in optimizer.actions]

    def log(self, *, samples: Any = None, real: Any = None, **values: Tensor | float) -> None:
        """Record a step's numbers: `loss=`, or one name for each optimizer's loss, and any others.

        `samples` is a batch of images or 2-D points, or a function that makes one. It is looked at only now and then.
        `real` is a batch of real points to draw behind them.
        """
        if self._writer is None:
            return
        record = {self._players.stored_name(key, values): _number(key, one) for key, one in values.items()}
        # A name that comes again begins a new step. So do the optimizers, if not every step is logged.
        taken = self._start + self._turns
        step = max(taken, self.step + (not self._logged.isdisjoint(record)), self._start + 1)
        now = time.perf_counter()
        if step > self.step:
            self.step, self._logged, record["seconds"] = step, set(record), round(now - self._began, 4)
        else:
            self._logged.update(record)
        if record:
            self._waiting.append((step, record))
        if samples is not None:
            self._unshown = samples, real
        # Players that are logged one by one are waited for, so that each gets its forecast.
        is_whole = self._players.loss_names <= self._logged
        is_first_probe = is_whole and step == self._start + FIRST_PROBE and not self._probes.seconds
        if is_first_probe or now > self._next_round + ROUND_SECONDS * (not is_whole):
            self._do_round(step - self._start, now - self._began - self._probes.seconds - self._pictures.seconds)

    def _do_round(self, steps: int, trained: float) -> None:
        """All that takes time is done here, a few times a second at most."""
        if self._unshown and (not self._pictures.seconds or self._pictures.affords(self._share / 4, trained, steps)):
            with self._pictures.spending(steps):
                self._show_samples()
        if self._players.loss_fns and _MARGIN not in self._given_up and self._probe_is_due(trained, steps):
            with self._probes.spending(steps), self._attempt(_MARGIN):
                self._probe()
        self._flush()
        self._next_round = time.perf_counter() + ROUND_SECONDS

    def _probe_is_due(self, trained: float, steps: int) -> bool:
        if not self._probes.seconds:
            return steps >= FIRST_PROBE and self._share > 0
        return self._probes.affords(3 * self._share / 4, trained, steps)

    def _probe(self) -> None:
        self._flush()
        optimizers, loss_fns = self._players.optimizers, self._players.loss_fns
        # In the order in which they first moved.
        moving = {name: one for one in self._counts for name in loss_fns if optimizers[name] is one}
        if moving and (event := look(moving, loss_fns, self._losses, self.step)):
            self._waiting.append((self.step, event))

    def _show_samples(self) -> None:
        if self._unshown is None or self._writer is None or _SAMPLES in self._given_up:
            return
        (samples, real), self._unshown = self._unshown, None
        with self._attempt(_SAMPLES):
            if callable(samples):
                isolation = Isolation(self._device, samples)
                with isolation.apart(), torch.no_grad():
                    isolation.seed(0)  # the same draws each time, so that only the training shows
                    samples = samples()
            self._writer.write_arrays(self._writer.folder.samples_file(self.step), as_arrays(samples, real))
            self._waiting.append((self.step, {"event": "samples"}))

    def _flush(self) -> None:
        """Only here is a GPU waited for."""
        waiting, self._waiting = self._waiting, []
        if self._writer is None or _LOG in self._given_up:
            return
        with self._attempt(_LOG):
            for step, record in waiting:
                for name, value in record.items():
                    if isinstance(value, Tensor):
                        record[name] = value = float(value)
                    if name.startswith("loss/"):
                        self._losses.add(name.removeprefix("loss/"), step, value)
                self._writer.log(step, record)

    @contextlib.contextmanager
    def _attempt(self, what: str) -> Iterator[None]:
        """Nothing that goes wrong here is worth the user's run."""
        try:
            yield
        except Exception as error:
            self._given_up.add(what)
            warnings.warn(f"{self.path} goes on without its {what}. {describe_failure(error)}", stacklevel=4)

    def close(self) -> None:
        """Write what is left, and mark the run as done."""
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._writer is None:
            return
        with self._closing:
            if error is None:
                self._show_samples()
            self._flush()
            writer, self._writer = self._writer, None
            with self._attempt("status"):
                if isinstance(error, Exception):
                    writer.set_status(Status.FAILED, describe_failure(error))
                elif self._losses.have_diverged:
                    writer.set_status(Status.DIVERGED, "The last loss is not finite.")
                else:
                    writer.set_status(Status.DONE if error is None else Status.STOPPED)


def _number(name: str, value: Any) -> Tensor | float:
    try:
        if isinstance(value, Tensor):
            return value.item() if value.is_cpu else value.detach().reshape(()).clone()
        return float(value)
    except (TypeError, ValueError, RuntimeError):
        raise LoopwrightError(f"'{name}' must be one number; got {shorten(value)}.") from None


def watch(
    path: str | os.PathLike[str],
    optimizer: ForEach[Optimizer],
    loss_fn: ForEach[LossFn] | None = None,
    *,
    name: str = "",
    share: float = 0.02,
    start: int = 0,
) -> Watched:
    """Write your own training loop as a run folder, which `loopwright PATH` shows live. Call `log` at each step.

    `loss_fn()` returns the loss of a batch, and gives the run its margin and forecast. For a GAN, give both as lists,
    or as dicts by player. Probes and samples take about `share` of the time, and leave weights, buffers, gradients
    and random streams as they were. If `path` holds a run already, the new one is `PATH-2`, unless `start` gives the
    step from which the old one goes on.
    """
    players = Players(optimizer, loss_fn)
    if not (0 <= share <= 1 and start >= 0):
        raise LoopwrightError(f"share must be from 0 to 1, and start at least 0; got {share} and {start}.")
    return Watched(Path(path), players, name=name, share=share, start=start)
