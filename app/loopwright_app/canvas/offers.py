"""The blocks that a user can add: the built-in ones, and their own."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from PySide6.QtGui import QIcon

from loopwright.diagram.block import Block, Category, catalogue
from loopwright.diagram.blocks.nesting import Input, Output
from loopwright.diagram.blocks.note import Note
from loopwright.errors import LoopwrightError
from loopwright.project.own_blocks import own_block_files, read_own_block
from loopwright_app import theme

OWN, LAYOUT = "My blocks", "Notes and ports"


class Offer(NamedTuple):
    key: str
    title: str
    purpose: str
    shelf: str
    name: str
    """What the block will be called, if that is free."""
    make: Callable[[], Block]
    category: Category = Category.PART
    file: Path | None = None

    def icon(self) -> QIcon:
        colour, name = theme.CATEGORIES[self.category]
        return theme.icon("mdi6.note-text-outline" if self.key == Note.kind else name, colour)


def built_in(block: type[Block]) -> Offer:
    shelf = LAYOUT if block in (Note, Input, Output) else block.category.value
    return Offer(block.kind, block.title, block.purpose(), shelf, block.kind.replace("-", "_"), block, block.category)


def _own(file: Path) -> Offer:
    make = functools.partial(_block_in, file)
    try:
        name, block = read_own_block(file)
    except LoopwrightError as error:  # it stays on offer, so that it can be seen and removed
        return Offer(f"own:{file.name}", file.stem, str(error), OWN, "block", make, file=file)
    purpose = f"Your own {block.title}: {block.summary()}." if block.summary() else f"Your own {block.title}."
    return Offer(f"own:{file.name}", name, purpose, OWN, name, make, block.category, file)


def _block_in(file: Path) -> Block:
    return read_own_block(file)[1]


def all_offers() -> list[Offer]:
    """In the order of the palette."""
    shelves = [OWN, *(category.value for category in Category if category is not Category.PART), LAYOUT]
    offers = [*map(_own, own_block_files()), *map(built_in, catalogue().values())]
    offers = [offer for offer in offers if offer.shelf in shelves]
    return sorted(offers, key=lambda offer: (shelves.index(offer.shelf), offer.title.casefold()))


def matching(offers: Iterable[Offer], text: str) -> list[Offer]:
    """Those that hold every word, the likeliest first."""
    wanted = text.strip().casefold()

    def rank(offer: Offer) -> tuple[bool, bool, int]:
        title = offer.title.casefold()
        return not title.startswith(wanted), wanted not in title, len(title) * (wanted in title)

    def holds(offer: Offer) -> bool:
        names, about = f"{offer.title} {offer.name}".casefold(), f" {offer.shelf} {offer.purpose}".casefold()
        return all(word in names or (len(word) > 2 and f" {word}" in about) for word in wanted.split())

    return sorted(filter(holds, offers), key=rank) if wanted else list(offers)
