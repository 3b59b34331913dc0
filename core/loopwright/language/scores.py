"""Totals of scored tokens, and CSV files of both."""

import contextlib
import csv
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from loopwright.files import replacing
from loopwright.language.facts import Verdict
from loopwright.language.passage import Token
from loopwright.language.tokenizers import UNKNOWN
from loopwright.spreadsheets import plain

Row = dict[str, Any]


@dataclass
class Score:
    """Of one document, or of all."""

    document: str
    sums: Counter[str] = field(default_factory=Counter)

    def add(self, token: Token) -> None:
        sums: Any = self.sums
        sums["tokens"] += 1
        sums["surprise"] += token.surprise
        sums["creativity"] += token.creativity
        sums["unknown"] += token.text == UNKNOWN
        if token.kl is not None:
            sums["with_truth"] += 1
            sums["kl"] += token.kl
        if token.verdict:
            sums["checked"] += 1
            sums["false"] += token.verdict in (Verdict.FALSE, Verdict.MALFORMED)

    def row(self) -> Row:
        """Means for each token, in nats where they have a unit. What the source of truth cannot tell is None."""
        sums = self.sums
        return {
            "document": self.document,
            "tokens": sums["tokens"],
            "creativity": sums["creativity"] / max(sums["tokens"], 1),
            "cross_entropy": sums["surprise"] / max(sums["tokens"], 1),
            "kl": sums["kl"] / sums["with_truth"] if sums["with_truth"] else None,
            "false_sentences": sums["false"] if sums["checked"] else None,
            "unknown_tokens": sums["unknown"],
        }


def token_row(document: str, position: int, token: Token) -> Row:
    return {
        "document": document,
        "position": position,
        "token": token.text,
        "creativity": token.creativity,
        "cross_entropy": token.surprise,
        "kl": token.kl,
        "likeliest": token.alternatives[0][0],
        "verdict": token.verdict,
    }


@contextlib.contextmanager
def csv_rows(path: Path | None) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Takes rows one by one. The file appears once they have all come. Without a path they are dropped."""
    if path is None:
        yield lambda row: None
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    # Without the byte-order mark, Excel reads UTF-8 as the machine's old code page.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer, headed = csv.writer(file), False

        def write(row: Mapping[str, Any]) -> None:
            nonlocal headed
            if not headed:
                writer.writerow(row)
                headed = True
            writer.writerow(map(_cell, row.values()))

        yield write


def _cell(value: Any) -> Any:
    return plain(value) if isinstance(value, str) else f"{value:.6g}" if isinstance(value, float) else value
