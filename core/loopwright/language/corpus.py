"""What every text block gives."""

from dataclasses import dataclass

import numpy as np

from loopwright.data.dataset import Dataset
from loopwright.errors import LoopwrightError
from loopwright.language.facts import World

MIN_CHARACTERS = 20


@dataclass(frozen=True)
class Corpus(Dataset):
    """Its items are documents, as strings."""

    documents: tuple[str, ...] = ()
    """All of a text, uncut, for when it is the task."""
    world: World | None = None


def hold_out_ending(name: str, documents: list[str]) -> Corpus:
    """Set the last tenth aside. Random passages would share their surroundings with the training text."""
    ends = np.cumsum([len(document) for document in documents])
    if (total := int(ends[-1])) < MIN_CHARACTERS:
        raise LoopwrightError(f"{name} is all but empty: it has {total} characters, and needs {MIN_CHARACTERS}.")
    kept = total - total // 10
    index = int(np.searchsorted(ends, kept))
    cut = kept - int(ends[index]) + len(documents[index])
    train = [*documents[:index], documents[index][:cut]]
    held_out = list(filter(None, [documents[index][cut:], *documents[index + 1 :]]))
    description = f"{name}: {kept:,} characters to train on, {total - kept:,} held out"
    return Corpus(description, np.array(train, object), np.array(held_out, object), documents=tuple(documents))
