"""Floats over the canvas, and tells which block is open and how to get back."""

import functools

from PySide6.QtWidgets import QFrame, QHBoxLayout, QToolButton, QWidget

from loopwright.diagram.blocks.nesting import Composite
from loopwright_app.canvas.edits import Edits
from loopwright_app.widgets import label, literal, tooltip


class Trail(QFrame):
    def __init__(self, canvas: QWidget, edits: Edits) -> None:
        super().__init__(canvas)
        self._scene = edits.scene
        self._shown: object = None
        self.setObjectName("trail")
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(2, 2, 6, 2)
        self._row.setSpacing(0)
        self._row.setSizeConstraint(QHBoxLayout.SizeConstraint.SetFixedSize)
        self.steps: list[QToolButton] = []
        self.remark = label(style="muted")
        self.unlock = QToolButton()
        self.unlock.setObjectName("link")
        self.unlock.setText("Edit its parts")
        self.unlock.setToolTip(tooltip("Turns this block into a sub-diagram of your own that computes the same."))
        self.unlock.clicked.connect(lambda: edits.unlock())
        self._row.addWidget(self.remark)
        self._row.addWidget(self.unlock)
        self.move(6, 6)
        self.hide()
        self._scene.drawn.connect(self._follow)

    def _follow(self) -> None:
        scene = self._scene
        if self._shown == (state := (scene.path, scene.built_in)):
            return
        self._shown = state
        for button in self.steps:
            button.hide()
            button.deleteLater()
        self.steps = [QToolButton() for _ in range(len(scene.path) + 1)]
        for depth, (button, name) in enumerate(zip(self.steps, ("Diagram", *scene.path), strict=True)):
            button.setText(literal(name) + "  ›" * (depth < len(scene.path)))
            button.setToolTip(tooltip("Esc goes up one level."))
            button.clicked.connect(functools.partial(self._go_to, scene.path[:depth]))
            self._row.insertWidget(depth, button)
        owner = dict(scene.document.project.sections()).get(scene.built_in or "")
        is_composite = isinstance(owner, Composite)
        self.remark.setText(
            "" if owner is None else "  built in  " if is_composite else "  its textbook plant, built in"
        )
        self.unlock.setVisible(is_composite and scene.built_in == ".".join(scene.path))
        self.setVisible(bool(scene.path))

    def _go_to(self, path: tuple[str, ...], *_: object) -> None:
        while len(self._scene.path) > len(path):
            self._scene.leave()
