"""How long jobs report, and how they are cancelled."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes what is being done and the share that is done. It may raise `Cancelled`."""


class Cancelled(Exception):
    """The user stopped the job."""


def silent(task: str, share: float) -> None:
    """Progress that nobody watches."""
