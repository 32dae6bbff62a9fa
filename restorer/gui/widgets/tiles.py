"""Draws a plane from tiles that are coloured when first seen, so any size pans at one speed."""

import math
from itertools import product

from PyQt6.QtCore import QPointF, QRectF
from PyQt6.QtGui import QImage, QPainter, QTransform

from restorer.gui.state.frames import Plane
from restorer.gui.state.tones import Tone
from restorer.model.arrays import Array

from .images import image_of

_SIDE = 256
_MOST_TILES = 600
# From this magnification on, pixels are drawn as squares.
_CRISP = 2.5


class Tiles:
    def __init__(self) -> None:
        self._of: tuple[Array, Tone] | None = None
        self._images: dict[tuple[int, int, int], QImage] = {}

    def draw(
        self, painter: QPainter, plane: Plane, tone: Tone, to_screen: QTransform, area: QRectF
    ) -> None:
        """The part of the plane that falls within `area` of the screen."""
        if self._of is None or self._of[0] is not plane.values or self._of[1] != tone:
            self._of, self._images = (plane.values, tone), {}
        device = painter.device()
        zoom = to_screen.m11() * plane.scale * (device.devicePixelRatioF() if device else 1)
        level = min(max(round(-math.log2(zoom)), 0), len(plane.pyramid) - 1)
        values, span = plane.pyramid[level], plane.scale * 2**level
        placed = QTransform(span, 0, 0, span, *plane.origin) * to_screen
        seen = placed.inverted()[0].mapRect(area).intersected(QRectF(0, 0, *values.shape[1::-1]))
        if seen.isEmpty():
            return
        painter.save()
        painter.setClipRect(area)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, zoom < _CRISP)
        rows = range(int(seen.top() // _SIDE), math.ceil(seen.bottom() / _SIDE))
        columns = range(int(seen.left() // _SIDE), math.ceil(seen.right() / _SIDE))
        for row, column in product(rows, columns):
            top, left = row * _SIDE, column * _SIDE
            image = self._images.pop((level, row, column), None)
            if image is None:
                tile = values[top : top + _SIDE, left : left + _SIDE]
                image = image_of(tile[::-1] if to_screen.m22() < 0 else tile, tone)
            self._images[level, row, column] = image
            corners = (
                placed.map(QPointF(left + x, top + y)).toPoint().toPointF()
                for x, y in ((0, 0), (image.width(), image.height()))
            )
            painter.drawImage(QRectF(*corners).normalized(), image)
        painter.restore()
        for stale in list(self._images)[:-_MOST_TILES]:
            del self._images[stale]
