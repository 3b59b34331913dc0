"""Trains an example as it ships, and says where the time went."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

import torch

from loopwright.project.project_file import open_project
from loopwright.project.run import Run
from loopwright.training.loop import Training


@contextlib.contextmanager
def cold_caches():
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOOPWRIGHT_HOME"] = home
        yield Path(home)


def timed_run(example, values, path):
    """Returns the trained model and its run."""
    began = time.perf_counter()
    training = Training.start(open_project(f"example:{example}").with_values(values), path, "cpu")
    trainer, advance, ready, stepping = training.trainer, training.trainer.advance, time.perf_counter(), []

    def timed_advance():
        start = time.perf_counter()
        logged = advance()
        stepping.append(time.perf_counter() - start)
        return logged

    trainer.advance = timed_advance
    status = training.run()
    ended = time.perf_counter()
    print(f"\n{example}: {status} at step {trainer.step:,} on {torch.get_num_threads()} threads")
    print(f"  {ended - began:.0f} s in all, with {ready - began:.0f} s to read the data and train the judges")
    probing = training.live.seconds / (ended - ready)
    looking = 1 - sum(stepping) / (ended - ready) - probing
    print(f"  {looking:.1%} of the rest on samples, measures, the log and checkpoints")
    print(f"  {probing:.1%} on live probes")
    return trainer.model.eval(), Run(path)
