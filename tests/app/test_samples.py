"""The views of stored runs."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor

import gestures as user
from diagrams import small_ring
from loopwright.project.project_file import open_project, save_project
from loopwright.project.sample_files import write_samples
from loopwright.project.sheets import path_sheet, sample_sheet
from loopwright.training.loop import Training
from loopwright_app import theme


@pytest.fixture
def trained(open_window, tmp_path):
    def window_on(project):
        save_project(project, tmp_path / "mine.loop")
        Training.start(project, tmp_path / "mine.runs" / "001", "cpu").run()
        return open_window(tmp_path / "mine.loop")

    return window_on


def test_hallucinated_digits_are_outlined_and_a_click_shows_real_ones(trained):
    window = trained(open_project("example:gan-mnist").with_values({"training.steps": 1, "gan.width": 2}))
    viewer, run = window.samples.viewer, window.library.selected
    arrays = run.samples(1) | {"hallucinated": np.arange(64) % 3 == 0}
    viewer.show_samples(run, 1, arrays, with_path=False)
    picture, cells = viewer.grid.grab().toImage(), viewer.grid.cells()
    outlined = [picture.pixelColor(cell.topLeft() + QPoint(5, 0)) == QColor(theme.RED) for cell in cells]
    assert outlined == arrays["hallucinated"].tolist()

    user.click(viewer.grid, cells[9].center())
    assert viewer.comparison.isVisible()
    assert viewer.comparison.message.text() == "This sample is hallucinated."
    digits = run.project.diagram.block("data").load().train
    expected = np.concatenate([arrays["images"][9:10], digits[arrays["nearest"][9]]])
    np.testing.assert_array_equal(viewer.comparison.grid.sheet.images[:, :1], expected)
    viewer.comparison.hide()


def test_the_scrubber_goes_back_through_the_points(trained):
    window = trained(small_ring(40, training__sample_every=10))
    run, scatter = window.library.selected, window.samples.viewer.scatter
    for share, step in ((0, 0), (0.5, 20), (1, 40)):
        user.slide(window.samples.scrubber, share)
        arrays = run.samples(step)
        assert window.samples.showing == (run, step)
        np.testing.assert_array_equal(scatter.bad.getData()[0], arrays["points"][arrays["hallucinated"], 0])
    assert np.hypot(*scatter.real.getData()) == pytest.approx(1, abs=0.3)


def test_a_ddpms_path_ends_at_its_samples(trained):
    window = trained(open_project("example:ddpm-grid").with_values({"training.steps": 2}))
    trails = window.samples.viewer.scatter.trails
    assert not len(trails.xData)
    user.click(window.samples.path, QPoint(6, window.samples.path.height() // 2))
    run, choice = window.samples.showing
    arrays = run.chosen_samples(choice)
    assert trails.xData[arrays["path"].shape[1] - 1] == arrays["points"][0, 0]


def test_the_phase_portrait_spirals_outward(trained):
    window = trained(open_project("example:dirac-gan"))
    portrait = window.samples.viewer.currentWidget()
    radius = np.hypot(portrait.trail.xData, portrait.trail.yData)[:-1]
    assert (len(radius), radius[0], radius[-1] > 1.5) == (600, pytest.approx(1, abs=0.01), True)
    assert not window.samples.scores.isVisible()
    assert "nothing to choose from" in window.alpha.plot.message
    user.slide(window.samples.scrubber, 0)
    window.grab()
    assert np.isnan(portrait.trail.xData).all()


def test_a_diagnosis_is_shown_and_a_run_can_be_hidden(trained):
    window = trained(small_ring(450, opt_g__lr=0, opt_d__lr=0.01))
    assert window.samples.diagnosis.isVisible()
    assert window.samples.diagnosis.text().startswith("The discriminator has won.")
    runs = window.runs.list
    user.click(runs.viewport(), QPoint(10, runs.visualItemRect(runs.item(0)).center().y()))
    assert not window.training.curves.shown
    assert window.filing.save()
    assert window.library.selected.folder.read_label().hidden


def test_translations_stand_in_rows_of_both_directions(tmp_path):
    values = np.arange(2 * 4 * 3, dtype=np.uint8).reshape(2, 4, 3)
    arrays = {
        "translations": np.broadcast_to(values[..., None, None, None], (2, 4, 3, 1, 5, 5)),
        "hallucinated": np.array([[0, 0, 0, 1], [0, 1, 0, 0]], bool),
        "nearest": values.astype(np.int64),
    }
    sheet = sample_sheet(arrays)
    assert sheet.images[6:12, 0, 0, 0].tolist() == [3, 4, 5, 15, 16, 17]
    assert sheet.hallucinated == {19, 10}
    assert (sheet.nearest[7], sheet.nearest[10]) == ((1, [3, 4, 5]), (0, [15, 16, 17]))
    assert path_sheet(arrays["translations"][0]).images[:, 0, 0, 0].tolist() == list(range(12))
    write_samples(arrays, tmp_path / "sheet.png")
    with Image.open(tmp_path / "sheet.png") as picture:
        assert picture.getpixel((2 + 7 * 4, 2 + 7)) == (16, 16, 16)
