"""Samples and weights that live in a plane."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import Qt

from loopwright.diagram.netlist import Floats
from loopwright.project.run import Arrays
from loopwright.project.sheets import backdrop
from loopwright_app import theme
from loopwright_app.plots.plot import LARGEST, Plot, Themed, retinted

TRAILS = 24  # more would hide the samples
_SOLID = Qt.PenStyle.SolidLine


class Dots(pg.ScatterPlotItem, Themed):  # type: ignore[misc]
    def __init__(self, colour: str, size: float, opacity: float = 1) -> None:
        super().__init__(pen=None, brush=theme.faded(colour, opacity), size=size)

    def take_theme(self) -> None:
        self.setBrush(retinted(self.opts["brush"].color()))


class Lines(pg.PlotCurveItem, Themed):  # type: ignore[misc]
    def take_theme(self) -> None:
        self.setPen(retinted(self.opts["pen"].color()), width=self.opts["pen"].width())


class Plane(Plot):
    def __init__(self, name: str, x_name: str = "", y_name: str = "") -> None:
        super().__init__(name, x_name, y_name)
        self.setAspectLocked()
        self._extent: tuple[float, ...] = ()

    def dots(self, colour: str, size: float, opacity: float = 1) -> pg.ScatterPlotItem:
        item = Dots(colour, size, opacity)
        self.addItem(item)
        return item

    def lines(self, colour: str, opacity: float = 1) -> pg.PlotCurveItem:
        item = Lines(pen=pg.mkPen(theme.faded(colour, opacity)), antialias=True)
        self.addItem(item)
        return item

    def rest_on(self, points: NDArray[Any]) -> None:
        """The view holds still, so that what is drawn can be seen to move."""
        if (extent := (*points.min(axis=0).tolist(), *points.max(axis=0).tolist())) != self._extent:
            self._extent = extent
            self.setRange(xRange=extent[::2], yRange=extent[1::2], padding=0.12)


def _draw_trails(item: pg.PlotCurveItem, trails: NDArray[Any]) -> None:
    """`trails` is (trails, times, 2)."""
    apart = np.pad(trails.astype(float), ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
    item.setData(*np.where(np.abs(apart) < LARGEST, apart, np.nan).T, connect="finite")


class PointScatter(Plane):
    """Samples over the real data."""

    def __init__(self) -> None:
        super().__init__("Sample points")
        self.real, self.trails = self.dots(theme.MUTED, 7, 0.2), self.lines(theme.ORANGE, 0.45)
        self.good, self.bad = self.dots(theme.BLUE, 3, 0.7), self.dots(theme.RED, 3)
        self.annotate(
            [("real", theme.MUTED, _SOLID), ("sample", theme.BLUE, _SOLID), ("hallucinated", theme.RED, _SOLID)]
        )

    def show_samples(self, arrays: Arrays, *, with_path: bool) -> None:
        points, hallucinated = arrays["points"], arrays["hallucinated"]
        drawable = (np.abs(points) < LARGEST).all(axis=1)
        self.real.setData(pos=arrays["real"])
        self.good.setData(pos=points[drawable & ~hallucinated])
        self.bad.setData(pos=points[drawable & hallucinated])
        _draw_trails(self.trails, arrays["path"][:TRAILS] if with_path else np.zeros((0, 0, 2)))
        self.rest_on(backdrop(arrays))


class PhasePortrait(Plane):
    """The Dirac GAN's two weights, over the direction of plain gradient descent."""

    def __init__(self) -> None:
        super().__init__("Phase portrait", "generator θ", "discriminator ψ")
        self.field, self.trail = self.lines(theme.FAINT), self.lines(theme.BLUE)
        self.dots(theme.GREEN, 7).setData([0], [0])
        self.now = self.dots(theme.TEXT, 8)
        self.annotate([("goal", theme.GREEN, _SOLID)])
        self.paper_keys = [("weights", theme.BLUE, _SOLID)]

    def show_run(self, field: NDArray[np.float32], theta: Floats, psi: Floats) -> None:
        places, pulls = field[:, 0] + 1j * field[:, 1], field[:, 2] + 1j * field[:, 3]
        half = np.exp(1j * np.angle(pulls)) * np.ptp(field[:, 0]) / 36 * (pulls != 0)
        tip, barb = places + half, 0.8 * half * np.exp(2.65j)
        arrows = np.stack([places - half, tip, tip + barb, tip, tip + barb * np.exp(-5.3j)], axis=1)
        _draw_trails(self.field, np.stack([arrows.real, arrows.imag], axis=-1))
        _draw_trails(self.trail, np.stack([theta, psi], axis=-1)[None])
        self.now.setData(theta[-1:], psi[-1:])
        self.rest_on(field[:, :2])
