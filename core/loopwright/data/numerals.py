"""Numbers as people write them: with a decimal point or comma, and perhaps with their thousands set apart."""

import contextlib
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_GAPS = " \u00a0\u202f\u2009'’"


class Notation:
    def __init__(self, mark: str, grouping: str) -> None:
        whole = rf"\d+|[1-9]\d{{0,2}}(?:[{grouping}{_GAPS}]\d{{3}})+"
        self._form = re.compile(rf"[-+−]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+−]?\d+)?")
        self._mark, self._ungrouped = mark, re.compile(rf"[-+0-9eE{mark} ]*")
        self._plain = str.maketrans({mark: ".", "−": "-"} | dict.fromkeys(grouping + _GAPS))

    def read(self, text: str) -> float | None:
        # A bare trailing comma separates; it does not end a number as the point in `1.` does.
        return float(text.translate(self._plain)) if self._form.fullmatch(text) and text[-1] != "," else None

    def read_all(self, texts: Sequence[str]) -> NDArray[np.float64] | None:
        """As `read` gives them, but many times sooner. None unless all are written as a program would write them."""
        joined = " ".join([*texts, ""])
        if self._ungrouped.fullmatch(joined) and ", " not in joined and joined.count(" ") == len(texts):
            with contextlib.suppress(ValueError):
                plain = texts if self._mark == "." else (text.replace(self._mark, ".") for text in texts)
                return np.fromiter(map(float, plain), float, len(texts))
        return None


NOTATIONS = {"point": Notation(".", ","), "comma": Notation(",", ".")}


def is_number(text: str) -> bool:
    return any(notation.read(text) is not None for notation in NOTATIONS.values())
