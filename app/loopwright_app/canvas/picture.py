"""The diagram as a picture for a paper. It needs no display."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QCoreApplication, QMarginsF, QRectF, QSize, Qt
from PySide6.QtGui import QFont, QFontInfo, QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from loopwright.diagram.graph import Diagram
from loopwright.errors import LoopwrightError
from loopwright.export.chart import PICTURES
from loopwright.files import write_atomically
from loopwright_app import theme
from loopwright_app.canvas.drawing import Drawing

PNG_SCALE, PNG_LONGEST_SIDE, UNITS_PER_INCH = 3, 8000, 96


def application() -> QCoreApplication:
    """The window's, or else one that needs no display."""
    return QApplication.instance() or QApplication(["loopwright", "-platform", "offscreen"])


def save_diagram(diagram: Diagram, path: Path) -> None:
    """As SVG, PDF or PNG, by the suffix."""
    if (suffix := path.suffix.lower()) not in PICTURES:
        raise LoopwrightError(f"{path.name}: a diagram is saved as .svg, .pdf or .png.")
    if not diagram.blocks:
        raise LoopwrightError("The diagram is empty, so there is nothing to draw.")
    application()
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    with theme.on_paper():
        drawing = Drawing(for_paper=True)
        drawing.draw(drawing.laid_out(diagram))
        size = drawing.itemsBoundingRect().toAlignedRect().size()
        if suffix == ".svg":
            svg = QSvgGenerator()
            svg.setOutputDevice(buffer)
            svg.setResolution(UNITS_PER_INCH)
            svg.setSize(size)
            svg.setViewBox(QRectF(0, 0, size.width(), size.height()))
            svg.setTitle("Loopwright diagram")
            _paint(drawing, svg)
        elif suffix == ".pdf":
            pdf = QPdfWriter(buffer)
            pdf.setResolution(UNITS_PER_INCH)
            pdf.setPageSize(
                QPageSize(
                    size.toSizeF() / UNITS_PER_INCH, QPageSize.Unit.Inch, "", QPageSize.SizeMatchPolicy.ExactMatch
                )
            )
            pdf.setPageMargins(QMarginsF())
            _paint(drawing, pdf)
        else:
            scale = min(PNG_SCALE, PNG_LONGEST_SIDE / max(size.width(), size.height()))
            image = QImage((size * scale).expandedTo(QSize(1, 1)), QImage.Format.Format_RGB32)
            _paint(drawing, image)
            image.save(buffer, "PNG")  # type: ignore[call-overload]
    content = bytes(buffer.data().data())
    if suffix == ".svg":  # Qt writes the font's alias on this system, which no reader of the file knows
        families = f'font-family="{QFontInfo(QFont()).family()}, sans-serif"'.encode()
        content = content.replace(f'font-family="{QFont().family()}"'.encode(), families)
    write_atomically(path, content)


def _paint(drawing: Drawing, device: QPaintDevice) -> None:
    with QPainter(device) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        page = QRectF(0, 0, device.width(), device.height())
        painter.fillRect(page, Qt.GlobalColor.white)
        drawing.render(painter, page, drawing.itemsBoundingRect())
