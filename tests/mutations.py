"""Seeded damage to files."""

import re

ODD_VALUES = [None, True, -1, 0, 2, 10**400, 1e308, "", "x", "a\0b", "\ud800", "gan", [], {}, [[]], {"a": {}}]
_ODD_WORDS = [b"", b"0", b"-1", b"7", b"0.5", b"1e-320", b"1e308", b"1e999", b"NaN", b"9" * 30, b"x", b"\xff", b"\n"]


def places(value):
    """Each container within a JSON value, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def mutate_value(chance, value):
    container, key = chance.choice(places(value))
    if chance.random() < 0.8:
        container[key] = chance.choice(ODD_VALUES)
    else:
        del container[key]


def mutated_text(chance, content):
    """With one word replaced, one line dropped, doubled or moved, one byte changed, or the end cut off."""
    lines, place = content.splitlines(keepends=True), chance.randrange(len(content))
    match chance.randrange(8):
        case 0:
            return content[:place]
        case 1:
            return content[:place] + chance.randbytes(1) + content[place + 1 :]
        case 2 | 3:
            line = lines.pop(chance.randrange(len(lines)))
            for _ in range(chance.randrange(3)):
                lines.insert(chance.randrange(len(lines)), line)
            return b"".join(lines)
    start, end = chance.choice(list(re.finditer(rb"[\w.-]+", content))).span()
    return content[:start] + chance.choice(_ODD_WORDS) + content[end:]
