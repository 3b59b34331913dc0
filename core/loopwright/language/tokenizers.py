"""Text to tokens and back."""

import re
from collections.abc import Iterable, Sequence

from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError
from loopwright.language.facts import FULL_STOP

UNKNOWN = "\N{REPLACEMENT CHARACTER}"
DOCUMENT_BREAK = "\n\n"


class Tokenizer:
    def __init__(self, vocabulary: dict[str, int], separator: int, unknown: int | None = None) -> None:
        self.vocabulary, self.size = vocabulary, max(vocabulary.values()) + 1
        self.separator = separator
        """Leads every document, and ends it."""
        self.unknown = unknown

    def encode(self, text: str) -> list[int]:
        raise NotImplementedError

    def decode(self, tokens: Sequence[int]) -> str:
        raise NotImplementedError

    def spell(self, token: int) -> str:
        """One token on its own."""
        return self.decode([token])

    def stream(self, documents: Iterable[str]) -> list[int]:
        """All of them, with one separator before, between and after."""
        tokens = [self.separator]
        for document in documents:
            tokens += self.encode(document)
            if tokens[-1] != self.separator:
                tokens.append(self.separator)
        return tokens


class Characters(Tokenizer):
    """One token for each character of the given texts, and one for all others."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._symbols = [DOCUMENT_BREAK, UNKNOWN, *sorted(set().union(*texts) - {UNKNOWN})]
        super().__init__({symbol: index for index, symbol in enumerate(self._symbols)}, separator=0, unknown=1)

    def encode(self, text: str) -> list[int]:
        return [self.vocabulary.get(character, 1) for character in text]

    def decode(self, tokens: Sequence[int]) -> str:
        return "".join(self._symbols[token] for token in tokens)


class Words(Tokenizer):
    """The words of the world of facts, where each sentence is a document."""

    def __init__(self, words: list[str]) -> None:
        self._symbols = [word if word == FULL_STOP else f" {word}" for word in words]
        super().__init__({word: index for index, word in enumerate(words)}, words.index(FULL_STOP))

    def encode(self, text: str) -> list[int]:
        try:
            return [self.vocabulary[word] for word in re.findall(r"\w+|\S", text)]
        except KeyError as error:
            raise LoopwrightError(
                f"This model's tokenizer has only the words of the world of facts, and {shorten(error.args[0])} is "
                "not one of them. Its sentences are like 'Ada lives in France.'"
            ) from None

    def decode(self, tokens: Sequence[int]) -> str:
        return "".join(self._symbols[token] for token in tokens)


class Speller:
    """The text that each token adds. A character that spans several tokens goes to the last of them."""

    LONGEST_CHARACTER = 4  # bytes, and so tokens

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._before: list[int] = []  # some tokenizers drop the space that opens a text
        self._pending: list[int] = []

    def add(self, token: int) -> str:
        self._pending.append(token)
        decode = self._tokenizer.decode
        text = decode(self._before + self._pending)[len(decode(self._before)) :]
        if text.endswith(UNKNOWN) and token != self._tokenizer.unknown and len(self._pending) < self.LONGEST_CHARACTER:
            return ""
        self._before, self._pending = self._pending, []
        return text
