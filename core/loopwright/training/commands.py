"""What can be said to a run in progress."""

import queue
from enum import StrEnum
from typing import Any


class Command(StrEnum):
    PAUSE = "pause"
    RESUME = "resume"
    STOP = "stop"


Commands = queue.SimpleQueue[Command | dict[str, Any]]
"""A dictionary sets gains, by the names that `--set` uses."""
