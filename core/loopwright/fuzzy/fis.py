"""Reads and writes MATLAB's `.fis` files."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from loopwright.diagram.parameters import shorten
from loopwright.errors import LoopwrightError
from loopwright.files import write_atomically
from loopwright.fuzzy.rules import NO_RULE, TERMS
from loopwright.fuzzy.surface import UNIVERSE
from loopwright.fuzzy.system import GAINS, INPUTS, NAMES, FuzzySettings
from loopwright.fuzzy.terms import Term, mapped_numbers, terms_of, terms_text

MAX_BYTES = 2**20
_METHODS = {"Type": "mamdani", "AndMethod": "min", "ImpMethod": "min", "AggMethod": "max", "DefuzzMethod": "centroid"}
_TERM = re.compile(r"""['"].*['"]\s*:\s*['"]\s*(\w+)\s*['"]\s*,\s*(\[[^\[\]]*\])""")
_RULE = re.compile(r"([^,]*),([^(]*)\(([^)]*)\)\s*:(.*)")

Lines = list[tuple[int, str]]


@dataclass(frozen=True)
class Imported:
    values: dict[str, Any]
    """Parameters of a FuzzyPID block, or arguments of `optim.FuzzyPID`."""
    notes: list[str]
    """Where the file had to be interpreted."""


def read_fis(path: Path | str) -> Imported:
    """A Mamdani system of two inputs and up to three outputs, with each range laid onto [−1, 1]."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise LoopwrightError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES // 2**20} MB.")
        # MATLAB writes names in the system's own encoding. All that matters here is ASCII.
        return _interpret(_sections(content.decode("utf-8-sig", "replace")))
    except ValueError as error:
        raise LoopwrightError(f"{path}: {error}") from None


def write_fis(system: FuzzySettings, path: Path) -> None:
    """The inputs span [−φ, φ], and the outputs [−1, 1]."""
    tables = [system.table(gain) for gain in GAINS]
    rules = [
        f"{row + 1} {column + 1}, {' '.join(map(str, outputs))} (1) : 1"
        for row, column in np.ndindex(len(TERMS), len(TERMS))
        if any(outputs := [(NO_RULE, *TERMS).index(table[row][column]) for table in tables])
    ]
    methods = [f"{key}='{value}'" for key, value in _METHODS.items()]
    lines = ["[System]", "Name='FuzzyPID'", methods[0], "Version=2.0", "NumInputs=2", "NumOutputs=3"]
    lines += [f"NumRules={len(rules)}", methods[1], "OrMethod='max'", *methods[2:]]
    for side, variables, reach in (("Input", INPUTS, system.phi), ("Output", GAINS, 1.0)):
        for number, variable in enumerate(variables, 1):
            lines += ["", f"[{side}{number}]", f"Name='{variable}'", f"Range=[{-reach!r} {reach!r}]", "NumMFs=7"]
            for index, (name, term) in enumerate(zip(TERMS, system.terms(variable), strict=True), 1):
                numbers = " ".join(f"{number:.15g}" for number in mapped_numbers(term.kind, term.numbers, reach))
                lines.append(f"MF{index}='{name}':'{term.kind}',[{numbers}]")
    write_atomically(path, "\n".join([*lines, "", "[Rules]", *rules, ""]).encode())


def _sections(text: str) -> dict[str, Lines]:
    if "\0" in text:
        raise ValueError("it is not UTF-8 or ASCII text. Save it as that.")
    sections: dict[str, Lines] = {}
    lines: Lines | None = None
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text.rstrip("\x1a"))), 1):
        if heading := re.fullmatch(r"\[([\w ]{1,40})\]", line):
            if (name := heading[1].replace(" ", "").lower()) in sections:
                raise ValueError(f"line {number}: the section {line} stands twice.")
            lines = sections[name] = []
        elif line and line[0] not in "%#":
            if lines is None:
                raise ValueError(f"it is not a .fis file: line {number} should be [System], not {shorten(line)}.")
            lines.append((number, line))
    return sections


class _Section:
    def __init__(self, sections: dict[str, Lines], name: str) -> None:
        if name.lower() not in sections:
            raise ValueError(f"it has no section [{name}].")
        self.name = name
        self.entries: dict[str, tuple[int, str]] = {}
        for number, line in sections.pop(name.lower()):
            key, equals, value = map(str.strip, line.partition("="))
            if not equals:
                raise ValueError(f"line {number}: {shorten(line)} should have the form KEY=VALUE.")
            if self.entries.setdefault(key.lower(), (number, value))[0] != number:
                raise ValueError(f"line {number}: {shorten(key)} stands twice in [{name}].")

    def entry(self, key: str) -> tuple[int, str]:
        if key.lower() not in self.entries:
            raise ValueError(f"[{self.name}] has no {key}.")
        return self.entries[key.lower()]

    def word(self, key: str) -> str:
        return self.entry(key)[1].strip("'\" ")

    def count(self, key: str, allowed: range, supported: str) -> int:
        line, text = self.entry(key)
        (count,) = _numbers(line, text, 1)
        if not count.is_integer() or int(count) not in allowed:
            raise ValueError(f"line {line}: {key}={count:g} is not supported. {supported}")
        return int(count)


def _numbers(line: int, text: str, count: int | None = None) -> list[float]:
    try:
        numbers = [float(word) for word in text.strip().removeprefix("[").removesuffix("]").replace(",", " ").split()]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)) or count not in (None, len(numbers)):
        wanted = "numbers" if count is None else "one number" if count == 1 else f"{count} numbers"
        raise ValueError(f"line {line}: {shorten(text.strip())} should be {wanted}.")
    return numbers


class _Variable:
    """Its terms from left to right in the middle of the seven slots. `slots` says where each of the file's went."""

    def __init__(self, section: _Section) -> None:
        self.name = section.word("Name")
        line, text = section.entry("Range")
        self.low, self.high = _numbers(line, text, 2)
        if not 1e-100 < self.high - self.low < 1e100:
            raise ValueError(f"line {line}: the range {shorten(text)} should rise.")
        count = section.count("NumMFs", range(1, len(TERMS) + 1), "A variable has up to 7 terms.")
        if (listed := sum(key.startswith("mf") for key in section.entries)) != count:
            raise ValueError(f"[{section.name}] lists {listed} terms, but NumMFs is {count}.")
        found = [self._term(*section.entry(f"MF{number + 1}")) for number in range(count)]
        # Seven terms under our own names keep them, even where they were dragged past each other.
        names = [section.entry(f"MF{number + 1}")[1][1:3].upper() for number in range(count)]
        places = [TERMS.index(name) for name in names] if sorted(names) == sorted(TERMS) else list(map(_weight, found))
        self.slots = ((len(TERMS) - count) // 2 + np.argsort(np.argsort(places, kind="stable"))).tolist()
        self.terms = list(terms_of("", "triangle"))
        for slot, term in zip(self.slots, found, strict=True):
            self.terms[slot] = term

    def _term(self, line: int, text: str) -> Term:
        if not (match := _TERM.fullmatch(text[:1000])) or len(text) > 1000:
            raise ValueError(f"line {line}: {shorten(text)} should look like 'NB':'trimf',[-2 -1 0].")
        kind, numbers = match[1].lower(), _numbers(line, match[2])
        scale = 2 / (self.high - self.low)
        try:
            return Term(kind, mapped_numbers(kind, numbers, scale, -(self.low + self.high) / 2 * scale))
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None

    def slot(self, line: int, index: float) -> int:
        if index < 0:
            raise ValueError(f"line {line}: a rule with NOT is not supported.")
        if not index.is_integer() or index > len(self.slots):
            raise ValueError(f"line {line}: {shorten(self.name)} has no term {index:g}.")
        return int(self.slots[int(index) - 1])


def _weight(term: Term) -> float:
    """Where a term's area lies."""
    degrees = term.degrees(UNIVERSE)
    return float(degrees @ UNIVERSE / degrees.sum()) if degrees.any() else term.middle


def _interpret(sections: dict[str, Lines]) -> Imported:
    system = _Section(sections, "System")
    for key, supported in _METHODS.items():
        if system.word(key).lower() != supported:
            raise ValueError(
                f"line {system.entry(key)[0]}: {key} {shorten(system.word(key))} is not supported, only '{supported}'."
            )
    system.count("NumInputs", range(2, 3), "FuzzyPID has two inputs, e and ec.")
    output_count = system.count("NumOutputs", range(1, 4), "FuzzyPID has up to three outputs, for Kp, Ki and Kd.")
    inputs = [_Variable(_Section(sections, f"Input{number + 1}")) for number in range(2)]
    outputs = [_Variable(_Section(sections, f"Output{number + 1}")) for number in range(output_count)]
    rules = sections.pop("rules", [])
    if sections:
        raise ValueError(f"the section [{next(iter(sections))}] is not supported, or not counted in [System].")
    if (count := system.count("NumRules", range(MAX_BYTES), "It should be a count.")) != len(rules):
        raise ValueError(f"it lists {len(rules)} rules, but NumRules is {count}.")

    gains = _gains_of(outputs)
    tables = {gain: [[NO_RULE] * len(TERMS) for _ in TERMS] for gain in GAINS}
    for line, text in rules:
        (row, column), results = _rule(line, text, inputs, outputs)
        for gain, term in zip(gains, results, strict=True):
            if term != NO_RULE:
                if tables[gain][row][column] not in (NO_RULE, term):
                    raise ValueError(f"line {line}: two rules for one pair of terms are not supported.")
                tables[gain][row][column] = term

    variables = dict(zip([*INPUTS, *gains], inputs + outputs, strict=True))
    values: dict[str, Any] = {f"{gain}_rules": tuple(map(" ".join, table)) for gain, table in tables.items()}
    values |= {f"{name}_terms": terms_text(variables[name].terms) if name in variables else "" for name in NAMES}
    notes = [
        f"{shorten(variable.name)} became {NAMES[name]}."
        for name, variable in variables.items()
        if not variable.name.lower().endswith(name)
    ]
    notes += [
        f"The middle of {shorten(variable.name)}, [{variable.low:g} {variable.high:g}], became 0."
        for variable in variables.values()
        if variable.low != -variable.high
    ]
    if missing := [NAMES[gain] for gain in GAINS if gain not in gains]:
        notes.append(f"There are no rules for {' or '.join(missing)}.")
    if len({abs(end) for one in inputs for end in (one.low, one.high)}) == 1 and 1e-6 <= inputs[0].high <= 1e6:
        values["phi"] = inputs[0].high
        notes.append(f"φ is the inputs' range, {inputs[0].high:g} times their RMS.")
    else:
        notes.append("Each input's range became [−φ, φ].")
    FuzzySettings.checked(values)
    return Imported(values, notes)


def _gains_of(outputs: list[_Variable]) -> list[str]:
    """By their names if those say so, and otherwise in order."""
    named = [next((gain for gain in GAINS if gain in one.name.lower()), "") for one in outputs]
    return named if all(named) and len(set(named)) == len(named) else list(GAINS[: len(outputs)])


def _rule(line: int, text: str, inputs: list[_Variable], outputs: list[_Variable]) -> tuple[list[int], list[str]]:
    if not (match := _RULE.fullmatch(text)):
        raise ValueError(f"line {line}: the rule {shorten(text)} should look like 1 2, 7 (1) : 1.")
    counts = len(inputs), len(outputs), 1, 1
    given, results, (weight,), (joint,) = (_numbers(line, *pair) for pair in zip(match.groups(), counts, strict=True))
    unsupported = {"a weight other than 1": weight != 1, "OR": joint != 1, "only one input": 0 in given}
    for feature, found in unsupported.items():
        if found:
            raise ValueError(f"line {line}: a rule with {feature} is not supported.")
    cell = [variable.slot(line, index) for variable, index in zip(inputs, given, strict=True)]
    return cell, [
        TERMS[one.slot(line, index)] if index else NO_RULE for one, index in zip(outputs, results, strict=True)
    ]
