"""Judges a DDPM, and shows its denoising path."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from torch import Tensor

from loopwright.models.ddpm.block import FEWEST_STEPS
from loopwright.models.ddpm.sampler import Sampler
from loopwright.models.ddpm.trajectories import denoise
from loopwright.models.examiner import MEASURED, SampleExaminer, figures_of, to_pixels
from loopwright.models.model import Arrays, Figures
from loopwright.progress import Progress

if TYPE_CHECKING:
    from loopwright.models.ddpm.model import DdpmModel

SCALE, SHARE = "noise scale", "rejected share"
NOISE_SCALES = (0.5, 0.75, 1.0, 1.2)
REJECTED_SHARES = (0.0, 0.02, 0.15)
MEASURED_IMAGES = 256  # each costs a dozen passes through the network, where a GAN's costs one
IMAGE_PATHS, POINT_PATHS = 8, 100
YOUNG_STEPS = 50


class DdpmExaminer(SampleExaminer):
    """A network under `YOUNG_STEPS` old draws little but noise, so it gets only a glance: a trial run stays short."""

    def __init__(self, model: "DdpmModel", progress: Progress) -> None:
        super().__init__(model.data, self._kept, [], progress)
        self._model = model
        self._plain: tuple[int, Sampler] | None = None

    @property
    def _young(self) -> bool:
        return int(self._model.steps_taken) < YOUNG_STEPS

    @property
    def _measured(self) -> int:
        return self._shown if self._young else MEASURED_IMAGES if self._data.is_images else MEASURED

    def _new_sampler(self, steps: int, noise_scale: float | None) -> Sampler:
        steps = FEWEST_STEPS if self._young else steps
        return Sampler(lambda chunk: denoise(self._model, chunk, steps, noise_scale), self._measured)

    def _sampler(self, noise_scale: float = 1.0) -> Sampler:
        """The plain one lasts until the weights move, so that a measure and a survey share its trajectories."""
        steps, age = self._model.block.sampler_steps, int(self._model.steps_taken)
        if noise_scale != 1:
            return self._new_sampler(steps, noise_scale)
        if self._plain is None or self._plain[0] != age:
            self._plain = age, self._new_sampler(steps, noise_scale)
        return self._plain[1]

    def _kept(self, count: int, **setting: float) -> Tensor:
        return self._sampler(setting.get(SCALE, 1.0)).samples(count, setting.get(SHARE, 0.0))

    def _path(self, sampler: Sampler, share: float) -> Arrays:
        if self._data.is_images:
            return {"path": to_pixels(sampler.paths(IMAGE_PATHS, share).cpu().numpy())}
        return {"path": sampler.paths(POINT_PATHS, share).cpu().numpy()}

    def preview(self) -> Arrays:
        ddim = self._new_sampler(self._model.block.preview_steps, None)
        samples = ddim.samples(self._shown, 0).cpu().numpy()
        return self._marked(samples, *self._judge.flag(samples)) | self._path(ddim, 0)

    def measure(self) -> Figures:
        return figures_of(self._judge.assess(self._samples(self._measured)))

    def survey(self) -> list[tuple[Figures, Figures, Arrays]]:
        scales = (1.0,) if self._young else NOISE_SCALES
        return [choice for scale in scales for choice in self._choices(scale)]

    def _choices(self, scale: float) -> Iterator[tuple[Figures, Figures, Arrays]]:
        sampler = self._sampler(scale)
        for share in REJECTED_SHARES:
            # As many at every share, since creativity depends on the count.
            samples = sampler.samples(self._measured, share).cpu().numpy()
            found = self._judge.assess(samples)
            shown = self._marked(samples, found.hallucinated, found.nearest) | self._path(sampler, share)
            yield {SCALE: scale, SHARE: share}, figures_of(found), shown
