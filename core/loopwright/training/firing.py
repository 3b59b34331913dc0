"""Logs which fuzzy rules fire."""

from loopwright.project.run_writer import RunWriter
from loopwright.training.trainer import Trainer


def watch_rules(trainer: Trainer, writer: RunWriter) -> None:
    pass
