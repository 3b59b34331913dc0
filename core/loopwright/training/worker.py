"""The worker process. It reads jobs and commands on standard input and answers on standard output, in JSON lines."""

import contextlib
import json
import os
import queue
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any, TextIO

from loopwright.errors import LoopwrightError, describe_failure
from loopwright.plant.divergence import Diverged
from loopwright.progress import Cancelled
from loopwright.project.project import Project
from loopwright.training.commands import Command, Commands

GRACE_SECONDS = 20  # to write a last checkpoint after the parent has gone
# A new request cancels the last of its kind.
REPLACEABLE = ("prepare", "generate", "score", "sweep", "probe", "kick", "tune")


class Job:
    def __init__(self, request: dict[str, Any], replies: TextIO) -> None:
        self.request, self._replies = request, replies
        self.commands: Commands = queue.SimpleQueue()
        self.cancelled = False
        self._training = False
        self._last_report = 0.0

    def tell(self, command: Command | dict[str, Any]) -> None:
        self.cancelled |= command == Command.STOP
        self.commands.put(command)

    def reply(self, event: str, **values: Any) -> None:
        # An `id` tells the answers to one request from those to the one that it replaced.
        _send(
            self._replies,
            event=event,
            **{key: self.request[key] for key in ("job", "id") if key in self.request},
            **values,
        )

    def progress(self, task: str, share: float) -> None:
        if self.cancelled and not self._training:  # a run stops between steps, with a checkpoint
            raise Cancelled
        if time.monotonic() - self._last_report > 0.1:
            self._last_report = time.monotonic()
            self.reply("progress", task=task, share=share)

    def run(self) -> None:
        try:
            getattr(self, f"_{self.request['job']}")()
        except Cancelled:
            self.reply("finished", error="")
        except Diverged as error:
            self.reply("finished", error=str(error))
        except Exception as error:
            if not isinstance(error, LoopwrightError | OSError):
                traceback.print_exc()
            self.reply("finished", error=describe_failure(error))
        else:
            self.reply("finished", error="")

    def _prepare(self) -> None:
        """Do ahead of time whatever a first run of this project would wait for."""
        from loopwright.training.warm_up import warm_up

        warm_up(Project.checked(self.request["project"]), self.progress)

    def _download(self) -> None:
        from loopwright.data.blocks.published import published_sets
        from loopwright.language.hub import download_model

        if "model" in self.request:
            download_model(self.request["model"], self.progress)
        else:
            published_sets()[self.request["kind"]].download(self.progress)

    def _generate(self) -> None:
        from loopwright.training.language_jobs import run_generate

        run_generate(self.request, self.reply, self.progress)

    def _score(self) -> None:
        from loopwright.training.language_jobs import run_score

        run_score(self.request, self.reply, self.progress)

    def _sweep(self) -> None:
        from loopwright.training.language_jobs import run_sweep

        run_sweep(self.request, self.reply, self.progress)

    def _probe(self) -> None:
        from loopwright.training.plant_jobs import run_plant_job

        self.reply("result", result=run_plant_job(self.request, self.progress))

    _kick = _tune = _probe

    def _train(self) -> None:
        from loopwright.training.loop import Training

        request, path = self.request, Path(self.request["path"])
        if "project" in request:
            training = Training.start(Project.checked(request["project"]), path, request["device"], self.progress)
        else:
            training = Training.resume(path, request["values"], request["device"], self.progress)
        self._training = True
        self.reply("started", path=str(path))
        training.run(self.commands, lambda message: self.reply("warning", message=message))


def _send(replies: TextIO, **message: Any) -> None:
    with contextlib.suppress(OSError):  # the parent has gone, and the listener is stopping the job
        print(json.dumps(message), file=replies, flush=True)


def _listen(jobs: "queue.SimpleQueue[Job | None]", requests: TextIO, replies: TextIO) -> None:
    recent: dict[str, Job] = {}
    for line in requests:
        if not line.endswith("\n"):
            break  # the parent was killed as it wrote
        message = json.loads(line)
        if "job" in message:
            if message["job"] in REPLACEABLE and message["job"] in recent:
                recent[message["job"]].tell(Command.STOP)
            recent[message["job"]] = Job(message, replies)
            jobs.put(recent[message["job"]])
        elif message["to"] in recent:
            command = message["command"]
            recent[message["to"]].tell(command if isinstance(command, dict) else Command(command))
    # The pipe closes when the parent quits or dies, and no worker outlives its parent.
    for job in recent.values():
        job.tell(Command.STOP)
    jobs.put(None)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def main() -> None:
    # Keep the pipes to ourselves: libraries print, and on Windows a thread blocked on stdin can stall imports.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform != "win32":
        os.nice(10)  # the window comes first; on Windows the client asks for this
    jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(jobs, requests, replies), daemon=True).start()

    from loopwright.training.devices import available_devices

    _send(replies, event="ready", devices=available_devices())
    while job := jobs.get():
        job.run()
    os._exit(0)  # everything is on disk, and unloading torch takes a second


if __name__ == "__main__":
    main()
