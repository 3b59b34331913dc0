"""Reads text and JSON Lines files as documents, in pieces, so that no file need fit in memory."""

import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

from loopwright.diagram.parameters import shorten, suggest
from loopwright.errors import LoopwrightError

Split = Literal["file", "paragraph", "line"]

JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (".txt", ".md", *JSON_LINES)
PIECE = 8192  # characters
_LAST_WORD_END = re.compile(r".*\S(?= \S)", re.DOTALL)


class Document(NamedTuple):
    name: str
    pieces: Iterator[str]
    """Cut between words, where tokenizers cut too. Read them before asking for the next document."""
    share_read: Callable[[], float]
    """How far the reading of its file has come."""


def read_documents(paths: Iterable[Path], split: Split = "file", field: str = "text") -> Iterator[Document]:
    """`split` divides plain text, and `field` holds the text of each JSON line. A folder stands for its text files."""
    for file in itertools.chain.from_iterable(map(_files_at, paths)):
        try:
            text = file.open(encoding="utf-8-sig")
        except OSError as error:
            raise LoopwrightError(f"Cannot read {file}: {error.strerror}.") from None
        with text:
            is_json = file.suffix.lower() in JSON_LINES
            lines = _Lines(text, str(file), file.stat().st_size, -1 if is_json else PIECE)
            yield from _named(_records(lines, field) if is_json else _divide(lines, split), file.name, lines)


def documents_in(text: str, split: Split = "file") -> Iterator[Document]:
    """Of text that was typed or pasted."""
    lines = _Lines(io.StringIO(text, newline=None), "The text", len(text), PIECE)
    return _named(_divide(lines, split), "text", lines)


@dataclass
class _Lines:
    text: TextIO
    source: str
    size: int
    limit: int  # a longer line comes in parts
    characters_read: int = 0

    def __iter__(self) -> Iterator[str]:
        advice = "Save it again with the encoding UTF-8."
        try:
            while line := self.text.readline(self.limit):
                if "\0" in line:
                    raise LoopwrightError(f"{self.source} is not UTF-8 text: it has NUL bytes, like UTF-16. {advice}")
                self.characters_read += len(line)
                yield line
        except UnicodeDecodeError:
            raise LoopwrightError(f"{self.source} is not UTF-8 text. {advice}") from None

    def share_read(self) -> float:
        return self.characters_read / max(self.size, self.characters_read)


def _named(documents: Iterable[tuple[int, Iterable[str]]], name: str, lines: _Lines) -> Iterator[Document]:
    empty = True
    for line, text in documents:
        pieces = in_pieces(text)
        if first := next(pieces, None):
            empty = False
            yield Document(f"{name}:{line}" if line else name, itertools.chain([first], pieces), lines.share_read)
    if empty:
        raise LoopwrightError(f"{lines.source} is empty: it holds no text.")


def in_pieces(parts: Iterable[str]) -> Iterator[str]:
    """The same text without the white space around it, in pieces of a bounded size."""
    held, begun = "", False
    for part in parts:
        for start in range(0, len(part), PIECE):
            held += part[start : start + PIECE]
            held = held if begun else held.lstrip()
            begun |= bool(held)
            if len(held) >= PIECE:
                words = _LAST_WORD_END.match(held)
                cut = words.end() if words else len(held.rstrip()) or len(held)
                yield held[:cut]
                held = held[cut:]
    if held := held.rstrip():
        yield held


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in SUFFIXES and file.is_file())
    if not files:
        raise LoopwrightError(f"The folder {path} holds no {', '.join(SUFFIXES)} file.")
    return files


def _divide(lines: _Lines, split: Split) -> Iterator[tuple[int, Iterable[str]]]:
    """Each document's first line and its text. A whole file has no line."""
    number, first, ended, blank = 0, 0, True, True

    def first_line(part: str) -> int:
        nonlocal number, first, ended, blank
        if ended:
            number += 1
            first = number if split == "line" or (split == "paragraph" and blank) else first
            blank = True
        ended, blank = part.endswith("\n"), blank and part.isspace()
        return first

    return itertools.groupby(lines, first_line)


def _records(lines: _Lines, field: str) -> Iterator[tuple[int, Iterable[str]]]:
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            try:
                yield number, [_text_of(json.loads(line), field)]
            except LoopwrightError as error:
                raise LoopwrightError(f"{lines.source}, line {number}: {error}") from None
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", "it cannot be read")
                raise LoopwrightError(f"{lines.source}, line {number}: not one whole JSON value ({reason}).") from None


def _text_of(record: object, field: str) -> str:
    if isinstance(record, dict):
        if field not in record:
            raise LoopwrightError(f"there is no field {shorten(field)}. {suggest(field, record)}")
        record = record[field]
    if not isinstance(record, str):
        raise LoopwrightError(f"expected an object with text in its field {shorten(field)}; got {shorten(record)}.")
    if re.search("[\ud800-\udfff]", record):
        raise LoopwrightError("its text holds half of a surrogate pair, which is no character.")
    return record
