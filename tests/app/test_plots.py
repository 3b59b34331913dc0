"""Plots draw whatever they are given."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor

from loopwright_app import theme
from loopwright_app.plots.marker import Band, Marker, Rule
from loopwright_app.plots.plot import Curves, Plot
from loopwright_app.plots.thinning import telling_places
from made_runs import AWKWARD

RED = "#ff0000"


@pytest.fixture
def plot(qtbot, styled):
    made = Plot("A plot", "x")
    qtbot.addWidget(made)
    made.resize(400, 300)
    with qtbot.waitExposed(made):
        made.show()
    return made


def draw(plot, x, y):
    curves = Curves(plot)
    curves.keep([0])
    curves[0].draw(np.array(x, float), np.array(y, float), RED, Qt.PenStyle.DashLine)
    return curves[0]


def colour_at(plot, x, y):
    picture = plot.grab().toImage()
    return picture.pixelColor(plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(x, y))))


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("values", AWKWARD.values(), ids=AWKWARD)
def test_awkward_numbers_leave_a_view_that_can_be_used(plot, values, log, recwarn):
    values, counts = np.array(values, float), np.arange(float(len(values)))
    plot.setLogMode(log, log)
    band, marker = Band(), Marker(RED)
    for item in (band, marker, *(Rule(value, RED) for value in values[:4])):
        plot.addItem(item)
    for x, y in ((counts, values), (values, counts), (values, values)):
        curve = draw(plot, x, y)
        band.draw(x, -y, y, theme.faded(RED, 0.2))
        marker.setData(x, y)
        plot.grab()
        if len(values):
            plot.setRange(xRange=(x.min(), x.max()), yRange=(y.min(), y.max()))
        plot.grab()
        assert all(np.isfinite(high - low) and high > low for low, high in plot.viewRange())
        plot.removeItem(curve)
        plot.enableAutoRange()
    plot.clear()
    draw(plot, [10], [10])
    assert colour_at(plot, *[1 if log else 10] * 2) == QColor(RED)
    assert not [str(warning) for warning in recwarn if warning.category is RuntimeWarning]


def test_a_log_axis_shows_every_float(plot):
    draw(plot, [1, 2, 3], [1e-300, 1, 1e300])
    plot.setLogMode(False, True)
    assert colour_at(plot, 3, 300) == colour_at(plot, 1, -300) == QColor(RED)


def test_a_long_closed_curve_is_not_thinned(plot):
    angles = np.linspace(0, 6.28, 5000)
    curve = draw(plot, np.cos(angles), np.sin(angles))
    plot.grab()
    assert np.hypot(*curve.getData()) == pytest.approx(np.ones(5000))


def test_a_long_legend_wraps_and_the_theme_is_followed(plot, monkeypatch, qtbot):
    top = plot.getViewBox().sceneBoundingRect().top()
    plot.annotate([(f"<b>optimizer {number}", RED, Qt.PenStyle.SolidLine) for number in range(40)])
    qtbot.waitUntil(lambda: top + 30 < plot.getViewBox().sceneBoundingRect().top() < 80)
    monkeypatch.setattr(theme, "PANEL", "#fafafa")
    theme.changed.emit()
    assert plot.grab().toImage().pixelColor(1, 298) == QColor("#fafafa")
    monkeypatch.undo()
    theme.changed.emit()


@pytest.mark.parametrize("count", [1, 128, 129, 3001])
def test_a_thinned_curve_strays_no_further_than_its_tolerance(count):
    steps = np.arange(count)
    values = np.exp(-steps / 300) * np.cos(steps / 40) + (steps == 1777) + 0.01 * (steps > 2500)
    kept = telling_places(values, 1e-3)
    assert np.abs(np.interp(steps, kept, values[kept]) - values).max() <= 1e-3
    assert len(kept) < max(count / 5, 130)
    values[count // 2] = np.nan
    assert count // 2 in telling_places(values, 1e-3)
