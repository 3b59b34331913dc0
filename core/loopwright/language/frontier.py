"""What α, temperature and top-p each trade: measured once, and then followed without the model."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from loopwright.metrics.levels import Doubles
from loopwright.metrics.tradeoff import check_alpha, objective

# Denser at the ends, where the figures bend most.
ALPHAS = np.r_[0, 0.005, 0.01, 0.02, 0.035, np.linspace(0.05, 0.9, 35), np.linspace(0.91, 0.99, 9), 0.995, 1].round(3)
TEMPERATURES = np.concatenate([np.linspace(0.3, 2, 18), np.geomspace(2.2, 30, 14)]).round(2)
TOP_PS = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.99, 1])

Curve = dict[str, Doubles]
"""`setting` in rising order, and a figure at each: `hallucination`, `creativity`, and on the world of facts
`false_statements` and `new_statements`."""


class Truth(StrEnum):
    """Where the true distribution comes from."""

    EXACT = "exact"
    REFERENCE = "reference"
    TEXT = "text"

    @property
    def label(self) -> str:
        """What the figure that is stored as `hallucination` must be called. It is in nats."""
        return "Cross-entropy" if self is Truth.TEXT else "Hallucination (KL)"

    @property
    def method(self) -> str:
        return {
            Truth.EXACT: "KL(truth ‖ model) for each token, from the exact probabilities of the world of facts.",
            Truth.REFERENCE: "KL(reference ‖ model) for each token of held-out text.",
            Truth.TEXT: "The mean of −ln q over held-out tokens: the KL plus the text's own entropy, which is unknown.",
        }[self]


@dataclass(frozen=True)
class Frontier:
    alpha: Curve
    temperature: Curve
    top_p: Curve | None
    """Only on the world of facts, and without `hallucination`: top-p's KL is infinite."""

    def at(self, alpha: float) -> dict[str, float]:
        """The figures of the tilted model, with J as `objective`."""
        check_alpha(alpha)
        figures = _between(self.alpha, "setting", alpha)
        return figures | {"objective": objective(figures["hallucination"], figures["creativity"], alpha)}

    def temperature_like(self, alpha: float) -> dict[str, float] | None:
        """The temperature, as `setting`, that is as creative as this α, with its figures. None if none is."""
        creativity = self.at(alpha)["creativity"]
        reached = creativity <= self.temperature["creativity"][-1]
        return _between(self.temperature, "creativity", creativity) if reached else None

    def arrays(self) -> dict[str, NDArray[Any]]:
        curves = {sampler: curve for sampler, curve in vars(self).items() if curve}
        return {f"{sampler}/{name}": values for sampler, curve in curves.items() for name, values in curve.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        def curve(prefix: str) -> Curve:
            return {key.removeprefix(prefix): values for key, values in arrays.items() if key.startswith(prefix)}

        return cls(curve("alpha/"), curve("temperature/"), curve("top_p/") or None)


def _between(curve: Curve, along: str, value: float) -> dict[str, float]:
    return {name: float(np.interp(value, curve[along], values)) for name, values in curve.items()}
