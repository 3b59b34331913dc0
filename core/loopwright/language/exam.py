"""Reads a model's distributions on held-out text."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import entr

from loopwright.language.facts import World
from loopwright.language.network import LanguageModel
from loopwright.language.readings import LEVELS, Readings, condense
from loopwright.metrics.distributions import check_logits
from loopwright.metrics.levels import Doubles
from loopwright.progress import Progress, silent

POSITIONS = 4096  # of text; half as many with a large vocabulary


@torch.no_grad()
def read_world(model: LanguageModel, world: World) -> Readings:
    """At every prefix of every true sentence, so that nothing is left to chance."""
    separator = model.tokenizer.separator
    padded = [(separator, *prefix, *[separator] * (world.longest - 1 - len(prefix))) for prefix in world.prefixes]
    logits = model.network(model.tensor(padded))[range(len(padded)), [len(prefix) for prefix in world.prefixes]]
    log_p = _log_probabilities(logits)
    entropy = world.prefix_shares @ entr(world.next_token).sum(axis=1)
    return Readings(log_p, np.ones_like(log_p), world.next_token, world.prefix_shares, entropy, log_p.shape[1], world)


@torch.no_grad()
def read_text(model: LanguageModel, tokens: NDArray[np.int64], seed: int = 0, progress: Progress = silent) -> Readings:
    """On all of a short text, and on passages of a long one that the seed picks."""
    size, context = model.tokenizer.size, model.context
    wanted = max(POSITIONS // (1 if size <= LEVELS else 2) // context, 1)
    starts = np.random.default_rng(seed).permutation(range(0, len(tokens) - 1, context))[:wanted]
    rows, entropy = [], 0.0
    for done, start in enumerate(starts):
        progress("Reading held-out text", done / len(starts))
        window = tokens[start : start + context + 1]
        inputs = model.tensor(window[None, :-1])
        logits, true_logits = model.network(inputs)[0], model.true_logits(inputs)
        for place, token in enumerate(window[1:]):
            if true_logits is None:
                truth = np.zeros(size)
                truth[token] = 1
            else:
                log_truth = _log_probabilities(true_logits[0, place])
                truth = np.exp(log_truth)
                entropy -= float(truth @ log_truth)
            rows.append(condense(_log_probabilities(logits[place]), truth))
    log_p, counts, truths = map(np.stack, zip(*rows, strict=True))
    return Readings(log_p, counts, truths, np.full(len(rows), 1 / len(rows)), entropy / len(rows), size)


def _log_probabilities(logits: torch.Tensor) -> Doubles:
    check_logits(logits)
    return np.asarray(logits.cpu().double().log_softmax(-1).numpy())
