import shutil

import pytest
import torch
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from loopwright import watch
from loopwright.errors import LoopwrightError
from loopwright.export.samples import samples_chart
from loopwright.project.run_folder import Status
from loopwright_app import filing, scripts


def pasted(window):
    window.scripts.copy.trigger()
    names = {"generator": torch.nn.Linear(1, 1), "discriminator": torch.nn.Linear(1, 1)}
    exec(QApplication.clipboard().text(), names)
    return names["generator_optimizer"].param_groups[0]["lr"]


def test_to_a_script_and_back(open_window, qtbot, tmp_path, monkeypatch):
    window = open_window("example:gan-ring")
    library, runs = window.library, tmp_path / "runs"
    assert pasted(window) == window.document.diagram.block("opt_g").lr

    runs.mkdir()
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(runs))
    window.scripts.follow.trigger()
    point = torch.ones(2, requires_grad=True)
    optimizer = torch.optim.SGD([point], 0.1)
    with watch(runs / "mine", optimizer, lambda: point.square().sum()) as run:
        library.scan()
        assert library.selected.info.status is Status.RUNNING
        for _ in range(30):
            optimizer.zero_grad()
            (loss := point.square().sum()).backward()
            optimizer.step()
            run.log(loss=loss, samples=torch.arange(8.0).view(4, 2))
    qtbot.waitUntil(lambda: library.selected.info.status is Status.DONE)
    assert window.prediction.forecasts.strip.latest.startswith("10")
    assert window.samples.viewer.currentWidget() is window.samples.viewer.scatter
    assert samples_chart(library.selected, 30, library.selected.samples(30)).square
    assert not window.filing.has_unsaved_work
    assert not window.run_tools.resume.isEnabled()

    window.document.edit("Set", window.document.project.with_values({"opt_g.lr": 0.125}))
    monkeypatch.setattr(scripts, "ask", lambda *_: QMessageBox.StandardButton.Save)
    monkeypatch.setattr(filing, "ask_save_path", lambda *_: tmp_path / "it's mine.loop")
    assert pasted(window) == 0.125
    assert not (tmp_path / "it's mine.runs").exists()

    window.run_tools.delete.trigger()
    library.scan()
    assert library.runs == []
    assert (runs / "mine" / "run.json").exists()
    with pytest.raises(LoopwrightError, match="neither a run folder"):
        library.follow_folder(tmp_path)

    shutil.copytree(runs / "mine", runs / "mien")  # the same letters give the same colour by name
    window.scripts.show_only(runs)
    assert len({library.colour(run) for run in library.runs}) == 2
    assert [part.isVisible() for part in (window.runs, window.canvas, window.status)] == [True, False, False]
    window.enlarger.restore()
    assert window.status.isVisible()
