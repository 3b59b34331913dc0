import numpy as np
import pytest
from PIL import Image

from exported import is_on_white, places_of, texts
from loopwright.export.chart import BLUE, RED, Chart, Dots, Key, Line, Note, Scale, Stroke
from loopwright.export.curves import overlay_chart
from loopwright.export.drawing import make_figure, render, save_charts
from loopwright.export.samples import save_samples
from loopwright.project.traces import Overlay, Viewing
from made_runs import MARKUP, append, awkward_runs, made_run


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("viewing", [Viewing(), Viewing(0, log_x=True, log_y=True, by_time=True)], ids=["usual", "log"])
def test_awkward_runs_can_be_drawn(tmp_path, viewing):
    runs = awkward_runs(tmp_path)
    overlays = [Overlay([run], "loss/", viewing) for run in runs[1:]]
    overlays.append(Overlay(runs, "loss/", Viewing(viewing.smoothing, log_y=viewing.log_y, over_seeds=True)))
    figure = make_figure([overlay_chart(overlay, "loss") for overlay in overlays], columns=4)
    render(figure)
    for axes in figure.axes:
        assert all(0 < high - low < np.inf for low, high in (axes.get_xlim(), axes.get_ylim()))
    assert figure.axes[0].lines[0].get_marker() == "o"  # a run of one point shows


@pytest.mark.parametrize("log", [False, True])
def test_a_point_is_drawn_where_it_belongs(tmp_path, log):
    """Between two others, at a quarter of the way along a straight axis and half of it along a log axis."""
    ends = np.array([1.0, 9])
    dots = [Dots(ends, ends, BLUE), Dots(np.array([3.0]), np.array([3.0]), RED)]
    save_charts([Chart(Scale(log=log), Scale(log=log), dots)], path := tmp_path / "dots.png", size=(3, 2))
    (down, across), (point_down, point_across) = places_of(path, BLUE), places_of(path, RED)
    shares = (point_across.mean() - across.min()) / np.ptp(across), (down.max() - point_down.mean()) / np.ptp(down)
    assert shares == pytest.approx([0.5 if log else 0.25] * 2, abs=0.02)
    assert is_on_white(path)
    with Image.open(path) as picture:
        assert picture.size == (900, 600)


def test_names_stay_text(tmp_path):
    names, stroke = [MARKUP, "_first", "bell\a", "名 %s \\beta"], Stroke(BLUE)
    items = [Line(np.arange(2.0), np.arange(2.0), stroke), Note(0.5, 0.5, f"note {MARKUP}")]
    chart = Chart(Scale(f"x {MARKUP}"), Scale(f"y {MARKUP}"), items, [Key(name, stroke) for name in names], "<i>$")
    save_charts([chart], tmp_path / "names.svg")
    wanted = {MARKUP, "_first", "bell", names[3], "<i>$", *(f"{part} {MARKUP}" for part in ("x", "y", "note"))}
    assert wanted <= set(texts(tmp_path / "names.svg"))


def test_a_pdf_holds_real_fonts_and_is_the_same_each_time(tmp_path):
    chart = overlay_chart(Overlay([made_run(tmp_path / "run", range(9))], "loss/", Viewing()), "loss")
    for name in "ab":
        save_charts([chart], tmp_path / f"{name}.pdf")
    content = (tmp_path / "a.pdf").read_bytes()
    assert content == (tmp_path / "b.pdf").read_bytes()
    assert b"/FontFile2" in content
    assert b"/Type3" not in content  # which many publishers refuse


def test_a_long_legend_and_a_note_at_the_edge_stay_on_the_page():
    keys = [Key(f"{number} " + "long name " * (number % 7), Stroke(BLUE)) for number in range(20)]
    figure = make_figure([Chart(Scale(ends=(0, 1)), items=[Note(0.99, 0.5, "margin 38°", anchor=(0, 0))], legend=keys)])
    render(figure)
    for artist in (*figure.legends, *figure.axes[0].texts):
        assert all(figure.bbox.contains(*corner) for corner in artist.get_window_extent().corners())


def test_a_changed_gain_is_marked(tmp_path):
    run = made_run(tmp_path / "run", range(9))
    append(run, {"step": 9, "event": "set", "values": {"opt_g.lr": 0.1}})
    run.refresh()
    chart = overlay_chart(Overlay([run], "loss/", Viewing(by_time=True)), "loss")
    assert (chart.items[-1].place, chart.legend[-1].name) == (4.5, "gains changed")


def test_images_keep_their_own_pixels(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (4, 1, 8, 8), np.uint8)
    save_samples(made_run(tmp_path / "run", [1]), 1, {"images": images}, tmp_path / "images.png")
    with Image.open(tmp_path / "images.png") as picture:
        windows = np.lib.stride_tricks.sliding_window_view(np.asarray(picture.convert("L")), (8, 8))
    assert [(windows == image[0]).all(axis=(2, 3)).sum() for image in images] == [1] * 4
