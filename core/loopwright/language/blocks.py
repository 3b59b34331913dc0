"""The text blocks of the palette."""

from pathlib import Path

from loopwright.data.dataset import DataBlock
from loopwright.diagram.block import Port, PortType
from loopwright.diagram.parameters import parameter
from loopwright.errors import LoopwrightError
from loopwright.language.corpus import Corpus, hold_out_ending
from loopwright.language.documents import Split, read_documents
from loopwright.language.facts import World
from loopwright.progress import Progress, silent


class TextBlock(DataBlock):
    def outputs(self) -> tuple[Port, ...]:
        return (Port("data", PortType.TEXT),)


class Facts(TextBlock):
    """Sentences about 36 people, their countries and their trades. The true distribution is known, so
    hallucination is exact and every sentence can be checked."""

    kind = "facts"
    title = "World of facts"

    sentences: int = parameter(
        3000, "How many sentences are drawn to train on.", ge=10, le=1_000_000, slider=(100, 100_000), log=True
    )
    skew: float = parameter(
        1.0, "How much more often some people and facts come up: Zipf's exponent. 0 is even.", ge=0, le=5, slider=(0, 2)
    )
    seed: int = parameter(0, "Fixes which sentences are drawn.", ge=0, slider=(0, 20))

    def load(self, progress: Progress = silent) -> Corpus:
        world = World(self.skew, self.sentences, self.seed)
        description = f"{self.title}: {self.sentences:,} sentences, with {world.seen.sum()} of {len(world.seen)} facts"
        return Corpus(description, world.texts[world.drawn], world.texts, world=world)

    def summary(self) -> str:
        return f"{self.sentences:,} drawn, skew {self.skew:.3g}"


class TextFiles(TextBlock):
    """Your own text: a UTF-8 text or JSON Lines file, or a folder of them. Its last tenth is held out."""

    kind = "text"
    title = "Text file"

    file: str = parameter("", "A text or .jsonl file, or a folder of .txt, .md and .jsonl files.", path="file")
    split: Split = parameter("file", "What one document of plain text is.", label="Document")
    field: str = parameter("text", "The field of each JSON line that holds its text.")

    def load(self, progress: Progress = silent) -> Corpus:
        if not self.file:
            raise LoopwrightError("name a text file.")
        texts = []
        for document in read_documents([Path(self.file)], self.split, self.field):
            progress("Reading the text", document.share_read())
            texts.append("".join(document.pieces))
        return hold_out_ending(Path(self.file).name, texts)

    def summary(self) -> str:
        return Path(self.file).name or "no file"
