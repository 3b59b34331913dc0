"""A study's table for a paper. It is plain ASCII, so any TeX engine compiles it with any font encoding."""

import re
import textwrap
import unicodedata

from loopwright.study.results import StudyResults
from loopwright.study.table import study_table

MOST_ROWS_ON_A_PAGE, LONGEST_NOTES, LONGEST_ENTRY = 40, 400, 80
_MATH = {
    "±": "pm",
    "×": "times",
    "·": "cdot",
    "∞": "infty",
    "≤": "leq",
    "≥": "geq",
    "≠": "neq",
    "≈": "approx",
    "→": "rightarrow",
    "←": "leftarrow",
    "√": "surd",
    "∑": "sum",
    "∂": "partial",
    "∇": "nabla",
    "‖": "|",
    "<": "mathord<",
    ">": "mathord>",
    "|": "vert",
    "−": "mathord-",
    "°": "mathord{^\\circ}",
    "ς": "varsigma",
}
_SPELT = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*-`'"},  # or they would pass for an option, or join in a ligature
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",
    "–": "{--}",
    "—": "{---}",
    "‘": "{`}",
    "’": "{'}",
    "“": "{``}",
    "”": "{''}",
    **dict(zip("ßæÆœŒøØłŁı", (f"{{\\{name}}}" for name in "ss ae AE oe OE o O l L i".split()), strict=True)),  # noqa: SIM905
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),  # TeX has no names for these
    **{letter: f"\\ensuremath{{\\{name}}}" for letter, name in _MATH.items()},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_SHIFTS = {"<sub>": "textsubscript", "<super>": "textsuperscript"}
_POWER = re.compile(r"(?<=\d)e([+-]\d+)")


def escape(text: str) -> str:
    """A character that plain LaTeX has no glyph for is given by its number, as in [U+4E2D]."""
    return "".join(map(_spell, unicodedata.normalize("NFC", " ".join(text.split()))))


def _spell(letter: str) -> str:
    if letter in _SPELT or " " <= letter <= "~":
        return _SPELT.get(letter, letter)
    if "Α" <= letter <= "ω" and (greek := re.fullmatch(r"GREEK \w+ LETTER (\w+)", unicodedata.name(letter, ""))):
        name = greek[1].lower().replace("lamda", "lambda")
        return f"\\ensuremath{{\\{name.capitalize() if letter.isupper() else name}}}"
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if len(marks) == 1 and marks[0] in _ACCENTS and base.isascii() and base.isalpha():
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    if (plain := unicodedata.normalize("NFKC", letter)) != letter:
        shift, spelt = _SHIFTS.get(unicodedata.decomposition(letter).partition(" ")[0]), "".join(map(_spell, plain))
        return f"\\{shift}{{{spelt}}}" if shift else spelt
    return f"{{[}}U+{ord(letter):04X}{{]}}"


def _number(text: str) -> str:
    """Of digits and signs that this program wrote."""
    powers = _POWER.sub(lambda found: f"\\cdot10^{{{int(found[1])}}}", text)
    return "$" + powers.replace("±", r"\pm").replace("×", r"{\times}").replace(",", "{,}") + "$" if text else "--"


def _cut(text: str, letters: int) -> str:
    return escape(text if len(text) <= letters else f"{text[:letters]}…")


def _heading(title: str) -> str:
    """On two lines if it is long, since the headings would set the table's width."""
    lines = textwrap.wrap(title[:LONGEST_ENTRY], max(len(title) // 2 + 2, 12), break_long_words=False)
    return r"\shortstack[l]{" + r"\\".join(map(escape, lines)) + "}" if len(lines) > 1 else _cut(title, LONGEST_ENTRY)


def latex_table(results: StudyResults) -> str:
    """A float that shrinks to the width of the text or, if it has too many rows for a page, a longtable on its side."""
    columns, rows, entries = study_table(results)
    head = " & ".join(_heading(column.title) for column in columns) + r" \\"
    body = [
        " & ".join(
            _number(entry.text) if column.is_number else _cut(entry.text, LONGEST_ENTRY)
            for column, entry in zip(columns, line, strict=True)
        )
        + r" \\"
        for line in entries
    ]
    sides = "".join("r" if column.is_number else "l" for column in columns)
    about = r"Mean $\pm$ standard deviation over the seeds that did not diverge or fail."
    caption = f"\\caption{{{_cut(results.manifest.notes, LONGEST_NOTES)} {about}}}"
    if len(rows) > MOST_ROWS_ON_A_PAGE:
        lines = [
            r"% Needs \usepackage{booktabs,longtable,lscape}",
            rf"\begin{{landscape}}\tiny\setlength{{\tabcolsep}}{{2pt}}\begin{{longtable}}{{{sides}}}",
            *(caption + r" \\", r"\toprule", head, r"\midrule\endfirsthead"),
            *(r"\toprule", head, r"\midrule\endhead", r"\bottomrule\endfoot"),
            *body,
            r"\end{longtable}\end{landscape}",
        ]
    else:
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            *(r"\begin{table}", r"\centering\setlength{\tabcolsep}{4pt}", caption + r"\smallskip"),
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *(rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule"),
            *body,
            *(r"\bottomrule", r"\end{tabular}}", r"\end{table}"),
        ]
    return "\n".join([*lines, ""])
