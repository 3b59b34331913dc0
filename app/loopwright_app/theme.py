"""Colours, icons and the style sheet, dark or light.

The names in capitals change with the theme. Read them when you draw, and draw again on `changed`. Icons follow by
themselves, and `current` brings a colour that was kept up to date.
"""

import contextlib
import functools
from collections.abc import Iterator

import qtawesome
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from loopwright.diagram.block import Block, Category, Port, PortType
from loopwright.diagram.plant import Plant
from loopwright_app.preferences import preferences

SYSTEM, LIGHT, DARK = CHOICES = "System", "Light", "Dark"
# Dark, then light. The hues are Okabe and Ito's colour-blind-safe set, lightened or darkened to stand out.
_COLOURS = {
    "GROUND": ("#12151a", "#eef0f4"),
    "PANEL": ("#1a1e25", "#ffffff"),
    "RAISED": ("#252b35", "#e3e7ed"),
    "CARD": ("#242a34", "#fefefe"),
    "BORDER": ("#323a47", "#cbd2dc"),
    "TEXT": ("#e7eaef", "#1b212b"),
    "MUTED": ("#9aa5b4", "#566172"),
    "FAINT": ("#5f6a79", "#8d97a5"),
    "BLUE": ("#56b4e9", "#0072b2"),
    "ORANGE": ("#f0a830", "#c98200"),
    "GREEN": ("#2fc79a", "#009470"),
    "PINK": ("#dc8fbb", "#c468a0"),
    "YELLOW": ("#eee35a", "#94944a"),
    "RED": ("#ff6f4f", "#c43c00"),
    "VIOLET": ("#9d9bff", "#43309c"),
    "SILVER": ("#c9d1dc", "#2f3640"),
}
_ROLES = {colour: role for role, pair in _COLOURS.items() for colour in pair}
_CATEGORIES = {
    Category.OPTIMIZER: ("BLUE", "mdi6.tune-variant"),
    Category.MODEL: ("PINK", "mdi6.creation"),
    Category.DATA: ("GREEN", "mdi6.database-outline"),
    Category.CONTROLLER: ("ORANGE", "mdi6.function-variant"),
    Category.SOURCE: ("YELLOW", "mdi6.sine-wave"),
    Category.TEXTBOOK: ("VIOLET", "mdi6.book-open-outline"),
    Category.PART: ("MUTED", "mdi6.puzzle-outline"),
}

GROUND = PANEL = RAISED = CARD = BORDER = TEXT = MUTED = FAINT = ""
BLUE = ORANGE = GREEN = PINK = YELLOW = RED = VIOLET = SILVER = ""
CURVES: tuple[str, ...] = ()
PLAYERS: tuple[str, ...] = ()
CATEGORIES: dict[Category, tuple[str, str]] = {}
is_light = False
_inks = {role: QColor() for role in _COLOURS}  # icons hold these very objects, and so change with them


def _take_colours(light: bool) -> None:
    global is_light, CURVES, PLAYERS
    is_light, colours = light, {role: pair[light] for role, pair in _COLOURS.items()}
    globals().update(colours)
    CURVES, PLAYERS = (BLUE, ORANGE, GREEN, PINK, YELLOW, RED, VIOLET, SILVER), (BLUE, ORANGE)
    CATEGORIES.update({category: (colours[role], name) for category, (role, name) in _CATEGORIES.items()})
    for role, ink in _inks.items():
        ink.setRgba(QColor(colours[role]).rgba())


_take_colours(False)


