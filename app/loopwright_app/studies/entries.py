"""The texts of the study's form, to and from its settings."""

import contextlib
import json
import math
from collections.abc import Mapping, Sequence

from loopwright.diagram.parameters import format_value, shorten
from loopwright.errors import LoopwrightError
from loopwright.project.variations import split_values


def read_list(text: str) -> list[object]:
    """A semicolon anywhere makes it the only separator, so that a value may itself be a list."""
    return [_read_value(part) for part in split_values(text, lists=";" in text)]


def _read_value(text: str) -> object:
    with contextlib.suppress(ValueError, RecursionError):
        value = json.loads(text)
        if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            return value
    return text  # the parameter reads it, or says what is wrong with it


def write_list(values: Sequence[object]) -> str:
    texts = [json.dumps(value) if value is None or isinstance(value, bool) else format_value(value) for value in values]
    if any("," in text or " " in text for text in texts):
        return "; ".join(texts) + ";" * (len(texts) == 1)
    return ", ".join(texts)


def read_values(text: str) -> dict[str, list[object]]:
    values: dict[str, list[object]] = {}
    for line in filter(str.strip, text.splitlines()):
        key, equals, listed = (part.strip() for part in line.partition("="))
        if not (key and equals):
            raise LoopwrightError(f"{shorten(line.strip())} should have the form pid.kd = 10, 100.")
        if key in values:
            raise LoopwrightError(f"{shorten(key)} stands twice.")
        if not (found := read_list(listed)):
            raise LoopwrightError(f"{shorten(key)} has no values yet.")
        values[key] = found
    return values


def write_values(values: Mapping[str, Sequence[object]]) -> str:
    return "\n".join(f"{key} = {write_list(each)}" for key, each in values.items())
