"""Shows one stored set of samples, in the view that suits it."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QStackedWidget

from loopwright.errors import LoopwrightError
from loopwright.models.base import load_data
from loopwright.progress import Cancelled
from loopwright.project.run import Arrays, Run
from loopwright.project.sheets import TRANSLATION_ROWS, comparison_sheet, path_sheet, sample_sheet
from loopwright_app.samples.grid import Comparison, ImageGrid
from loopwright_app.samples.plane import PhasePortrait, PointScatter
from loopwright_app.waiting import wait_for
from loopwright_app.widgets import label, tooltip


class SampleViewer(QStackedWidget):
    def __init__(self) -> None:
        super().__init__()
        self.message = label(style="small", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.grid, self.scatter, self.portrait = ImageGrid(), PointScatter(), PhasePortrait()
        self.grid.setToolTip(tooltip("Hallucinated samples are outlined. Click a sample for its nearest real images."))
        self.grid.picked.connect(self._compare)
        self.comparison = Comparison(self)
        self._run: Run | None = None
        for view in (self.message, self.grid, self.scatter, self.portrait):
            self.addWidget(view)

    def say(self, text: str) -> None:
        self.message.setText(text)
        self.setCurrentWidget(self.message)

    def show_samples(self, run: Run, step: int, arrays: Arrays, *, with_path: bool) -> None:
        self._run = run
        if "field" in arrays:
            self.portrait.show_run(arrays["field"], run.series("weight/θ")[1][:step], run.series("weight/ψ")[1][:step])
            self.setCurrentWidget(self.portrait)
        elif "points" in arrays:
            self.scatter.show_samples(arrays, with_path=with_path)
            self.setCurrentWidget(self.scatter)
        elif "images" in arrays or "translations" in arrays:
            self.grid.show_sheet(path_sheet(arrays["path"]) if with_path else sample_sheet(arrays, TRANSLATION_ROWS))
            self.setCurrentWidget(self.grid)
        else:
            self.say("These samples are not pictures.")

    def _compare(self, cell: int, point: QPoint) -> None:
        run, sheet = self._run, self.grid.sheet
        if run is None or sheet is None:
            return
        try:
            which, indices = sheet.nearest[cell]
            data = wait_for(self, "Reading the data", lambda progress: load_data(run.project.diagram, progress))[which]
            if data.description != run.info.data[which]:
                raise LoopwrightError("The data has changed since this run.")
        except Cancelled:
            return
        except LoopwrightError as error:
            self.comparison.open_at(point, f"Cannot show the real images. {error}", None)
            return
        verdict = "This sample " + ("is hallucinated." if cell in sheet.hallucinated else "passes for real data.")
        self.comparison.open_at(point, verdict, comparison_sheet(sheet, cell, data.train[indices]))
