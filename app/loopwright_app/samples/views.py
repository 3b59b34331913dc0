"""Samples as a grid of images, or as points in the plane."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from loopwright.project.run import Arrays
from loopwright.project.sample_files import as_rgb
from loopwright_app import theme
from loopwright_app.plots.plot import LARGEST, Plot

GAP = 2


class ImageGrid(QWidget):
    """Hallucinated samples are outlined."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Sample images")
        self.setMinimumSize(120, 120)
        self.images: list[QImage] = []
        self._outlined: list[bool] = []

    def show_samples(self, arrays: Arrays) -> None:
        pixels = map(as_rgb, arrays["images"])
        self.images = [
            QImage(rgb.data, rgb.shape[1], len(rgb), rgb.strides[0], QImage.Format.Format_RGB888).copy()
            for rgb in pixels
        ]
        self._outlined = arrays["hallucinated"].tolist()
        self.update()

    def cells(self) -> list[QRect]:
        columns = math.ceil(math.sqrt(len(self.images)))
        pitch = (min(self.width(), self.height()) + GAP) // max(columns, 1)
        left, top = ((side + GAP - pitch * columns) // 2 for side in (self.width(), self.height()))
        places = (divmod(index, columns) for index in range(len(self.images)))
        return [QRect(left + column * pitch, top + row * pitch, pitch - GAP, pitch - GAP) for row, column in places]

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setPen(QPen(QColor(theme.RED), 1))
            for cell, image, outlined in zip(self.cells(), self.images, self._outlined, strict=True):
                painter.drawImage(cell, image)
                if outlined:
                    painter.drawRect(QRectF(cell).adjusted(0, 0, -1, -1))


class PointScatter(Plot):
    def __init__(self) -> None:
        super().__init__("Sample points", "")
        self.setAspectLocked()
        self.real, self.good, self.bad = (
            pg.ScatterPlotItem(pen=None, brush=colour, size=size)
            for colour, size in (
                (theme.faded(theme.MUTED, 0.25), 6),
                (theme.faded(theme.BLUE, 0.7), 3),
                (theme.RED, 3),
            )
        )
        for dots in (self.real, self.good, self.bad):
            self.addItem(dots)
        solid = Qt.PenStyle.SolidLine
        self.annotate([("real", theme.FAINT, solid), ("sample", theme.BLUE, solid), ("hallucinated", theme.RED, solid)])
        self._extent: tuple[float, ...] = ()

    def show_samples(self, arrays: Arrays) -> None:
        points, hallucinated, real = arrays["points"], arrays["hallucinated"], arrays["real"]
        drawable = (np.abs(points) < LARGEST).all(axis=1)
        self.real.setData(pos=real)
        self.good.setData(pos=points[drawable & ~hallucinated])
        self.bad.setData(pos=points[drawable & hallucinated])
        # The view rests on the real data, so that the samples can be seen to move.
        if (extent := (*real.min(axis=0).tolist(), *real.max(axis=0).tolist())) != self._extent:
            self._extent = extent
            self.setRange(xRange=extent[::2], yRange=extent[1::2], padding=0.12)
