"""Draws charts for a paper, with matplotlib. That is slow to import, so import this only to use it."""

import math
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from numpy.typing import ArrayLike
from PIL import Image

from loopwright.diagram.netlist import Floats
from loopwright.export.chart import Area, Chart, Dots, Item, Line, Note, Picture, Scale, Shape, Straight, drawable
from loopwright.export.ticks import log_label, log_ticks, roomy
from loopwright.files import replacing
from loopwright.progress import Progress, silent

WIDTH, HEIGHT, DPI = 5.5, 3.3, 300  # inches: the text of most conference papers is 5.5 wide
POINTS, SMALL_POINTS = 9, 8
_WIDER_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")


def save_charts(
    charts: Sequence[Chart],
    path: Path,
    progress: Progress = silent,
    *,
    columns: int = 1,
    size: tuple[float, float] | None = None,
) -> None:
    """As .svg, .pdf or .png, in rows of `columns`. Text stays text in the first two."""
    progress("Drawing", 0.2)
    figure = make_figure(charts, columns, size)
    progress("Drawing", 0.5)
    with replacing(path) as draft:
        write_figure(figure, draft, path.suffix.lower()[1:])
        progress("Drawing", 1)


def write_figure(figure: Figure, file: Path | IO[bytes], kind: str) -> None:
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)  # the same data gives the same file
    settings = {"svg.fonttype": "none", "svg.hashsalt": "loopwright", "pdf.fonttype": 42, "agg.path.chunksize": 10_000}
    with matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=kind, dpi=DPI, facecolor="white", transparent=False, metadata=undated)


def render(figure: Figure) -> Image.Image:
    canvas = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas.draw()  # type: ignore[no-untyped-call]
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]


def make_figure(
    charts: Sequence[Chart], columns: int = 1, size: tuple[float, float] | None = None, dpi: int = 100
) -> Figure:
    """The charts share one legend, which stands under them and so hides no data."""
    rows = math.ceil(len(charts) / columns)
    width = size[0] if size else max(WIDTH, 1.9 * columns)
    keys = list({key: None for chart in charts for key in chart.legend})
    labels = [_wrapped(key.name, width - 0.8) for key in keys]
    across = _legend_columns(labels, width)
    if size is None:
        tall = 0.3 + width / columns if charts[0].bare or charts[0].square else HEIGHT if rows == 1 else 2.1
        if (first := charts[0]).square and not first.bare and first.x.ends and first.y.ends:
            tall = 0.6 + (width - 0.6) * np.ptp(roomy(*first.y.ends)) / np.ptp(roomy(*first.x.ends))
        lines = sum(label.count("\n") + 1 for label in labels)
        size = width, rows * min(max(tall, 1.5), 4.8) + 0.18 * math.ceil(lines / across)
    figure = Figure(size, dpi, facecolor="white", layout="constrained")
    for number, chart in enumerate(charts, 1):
        _draw(figure.add_subplot(rows, columns, number), chart, size[0] / columns, size[1] / rows)
    if keys:
        handles = [
            Line2D([], [], color=colour, linestyle=style, linewidth=thickness, marker=symbol, markersize=4)
            for _, (colour, style, thickness), symbol in keys
        ]
        legend = figure.legend(
            handles, ["x"] * len(keys), loc="outside lower center", ncols=across, frameon=False, fontsize=SMALL_POINTS
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)  # only now, since matplotlib drops a label that begins with _
    installed = {font.name for font in font_manager.fontManager.ttflist}
    for text in figure.findobj(Text):
        text.set(parse_math=False, usetex=False)
        text.set_fontfamily(["DejaVu Sans", *(name for name in _WIDER_FONTS if name in installed), "sans-serif"])
    return figure


def _legend_columns(labels: list[str], inches: float) -> int:
    """As many as fit. matplotlib fills them one after another, as `array_split` does."""
    widths = [0.6 + max(map(len, label.split("\n"))) / 16 for label in labels]
    counts = range(1, min(len(labels), int(inches / 0.6)) + 1)
    return max((count for count in counts if sum(map(max, np.array_split(widths, count))) <= inches), default=1)


def _plain(text: str) -> str:
    """XML has no way to hold a control character."""
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def _wrapped(text: str, inches: float) -> str:
    return textwrap.fill(_plain(text), max(int(14 * inches), 8), max_lines=3, placeholder="…")


