"""The Export menu."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from loopwright.export.animation import FILMS, save_animation
from loopwright.export.chart import PICTURES
from loopwright.export.results import save_results
from loopwright.export.samples import save_samples, step_at_or_before, suffixes_for
from loopwright.export.tables import save_metrics
from loopwright.export.weights import networks, save_weights
from loopwright.logs import events
from loopwright.metrics.tradeoff import Choice
from loopwright.progress import Progress
from loopwright.project.checkpoint_file import CheckpointFile
from loopwright.project.run import Run
from loopwright_app.canvas.picture import save_diagram
from loopwright_app.dialogs import Form
from loopwright_app.export.plots import export_data, export_picture
from loopwright_app.export.saving import TABLES, export, telling_failure
from loopwright_app.plots.plot import Plot
from loopwright_app.runs.branch_form import checkpoint_box
from loopwright_app.widgets import Dropdown, label, literal

if TYPE_CHECKING:
    from loopwright_app.window import MainWindow


class WeightsForm(Form):
    def __init__(self, parent: QWidget, run: Run) -> None:
        about = "A safetensors file of the weights by their own names, without the optimizers' memory."
        super().__init__(parent, "Export the weights", about, "Export...")
        self.checkpoint, self.network = checkpoint_box(run), Dropdown("Network")
        for name in ("", *networks(CheckpointFile(run))):
            self.network.addItem(name or "The whole model", name)
        self.network.currentIndexChanged.connect(self.check)
        self.rows.addRow(label("Checkpoint"), self.checkpoint)
        self.rows.addRow(label("Network"), self.network)

    def plan(self) -> str:
        return f"To load: {self.network.currentData() or 'model'}.load_state_dict(safetensors.torch.load_file(path))"


class ExportTools(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._library = window, window.library
        self._of_run: list[QAction] = []
        self.menu = window.commands.menus["Export"]
        self.pictures, self.data = self.menu.addMenu("&Plot"), self.menu.addMenu("A plot's &data")
        self.pictures.aboutToShow.connect(lambda: self._list_plots(self.pictures, export_picture))
        self.data.aboutToShow.connect(lambda: self._list_plots(self.data, export_data))
        self.menu.addAction("Dia&gram...", self._diagram)
        self.menu.addSeparator()
        self._of_ticked = [
            self.menu.addAction("&Metrics of the ticked runs...", lambda: self._metrics(self._library.visible())),
            self.menu.addAction("Parameters and &results of the ticked runs...", self._results),
        ]
        self.menu.addSeparator()
        self.add_run_exports(self.menu)
        self._library.changed.connect(self._enable)

    def add_run_exports(self, menu: QMenu) -> None:
        exports = {"&Samples": self._samples, "&Animation": self._animation, "&Weights": self._weights}
        exports["&TensorBoard log"] = self._events
        if menu is not self.menu:
            exports["&Metrics"] = lambda run: self._metrics([run])
        for name, call in exports.items():
            text = f"{name} of the selected run..." if menu is self.menu else f"{name}..."
            self._of_run.append(menu.addAction(text, functools.partial(self._on_selected, call)))

    def _enable(self) -> None:
        for actions, runs in ((self._of_run, self._library.selected), (self._of_ticked, self._library.visible())):
            for action in actions:
                action.setEnabled(bool(runs))

    def _on_selected(self, call: Callable[[Run], None]) -> None:
        with telling_failure(self._window):
            if self._library.selected:
                call(self._library.selected)

    def _list_plots(self, menu: QMenu, call: Callable[[Plot], None]) -> None:
        menu.clear()
        for plot in self._window.findChildren(Plot):
            if plot.isVisible() and not plot.message:
                where = "" if plot.window() is self._window else f" ({plot.window().windowTitle().split(' – ')[0]})"
                menu.addAction(literal(f"{plot.accessibleName()}{where}..."), functools.partial(call, plot))
        if menu.isEmpty():
            menu.addAction("No plot is on show").setEnabled(False)

    def _diagram(self) -> None:
        document = self._window.document

        def write(path: Path, _: Progress) -> None:
            save_diagram(document.diagram, path)

        export(self._window, "the diagram", document.name, PICTURES, write, in_thread=False)

    def _metrics(self, runs: list[Run]) -> None:
        export(self._window, "the metrics", "metrics", TABLES, functools.partial(save_metrics, runs))

    def _results(self) -> None:
        runs, over_seeds = self._library.visible(), self._window.training.viewing.over_seeds
        export(self._window, "the table", "runs", TABLES, lambda path, _: save_results(runs, path, over_seeds))

    def _samples(self, run: Run) -> None:
        """Those on show, be they of a step or α's choice, or else the latest."""
        showing = self._window.samples.showing or self._window.text.history.showing
        wanted = showing[1] if showing and showing[0] is run else step_at_or_before(run, None)
        step = wanted.step if isinstance(wanted, Choice) else wanted
        arrays = run.chosen_samples(wanted) if isinstance(wanted, Choice) else run.samples(step)
        write = functools.partial(save_samples, run, step, arrays)
        export(self._window, "the samples", f"{run.info.name} samples {step}", suffixes_for(arrays), write)

    def _animation(self, run: Run) -> None:
        export(self._window, "the animation", run.info.name, FILMS, functools.partial(save_animation, run))

    def _events(self, run: Run) -> None:
        write = functools.partial(events.save_events, run)
        export(self._window, "the TensorBoard log", run.info.name, (events.SUFFIX,), write)

    def _weights(self, run: Run) -> None:
        if not (form := WeightsForm(self._window, run)).ask():
            return
        checkpoint, network = CheckpointFile(run, form.checkpoint.currentData()), form.network.currentData()

        def write(path: Path, progress: Progress) -> None:
            save_weights(checkpoint, path, network, progress)

        export(self._window, "the weights", f"{network or 'weights'} {checkpoint.step}", (".safetensors",), write)
