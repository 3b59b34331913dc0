"""Exports any plot of the window, as a picture or as its data."""

import functools
from pathlib import Path

from PySide6.QtWidgets import QMenu

from loopwright.export.chart import PICTURES, Chart
from loopwright.export.curves import overlay_chart
from loopwright.export.tables import save_chart_data, save_metrics
from loopwright.progress import Progress
from loopwright_app.export.reading import matched, read_plot
from loopwright_app.export.saving import TABLES, export
from loopwright_app.plots.overlay import OverlayPlot
from loopwright_app.plots.plot import Plot


def add_exports(menu: QMenu, plot: Plot) -> None:
    for text, call in (("Export as a &picture...", export_picture), ("Export its &data...", export_data)):
        menu.addAction(text, functools.partial(call, plot)).setEnabled(not plot.message)


def charts_of(plot: Plot) -> list[Chart]:
    """With the plots that share its x axis, as the two halves of a Bode plot do, from the top down."""

    def anchor(one: Plot) -> object:
        view = one.getViewBox()
        return view.linkedView(view.XAxis) or view

    window = plot.window()
    others = [one for one in window.findChildren(Plot) if one.isVisible() and not one.message and one is not plot]
    stack = [plot, *(one for one in others if anchor(one) is anchor(plot))]
    charts = [_chart(one) for one in sorted(stack, key=lambda one: one.mapTo(window, one.rect().center()).y())]
    x_name = next((chart.x.name for chart in charts if chart.x.name), "")
    for chart in charts:
        chart.x.name = x_name
        for key in charts[0].legend if not chart.legend else ():  # the top one's legend serves them all
            matched(key, chart.items)
    return charts


def _chart(plot: Plot) -> Chart:
    chart = read_plot(plot)
    if not (isinstance(plot, OverlayPlot) and plot.overlay.traces):
        return chart
    y_name = f"{plot.quantity}, {plot.y_name}" if plot.y_name else plot.quantity
    curves = overlay_chart(plot.overlay, y_name, chart.x.ends, as_on_screen=True)
    curves.y.ends = chart.y.ends
    curves.items += chart.items
    overlay = plot.overlay
    named = {*overlay.titles.values(), *map(overlay.short, overlay.names)}
    curves.legend += [key for key in chart.legend if key.name not in named]
    return curves


def export_picture(plot: Plot) -> None:
    charts = charts_of(plot)

    def write(path: Path, progress: Progress) -> None:
        from loopwright.export.drawing import save_charts

        save_charts(charts, path, progress)

    export(plot, "the plot", plot.accessibleName().lower(), PICTURES, write)


def export_data(plot: Plot) -> None:
    """For runs, every logged value, not the few that a screen shows."""
    name = plot.accessibleName().lower()
    if isinstance(plot, OverlayPlot):
        runs, prefix = plot.overlay.runs, plot.overlay.prefix
        export(plot, "the data", name, TABLES, lambda path, progress: save_metrics(runs, path, progress, prefix))
    else:
        charts = charts_of(plot)
        export(plot, "the data", name, TABLES, lambda path, _: save_chart_data(charts, path))