def _style_sheet() -> str:
    return f"""
QMainWindow::separator, QSplitter::handle {{ background: {GROUND}; width: 4px; height: 4px; }}
QMenuBar, QToolBar, QStatusBar {{ background: {GROUND}; border: none; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QMenu {{ background: {PANEL}; border: 1px solid {FAINT}; padding: 3px; }}
QMenu::item:selected {{ background: {blend(PANEL, BLUE, 0.3)}; }}
QMenu::item:disabled {{ color: {FAINT}; }}
QMenuBar::item:selected {{ background: {RAISED}; }}
QToolBar {{ spacing: 2px; padding: 2px 6px 6px 6px; }}
QToolBar::separator {{ background: {BORDER}; width: 1px; margin: 6px 8px; }}
QStatusBar::item {{ border: none; }}
QToolButton {{ border: none; border-radius: 5px; padding: 4px 7px; }}
QToolButton:hover, QToolButton:checked {{ background: {RAISED}; }}
QToolButton:focus {{ background: {BORDER}; }}
QToolButton#corner {{ padding: 0; }}
QToolButton#primary {{ background: {BLUE}; color: {GROUND}; font-weight: 600; padding: 4px 14px 4px 10px; }}
QToolButton#primary:hover {{ background: {blend(BLUE, TEXT, 0.2)}; }}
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
QFrame#search {{ background: {PANEL}; border: 1px solid {FAINT}; }}
QToolButton#link {{ color: {BLUE}; }}
QFrame#trail {{ background: {PANEL}; border: 1px solid {BORDER}; border-radius: 6px; }}
QListView#gallery::item:selected {{ background: {blend(PANEL, BLUE, 0.2)}; border-radius: 5px; }}
QFrame#banner {{ background: {blend(PANEL, RED, 0.18)}; border-left: 3px solid {RED}; }}
QFrame#banner[notice="true"] {{ background: {blend(PANEL, BLUE, 0.18)}; border-left-color: {BLUE}; }}
QLineEdit, QPlainTextEdit, QPushButton, QComboBox {{
    background: {RAISED}; border: 1px solid {RAISED}; border-radius: 4px; padding: 2px 4px;
}}
QPushButton {{ padding: 5px 12px; border-color: {BORDER}; }}
QLineEdit:focus, QPlainTextEdit:focus, QPushButton:hover, QPushButton:focus, QComboBox:focus {{ border-color: {BLUE}; }}
QComboBox {{ padding-right: 0; selection-background-color: {BORDER}; combobox-popup: 0; }}
QComboBox::drop-down {{ border: none; width: 16px; }}
QComboBox QListView {{ background: {PANEL}; border: 1px solid {FAINT}; }}
QPushButton:disabled {{ color: {FAINT}; border-color: {RAISED}; }}
QPushButton#primary {{ background: {BLUE}; color: {GROUND}; font-weight: 600; }}
QPushButton#primary:focus {{ border-color: {TEXT}; }}
QPushButton#primary:disabled {{ background: {RAISED}; color: {FAINT}; }}
QPushButton::menu-indicator {{ width: 0; }}
QTextEdit#passage {{ background: {GROUND}; border: none; border-radius: 4px; font-size: 14px; }}
QHeaderView::section {{ background: {PANEL}; color: {MUTED}; font-size: 11px; border: none; padding: 2px 4px; }}
QTreeView, QListView, QScrollArea, QGraphicsView {{ border: none; outline: none; }}
QTreeView::item {{ padding: 2px 0; }}
QTreeView::item:hover, QTreeView::item:selected {{ background: {RAISED}; color: {TEXT}; }}
QTreeView::item:selected:focus {{ background: {blend(PANEL, BLUE, 0.3)}; }}
QCheckBox::indicator {{ width: 11px; height: 11px; border: 1px solid {FAINT}; border-radius: 3px; }}
QCheckBox::indicator:focus {{ border-color: {TEXT}; }}
QCheckBox::indicator:checked {{ background: {BLUE}; border-color: {BLUE}; }}
QSlider {{ min-height: 18px; }}
QSlider::groove:horizontal {{ height: 4px; background: {BORDER}; border-radius: 2px; }}
QSlider::sub-page:horizontal {{ background: {blend(PANEL, BLUE, 0.7)}; border-radius: 2px; }}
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

    def follow_system(self) -> None:
        if _wants_light() != is_light:
            _restyle()


_watcher = _Watcher()
changed = _watcher.changed


def apply(application: QApplication) -> None:
    application.setStyle("Fusion")
    application.styleHints().colorSchemeChanged.connect(_watcher.follow_system, Qt.ConnectionType.UniqueConnection)
    _restyle()


def choice() -> str:
    stored = str(preferences().value("theme"))
    return stored if stored in CHOICES else SYSTEM


def choose(name: str) -> None:
    preferences().setValue("theme", name)
    _watcher.follow_system()


def system_scheme() -> Qt.ColorScheme:
    return QApplication.styleHints().colorScheme()


def _wants_light() -> bool:
    return system_scheme() == Qt.ColorScheme.Light if choice() == SYSTEM else choice() == LIGHT


def _restyle() -> None:
    _take_colours(_wants_light())
    role, palette = QPalette.ColorRole, QPalette(QColor(RAISED), QColor(PANEL))
    for colour, roles in (
        (TEXT, (role.WindowText, role.Text, role.ButtonText, role.HighlightedText)),
        (PANEL, (role.Base, role.AlternateBase)),
        (blend(PANEL, BLUE, 0.35), (role.Highlight, role.Accent)),
        (FAINT, (role.PlaceholderText,)),
    ):
        for one in roles:
            palette.setColor(one, QColor(colour))
    for one in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, one, QColor(FAINT))
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.setPalette(palette)
    application.setStyleSheet(_style_sheet())
    changed.emit()


@contextlib.contextmanager
def on_paper() -> Iterator[None]:
    """The light colours, for drawing an export. No widget is told."""
    was_light = is_light
    _take_colours(True)
    try:
        yield
    finally:
        _take_colours(was_light)


def current(colour: str) -> str:
    """A colour of either theme as it is in the present one. Any other colour stays as it is."""
    return _COLOURS[_ROLES[colour]][is_light] if colour in _ROLES else colour


def port_colour(block: Block, port: Port) -> str:
    if isinstance(block, Plant) and port.player:
        return PLAYERS[block.players.index(port.player) % len(PLAYERS)]
    return MUTED if port.type is PortType.SIGNAL else GREEN


@functools.cache
@functools.cache
def icon(name: str, colour: str = TEXT) -> QIcon:
    ink = _inks[_ROLES[colour]] if colour in _ROLES else colour
    made: QIcon = qtawesome.icon(name, color=ink, color_disabled=_inks["FAINT"])
    return made


def small_font() -> QFont:
    font = QFont()
    font.setPixelSize(11)
    return font


def faded(colour: str, opacity: float) -> QColor:
    result = QColor(current(colour))
    result.setAlphaF(opacity)
    return result


def blend(ground: str, colour: str, share: float) -> str:
    """`colour` laid thinly over `ground`."""
    under, over = (bytes.fromhex(one[1:]) for one in (ground, colour))
    return "#" + bytes(round(low + share * (high - low)) for low, high in zip(under, over, strict=True)).hex()
