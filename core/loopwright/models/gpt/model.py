"""The GPT's batches and its loss."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from loopwright.language.corpus import Corpus
from loopwright.language.exam import read_text, read_world
from loopwright.language.readings import Readings
from loopwright.metrics.distributions import divergences, normalised_entropies
from loopwright.metrics.tradeoff import objective
from loopwright.models.gpt.assembly import assemble
from loopwright.models.gpt.block import Gpt
from loopwright.models.gpt.examiner import TextExaminer
from loopwright.models.model import Examiner, Figures, Model
from loopwright.progress import Progress, silent

PADDING = -100  # the target that torch's cross-entropy passes over


class GptModel(Model):
    def __init__(self, block: Gpt, data: Corpus, task: Corpus | None = None) -> None:
        super().__init__()
        self.block, self.language = block, assemble(block, data, task)
        self.network = self.language.network.train()
        self._is_plain = block.network == "small" and not block.trains_on_alpha()
        self._cross_entropy = torch.zeros(())
        self._readings: Readings | None = None  # kept between a checkpoint's measurement and its frontier
        tokenizer = self.language.tokenizer
        self._tokens = np.array(tokenizer.stream(data.train))
        self._sentence_starts = np.flatnonzero(self._tokens[:-1] == tokenizer.separator) if data.world else None
        self._task_world = (task or data).world
        # A task is held out whole, unless it is the training text itself.
        held_out = task.documents if task and task.documents != data.documents else data.held_out
        self._held_out = np.array(tokenizer.stream(held_out))
        _store_tied_weights_once(self)

    def players(self) -> dict[str, nn.Module]:
        return {"model": self.network}

    def draw(self, seed: int, step: int) -> tuple[Tensor, Tensor]:
        """Tokens (B, T), and the one that follows each."""
        random, separator = np.random.default_rng([seed, step]), self.language.tokenizer.separator
        length = min(self.language.context, len(self._tokens) - 1)
        if self._sentence_starts is None:
            windows = self._windows(random.integers(len(self._tokens) - length, size=self.block.batch), length)
            windows[0, 0] = separator  # a text of one document would hardly teach how to begin
            targets = windows[:, 1:]
        else:
            windows = self._windows(random.choice(self._sentence_starts, self.block.batch), length)
            is_past_end = (windows[:, :-1] == separator).cumsum(axis=1) > 1
            targets = np.where(is_past_end, PADDING, windows[:, 1:])
        return self.language.tensor(windows[:, :-1]), self.language.tensor(targets)

    def _windows(self, starts: NDArray[np.int64], length: int) -> NDArray[np.int64]:
        return np.asarray(self._tokens.take(starts[:, None] + np.arange(length + 1), mode="clip"))

    def loss(self, player: str, batch: tuple[Tensor, Tensor]) -> Tensor:
        tokens, targets = batch
        log_q = self.network(tokens).float().log_softmax(-1)  # (B, T, V)
        cross_entropy = functional.nll_loss(log_q.flatten(0, 1), targets.flatten(), ignore_index=PADDING)
        # In place, where a CUDA graph goes on writing it.
        self._cross_entropy = self._cross_entropy.to(tokens.device).copy_(cross_entropy.detach())
        if not self.block.trains_on_alpha():
            return cross_entropy
        # On text drawn from p, cross-entropy has the gradient of KL(p ‖ q). The world's exact p is kept for the
        # exam: training on it would give away the facts that the text leaves out.
        hallucination = cross_entropy
        if self.language.reference and (true_logits := self.language.true_logits(tokens)) is not None:
            hallucination = divergences(true_logits.float().log_softmax(-1), log_q).mean()
        return objective(hallucination, normalised_entropies(log_q)[targets != PADDING].mean(), self.alpha)

    def loss_form(self) -> object:
        return () if self._is_plain else None

    def suits_bfloat16(self) -> bool:
        return self._is_plain and self.block.batch * self.language.context * self.block.width**2 >= 3 * 2**20

    def judged_loss(self) -> float:
        # J may rightly raise a trained model's cross-entropy, as far as that of the uniform distribution.
        allowed = math.log(self.language.tokenizer.size) if self.block.trains_on_alpha() else 0
        return max(float(self._cross_entropy), allowed)

    def after_step(self, step: int) -> Figures:
        self._readings = None
        return {"batch/cross_entropy": float(self._cross_entropy)}

    def read(self, seed: int = 0, progress: Progress = silent) -> Readings:
        """On the task, or without one on the held-out text."""
        if self._task_world:
            return read_world(self.language, self._task_world)
        return read_text(self.language, self._held_out, seed, progress)

    def examiner(self, progress: Progress) -> Examiner:
        return TextExaminer(self.language, lambda: self._cached_readings(progress), progress)

    def _cached_readings(self, progress: Progress) -> Readings:
        self._readings = self._readings or self.read(progress=progress)
        return self._readings


def _store_tied_weights_once(model: nn.Module) -> None:
    """Embeddings that double as the output layer are a third of a small pretrained model."""
    first_name = {weight: name for name, weight in model.named_parameters()}
    every_name = model.named_parameters(remove_duplicate=False)
    copies = {name: first_name[weight] for name, weight in every_name if name != first_name[weight]}

    def leave_out(module: nn.Module, state: dict[str, Tensor], *_: Any) -> None:
        for name in copies:
            del state[name]

    def put_back(module: nn.Module, state: dict[str, Tensor], *_: Any) -> None:
        state.update({name: state[first] for name, first in copies.items() if first in state})

    model.register_state_dict_post_hook(leave_out)
    model.register_load_state_dict_pre_hook(put_back)
