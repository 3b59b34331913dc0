"""Asks which runs to queue."""

from PySide6.QtWidgets import QLineEdit, QSpinBox, QWidget

from loopwright.diagram.parameters import describe, format_value
from loopwright.errors import LoopwrightError
from loopwright.project.project import Project
from loopwright.project.variations import MOST_RUNS, Variation, split_values, variations
from loopwright_app.dialogs import Form
from loopwright_app.widgets import Dropdown, label

ROWS, NOTHING = 3, "(nothing)"


class QueueForm(Form):
    def __init__(self, parent: QWidget, project: Project) -> None:
        about = "Trains the project as it stands, once for each combination of these values and each seed."
        super().__init__(parent, "Queue runs", about, "Queue")
        self._project, self._now = project, project.values()
        self.variations: list[Variation] = []
        self._parameters = {
            f"{name}.{parameter.name}": parameter
            for name, section in project.sections()
            for parameter in describe(type(section))
            if name not in ("simulation", "training")
        }
        keys = sorted(self._parameters, key=lambda key: not key.endswith(".lr"))
        self.choices = [(Dropdown("Parameter to vary", [NOTHING, *keys]), QLineEdit()) for _ in range(ROWS)]
        for key, values in self.choices:
            values.setAccessibleName("Its values")
            key.currentIndexChanged.connect(self._hint)
            values.textChanged.connect(self.check)
            self.rows.addRow(key, values)
        self.seeds, self.steps = QSpinBox(minimum=1, maximum=MOST_RUNS), QSpinBox(maximum=10**9, singleStep=500)
        self.steps.setValue(project.training.steps)
        for name, box in (("Seeds", self.seeds), ("Steps", self.steps)):
            box.setAccessibleName(name)
            box.valueChanged.connect(self.check)
            self.rows.addRow(label(name), box)
        self.choices[0][0].setCurrentIndex(1 if keys else 0)
        self.choices[0][1].setFocus()

    def _takes_lists(self, key: str) -> bool:
        return self._parameters[key].value_type is tuple or bool(self._parameters[key].path)

    def _hint(self) -> None:
        for box, values in self.choices:
            values.setEnabled((key := box.currentText()) != NOTHING)
            if key == NOTHING:
                values.setPlaceholderText("")
                continue
            how = "; between values" if self._takes_lists(key) else "a space between values"
            how = " ".join(self._parameters[key].choices) or how
            values.setPlaceholderText(f"now {format_value(self._now[key])[:30]} ({how})")
        self.check()

    def plan(self) -> str:
        choices: dict[str, list[str]] = {}
        for box, field in self.choices:
            if (key := box.currentText()) != NOTHING and field.text().strip():
                if key in choices:
                    raise LoopwrightError(f"{key} stands twice.")
                choices[key] = split_values(field.text(), lists=self._takes_lists(key)) or [""]
        project = self._project.with_values({"training.steps": self.steps.value()})
        self.variations = variations(project, choices, self.seeds.value())
        names = [variation.name for variation in self.variations]
        listed = names if len(names) <= 4 else [*names[:2], "…", names[-1]]
        return "\n".join([f"{len(names)} run{'s' * (len(names) > 1)}:", *listed])
