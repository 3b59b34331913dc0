"""Samples as a table of images."""

from PySide6.QtCore import QPoint, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame, QVBoxLayout, QWidget

from loopwright.project.sheets import Sheet, as_rgb
from loopwright_app import theme
from loopwright_app.widgets import label

GAP, CAPTION = 2, 16


class ImageGrid(QWidget):
    """Hallucinated samples are outlined."""

    picked = Signal(int, QPoint)
    """A generated image's cell, and where on the screen it was clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Sample images")
        self.setMinimumSize(120, 90)
        self.setMouseTracking(True)
        self.sheet: Sheet | None = None
        self.images: list[QImage] = []

    def show_sheet(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.images = [
            QImage(rgb.data, rgb.shape[1], len(rgb), rgb.strides[0], QImage.Format.Format_RGB888).copy()
            for rgb in map(as_rgb, sheet.images)
        ]
        self.update()

    def cells(self) -> list[QRect]:
        if (sheet := self.sheet) is None:
            return []
        heading, (height, width) = CAPTION * bool(sheet.captions), sheet.images.shape[2:]
        room = (self.width() + GAP) // sheet.columns - GAP, (self.height() - heading + GAP) // sheet.rows - GAP
        scale = min(room[0] / width, room[1] / height)
        across, down = int(scale * width) + GAP, int(scale * height) + GAP
        left, top = (self.width() - across * sheet.columns) // 2, (self.height() + heading - down * sheet.rows) // 2
        places = (divmod(cell, sheet.columns) for cell in range(len(self.images)))
        return [
            QRect(left + 1 + column * across, top + 1 + row * down, across - GAP, down - GAP) for row, column in places
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.sheet is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setPen(QPen(QColor(theme.RED), 1))
            cells = self.cells()
            for index, (cell, image) in enumerate(zip(cells, self.images, strict=True)):
                painter.drawImage(cell, image)
                if index in self.sheet.hallucinated:
                    painter.drawRect(QRectF(cell).adjusted(0, 0, -1, -1))
            painter.setPen(QColor(theme.MUTED))
            painter.setFont(theme.small_font())
            for cell, caption in zip(cells, self.sheet.captions, strict=False):
                box = QRect(cell.left(), cell.top() - CAPTION, cell.width(), CAPTION)
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, caption)

    def _pickable_at(self, point: QPoint) -> int | None:
        cells = self.cells()
        return next((cell for cell in (self.sheet.nearest if self.sheet else ()) if cells[cell].contains(point)), None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        pickable = self._pickable_at(event.position().toPoint()) is not None
        self.setCursor(Qt.CursorShape.PointingHandCursor if pickable else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if (cell := self._pickable_at(event.position().toPoint())) is not None:
            self.picked.emit(cell, event.globalPosition().toPoint())


class Comparison(QFrame):
    """A pop-up with one sample beside its nearest real images."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setObjectName("popup")
        self.message, self.grid = label(wrap=True), ImageGrid()
        self.grid.setFixedSize(380, 112)
        column = QVBoxLayout(self)
        column.addWidget(self.message)
        column.addWidget(self.grid)

    def open_at(self, point: QPoint, message: str, sheet: Sheet | None) -> None:
        self.message.setText(message)
        self.grid.setVisible(sheet is not None)
        if sheet:
            self.grid.show_sheet(sheet)
        self.adjustSize()
        screen = self.screen().availableGeometry()
        left = min(max(point.x() - self.width() // 2, screen.left()), screen.right() - self.width())
        above = point.y() - self.height() - 24
        self.move(left, above if above >= screen.top() else point.y() + 24)
        self.show()
