"""Judges a model whose samples are text."""

from collections.abc import Callable

from loopwright.language.generation import generate
from loopwright.language.network import LanguageModel
from loopwright.language.passage import pack_passage
from loopwright.language.readings import Readings
from loopwright.models.model import Arrays, Figures
from loopwright.progress import Progress

SHOWN_TOKENS = 64


class TextExaminer:
    def __init__(self, model: LanguageModel, readings: Callable[[], Readings], progress: Progress) -> None:
        self._model, self._readings, self._progress = model, readings, progress
        self.floor = 0.0 if model.world or model.reference else None

    def draw(self, count: int, setting: Figures) -> Arrays:
        return pack_passage(generate(self._model, alpha=setting.get("alpha", 0), count=count))

    def preview(self) -> Arrays:
        return self.draw(SHOWN_TOKENS, {})

    def measure(self) -> Figures:
        readings = self._readings()
        return readings.figures(readings.log_p)

    def survey(self) -> list[tuple[Figures, Figures, Arrays]]:
        """One choice, the model as it is. Its arrays are the frontier, along which α then moves freely."""
        return [({}, self.measure(), self._readings().frontier(self._progress).arrays())]
