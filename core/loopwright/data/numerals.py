"""Numbers as people write them: with a decimal point or comma, and perhaps with their thousands set apart."""

import re

_GAPS = " \u00a0\u202f\u2009'’"


class Notation:
    def __init__(self, mark: str, grouping: str) -> None:
        whole = rf"\d+|[1-9]\d{{0,2}}(?:[{grouping}{_GAPS}]\d{{3}})+"
        self._form = re.compile(rf"[-+−]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+−]?\d+)?")
        self._plain = str.maketrans({mark: ".", "−": "-"} | dict.fromkeys(grouping + _GAPS))

    def read(self, text: str) -> float | None:
        # A bare trailing comma separates; it does not end a number as the point in `1.` does.
        return float(text.translate(self._plain)) if self._form.fullmatch(text) and text[-1] != "," else None


NOTATIONS = {"point": Notation(".", ","), "comma": Notation(",", ".")}


def is_number(text: str) -> bool:
    return any(notation.read(text) is not None for notation in NOTATIONS.values())
