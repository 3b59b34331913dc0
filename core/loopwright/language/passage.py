"""Tokens with their figures, as plain data."""

import dataclasses
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from loopwright.language.facts import Verdict


@dataclass(frozen=True)
class Token:
    text: str
    """What it adds to the passage. Empty for all but the last token of a character."""
    surprise: float
    """−ln q of this token, in nats. Its mean over a text is the cross-entropy."""
    creativity: float
    """The entropy of q over ln|V|."""
    kl: float | None
    """KL(truth ‖ q) in nats. None for plain text, and once a sentence of the world of facts has turned false."""
    shift: float
    """KL(model ‖ q) in nats: how far α has moved the model's own distribution."""
    alternatives: tuple[tuple[str, float], ...]
    """The likeliest tokens, with their probabilities under q."""
    in_prompt: bool = False
    verdict: Verdict | None = None
    """On the last token of each sentence of the world of facts. It covers the tokens since the last verdict."""

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        alternatives = tuple((text, chance) for text, chance in values["alternatives"])
        verdict = values["verdict"] and Verdict(values["verdict"])
        return cls(**{**values, "alternatives": alternatives, "verdict": verdict})

    @property
    def probability(self) -> float:
        return math.exp(-self.surprise)


def text_of(tokens: Iterable[Token]) -> str:
    return "".join(token.text for token in tokens).strip()


def sentences(tokens: Iterable[Token]) -> list[tuple[list[Token], Verdict | None]]:
    """The tokens in runs that each end with a verdict. What follows the last verdict has none."""
    runs: list[list[Token]] = [[]]
    for token in tokens:
        runs[-1].append(token)
        if token.verdict:
            runs.append([])
    return [(run, run[-1].verdict) for run in runs if run]


def pack_passage(tokens: Iterable[Token]) -> dict[str, NDArray[Any]]:
    """As a run folder stores samples."""
    return {"passage": np.frombuffer(json.dumps([token.as_dict() for token in tokens]).encode(), np.uint8)}


def unpack_passage(arrays: Mapping[str, NDArray[Any]]) -> list[Token]:
    return [Token.from_dict(values) for values in json.loads(arrays["passage"].tobytes())]
