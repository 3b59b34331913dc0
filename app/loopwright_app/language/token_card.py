"""How a token is spelt on the screen, and the card that hovering over it shows."""

import html
import unicodedata

from loopwright.language.passage import Token
from loopwright.language.tokenizers import UNKNOWN
from loopwright_app import theme

BAR_CELLS = 12


def printable(text: str) -> str:
    """A tilted model writes control characters too, and Qt would obey those that break lines or turn text round."""
    return "".join(
        char if char.isprintable() or char in "\n\t\u200c\u200d" or unicodedata.category(char) == "Zs" else UNKNOWN
        for char in text
    )


def token_card(token: Token) -> str:
    """Markup, in which whatever comes from the model or the user is escaped."""
    rivals = list(token.alternatives)
    if token.text not in dict(rivals):
        rivals.append((token.text, token.probability))
    choices = "".join(_choice(text, chance, text == token.text) for text, chance in rivals)
    figures = {
        "Entropy": f"{token.creativity:.3f}",
        "Surprise": f"{token.surprise:.2f} nats",
        "KL from the truth": token.kl is not None and f"{token.kl:.3f} nats",
        "KL from α = 0": token.shift > 1e-6 and f"{token.shift:.3f} nats",
    }
    lines = "".join(
        f"<tr style='color: {theme.MUTED}'><td>{name}&nbsp;</td><td colspan=2>{text}</td></tr>"
        for name, text in figures.items()
        if text
    )
    return f"<table style='white-space: pre'>{choices}<tr><td colspan=3><hr></td></tr>{lines}</table>"


def _choice(text: str, chance: float, is_chosen: bool) -> str:
    spelt = html.escape(printable(text).replace("\n", "↵").replace("\t", "⇥"))
    percent = f"{chance:.1%}" if chance >= 0.001 else "&lt; 0.1%"
    bar = f"<td style='color: {theme.BLUE if is_chosen else theme.FAINT}'>{'▮' * round(BAR_CELLS * chance)}</td>"
    return f"<tr style='font-weight: {700 if is_chosen else 400}'><td>“{spelt}”</td><td>{percent} </td>{bar}</tr>"