def _draw(axes: Axes, chart: Chart, width: float, height: float) -> None:
    axes.set_facecolor("white")
    for depth, item in enumerate(chart.items):
        _draw_item(axes, chart, item, 2 + depth / len(chart.items))
    axes.set_title("\n".join(_wrapped(line, width) for line in chart.title.split("\n", 1)), fontsize=POINTS)
    axes.set_xlim(_ends(chart.x, axes.dataLim.intervalx, 0.02))
    axes.set_ylim(_ends(chart.y, axes.dataLim.intervaly, 0.05))
    axes.set_aspect("equal" if chart.square else "auto")
    if chart.bare:
        axes.set_axis_off()
        return
    _mark(axes.xaxis, chart.x, width / 0.6)
    _mark(axes.yaxis, chart.y, height / 0.4)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=SMALL_POINTS, length=3)
    axes.grid(color="#e6e6e6", linewidth=0.5)
    axes.set_axisbelow(True)


def _ends(scale: Scale, covered: Floats, margin: float) -> tuple[float, float]:
    if scale.ends and np.isfinite(ends := drawable(scale.ends, log=scale.log)).all():
        return roomy(*ends)
    low, high = roomy(*covered) if np.isfinite(covered).all() else (0, 1)
    return low - margin * (high - low), high + margin * (high - low)


def _mark(axis: Axis, scale: Scale, room: float) -> None:
    """A log axis is a straight one over logarithms, as in the window: pictures fit it, and so does 1e300."""
    axis.set_label_text(_plain(scale.name), fontsize=POINTS)
    axis.get_offset_text().set_fontsize(SMALL_POINTS)
    low, high = sorted(axis.get_view_interval())
    if scale.ticks is not None:
        marks = [(float(drawable(place, log=scale.log)), _plain(text)) for place, text in scale.ticks]
    elif scale.log:
        marks = [(place, log_label(place)) for place in log_ticks(low, high, room)]
        if high - low < 9:
            minor = np.add.outer(np.arange(math.floor(low), high), np.log10(np.arange(1, 10))).ravel()
            axis.set_ticks(minor[(low <= minor) & (minor <= high)], minor=True)
    else:
        axis.get_major_locator().set_params(integer=scale.name == "steps")  # type: ignore[call-arg]
        return
    marks = [mark for mark in marks if low <= mark[0] <= high]
    axis.set_ticks([place for place, _ in marks], [text for _, text in marks])


def _draw_item(axes: Axes, chart: Chart, item: Item, depth: float) -> None:
    def across(values: ArrayLike) -> Floats:
        return drawable(values, log=chart.x.log)

    def up(values: ArrayLike) -> Floats:
        return drawable(values, log=chart.y.log)

    match item:
        case Line(x, y, (colour, style, width)):
            few = np.isfinite(across(x) + up(y)).sum() == 1  # a line of one point would not show
            marker = "o" if few else ""
            axes.plot(across(x), up(y), color=colour, ls=style, lw=width, marker=marker, ms=3, zorder=depth)
        case Dots(x, y, fill, size, symbol, edge):
            axes.plot(across(x), up(y), ls="", marker=symbol, ms=size, mfc=fill, mec=edge, mew=0.9, zorder=depth)
        case Area(x, low, high, fill):
            floor = np.where(chart.y.log & (low <= 0), up(high) - 1, up(low))
            axes.fill_between(across(x), floor, up(high), facecolor=fill, linewidth=0, zorder=depth)
        case Shape(x, y, fill):
            axes.fill(across(x), up(y), facecolor=fill, linewidth=0, zorder=depth)
        case Straight(place, upright, (colour, style, width)):
            if math.isfinite(where := float((across if upright else up)(place))):
                (axes.axvline if upright else axes.axhline)(where, color=colour, ls=style, lw=width, zorder=depth)
        case Picture(pixels, sides, ends):
            (left, right), (bottom, top) = across(sides), up(ends)
            axes.imshow(pixels, origin="lower", extent=(left, right, bottom, top), interpolation="none", zorder=depth)
        case Note(right_of, above, text, colour, (side, level)):
            axes.annotate(
                _plain(text),
                (float(across(right_of)), float(up(above))),
                (3 - 6 * min(max(side, 0), 1), 6 * min(max(level, 0), 1) - 3),
                textcoords="offset points",
                color=colour,
                fontsize=SMALL_POINTS,
                ha="left" if side < 0.25 else "right" if side > 0.75 else "center",
                va="top" if level < 0.25 else "bottom" if level > 0.75 else "center",
                zorder=depth,
            ).set_in_layout(not chart.bare)
