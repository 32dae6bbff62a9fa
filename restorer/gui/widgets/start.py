"""The page that shows until something is open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QIcon, QPainter, QPainterPath, QPen, QPixmap, QPolygonF
from PyQt6.QtWidgets import QLabel, QListWidget, QToolButton, QWidget

from restorer import samples
from restorer.gui.state.tasks import Tasks
from restorer.gui.state.thumbnails import thumbnail
from restorer.gui.state.tones import Tone
from restorer.model.arrays import Array

from .icons import application_icon
from .images import image_of
from .parts import STRETCH, button, column, holding, label, row, scrolling, tip
from .settings import recent_files
from .theme import THEMES

_SIDE = 138


class StartPage(QWidget):
    def __init__(
        self,
        choose: Callable[[], object],
        open_file: Callable[[Path], object],
        open_sample: Callable[[str], object],
    ) -> None:
        super().__init__()
        logo, title = QLabel(), label("Restorer")
        logo.setPixmap(application_icon().pixmap(QSize(64, 64), self.devicePixelRatioF()))
        font = title.font()
        font.setPointSizeF(font.pointSizeF() * 2.3)
        title.setFont(font)
        motto = label(
            "Restores blurred, noisy or incomplete images and signals, and says how sure it is.",
            "muted",
        )
        self.open = button("Open a file…", choose, "primary")
        self.open.setMinimumSize(150, 2 * self.fontMetrics().height() + 4)
        drop = label(
            "or drop one here, or paste a picture. PNG, JPEG, TIFF, FITS, npy, MAT and tables.",
            "muted",
        )
        self.cards = {name: self._card(name, open_sample) for name in samples.NAMES}

        self.recent, self._recent_heading = QListWidget(), label("Recent", "heading")
        self.recent.setAccessibleName("Recent files")
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        self._paths: list[Path] = []
        for signal in (self.recent.itemClicked, self.recent.itemActivated):
            signal.connect(lambda item: open_file(self._paths[self.recent.row(item)]))
        content = column(
            STRETCH,
            row(logo, column(title, motto, spacing=0), STRETCH, spacing=16),
            row(self.open, drop, STRETCH, spacing=14),
            column(
                label("Try a sample", "heading"),
                row(*self.cards.values(), STRETCH, spacing=12),
                spacing=8,
            ),
            column(self._recent_heading, self.recent, spacing=8),
            STRETCH,
            spacing=26,
        )
        self.setLayout(column(scrolling(holding(row(STRETCH, content, STRETCH, margin=12)))))
        self.list_recent()

    def list_recent(self) -> None:
        self._paths = recent_files()
        self.recent.clear()
        self.recent.addItems(f"{path.name}   —   {path.parent}" for path in self._paths)
        self.recent.setFixedHeight((self.fontMetrics().height() + 8) * min(len(self._paths), 5) + 4)
        for widget in (self.recent, self._recent_heading):
            widget.setVisible(bool(self._paths))

    def draw_thumbnails(self, tasks: Tasks) -> None:
        for name in self.cards:
            tasks.start(partial(thumbnail, name), partial(self._illustrate, name))

    def _card(self, name: str, open_sample: Callable[[str], object]) -> QToolButton:
        sample, card = samples.sample(name), QToolButton()
        card.setProperty("role", "card")
        card.setText(sample.title)
        card.setToolTip(tip(sample.description))
        card.setIcon(QIcon(self._blank()))
        card.setIconSize(QSize(_SIDE, _SIDE))
        card.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        card.setCursor(Qt.CursorShape.PointingHandCursor)
        card.clicked.connect(lambda: open_sample(name))
        return card

    def _blank(self) -> QPixmap:
        ratio = self.devicePixelRatioF()
        pixmap = QPixmap(QSize(_SIDE, _SIDE) * ratio)
        pixmap.setDevicePixelRatio(ratio)
        pixmap.fill(Qt.GlobalColor.transparent)
        return pixmap

    def _illustrate(self, name: str, picture: tuple[Array, Tone]) -> None:
        (values, tone), pixmap, square = picture, self._blank(), QRectF(0, 0, _SIDE, _SIDE)
        with QPainter(pixmap) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            corners = QPainterPath()
            corners.addRoundedRect(square, 5, 5)
            painter.setClipPath(corners)
            if values.ndim > 1:
                image = image_of(values, tone).scaled(
                    pixmap.size(), transformMode=Qt.TransformationMode.SmoothTransformation
                )
                painter.drawImage(square, image)
            else:
                painter.fillRect(square, QColor(THEMES["dark"].canvas))
                painter.setPen(QPen(QColor(THEMES["dark"].curves["estimate"]), 1))
                points = (
                    QPointF(_SIDE * n / len(values), _SIDE * (0.9 - 0.8 * y))
                    for n, y in enumerate(values)
                )
                painter.drawPolyline(QPolygonF(points))
        self.cards[name].setIcon(QIcon(pixmap))
