"""Colours, icons and the style sheet."""

import functools

import qtawesome
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor, QFont, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from loopwright.diagram.block import Block, Category, Port, PortType
from loopwright.diagram.plant import Plant

GROUND, PANEL, RAISED, BORDER = "#12151a", "#1a1e25", "#252b35", "#323a47"
TEXT, MUTED, FAINT = "#e7eaef", "#9aa5b4", "#5f6a79"
# After Okabe and Ito's colour-blind-safe set, lightened for a dark ground.
BLUE, ORANGE, GREEN, PINK, YELLOW, RED = "#56b4e9", "#f0a830", "#2fc79a", "#dc8fbb", "#eee35a", "#ff6f4f"
CURVES = (BLUE, ORANGE, GREEN, PINK, YELLOW, RED, "#9d9bff", "#c9d1dc")
PLAYERS = (BLUE, ORANGE)

CATEGORIES = {
    Category.OPTIMIZER: (BLUE, "mdi6.tune-variant"),
    Category.MODEL: (PINK, "mdi6.creation"),
    Category.DATA: (GREEN, "mdi6.database-outline"),
    Category.CONTROLLER: (ORANGE, "mdi6.function-variant"),
    Category.SOURCE: (YELLOW, "mdi6.sine-wave"),
    Category.TEXTBOOK: ("#9d9bff", "mdi6.book-open-outline"),
    Category.PART: (MUTED, "mdi6.puzzle-outline"),
}

_STYLE = f"""
QMainWindow::separator, QSplitter::handle {{ background: {GROUND}; width: 4px; height: 4px; }}
QMenuBar, QToolBar, QStatusBar {{ background: {GROUND}; border: none; }}
QMenuBar::item:selected {{ background: {RAISED}; }}
QToolBar {{ spacing: 2px; padding: 2px 6px 6px 6px; }}
QToolBar::separator {{ background: {BORDER}; width: 1px; margin: 6px 8px; }}
QStatusBar::item {{ border: none; }}
QToolButton {{ border: none; border-radius: 5px; padding: 4px 7px; }}
QToolButton:hover, QToolButton:checked {{ background: {RAISED}; }}
QToolButton#primary {{ background: {BLUE}; color: {GROUND}; font-weight: 600; padding: 4px 14px 4px 10px; }}
QToolButton#primary:hover {{ background: #7cc6f0; }}
QToolButton#primary:disabled {{ background: {RAISED}; color: {FAINT}; }}
QToolButton#tab {{ color: {MUTED}; padding: 1px 6px; }}
QToolButton#tab:checked {{ color: {TEXT}; }}
QLabel#heading {{ font-weight: 600; }}
QLabel#title {{ font-weight: 600; font-size: 15px; }}
QLabel#muted {{ color: {MUTED}; }}
QLabel#small {{ color: {MUTED}; font-size: 11px; }}
QLabel#problem {{ color: {RED}; }}
QLabel#diagnosis {{ color: {ORANGE}; font-size: 11px; }}
QFrame#popup {{ background: {RAISED}; border: 1px solid {FAINT}; }}
QFrame#banner {{ background: #43261f; border-left: 3px solid {RED}; }}
QComboBox {{ background: {RAISED}; selection-background-color: {BORDER}; }}
QLineEdit, QPlainTextEdit, QPushButton {{
    background: {RAISED}; border: 1px solid {RAISED}; border-radius: 4px; padding: 2px 4px;
}}
QPushButton {{ padding: 5px 12px; border-color: {BORDER}; }}
QLineEdit:focus, QPlainTextEdit:focus, QPushButton:hover, QPushButton:focus {{ border-color: {BLUE}; }}
QPushButton::menu-indicator {{ width: 0; }}
QTextEdit#passage {{ background: {GROUND}; border: none; border-radius: 4px; font-size: 14px; }}
QHeaderView::section {{ background: {PANEL}; color: {MUTED}; font-size: 11px; border: none; padding: 2px 4px; }}
QTreeView, QListView, QScrollArea, QGraphicsView {{ border: none; outline: none; }}
QTreeView::item {{ padding: 2px 0; }}
QTreeView::item:hover, QTreeView::item:selected {{ background: {RAISED}; color: {TEXT}; }}
QCheckBox::indicator {{ width: 11px; height: 11px; border: 1px solid {FAINT}; border-radius: 3px; }}
QCheckBox::indicator:checked {{ background: {BLUE}; border-color: {BLUE}; }}
QSlider {{ min-height: 18px; }}
QSlider::groove:horizontal {{ height: 4px; background: {BORDER}; border-radius: 2px; }}
QSlider::sub-page:horizontal {{ background: #3f86ae; border-radius: 2px; }}
QSlider::handle:horizontal {{ background: {TEXT}; width: 12px; margin: -4px 0; border-radius: 6px; }}
QSlider::handle:horizontal:hover, QSlider::handle:horizontal:focus {{ background: {BLUE}; }}
QSlider::handle:horizontal:disabled {{ background: {FAINT}; }}
QScrollBar {{ background: transparent; width: 8px; height: 8px; }}
QScrollBar::handle {{ background: {BORDER}; border-radius: 4px; min-height: 24px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QProgressBar {{ background: {BORDER}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {BLUE}; border-radius: 3px; }}
QToolTip {{ background: {RAISED}; color: {TEXT}; border: 1px solid {BORDER}; padding: 4px; }}
"""


class _Watcher(QObject):
    changed = Signal()


_watcher = _Watcher()
changed = _watcher.changed
"""Whatever keeps a colour or an icon takes it afresh on this signal."""


def apply(application: QApplication) -> None:
    role, palette = QPalette.ColorRole, QPalette(QColor(RAISED), QColor(PANEL))
    for colour, roles in (
        (TEXT, (role.WindowText, role.Text, role.ButtonText)),
        (PANEL, (role.Base, role.AlternateBase)),
        ("#2f6485", (role.Highlight, role.Accent)),
        (TEXT, (role.HighlightedText,)),
        (FAINT, (role.PlaceholderText,)),
    ):
        for one in roles:
            palette.setColor(one, QColor(colour))
    for one in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, one, QColor(FAINT))
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)


def port_colour(block: Block, port: Port) -> str:
    if isinstance(block, Plant) and port.player:
        return PLAYERS[block.players.index(port.player) % len(PLAYERS)]
    return MUTED if port.type is PortType.SIGNAL else GREEN


@functools.cache
def icon(name: str, colour: str = TEXT) -> QIcon:
    made: QIcon = qtawesome.icon(name, color=colour, color_disabled=FAINT)
    return made


def small_font() -> QFont:
    font = QFont()
    font.setPixelSize(11)
    return font


def faded(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result
