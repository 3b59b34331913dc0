"""The task's KL against α, and its minimum α*."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from loopwright.language.frontier import Truth
from loopwright.metrics.levels import Doubles

Method = Literal["tilting", "training"]

TRAINED_ALPHAS = (0.0, 0.1, 0.25, 0.5, 0.75)


@dataclass(frozen=True)
class Sweep:
    method: Method
    truth: Truth
    alphas: Doubles
    values: Doubles
    """(seeds, alphas), in nats. NaN where training diverged."""

    @property
    def mean(self) -> Doubles:
        return np.asarray(self.values.mean(axis=0))

    @property
    def spread(self) -> Doubles:
        """The standard deviation over seeds: 0 for a single one."""
        return np.asarray(self.values.std(axis=0, ddof=min(len(self.values) - 1, 1)))

    @property
    def best(self) -> int:
        """The index of α*, among the α at which no seed diverged."""
        return int(np.nanargmin(self.mean))

    @property
    def best_alpha(self) -> float:
        return float(self.alphas[self.best])

    def verdict(self) -> str:
        figure = "cross-entropy" if self.truth is Truth.TEXT else "KL"
        best, alpha, seeds = self.best, self.best_alpha, len(self.values)
        if alpha == 0:
            return f"α* = 0: no α that was tried lowers the task's {figure} below {self.mean[0]:.4g} nats."
        text = f"α* = {alpha:g}: the task's {figure} is {self.mean[best]:.4g} nats"
        if best > 0 and np.isfinite(self.mean[0]):
            text += f", against {self.mean[0]:.4g} at α = {self.alphas[0]:g}"
            if seeds > 1:
                text += f" (lower for {(self.values[:, best] < self.values[:, 0]).sum()} of {seeds} seeds)"
        at_edge = best in (0, len(self.alphas) - 1) and alpha < 1
        return f"{text}." + " It is at the edge of the α that were tried, so the minimum may lie beyond." * at_edge

    def as_dict(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "truth": self.truth,
            "measure": self.truth.label,
            "best_alpha": self.best_alpha,
            "verdict": self.verdict(),
            **{name: getattr(self, name).tolist() for name in ("alphas", "values", "mean", "spread")},
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        arrays = (np.array(stored[name], float) for name in ("alphas", "values"))
        return cls(stored["method"], Truth(stored["truth"]), *arrays)

    def rows(self) -> list[dict[str, float]]:
        """For a CSV file."""
        seeds = {f"seed_{number}": values for number, values in enumerate(self.values, 1)}
        columns = {"alpha": self.alphas, "mean": self.mean, "spread": self.spread, **seeds}
        return [{name: float(values[row]) for name, values in columns.items()} for row in range(len(self.alphas))]
