"""Examples and starter data."""

from pathlib import Path

EXAMPLES = Path(__file__).parent / "examples"
STARTER_DIGITS = Path(__file__).parent / "data" / "mnist-test.npz"
JUDGES = Path(__file__).parent / "data" / "judges"
ICON = Path(__file__).parent / "icon.svg"
