"""Scores documents token by token, in memory that does not depend on their length."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import torch

from loopwright.errors import LoopwrightError
from loopwright.language.annotation import Annotator
from loopwright.language.documents import Document
from loopwright.language.network import LanguageModel
from loopwright.language.passage import Token
from loopwright.language.scores import Row, Score, csv_rows, token_row
from loopwright.metrics.tilting import tilt
from loopwright.progress import Progress, silent

ROWS = 16  # positions annotated at once: with a large vocabulary, more would leave the processor's cache


def score_documents(
    model: LanguageModel,
    documents: Iterable[Document],
    alpha: float = 0,
    progress: Progress = silent,
    *,
    documents_csv: Path | None = None,
    tokens_csv: Path | None = None,
    on_token: Callable[[str, Token], None] = lambda document, token: None,
    on_document: Callable[[Row], None] = lambda row: None,
) -> Row:
    """The row of all documents together. Nothing else is kept: the rest goes to the files and the listeners."""
    if documents_csv and tokens_csv and documents_csv.resolve() == tokens_csv.resolve():
        raise LoopwrightError(f"The scores of documents and of tokens cannot both go to {tokens_csv}.")
    total = Score("all")
    with csv_rows(documents_csv) as write_document, csv_rows(tokens_csv) as write_token:
        for name, pieces, share_read in documents:
            score = Score(name)
            for position, token in enumerate(score_tokens(model, pieces, alpha), 1):
                progress("Scoring", share_read())
                score.add(token)
                total.add(token)
                write_token(token_row(name, position, token))
                on_token(name, token)
            write_document(score.row())
            on_document(score.row())
    return total.row()


@torch.no_grad()
def score_tokens(model: LanguageModel, pieces: Iterable[str], alpha: float = 0) -> Iterator[Token]:
    annotator = Annotator(model)
    for window, fresh in _windows(model, itertools.chain.from_iterable(map(model.tokenizer.encode, pieces))):
        inputs = model.tensor([window[:-1]])
        logits, truth = model.network(inputs)[0], model.true_logits(inputs)
        for start in range(len(logits) - fresh, len(logits), ROWS):
            rows = slice(start, start + ROWS)
            true_rows = None if truth is None else truth[0, rows]
            yield from annotator.annotate(window[1:][rows], logits[rows], tilt(logits[rows], alpha), true_rows)


def _windows(model: LanguageModel, tokens: Iterable[int]) -> Iterator[tuple[list[int], int]]:
    """Overlapping stretches, each with how many of its last tokens no earlier one has scored."""
    separator = model.tokenizer.separator
    window, fresh = [separator], 0
    for token in tokens:
        window.append(token)
        fresh += 1
        if token == separator or len(window) > model.context:
            yield window, fresh
            window, fresh = model.carry_over(window), 0
    if fresh:
        yield window, fresh
