"""Gives tokens their figures, for generation and scoring alike."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from loopwright.language.network import LanguageModel
from loopwright.language.passage import Token
from loopwright.language.tokenizers import Speller
from loopwright.metrics.distributions import divergences, log_softmax, normalised_entropies

ALTERNATIVES = 5


class Annotator:
    """Follows one text from its start."""

    def __init__(self, model: LanguageModel) -> None:
        self._model, self._speller = model, Speller(model.tokenizer)
        self._sentence: list[int] = []

    def annotate(
        self, tokens: list[int], logits: Tensor, log_q: Tensor, true_logits: Tensor | None, in_prompt: bool = False
    ) -> Iterator[Token]:
        """Each row of the tensors is a distribution for one of the tokens: the model's, the tilted and the true one."""
        kl = torch.full((len(tokens),), math.nan)
        if true_logits is not None:
            kl = divergences(log_softmax(true_logits), log_q).where(true_logits.amax(-1) > -math.inf, math.nan)
        top = log_q.topk(min(ALTERNATIVES, log_q.shape[-1]))
        columns = (
            0 - log_q[range(len(tokens)), tokens],
            normalised_entropies(log_q),
            kl,
            divergences(log_softmax(logits), log_q),
            top.indices,
            top.values.exp(),
        )
        spell, world = self._model.tokenizer.spell, self._model.world
        rows = zip(tokens, *(column.tolist() for column in columns), strict=True)
        for token, surprise, creativity, divergence, shift, rivals, chances in rows:
            verdict = None
            if world:
                self._sentence.append(token)
                if token == self._model.tokenizer.separator or len(self._sentence) == self._model.context:
                    verdict, self._sentence = world.check(self._sentence), []
            alternatives = tuple(zip(map(spell, rivals), chances, strict=True))
            known = None if math.isnan(divergence) else divergence
            yield Token(self._speller.add(token), surprise, creativity, known, shift, alternatives, in_prompt, verdict)
