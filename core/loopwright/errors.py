"""The errors that users are meant to read."""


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


def describe_failure(error: BaseException) -> str:
    """One line for a user, whatever went wrong."""
    if isinstance(error, LoopwrightError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    text = str(error).lower()
    if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
        return "Out of memory. Choose a smaller batch or network."
    return f"{type(error).__name__}: {error}"
