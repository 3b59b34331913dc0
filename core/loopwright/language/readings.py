"""A model's distributions on held-out text, cached so that any sampler can be measured without the model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from loopwright.language.facts import World
from loopwright.language.frontier import ALPHAS, TEMPERATURES, TOP_PS, Curve, Frontier
from loopwright.metrics.levels import Doubles, Levels
from loopwright.metrics.tilting import tilt_counted
from loopwright.progress import Progress, silent

LEVELS = 256  # a larger vocabulary is cached on this many levels


def condense(log_p: Doubles, truth: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """One position's log-probabilities, how many tokens have each, and the true probability that those hold."""
    if len(log_p) <= LEVELS:
        return log_p, np.ones_like(log_p), truth
    levels = Levels(log_p, LEVELS)
    counts = levels.gather()
    return levels.logits, counts / (counts @ np.exp(levels.logits)), levels.gather(truth)


@dataclass(frozen=True)
class Readings:
    log_p: Doubles  # (positions, levels), like the next two
    counts: Doubles
    truth: Doubles
    shares: Doubles  # (positions): they sum to 1
    true_entropy: float  # 0 where it is unknown, which turns KL into cross-entropy
    vocabulary: int
    world: World | None = None  # if given, the positions are its prefixes

    def figures(self, log_q: Doubles) -> dict[str, float]:
        cross_entropy = -self.shares @ (self.truth * log_q).sum(axis=1)
        entropy = -self.shares @ (self.counts * np.exp(log_q) * log_q).sum(axis=1)
        figures = {
            "hallucination": max(cross_entropy - self.true_entropy, 0),
            "creativity": min(entropy / np.log(self.vocabulary), 1),
            **(self.world.rates(log_q) if self.world else {}),
        }
        return {name: float(value) for name, value in figures.items()}

    def tilted(self, alpha: float) -> Doubles:
        return tilt_counted(self.log_p, self.counts, alpha)

    def heated(self, temperature: float) -> Doubles:
        return self._normalised(self.log_p / temperature)

    def nucleus(self, top_p: float) -> Doubles:
        """The likeliest tokens that together reach `top_p`. Needs each token on a level of its own."""
        falling = -np.sort(-self.log_p, axis=1)
        kept = (np.exp(falling).cumsum(axis=1)[:, :-1] < top_p).sum(axis=1, keepdims=True)
        is_cut = (self.log_p < np.take_along_axis(falling, kept, axis=1)) & (top_p < 1)
        return self._normalised(np.where(is_cut, -1e4, self.log_p))  # as good as −inf, and 0 times it is 0

    def frontier(self, progress: Progress = silent) -> Frontier:
        top_p = self.curve(self.nucleus, TOP_PS, progress) if self.world else None
        if top_p:
            del top_p["hallucination"]
        return Frontier(
            self.curve(self.tilted, ALPHAS, progress), self.curve(self.heated, TEMPERATURES, progress), top_p
        )

    def curve(
        self, sampler: Callable[[float], Doubles], settings: Iterable[float], progress: Progress = silent
    ) -> Curve:
        values, points = list(settings), []
        for done, setting in enumerate(values):
            progress("Measuring the trade-off", done / len(values))
            points.append({"setting": setting, **self.figures(sampler(setting))})
        return {name: np.array([point[name] for point in points]) for name in points[0]}

    def _normalised(self, logits: Doubles) -> Doubles:
        logits = logits - logits.max(axis=1, keepdims=True)
        return np.asarray(logits - np.log((self.counts * np.exp(logits)).sum(axis=1, keepdims=True)))
