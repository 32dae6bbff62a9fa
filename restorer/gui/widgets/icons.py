"""Line icons, drawn in the theme's colours at whatever size the screen needs."""

from importlib import resources

from PyQt6.QtCore import QRect, QRectF, QSize, Qt
from PyQt6.QtGui import QIcon, QIconEngine, QPainter, QPixmap
from PyQt6.QtSvg import QSvgRenderer

from .theme import theme

_FRAME = "M3 4h14v12H3z"
_LENS = "M14 8.5a5.5 5.5 0 1 1-11 0a5.5 5.5 0 1 1 11 0M12.6 12.6L17 17"
# Paths on a square of side 20.
_PATHS = {
    "open": "M2.5 16V4.5h5l2 2H16V9M2.5 16L5 9h13l-2.5 7z",
    "save": "M10 3v9.5M6 9l4 4l4-4M3.5 13.5V17h13v-3.5",
    "move": "M10 2v16M2 10h16M8 4l2-2l2 2M8 16l2 2l2-2M4 8l-2 2l2 2M16 8l2 2l-2 2",
    "paint": "M17 3l-7 9.5L7.5 10zM7 11.5c-3 0-2 4-4.5 5c4 1.5 7 0 6.5-3",
    "erase": "M7 16.5L3 12.5l9-9l5.5 5.5L10 16.5zM7 8.5l5.5 5.5M10 16.5h7",
    "box": "M3 7V4h3M9 4h2M14 4h3v3M17 9.5v1M17 13v3h-3M11 16H9M6 16H3v-3M3 10.5v-1",
    "lasso": "M6 13C-1 9 5 3 11 3.5S20 12 9 13.5c-4 .5-5-2-3-2.5s3 4-1.5 6.5",
    "single": _FRAME,
    "wipe": f"{_FRAME}M10 2v16M7.5 8.5L6 10l1.5 1.5M12.5 8.5L14 10l-1.5 1.5",
    "pair": "M2 4h6.5v12H2zM11.5 4H18v12h-6.5z",
    "all": f"{_FRAME}M3 10h14M7.7 4v12M12.3 4v12",
    "fit": "M3 7V3h4M13 3h4v4M17 13v4h-4M7 17H3v-4M7 7.5h6v5H7z",
    "actual": "M3.5 7.5l2-1.5v8M14 7.5l2-1.5v8M10 8v.3M10 12v.3",
    "zoom_in": f"{_LENS}M6 8.5h5M8.5 6v5",
    "zoom_out": f"{_LENS}M6 8.5h5",
    "close": "M5 5l10 10M15 5L5 15",
    "folded": "M8 5l5 5l-5 5",
    "unfolded": "M5 8l5 5l5-5",
}


class _Engine(QIconEngine):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def clone(self) -> QIconEngine:
        return _Engine(self._name)

    def paint(
        self, painter: QPainter | None, rect: QRect, mode: QIcon.Mode, state: QIcon.State
    ) -> None:
        drawing = (
            f'<svg viewBox="0 0 20 20"><path d="{_PATHS[self._name]}" fill="none" '
            f'stroke="{theme.colours.text}" stroke-width="1.4" stroke-linecap="round" '
            f'stroke-linejoin="round" opacity="{0.3 if mode == QIcon.Mode.Disabled else 1}"/></svg>'
        )
        QSvgRenderer(drawing.encode()).render(painter, QRectF(rect))

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, pixmap.rect(), mode, state)
        return pixmap


def icon(name: str) -> QIcon:
    return QIcon(_Engine(name)) if name in _PATHS else QIcon()


def application_icon() -> QIcon:
    drawing = QSvgRenderer((resources.files("restorer_resources") / "icon.svg").read_bytes())
    made = QIcon()
    for side in (32, 64, 256):
        pixmap = QPixmap(side, side)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            drawing.render(painter)
        made.addPixmap(pixmap)
    return made
