"""Judges a DDPM, and shows its denoising path."""

from typing import TYPE_CHECKING

from torch import Tensor

from loopwright.models.ddpm.sampler import Sampler
from loopwright.models.examiner import SampleExaminer, figures_of, to_pixels
from loopwright.models.model import Arrays, Figures
from loopwright.progress import Progress

if TYPE_CHECKING:
    from loopwright.models.ddpm.model import DdpmModel


class DdpmExaminer(SampleExaminer):
    def __init__(self, model: "DdpmModel", progress: Progress) -> None:
        super().__init__(model.data, self._draw, [], progress)
        self._model = model
        self._measured, self._paths, self._frames = (256, 8, 8) if model.data.is_images else (1000, 100, 12)

    def _sampler(self, noise_scale: float = 1.0) -> Sampler:
        return Sampler(self._model, self._shown, self._measured, self._frames, noise_scale)

    def _draw(self, count: int, **setting: float) -> Tensor:
        return self._sampler(setting.get("noise scale", 1.0)).draw(count, setting.get("rejected share", 0.0))[0]

    def _path(self, path: Tensor) -> Arrays:
        shown = path[: self._paths].cpu().numpy()
        return {"path": to_pixels(shown) if self._data.is_images else shown}

    def preview(self) -> Arrays:
        drawn, path = self._sampler().draw(self._shown, 0)
        samples = drawn.cpu().numpy()
        return self._marked(samples, *self._judge.flag(samples)) | self._path(path)

    def measure(self) -> Figures:
        return figures_of(self._judge.assess(self._samples(self._measured)))

    def survey(self) -> list[tuple[Figures, Figures, Arrays]]:
        surveyed = []
        for scale in (1.0, 0.8):
            sampler = self._sampler(scale)
            for share in (0.0, 0.04, 0.2):
                drawn, path = sampler.draw(self._measured, share)
                samples = drawn.cpu().numpy()
                found = self._judge.assess(samples)
                shown = self._marked(samples, found.hallucinated, found.nearest) | self._path(path)
                surveyed.append(({"noise scale": scale, "rejected share": share}, figures_of(found), shown))
        return surveyed
