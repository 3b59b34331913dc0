"""A language model as generation, scoring and measuring see it."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from loopwright.language.facts import World
from loopwright.language.tokenizers import Tokenizer


class Network(nn.Module):
    """Takes tokens (batch, time), and gives the logits (batch, time, vocabulary) of the token after each."""

    def follow(self, tokens: Tensor, memory: Any) -> tuple[Tensor, Any]:
        """The logits after the last of `tokens` (time), and a memory that speeds up the call for one token more."""
        return self(tokens[None])[0, -1], None


@dataclass(frozen=True)
class LanguageModel:
    network: Network
    tokenizer: Tokenizer
    context: int
    reference: Network | None = None
    world: World | None = None

    def tensor(self, tokens: Any) -> Tensor:
        return torch.as_tensor(tokens, device=next(self.network.parameters()).device)

    def reference_beside(self, tokens: Tensor) -> Network | None:
        """It is no part of the trained module, so it moves to the device when it is needed."""
        return self.reference and self.reference.to(tokens.device)

    @torch.no_grad()
    def true_logits(self, tokens: Tensor) -> Tensor | None:
        """Like the network's, from the source of truth. Plain text has none."""
        if self.world:
            rows = [torch.from_numpy(self.world.true_logits(row)) for row in tokens.tolist()]
            return torch.stack(rows).float().to(tokens.device)
        reference = self.reference_beside(tokens)
        return reference(tokens) if reference else None

    def carry_over(self, tokens: list[int]) -> list[int]:
        """What the network goes on from after a document, or once its context is full: half, so that this is rare."""
        separator = self.tokenizer.separator
        return [separator] if self.world or tokens[-1] == separator else tokens[-(self.context // 2) :]
