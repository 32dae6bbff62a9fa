"""The two pages of the Help menu."""

from importlib import metadata

from PyQt6.QtWidgets import QDialog, QFormLayout, QLabel, QLayout, QWidget

from .icons import application_icon
from .parts import STRETCH, button, column, label, row

_GESTURES = {
    "Drag, or arrow keys": "Pan. The right button pans with any tool.",
    "Wheel, + and −": "Zoom",
    "Double click": "Zoom in, or fit again",
    "Drag the yellow frame, or Shift+arrows": "Move the preview",
    "Drag the blue line, or Ctrl+arrows": "Move the profile. Its ends move too.",
    "Drag the white line, or Alt+arrows": "Wipe between before and after",
    "Ctrl+1 to Ctrl+4": "One view, wipe, side by side, all views",
    "B, E, R, L, V": "Paint, erase, rectangle, freehand region, move",
    "Ctrl+R, Ctrl+Space, Esc": "Restore, pause or go on, stop and keep",
}


def _page(parent: QWidget, title: str, body: QLayout) -> QDialog:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setLayout(
        column(body, row(STRETCH, button("Close", dialog.accept)), margin=18, spacing=14)
    )
    return dialog


def help_page(parent: QWidget) -> QDialog:
    table = QFormLayout()
    table.setHorizontalSpacing(24)
    for gesture, effect in _GESTURES.items():
        table.addRow(label(gesture, "muted"), label(effect))
    return _page(parent, "Mouse and keys", table)


def about_page(parent: QWidget) -> QDialog:
    logo = QLabel()
    logo.setPixmap(application_icon().pixmap(64))
    text = (
        "Restores blurred, noisy or incomplete images and signals, and says how sure it is.\n\n"
        "The method is from Duy Tung Luu's thesis, “Exponential weighted aggregation: oracle "
        "inequalities and algorithms”.\n\n"
        "The source is under the MIT licence. This window uses PyQt6, which is under the GPL v3."
    )
    words = column(
        label(f"Restorer {metadata.version('restorer')}", "heading"), label(text, wrap=True)
    )
    return _page(parent, "About Restorer", row(column(logo, STRETCH), words, spacing=16))
