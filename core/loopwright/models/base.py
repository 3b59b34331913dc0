"""What every model block is."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

from loopwright.data.dataset import DataBlock, Dataset
from loopwright.diagram.block import Category, Port, PortType
from loopwright.diagram.graph import Diagram, split
from loopwright.diagram.parameters import parameter
from loopwright.diagram.plant import find_plant
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.progress import Progress, silent
from loopwright.simulation.blocks import GanPlant, OnePlayerPlant, Simulated, TextbookPlant

if TYPE_CHECKING:
    from loopwright.models.model import Model


def batch_parameter(default: int) -> Any:
    return parameter(default, "How many items each step learns from.", ge=2, le=65_536, slider=(8, 512), log=True)


class ModelBlock(Simulated):
    """A plant that can be trained."""

    category = Category.MODEL
    data_ports: ClassVar[tuple[str, ...]] = ("data",)
    optional_data_ports: ClassVar[tuple[str, ...]] = ()
    data_type: ClassVar[PortType] = PortType.DATA

    def inputs(self) -> tuple[Port, ...]:
        # Between the updates, so that one loop can run above the block and one below without crossing a wire.
        *first, last = super().inputs()
        data = (Port(name, self.data_type, optional=name in self.optional_data_ports) for name in self.data_ports)
        return *first, *data, last

    def textbook(self) -> TextbookPlant:
        return OnePlayerPlant() if len(self.players) == 1 else GanPlant()

    def trains_on_alpha(self) -> bool:
        """Whether α is part of the loss. Otherwise it only chooses among the trained model's samples."""
        return False

    def pinned(self) -> Self:
        """This block with whatever it reads from outside held fixed, so that a resumed run gets the same model."""
        return self

    def build(self, *data: Dataset) -> "Model":
        """The networks for this data, one set for each data port. Only here may a block import torch."""
        raise NotImplementedError


def find_model(diagram: Diagram) -> tuple[str, ModelBlock]:
    found = find_plant(diagram)
    if found is None:
        raise LoopwrightError("There is nothing to train. Add a model block, and wire data and optimizers to it.")
    name, plant = found
    if not isinstance(plant, ModelBlock):
        raise DiagramError(name, "a textbook plant can be simulated, but not trained. Use a model block.")
    return name, plant


def data_blocks(diagram: Diagram) -> list[tuple[str, DataBlock]]:
    """The blocks that feed the model's data ports, in the order of those."""
    name, model = find_model(diagram)
    sources, blocks = diagram.sources(), diagram.find(DataBlock)
    wired = [port for port in model.data_ports if f"{name}.{port}" in sources]
    for port in model.data_ports:
        if port not in wired and port not in model.optional_data_ports:
            raise DiagramError(name, f"input '{port}' is not connected.")
    feeders = [split(sources[f"{name}.{port}"])[0] for port in wired]
    return [(feeder, blocks[feeder]) for feeder in feeders]


def pinned_diagram(diagram: Diagram) -> Diagram:
    """With its model and data pinned."""
    blocks: list[tuple[str, ModelBlock | DataBlock]] = [find_model(diagram), *data_blocks(diagram)]
    for name, block in blocks:
        diagram = diagram.replace(name, block.pinned())
    return diagram


def load_data(diagram: Diagram, progress: Progress = silent) -> list[Dataset]:
    loaded = []
    for name, block in data_blocks(diagram):
        try:
            loaded.append(block.load(progress))
        except LoopwrightError as error:
            raise DiagramError(name, str(error)) from None
    return loaded
