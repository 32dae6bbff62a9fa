"""The light and the dark look."""

from dataclasses import dataclass

from PyQt6.QtCore import QObject, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QGuiApplication, QPalette
from PyQt6.QtWidgets import QApplication


@dataclass(frozen=True)
class Colours:
    window: str
    field: str
    button: str
    hover: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    # Behind pictures.
    canvas: str
    good: str
    warning: str
    error: str
    # Of curves, by their role.
    curves: dict[str, str]


def _roles(*colours: str) -> dict[str, str]:
    roles = "data", "estimate", "truth", "other", "iterate", "preview"
    named = dict(zip(roles, colours, strict=True))
    return named | {"std": named["other"], "residual": named["data"]}


THEMES = {
    "dark": Colours(
        window="#23262d", field="#181a1f", button="#31353f", hover="#3d424e", border="#3a3f4a",
        text="#e4e7ec", muted="#9aa2b1", accent="#4c9aff", on_accent="#06101f", canvas="#121317",
        good="#5fd08a", warning="#f2b94b", error="#ff8a80",
        curves=_roles("#767e8d", "#5aa9ff", "#7ddc9a", "#ff9f5a", "#c69bf5", "#f2c94c"),
    ),
    "light": Colours(
        window="#f2f3f6", field="#ffffff", button="#fbfbfd", hover="#e1e5ec", border="#c9ced8",
        text="#1c2029", muted="#5d6676", accent="#1766d4", on_accent="#ffffff", canvas="#d9dce2",
        good="#17803f", warning="#9a6200", error="#bf2a1e",
        curves=_roles("#8a92a1", "#1766d4", "#1c9a50", "#dd6a12", "#8a4bd0", "#b98400"),
    ),
}  # fmt: skip

