"""When a run counts as diverged."""

import math
import statistics
from dataclasses import dataclass, field

EARLY_STEPS = 100
GRADIENT_GROWTH = 100
LOSS_GROWTH = 1.3


class Diverged(Exception):
    """The message names the step and the cause."""


@dataclass
class DivergenceWatch:
    """A game is judged by its gradient, since a healthy GAN's loss may rise. One player is judged by its loss."""

    early_norms: list[float] = field(default_factory=list)
    first_loss: float | None = None
    recent_losses: list[float] = field(default_factory=list)

    def check_step(
        self, step: int, losses: dict[str, float], norms: dict[str, float], judged: float | None = None
    ) -> None:
        for what, values in (("loss", losses), ("gradient", norms)):
            for player, value in values.items():
                if not math.isfinite(value):
                    raise Diverged(f"Diverged at step {step}: the {player}'s {what} is {value}.".replace("nan", "NaN"))
        if len(losses) == 1:
            self.recent_losses = [*self.recent_losses[-9:], *(losses.values() if judged is None else [judged])]
            self.first_loss = self.recent_losses[0] if self.first_loss is None else self.first_loss
            return
        norm = math.hypot(*norms.values())
        usual = statistics.median(self.early_norms) if self.early_norms else 0
        if usual and norm > GRADIENT_GROWTH * usual:
            raise Diverged(f"Diverged at step {step}: the gradient grew to {norm / usual:.3g}× its early size.")
        if len(self.early_norms) < EARLY_STEPS:
            self.early_norms.append(norm)

    def check_end(self, step: int) -> None:
        if self.first_loss is not None and self.first_loss > 0:
            growth = statistics.median(self.recent_losses) / self.first_loss
            if growth > LOSS_GROWTH:
                raise Diverged(f"Diverged by step {step}: the loss ended at {growth:.3g}× its start.")
