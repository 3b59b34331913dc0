"""Offers the models that a GPT block names and this machine lacks. Nothing is fetched until the user asks."""

from PySide6.QtCore import Qt

from loopwright.language.hub import INSTALL_ADVICE, has_extra
from loopwright.models.gpt.block import Gpt
from loopwright.project.language_run import gpt_of
from loopwright_app.document import Document
from loopwright_app.language.controls import Activity
from loopwright_app.runs.session import Session, State
from loopwright_app.widgets import Page, button, label


class ModelDownloads(Page):
    def __init__(self, document: Document, session: Session) -> None:
        super().__init__()
        self._document, self._session = document, session
        self._gpt: Gpt | None = None
        self._missing: list[str] = []
        self.notice = label(style="diagnosis", wrap=True)
        self.notice.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.download = button("Download from Hugging Face", self._ask, "Fetches its weights and tokenizer, no code.")
        self.activity = Activity(session.stop)
        for widget in (self.notice, self.download, self.activity):
            self.body.addWidget(widget)
        document.changed.connect(self._follow)
        session.downloaded.connect(self._look)  # extras count as a download
        session.state_changed.connect(self._show_state)
        session.progressed.connect(self.activity.show_progress)
        self._look()

    def _follow(self) -> None:
        if (gpt := gpt_of(self._document.project)) != self._gpt:
            self._gpt = gpt
            self._look()

    def _look(self) -> None:
        gpt = self._gpt
        lacks_extra = bool(gpt and (gpt.network == "pretrained" or gpt.has_reference()) and not has_extra())
        self._missing = gpt.missing_downloads() if gpt and not lacks_extra else []
        self.notice.setText(f"{self._missing[0]} is not on this machine." if self._missing else INSTALL_ADVICE)
        self.setVisible(lacks_extra or bool(self._missing))
        self._show_state()

    def _ask(self) -> None:
        self._session.download_model(self._missing[0])

    def _show_state(self) -> None:
        is_downloading = self._session.state is State.DOWNLOADING
        self.download.setVisible(bool(self._missing) and not is_downloading)
        self.activity.setVisible(is_downloading)
        self.activity.begin() if is_downloading else self.activity.end()