_SHEET = """
QMainWindow::separator {{ background: {border}; width: 1px; height: 1px; }}
QToolBar {{ border: 0; border-bottom: 1px solid {border}; padding: 3px 6px; spacing: 2px;
    background: {window}; }}
QToolBar::separator {{ background: {border}; width: 1px; margin: 5px 7px; }}
QToolButton {{ border: 1px solid transparent; border-radius: 5px; padding: 3px; }}
QToolButton:hover {{ background: {hover}; }}
QToolButton:checked {{ background: {hover}; border-color: {accent}; }}
QToolButton:focus {{ border-color: {text}; }}
QToolButton::menu-indicator {{ width: 0; }}
QToolButton[role="fold"] {{ font-weight: 600; background: none; text-align: left; }}
QToolButton[role="fold"]:checked:!focus {{ border-color: transparent; }}
QToolButton[role="card"] {{ background: {button}; border-color: {border}; border-radius: 9px;
    padding: 8px; }}
QToolButton[role="card"]:hover, QToolButton[role="card"]:focus {{ border-color: {accent}; }}
QPushButton {{ background: {button}; border: 1px solid {border}; border-radius: 5px;
    padding: 5px 11px; outline: 0; }}
QPushButton:hover {{ background: {hover}; }}
QPushButton:focus {{ border-color: {accent}; }}
QPushButton:disabled {{ background: {window}; }}
QPushButton::menu-indicator {{ subcontrol-position: right center; right: 6px; }}
QPushButton[role="primary"]:enabled {{ background: {accent}; color: {on_accent};
    border-color: {accent}; font-weight: 600; }}
QPushButton[role="primary"]:hover, QPushButton[role="primary"]:focus {{ border-color: {text}; }}
QLineEdit {{ background: {field}; border: 1px solid {border}; border-radius: 4px; padding: 3px 4px;
    placeholder-text-color: {muted}; }}
QLineEdit:focus {{ border-color: {accent}; }}
QLineEdit[role="wrong"] {{ border-color: {error}; }}
Choice {{ background: {button}; border: 1px solid {border}; border-radius: 4px;
    padding: 3px 0 3px 7px; combobox-popup: 0; }}
Choice:hover {{ background: {hover}; }}
Choice:focus {{ border-color: {accent}; }}
Choice:disabled {{ background: {window}; }}
Choice::drop-down {{ border: 0; width: 18px; }}
Choice QAbstractItemView {{ background: {field}; border: 1px solid {border}; outline: 0; }}
Choice QAbstractItemView::item {{ padding: 4px; }}
Choice QAbstractItemView::item:selected {{ background: {accent}; color: {on_accent}; }}
QSlider {{ min-height: 18px; }}
QSlider::groove:horizontal {{ height: 4px; background: {border}; border-radius: 2px; }}
QSlider::handle:horizontal {{ width: 12px; margin: -5px 0; border-radius: 7px;
    background: {accent}; border: 1px solid {accent}; }}
QSlider::handle:horizontal:focus {{ border-color: {text}; }}
QSlider::handle:horizontal:disabled {{ background: {border}; border-color: {border}; }}
QProgressBar {{ background: {border}; border: 0; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
QScrollBar:vertical {{ background: {window}; border: 0; width: 9px; margin: 2px; }}
QScrollBar::handle:vertical {{ background: {border}; border-radius: 2px; min-height: 30px; }}
QScrollBar::add-line:vertical, QScrollBar::sub-line:vertical {{ height: 0; border: 0; }}
QScrollBar::add-page:vertical, QScrollBar::sub-page:vertical {{ background: none; }}
QListWidget, QTreeWidget, QPlainTextEdit, QTextBrowser {{ background: {field};
    border: 1px solid {border}; border-radius: 5px; }}
QListWidget:focus, QTreeWidget:focus {{ border-color: {accent}; }}
QListWidget::item {{ padding: 3px; }}
QListWidget::item:selected, QTreeWidget::item:selected {{ background: {hover}; color: {text}; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QMenu {{ background: {window}; border: 1px solid {border}; padding: 3px; }}
QMenu::item {{ padding: 5px 22px 5px 14px; border-radius: 3px; }}
QMenu::item:selected:enabled {{ background: {hover}; color: {text}; }}
QMenu::indicator {{ left: 6px; }}
QMenu::separator {{ background: {border}; height: 1px; margin: 3px 6px; }}
QStatusBar {{ border-top: 1px solid {border}; }}
QStatusBar::item {{ border: 0; }}
QToolTip {{ background: {field}; color: {text}; border: 1px solid {border}; padding: 4px; }}
QLabel[role="heading"] {{ font-weight: 600; }}
QLabel[role="muted"], QLabel[role="note"] {{ color: {muted}; }}
QLabel[role="good"] {{ color: {good}; }}
QLabel[role="warning"] {{ color: {warning}; }}
QLabel[role="error"] {{ color: {error}; }}
QFrame[role="rule"] {{ background: {border}; max-height: 1px; min-height: 1px; }}
QFrame[role="banner-error"] {{ background: {field}; border-left: 4px solid {error}; }}
QFrame[role="banner-note"] {{ background: {field}; border-left: 4px solid {good}; }}
"""


class Theme(QObject):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.colours = THEMES["dark"]

    def apply(self, name: str) -> None:
        """Any name but "light" and "dark" follows the system, and is dark where that is silent."""
        application, hints = QApplication.instance(), QGuiApplication.styleHints()
        assert isinstance(application, QApplication) and hints is not None
        system = "light" if hints.colorScheme() == Qt.ColorScheme.Light else "dark"
        colours = self.colours = THEMES.get(name, THEMES[system])
        sheet = _SHEET.format_map(vars(colours))
        if sheet != application.styleSheet():
            if not application.styleSheet():
                application.setStyle("Fusion")
            application.setPalette(_palette(colours))
            application.setStyleSheet(sheet)
        self.changed.emit()


def _palette(colours: Colours) -> QPalette:
    palette, role = QPalette(QColor(colours.button), QColor(colours.window)), QPalette.ColorRole
    for colour, roles in (
        (colours.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (colours.field, (role.Base, role.ToolTipBase)),
        (colours.window, (role.AlternateBase,)),
        (colours.muted, (role.PlaceholderText,)),
        (colours.accent, (role.Highlight, role.Link, role.Accent)),
        (colours.on_accent, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    faded = QColor(colours.muted)
    faded.setAlpha(130)
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded)
    return palette


theme = Theme()
