"""Words on the canvas."""

from loopwright.diagram.block import Block, Port


class Note(Block):
    """A remark on the canvas. It has no effect on the loop."""

    kind = "note"
    title = "Note"

    text: str = ""  # not a parameter, so that runs do not differ by it

    def inputs(self) -> tuple[Port, ...]:
        return ()

    def outputs(self) -> tuple[Port, ...]:
        return ()
