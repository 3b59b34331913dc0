"""The window's control plots for the command line. Each is drawn by its own view, off the screen."""

import time
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QWidget

from loopwright.diagram.parameters import shorten, suggest
from loopwright.errors import LoopwrightError
from loopwright.export.chart import Chart
from loopwright.progress import Progress
from loopwright.project.project import Project
from loopwright.simulation.axes import axes_of
from loopwright.simulation.design import Design
from loopwright_app.analysis.map_view import MapView
from loopwright_app.analysis.view import View
from loopwright_app.canvas.picture import application
from loopwright_app.document import Document
from loopwright_app.export.plots import charts_of
from loopwright_app.plots.response import VIEWS

SIZE = QSize(800, 560)  # a view's ranges and marks follow its shape


def control_charts(project: Project, name: str, axes: Sequence[str], progress: Progress) -> list[Chart]:
    """One of `VIEWS`, around the textbook plant. `axes` are the map's two parameters, if not its usual ones."""
    events, document, design = application(), Document(), Design(project.diagram, project.simulation)
    document.become(project)
    _ = design.loop  # a fault in the wiring is told first
    view: View[Any] = VIEWS[name](document)
    sheet = QWidget()
    sheet.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    try:
        view.setParent(sheet)
        view.resize(SIZE)
        sheet.show()
        events.processEvents()
        view.suit(design)
        if isinstance(view, MapView):
            for box, key in zip(view.boxes, axes, strict=False):
                box.setCurrentText(_axis_name(project, key))
        view.present(design, view.tracer()(design), [])
        while view.is_busy:
            progress("Mapping", view.map.done if isinstance(view, MapView) and view.map else 0)
            time.sleep(0.01)
            events.processEvents()
        if problem := view.plots[0].message:
            raise LoopwrightError(problem)
        return charts_of(view.plots[0])
    finally:
        view.shut_down()
        sheet.close()


def _axis_name(project: Project, key: str) -> str:
    """`all.lr` stands for every block's."""
    names = {
        axis.keys[0] if len(axis.keys) == 1 else f"all.{axis.keys[0].rpartition('.')[2]}": axis.name
        for axis in axes_of(dict(project.sections()))
    }
    if key not in names:
        raise LoopwrightError(f"The map has no axis {shorten(key)}. {suggest(key, names)}")
    return names[key]
