"""The errors that users are meant to read."""


class LoopwrightError(ValueError):
    """Bad input. The message names the cause, and is shown without a traceback."""


class DiagramError(LoopwrightError):
    """A fault in the wiring or the parameters of one block."""

    def __init__(self, block: str, problem: str) -> None:
        super().__init__(f"Block '{block}': {problem}")
        self.block = block
        self.problem = problem
