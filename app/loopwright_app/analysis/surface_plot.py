"""A control surface from above, laid out as its rule table is."""

import numpy as np
from PySide6.QtCore import QRectF

from loopwright.diagram.netlist import Floats
from loopwright.fuzzy.surface import GRID
from loopwright_app import theme
from loopwright_app.analysis.sketch import SOLID, Sketch

BANDS = 21


class SurfacePlot(Sketch):
    def __init__(self, gain: str) -> None:
        super().__init__(f"Surface of {gain}", "ec, in RMS", "e, in RMS")
        self._gain = gain
        self.invertY()
        self.setMouseEnabled(False, False)
        self.getAxis("left").setWidth(30)

    def show_surface(self, surface: Floats, phi: float) -> None:
        reach = phi * (1 + 1 / (len(GRID) - 1))  # the grid's points are the middles of the pixels
        levels = np.linspace(-1, 1, BANDS).tolist()
        colours = [theme.faded(theme.BLUE if level < 0 else theme.ORANGE, abs(level)).getRgb() for level in levels]
        self.fit((-phi, phi), self.above_name(phi, -phi))
        with self.drawing([("−1", theme.BLUE, SOLID), (f"{self._gain} +1", theme.ORANGE, SOLID)]):
            area = QRectF(-reach, -reach, 2 * reach, 2 * reach)
            self.picture(surface.T, area, np.array(colours, np.uint8), (-1.05, 1.05))

        def describe(ec: float, e: float) -> str:
            cell = tuple(int(np.abs(GRID * phi - place).argmin()) for place in (e, ec))
            return (
                f"{self._gain} is {surface[cell]:+.2f} at e {e:.2g}, ec {ec:.2g}.\nPress to see which rules fire here."
            )

        self.describe = describe
