"""A small world of facts, in which every next-token probability is known and every sentence can be checked.

Each person has a country and a trade, and all else follows from those two. So a model can find true sentences that
it never saw, by generalising, as well as false ones.
"""

import functools
from collections.abc import Iterator, Sequence
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from loopwright.metrics.levels import Doubles

FULL_STOP = "."
CITIES = {
    "France": "Paris Lyon Nice Lille",
    "Japan": "Tokyo Osaka Kyoto Kobe",
    "Peru": "Lima Cusco Puno Piura",
    "Egypt": "Cairo Luxor Aswan Giza",
    "India": "Delhi Mumbai Pune Agra",
    "Canada": "Toronto Ottawa Calgary Halifax",
}
GOODS = {
    "baker": "bread cakes pies buns",
    "potter": "jugs bowls vases tiles",
    "tailor": "coats shirts gowns suits",
    "smith": "nails knives chains locks",
    "carpenter": "chairs tables doors shelves",
    "jeweller": "rings brooches bangles lockets",
}
_NAMES = (
    "Ada Ben Cleo Dev Eli Fay Gus Hana Ivo June Kai Lena Milo Nia Omar Pia Quinn Rosa "
    "Sami Tess Uma Vik Wren Xia Yuri Zoe Arlo Bea Cyrus Dara Emil Freya Gil Hugo Ines Jonas"
)
PEOPLE = _NAMES.split()
COUNTRY = {person: list(CITIES)[rank % 6] for rank, person in enumerate(PEOPLE)}
TRADE = {person: list(GOODS)[(rank + rank // 6) % 6] for rank, person in enumerate(PEOPLE)}


class Verdict(StrEnum):
    SEEN = "true, and seen in training"
    NEW = "true and new"
    FALSE = "false"
    MALFORMED = "not a sentence of this world"


def _true_of(person: str) -> dict[str, list[str]]:
    """For each relation, the words that complete it truly."""

    def sharing(trait: dict[str, str]) -> list[str]:
        return [other for other in PEOPLE if other != person and trait[other] == trait[person]]

    return {
        "lives in": [COUNTRY[person]],
        "is a": [TRADE[person]],
        "has a shop in": CITIES[COUNTRY[person]].split(),
        "makes": GOODS[TRADE[person]].split(),
        "lives near": sharing(COUNTRY),
        "works with": sharing(TRADE),
    }


def _zipf(count: int, skew: float) -> Doubles:
    weights = np.arange(1.0, count + 1) ** -skew
    return np.asarray(weights / weights.sum())


def _statements(skew: float) -> Iterator[tuple[tuple[str, ...], float]]:
    for person, fame in zip(PEOPLE, _zipf(len(PEOPLE), skew), strict=True):
        relations = _true_of(person)
        for relation, endings in relations.items():
            for ending, share in zip(endings, _zipf(len(endings), skew), strict=True):
                yield (person, *relation.split(), ending, FULL_STOP), fame * share / len(relations)


class World:
    """A sentence's tokens end in a full stop, and follow one. Its prefixes are numbered, from 0 for the empty one."""

    def __init__(self, skew: float, sentences: int, seed: int) -> None:
        """`skew` is the exponent of Zipf's law, for people and for endings. `sentences` are drawn to train on."""
        worded, chances = zip(*_statements(skew), strict=True)
        self.words: list[str] = sorted({word for statement in worded for word in statement})
        number = {word: index for index, word in enumerate(self.words)}
        self.statements = [tuple(number[word] for word in statement) for statement in worded]
        self.texts = np.array([" ".join(statement[:-1]) + FULL_STOP for statement in worded], object)
        self.chances = np.array(chances)
        self.longest = max(map(len, self.statements))
        self.drawn = np.random.default_rng(seed).choice(len(chances), sentences, p=self.chances)
        self.seen = np.isin(np.arange(len(chances)), self.drawn)
        self._index = {statement: index for index, statement in enumerate(self.statements)}

        self.prefixes: dict[tuple[int, ...], int] = {}
        steps = [
            (index, self.prefixes.setdefault(statement[:place], len(self.prefixes)), token)
            for index, statement in enumerate(self.statements)
            for place, token in enumerate(statement)
        ]
        self._step_statement, self._step_prefix, self._step_token = np.array(steps).T
        flow = np.zeros((len(self.prefixes), len(self.words)))
        np.add.at(flow, (self._step_prefix, self._step_token), self.chances[self._step_statement])
        self.prefix_shares: Doubles = flow.sum(axis=1) / flow.sum()
        """How often each prefix comes up, among all positions of an endless text."""
        self.next_token: Doubles = flow / flow.sum(axis=1, keepdims=True)

    def true_logits(self, tokens: Sequence[int]) -> Doubles:
        """After each token of one sentence, led by a full stop. Once it has turned false, the rows are padding."""
        logits = np.full((len(tokens), len(self.words)), -np.inf)
        for place, row in enumerate(logits):
            if (prefix := self.prefixes.get(tuple(tokens[1 : place + 1]))) is not None:
                np.log(self.next_token[prefix], out=row, where=self.next_token[prefix] > 0)
        return logits

    def check(self, sentence: Sequence[int]) -> Verdict:
        if (index := self._index.get(tuple(sentence))) is not None:
            return Verdict.SEEN if self.seen[index] else Verdict.NEW
        # Well formed: a person and a relation, ended in a way that is true of somebody.
        is_person = (sentence[0],) in self.prefixes
        return Verdict.FALSE if is_person and tuple(sentence[1:]) in self._predicates else Verdict.MALFORMED

    def rates(self, log_q: NDArray[np.floating]) -> dict[str, float]:
        """The exact shares of sentences that are not true, and true and new, of a sampler given at every prefix."""
        chances = np.exp(np.bincount(self._step_statement, log_q[self._step_prefix, self._step_token]))
        return {"false_statements": max(1 - chances.sum(), 0.0), "new_statements": chances[~self.seen].sum()}

    @functools.cached_property
    def _predicates(self) -> set[tuple[int, ...]]:
        return {statement[1:] for statement in self.statements}
