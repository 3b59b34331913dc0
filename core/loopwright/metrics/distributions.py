"""Hallucination and creativity of next-token distributions (Lee 2023), for NumPy arrays and torch tensors alike.

The last axis is the vocabulary. A token whose logit is −inf is masked, and a position with no other token is padding.
"""

import math
import sys
from typing import Any, TypeAlias

import numpy as np

from loopwright.errors import LoopwrightError, NotFinite

Array: TypeAlias = Any
"""A NumPy array or a torch tensor. Results are of the kind that came in, and tensors keep their gradients."""


def library_of(*arrays: Array) -> Any:
    """torch or NumPy. Whoever holds a tensor has imported torch, so the window never does it here."""
    torch = sys.modules.get("torch")
    return torch if torch and any(isinstance(array, torch.Tensor) for array in arrays) else np


def as_logits(logits: Array, like: Array = None) -> Array:
    """In single precision at least: half precision loses the small probabilities."""
    xp = library_of(logits, like)
    if xp is np:
        logits = np.asarray(logits)
        logits = logits.astype(np.promote_types(logits.dtype, np.float32), copy=False)
    else:
        logits = logits if library_of(logits) is xp else xp.tensor(np.asarray(logits), device=like.device)
        logits = logits.to(xp.promote_types(logits.dtype, xp.float32))
    if logits.ndim == 0 or logits.shape[-1] == 0:
        raise LoopwrightError(f"Logits need a last axis for the vocabulary; got the shape {tuple(logits.shape)}.")
    return logits


def check_logits(logits: Array) -> None:
    if not (logits < math.inf).all():
        raise NotFinite("The logits hold NaN or +inf. Only −inf has a meaning: it masks a token.")


def log_softmax(logits: Array) -> Array:
    """Padding stays −inf throughout."""
    xp = library_of(logits)
    top = xp.amax(logits, axis=-1, keepdims=True)
    padding = top == -math.inf
    shifted = logits - xp.where(padding, 0, top)
    return shifted - xp.log(xp.exp(shifted).sum(axis=-1, keepdims=True) + padding)


def divergences(log_p: Array, log_q: Array) -> Array:
    """KL(p ‖ q) in nats at each position. It is infinite where q masks a token that p allows."""
    xp = library_of(log_p)
    allowed, refused = log_p > -math.inf, log_q == -math.inf
    both = allowed & ~refused
    finite = (xp.exp(log_p) * (xp.where(both, log_p, 0) - xp.where(both, log_q, 0))).sum(axis=-1)
    return xp.where((allowed & refused).any(axis=-1), math.inf, finite.clip(0, None))


def normalised_entropies(log_q: Array) -> Array:
    """entropy(q) / ln|V| at each position, where |V| counts the tokens that are not masked."""
    xp = library_of(log_q)
    masked = log_q == -math.inf
    entropy = 0 - (xp.exp(log_q) * xp.where(masked, 0, log_q)).sum(axis=-1)
    size = (~masked).sum(axis=-1, dtype=log_q.dtype).clip(2, None)
    return (entropy / xp.log(size)).clip(0, 1)


def hallucination(true_logits: Array, model_logits: Array, mask: Array = None) -> Array:
    """The mean of KL(true ‖ model) in nats, over the positions where `mask`, if given, is true.

    >>> round(hallucination(np.log([0.5, 0.5]), np.log([0.9, 0.1])), 4)
    0.5108
    """
    true, model = as_logits(true_logits, model_logits), as_logits(model_logits, true_logits)
    if true.shape != model.shape:
        hint = " The two models need the same tokenizer." if true.shape[-1] != model.shape[-1] else ""
        raise LoopwrightError(f"The logits' shapes differ: {tuple(true.shape)} and {tuple(model.shape)}.{hint}")
    return _mean(divergences(*_without_padding(mask, true, model)))


def creativity(logits: Array, mask: Array = None) -> Array:
    """The mean normalised entropy, from 0 (certain) to 1 (uniform), over the positions where `mask` is true.

    >>> creativity([0.0, 0.0, -np.inf])
    1.0
    """
    return _mean(normalised_entropies(*_without_padding(mask, as_logits(logits))))


def _without_padding(mask: Array, *logits: Array) -> list[Array]:
    """Log-probabilities, with one row for each position that counts."""
    first, xp = logits[0], library_of(*logits)
    kept = (first != -math.inf).any(axis=-1)
    if mask is not None:
        mask = xp.asarray(mask, device=first.device) != 0
        if mask.shape != kept.shape:
            raise LoopwrightError(f"The mask needs the shape {tuple(kept.shape)}; got {tuple(mask.shape)}.")
        kept = kept & mask
    if not kept.any():
        raise LoopwrightError("There is nothing to measure: every position is padding.")
    rows = [one[kept] for one in logits]
    for one in rows:
        check_logits(one)
    return [log_softmax(one) for one in rows]


def _mean(values: Array) -> Array:
    return float(values.mean(dtype=float)) if library_of(values) is np else values.mean()
