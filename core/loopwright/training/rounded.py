"""Copies of the large weights in bfloat16, which the layers read during a step.

Autocast alone rounds a weight again for each player's loss, and widens each gradient before it is gathered. With these
copies the products are the same, for fewer passes over memory.
"""

import contextlib
from collections.abc import Iterator, Mapping

import torch
from torch import nn

FEWEST = 2**16  # weights in a layer


class RoundedWeights:
    def __init__(self, players: Mapping[str, nn.Module]) -> None:
        """The weights must be where they will stay."""
        self._sets = {
            name: [(weight, weight.data, _rounded(weight)) for weight in _large_weights(network)]
            for name, network in players.items()
        }

    def refresh(self, player: str) -> None:
        for _, exact, rounded in self._sets[player]:
            rounded.copy_(exact)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        for player in self._sets:
            self.refresh(player)
        every = [one for own in self._sets.values() for one in own]
        try:
            for weight, _, rounded in every:
                weight.data = rounded
            yield
        finally:
            for weight, exact, _ in every:
                weight.data = exact


def _large_weights(network: nn.Module) -> list[torch.Tensor]:
    layers = (layer for layer in network.modules() if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d))
    return [layer.weight for layer in layers if layer.weight.numel() >= FEWEST]


def _rounded(weight: torch.Tensor) -> torch.Tensor:
    layout = torch.channels_last if weight.ndim == 4 else torch.contiguous_format
    return weight.detach().to(torch.bfloat16, memory_format=layout)
