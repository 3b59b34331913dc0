"""The errors that users are meant to read."""

import errno

_ADVICE: dict[int | None, str] = {
    errno.ENOSPC: "The disk is full: free some space, or choose another folder.",
    errno.EROFS: "Choose a folder that you can write to.",
}
_OUT_OF_MEMORY = ("out of memory", "allocate memory", "not enough memory", "bad_alloc")  # as torch words it


class LoopwrightError(ValueError):
    """Bad input. The message names the cause, and is shown without a traceback."""


class DiagramError(LoopwrightError):
    """A fault in the wiring or the parameters of one block."""

    def __init__(self, block: str, problem: str) -> None:
        super().__init__(f"Block '{block}': {problem}")
        self.block = block
        self.problem = problem


class NotFinite(LoopwrightError):
    """A model's output holds NaN or infinity. In a run, that is divergence."""


def extra_advice(feature: str, extra: str) -> str:
    return (
        f"{feature} need the {extra} extra. Choose Install extras in the Run menu, or run: "
        f'loopwright setup --extras (in a checkout, pip install ".[{extra}]" does too)'
    )


def describe_failure(error: BaseException) -> str:
    """One line for a user, whatever went wrong."""
    if isinstance(error, LoopwrightError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        cause = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
        return f"{cause} {_ADVICE.get(error.errno, '')}".rstrip()
    text = str(error).lower()
    if isinstance(error, MemoryError) or any(sign in text for sign in _OUT_OF_MEMORY):
        return "Out of memory. Choose a smaller batch or network."
    return f"{type(error).__name__}: {error}"
