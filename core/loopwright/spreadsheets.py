"""Keeps text in a CSV file from passing for a formula."""

import re

# Some spreadsheets begin a new cell at a semicolon or a tab.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"-[0-9.]+(e[+-]?[0-9]+)?")


def plain(text: str) -> str:
    """An apostrophe makes a spreadsheet take what follows as text."""
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub(r"\1'", text)
