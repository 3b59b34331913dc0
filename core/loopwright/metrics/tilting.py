"""α without retraining: the q that minimises J = (1 − α)·KL(p ‖ q) − α·entropy(q)/ln|V| for a given p.

qᵢ = a·pᵢ / ω(ln(a·pᵢ) + c),   a = (1 − α)·ln|V|/α,   c such that Σq = 1,   ω the Wright omega function
"""

import numpy as np

from loopwright.metrics.distributions import Array, as_logits, check_logits, library_of, log_softmax
from loopwright.metrics.levels import DEPTH, Doubles, Levels
from loopwright.metrics.tradeoff import check_alpha

LEVELS = 2048  # larger vocabularies are solved on this many levels, to about 1e-5 in log-probability
NEGLIGIBLE_ALPHA = 1e-100  # much further down, a overflows
CACHED_ELEMENTS = 8192  # rows are solved in groups that stay in the processor's cache


def tilt(logits: Array, alpha: float) -> Array:
    """The log-probabilities that minimise J: the softmax at α = 0, and uniform at α = 1. Masked tokens stay masked.

    Half precision comes back as single precision. No gradient flows through.

    >>> np.exp(tilt(np.log([0.7, 0.2, 0.07, 0.03]), 0.5)).round(3)
    array([0.507, 0.239, 0.145, 0.109])
    """
    check_alpha(alpha)
    logits, xp = as_logits(logits), library_of(logits)
    given = logits if xp is np else logits.detach().cpu().numpy()
    check_logits(given)
    rows = given.reshape(-1, given.shape[-1])
    tilted = np.full(rows.shape, -np.inf, rows.dtype)
    live = rows > -np.inf
    if alpha < NEGLIGIBLE_ALPHA:
        tilted[:] = log_softmax(rows.astype(float))
    elif rows.shape[1] > LEVELS:
        for row, tokens, result in zip(rows, live, tilted, strict=True):
            if tokens.any():
                kept = slice(None) if tokens.all() else tokens
                result[kept] = _tilt_large(row[kept].astype(float), alpha)
    elif (used := live.any(axis=1)).any():
        solved = tilt_counted(np.where(live, log_softmax(rows.astype(float)), 0)[used], live[used] * 1.0, alpha)
        tilted[live] = solved[live[used]]
    tilted = tilted.reshape(given.shape)
    return tilted if xp is np else xp.from_numpy(tilted).to(logits.device)


def tilt_counted(log_p: Doubles, counts: Doubles, alpha: float) -> Doubles:
    """Tilts rows of finite log-probabilities, in which each entry stands for `counts` tokens."""
    if alpha < NEGLIGIBLE_ALPHA:
        return log_p
    size = max(CACHED_ELEMENTS // log_p.shape[1], 1)
    groups = (slice(start, start + size) for start in range(0, len(log_p), size))
    return np.concatenate([_solve(log_p[group], counts[group], alpha)[0] for group in groups])


class TiltLogitsProcessor:
    """Tilts each step of transformers' `generate`. Pass `top_k=0`, or its default of 50 cuts the lifted tail off.

    model.generate(**inputs, do_sample=True, top_k=0, logits_processor=[TiltLogitsProcessor(0.3)])
    """

    def __init__(self, alpha: float) -> None:
        check_alpha(alpha)
        self.alpha = alpha

    def __call__(self, input_ids: Array, scores: Array) -> Array:
        return tilt(scores, self.alpha).to(scores.dtype)


def _tilt_large(logits: Doubles, alpha: float) -> Doubles:
    logits -= logits.max()
    levels = Levels(logits, LEVELS)
    counts = levels.gather()
    log_total = np.log(counts @ np.exp(levels.logits))
    solved, log_a, c = _solve(levels.logits[None] - log_total, counts[None], alpha)
    log_q = levels.spread(solved[0])
    if (deep := logits < -DEPTH).any():
        log_q[deep] = _minimiser(logits[deep] - log_total + log_a[0], c[0])[0]
    log_q -= np.log(np.exp(log_q).sum())
    return log_q


def _solve(log_p: Doubles, counts: Doubles, alpha: float) -> tuple[Doubles, Doubles, Doubles]:
    """ln q, with each row's ln a and c."""
    a = np.maximum((1 - alpha) / alpha * np.log(counts.sum(axis=1, keepdims=True)), 1e-300)
    log_a = np.log(a)
    log_ap = log_a + log_p
    # At the root c = a + entropy(q) ≥ a + entropy(p). ln Σq is convex and falls with c, so from this bound
    # Newton's method rises to the root and cannot overshoot.
    c = a - (counts * np.exp(log_p) * log_p).sum(axis=1, keepdims=True)
    while True:
        log_q, omega = _minimiser(log_ap, c)
        mass = counts * np.exp(log_q)
        total = mass.sum(axis=1, keepdims=True)
        excess = np.log(total)
        if not (np.abs(excess) > 1e-9).any():
            return log_q - excess, log_a, c
        c = c + excess * total / (mass / (1 + omega)).sum(axis=1, keepdims=True)


def _minimiser(log_ap: Doubles, c: Doubles) -> tuple[Doubles, Doubles]:
    """ln q and ω. Of its two forms, ω − c cancels when ω is large and ln(a·p/ω) when it is small."""
    omega = wright_omega(log_ap + c)
    return np.where(omega < 1, omega - c, log_ap - np.log(omega)), omega


def wright_omega(z: Doubles) -> Doubles:
    """The ω with ω + ln ω = z, in vector instructions, which SciPy's lacks. It stops falling at 4e-18."""
    z = np.maximum(z, -40)
    softplus = np.maximum(z, np.log1p(np.exp(np.minimum(z, 40))))
    omega: Doubles = softplus * (1 - np.log1p(softplus) / (2 + softplus))  # Winitzki's guess, good to 2%
    z += 1
    for _ in range(3):
        omega *= (z - np.log(omega)) / (1 + omega)
    return omega
