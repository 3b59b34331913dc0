"""Tables of 49 rules: "if e is the row's term and ec is the column's, ΔK is the entry"."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from loopwright.diagram.parameters import shorten

TERMS = ("NB", "NM", "NS", "ZO", "PS", "PM", "PB")
NO_RULE = "--"


def _split_rows(table: Any) -> Any:
    return [row for row in re.split(r"[;\n]", table) if row.strip()] if isinstance(table, str) else table


def _check_table(rows: tuple[str, ...]) -> tuple[str, ...]:
    if len(rows) != len(TERMS):
        raise ValueError(f"a rule table has 7 rows, not {len(rows)}.")
    table = [row.upper().replace(",", " ").split() for row in rows]
    for number, row in enumerate(table, 1):
        if len(row) != len(TERMS):
            raise ValueError(f"row {number} has {len(row)} entries, not 7.")
        if unknown := set(row) - {*TERMS, NO_RULE}:
            raise ValueError(f"row {number} has {shorten(min(unknown))}; use {', '.join(TERMS)} or {NO_RULE}.")
    return tuple(" ".join(row) for row in table)


RuleTable = Annotated[tuple[str, ...], BeforeValidator(_split_rows), AfterValidator(_check_table)]

# A weight's sign is arbitrary, so each table is the same at (e, ec) and (−e, −ec).

# Push harder on an error that is large or growing, and ease off on one that is shrinking.
KP = (
    "PB PB PM PM PS ZO ZO",
    "PB PM PM PS ZO ZO NS",
    "PM PS PS ZO NS NS NM",
    "NS NS ZO ZO ZO NS NS",
    "NM NS NS ZO PS PS PM",
    "NS ZO ZO PS PM PM PB",
    "ZO ZO PS PM PM PB PB",
)
# Integrate an error that is small and steady. A large or fast one would wind the sum up.
KI = (
    "NB NB NM NM NM NB NB",
    "NB NM NS NS NS NM NB",
    "NM NS ZO PS ZO NS NM",
    "NS ZO PS PM PS ZO NS",
    "NM NS ZO PS ZO NS NM",
    "NB NM NS NS NS NM NB",
    "NB NB NM NM NM NB NB",
)
# Brake an error that is rushing toward zero. Around zero the change is mostly noise.
KD = (
    "NS NS ZO ZO PS PM PB",
    "NS NS ZO ZO PS PM PM",
    "NS NS NS ZO PS PS PM",
    "ZO ZO NS NS NS ZO ZO",
    "PM PS PS ZO NS NS NS",
    "PM PM PS ZO ZO NS NS",
    "PB PM PS ZO ZO NS NS",
)
