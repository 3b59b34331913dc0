"""A dot that marks one place on a plot."""

import pyqtgraph as pg

from loopwright_app import theme


class Marker(pg.ScatterPlotItem):  # type: ignore[misc]
    def __init__(self, colour: str, size: int = 12) -> None:
        super().__init__(pen=pg.mkPen(theme.PANEL, width=2), brush=colour, size=size)
        self.setZValue(1)
