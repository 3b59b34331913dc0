"""How far a study has come, and how long the rest will take."""

import time
from collections.abc import Collection, Mapping

SECONDS_TO_JUDGE = 3.0


class Pace:
    """Work is counted in steps. The time left follows the pace since the first step of this start."""

    def __init__(self, work: Mapping[str, int], finished: Collection[str]) -> None:
        self._total = sum(work.values())
        self._open = {key: steps for key, steps in work.items() if key not in finished}
        self._first: tuple[float, float] | None = None
        self._before = self._total - sum(self._open.values())

    def finish(self, key: str) -> None:
        self._open.pop(key, None)

    def follow(self, shares: Mapping[str, float]) -> tuple[float, float | None]:
        """Takes the share of each task in progress. Gives the share of all that is done, and the seconds left."""
        left = sum(self._open.values()) - sum(self._open.get(key, 0) * share for key, share in shares.items())
        done, now, seconds = self._total - left, time.monotonic(), None
        if self._first is None and done > self._before:
            self._first = now, done  # starting the workers, and what a resumed run had done, are no part of the pace
        if self._first and now - self._first[0] > SECONDS_TO_JUDGE and done > self._first[1]:
            seconds = left * (now - self._first[0]) / (done - self._first[1])
        return done / self._total, seconds
