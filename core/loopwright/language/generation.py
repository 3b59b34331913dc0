"""Writes text token by token, from random draws that do not depend on α."""

from collections.abc import Iterator

import numpy as np
import torch

from loopwright.language.annotation import Annotator
from loopwright.language.network import LanguageModel
from loopwright.language.passage import Token
from loopwright.metrics.tilting import tilt


@torch.no_grad()
def generate(
    model: LanguageModel, prompt: str = "", alpha: float = 0, count: int = 64, seed: int = 0
) -> Iterator[Token]:
    """The prompt's tokens, then `count` new ones."""
    separator, annotator = model.tokenizer.separator, Annotator(model)
    given = model.tokenizer.encode(prompt)
    context, memory, true_memory = [separator], None, None
    document = place = 0
    for index in range(len(given) + count):
        tokens = model.tensor(context)
        logits, memory = model.network.follow(tokens, memory)
        truth: torch.Tensor | None
        if reference := model.reference_beside(tokens):
            true_logits, true_memory = reference.follow(tokens, true_memory)
            truth = true_logits[None]
        else:
            truth = None if (exact := model.true_logits(tokens[None])) is None else exact[0, -1:]
        log_q = tilt(logits, alpha)
        if in_prompt := index < len(given):
            token = given[index]
        else:
            # Gumbel's trick: each token keeps its own luck, so a choice changes only when α really overturns it.
            # Draws are numbered within documents, so that a longer sentence does not shift those of the next.
            luck = np.random.default_rng([seed, document, place]).gumbel(size=len(log_q))
            token = int((log_q.cpu().numpy() + luck).argmax())
        yield from annotator.annotate([token], logits[None], log_q[None], truth, in_prompt)

        context.append(token)
        place += 1
        if token == separator or len(context) > model.context:
            context, memory, true_memory = model.carry_over(context), None, None
            if context == [separator]:
                document, place = document + 1, 0
