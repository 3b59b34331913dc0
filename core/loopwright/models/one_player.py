"""The usual kind of model, which then has only its networks, its loss and its sampler to give."""

from torch import Tensor, nn

from loopwright.data.dataset import Dataset
from loopwright.models.batches import Batches
from loopwright.models.examiner import TEMPERATURES, SampleExaminer
from loopwright.models.model import Examiner, Model
from loopwright.progress import Progress


class OnePlayerModel(Model):
    """All its weights learn from one loss, on batches of images or points."""

    def __init__(self, data: Dataset, batch: int) -> None:
        super().__init__()
        self.data, self.batches = data, Batches(data, batch)

    def players(self) -> dict[str, nn.Module]:
        return {"model": self}

    def draw(self, seed: int, step: int) -> Tensor:
        return self.batches.items(seed, step, self.device)

    def sample(self, count: int, temperature: float = 1.0) -> Tensor:
        """Items like the data, made from `fixed_noise`. α chooses the temperature."""
        raise NotImplementedError

    def examiner(self, progress: Progress) -> Examiner:
        return SampleExaminer(self.data, self.sample, [{"temperature": one} for one in TEMPERATURES], progress)
