"""One view of a picture, with what is drawn over it. Its gestures are in `gestures`."""

from PyQt6.QtCore import QEvent, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QPolygonF,
    QTransform,
    QWheelEvent,
)
from PyQt6.QtWidgets import QWidget

from restorer.gui.state.frames import Plane
from restorer.gui.state.geometry import Point
from restorer.gui.state.scene import Item
from restorer.gui.state.session import Session
from restorer.gui.state.tones import group_of

from .gestures import Gestures
from .images import wrapped
from .parts import present
from .theme import THEMES, theme
from .tiles import Tiles

# Marks lie on the picture, which is the same in both themes.
_MARKS = THEMES["dark"].curves
_PAINT = 0x99FF3B6B
_SHADOW = QColor(0, 0, 0, 150)


class Canvas(QWidget):
    hovered = pyqtSignal(object)
    painted = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.items: list[Item] = []
        self.has_preview = False
        self.pointer: QPointF | None = None
        self._tiles = [Tiles(), Tiles(), Tiles()]
        self._gestures = Gestures(self)
        self.setAccessibleName("Picture")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(80, 80)
        view = session.view
        for signal in (view.moved, view.changed, view.tool_changed, theme.changed):
            signal.connect(self.update)
        for signal in (session.mask.changed, session.selection.changed, session.preview.changed):
            signal.connect(self.update)

    def present(self, items: list[Item], has_preview: bool) -> None:
        self.items, self.has_preview = items, has_preview
        self.update()

    @property
    def extent(self) -> Point:
        contents = [*self.session.scene.readable.values(), *(item.content for item in self.items)]
        return next((c.extent for c in contents if isinstance(c, Plane)), (1, 1))

    @property
    def room(self) -> Point:
        return self.width(), self.height()

    @property
    def camera(self) -> tuple[Point, float]:
        return self.session.view.camera_for(self.extent, self.room)

    @property
    def to_screen(self) -> QTransform:
        (x, y), zoom = self.camera
        down = zoom * self.session.view.down
        shift = round(self.width() / 2 - x * zoom), round(self.height() / 2 - y * down)
        return QTransform(zoom, 0, 0, down, *shift)

    def on_screen(self, point: Point) -> QPointF:
        return self.to_screen.map(QPointF(*point))

    def in_picture(self, point: QPointF) -> Point:
        mapped = self.to_screen.inverted()[0].map(point)
        return mapped.x(), mapped.y()

    @property
    def frame(self) -> QRectF:
        """The part of the widget that the picture covers."""
        return self.to_screen.mapRect(QRectF(0, 0, *self.extent)).intersected(QRectF(self.rect()))

    @property
    def divider(self) -> float | None:
        share = self.session.view.wipe
        return (
            round(self.frame.left() + share * self.frame.width()) if len(self.items) > 1 else None
        )

    @property
    def crop(self) -> QRectF | None:
        box = self.session.preview.box
        return self.to_screen.mapRect(QRectF(*box)) if box and self.has_preview else None

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.colours.canvas))
            if self.items:
                self._draw_pictures(painter)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                if any(item.content is not None for item in self.items):
                    self._draw_marks(painter)
                self._draw_titles(painter)
        self.painted.emit()

    def _draw_pictures(self, painter: QPainter) -> None:
        scene, areas = self.session.scene, [QRectF(self.rect()), QRectF(self.rect())]
        if (divider := self.divider) is not None:
            areas[0].setRight(divider)
            areas[1].setLeft(divider)
        for item, tiles, area in zip(self.items, self._tiles, areas, strict=False):
            if not isinstance(item.content, Plane):
                painter.setPen(QColor(theme.colours.muted))
                painter.drawText(
                    area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, item.absence
                )
                continue
            tone = scene.tones[group_of(item.layer)]
            tiles.draw(painter, item.content, tone, self.to_screen, area)
            if item.layer == "data":
                self._draw_mask(painter, area)
        if self.crop is not None and isinstance(scene.preview, Plane):
            tone = scene.tones["picture"]
            self._tiles[2].draw(painter, scene.preview, tone, self.to_screen, self.crop)
        if self.session.view.tool in ("paint", "erase"):
            painter.setOpacity(0.6)
            self._draw_mask(painter, QRectF(self.rect()))
            painter.setOpacity(1)

    def _draw_mask(self, painter: QPainter, area: QRectF) -> None:
        if (painted := self.session.mask.painted) is not None:
            image = wrapped(painted, QImage.Format.Format_Indexed8)
            image.setColorTable([0, _PAINT])
            painter.save()
            painter.setClipRect(area)
            painter.setTransform(self.to_screen)
            painter.drawImage(0, 0, image)
            painter.restore()

    def _draw_marks(self, painter: QPainter) -> None:
        view, path = self.session.view, QPainterPath()
        if (crop := self.crop) is not None:
            path.addRect(crop)
            _stroke(painter, path, _MARKS["preview"])
            corner = crop.intersected(QRectF(self.rect())).bottomLeft()
            inside = crop.width() > 110
            self._chip(
                painter,
                "Preview",
                corner + QPointF(5, -27) if inside else corner + QPointF(0, 4),
                _MARKS["preview"],
            )
        if outline := self.session.selection.outline:
            path = QPainterPath()
            path.addPolygon(QPolygonF([self.on_screen(point) for point in outline]))
            path.closeSubpath()
            _stroke(painter, path, _MARKS["truth"])
        if view.line_shown:
            start, end = map(self.on_screen, view.look.line)
            path = QPainterPath(start)
            path.lineTo(end)
            _stroke(painter, path, _MARKS["estimate"], 1)
            # The filled end is where the profile starts.
            for point, fill in ((start, _MARKS["estimate"]), (end, "#20242c")):
                painter.setBrush(QColor(fill))
                painter.drawEllipse(point, 4, 4)
        if (divider := self.divider) is not None:
            self._draw_divider(painter, divider)
        if view.tool in ("paint", "erase") and self.pointer is not None:
            path, radius = QPainterPath(), self.session.mask.width / 2 * self.camera[1]
            path.addEllipse(self.pointer, radius, radius)
            _stroke(painter, path, "#ffffff", 1)

    def _draw_divider(self, painter: QPainter, x: float) -> None:
        frame, path = self.frame, QPainterPath()
        painter.fillRect(QRectF(x - 1, frame.top(), 2, frame.height()), QColor("#ffffff"))
        knob = QPointF(x, frame.center().y())
        painter.setPen(QPen(_SHADOW, 1))
        painter.setBrush(QColor("#ffffff"))
        painter.drawEllipse(knob, 11, 11)
        for side in (-1, 1):
            tip = [QPointF(side * 3, -3.5), QPointF(side * 6.5, 0), QPointF(side * 3, 3.5)]
            path.addPolygon(QPolygonF([knob + point for point in tip]))
        painter.strokePath(path, QPen(QColor("#20242c"), 1.5))

    def _draw_titles(self, painter: QPainter) -> None:
        wanted = sum(self.fontMetrics().horizontalAdvance(item.title) + 26 for item in self.items)
        frame = self.frame if self.frame.width() > wanted else QRectF(self.rect())
        room = (
            frame.width() - 26 if frame.width() > wanted else frame.width() / len(self.items) - 26
        )
        for item, right in zip(self.items, (False, True), strict=False):
            text = self.fontMetrics().elidedText(item.title, Qt.TextElideMode.ElideRight, int(room))
            width = self.fontMetrics().horizontalAdvance(text) + 14
            x = frame.right() - width - 6 if right else frame.left() + 6
            self._chip(painter, text, QPointF(x, frame.top() + 6), "#ffffff")
        by_key = present(self.window()).testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
        if self.hasFocus() and by_key:
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.setPen(QColor(theme.colours.accent))
            painter.drawRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5))

    def _chip(self, painter: QPainter, text: str, corner: QPointF, colour: str) -> None:
        metrics = self.fontMetrics()
        box = QRectF(
            corner.x(), corner.y(), metrics.horizontalAdvance(text) + 14, metrics.height() + 4
        )
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(0, 0, 0, 165))
        painter.drawRoundedRect(box, 4, 4)
        painter.setPen(QColor(colour))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self._gestures.press(present(event))

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        self.pointer = present(event).position()
        self._gestures.move(self.pointer)
        self.hovered.emit(self.in_picture(self.pointer))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        self._gestures.release()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        self._gestures.double_click(present(event))

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        self._gestures.wheel(present(event))

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if not self._gestures.key(present(event)):
            super().keyPressEvent(event)

    def leaveEvent(self, event: QEvent | None) -> None:
        self.pointer = None
        self.hovered.emit(None)
        self.update()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        point = self.camera[0] if about is None else self.in_picture(about)
        self.session.view.zoom_about(point, factor, self.extent, self.room)
        self._gestures.keep_crop_in_view()


def _stroke(painter: QPainter, path: QPainterPath, colour: str, width: float = 1.5) -> None:
    """With a dark edge, so that it shows on any picture."""
    painter.strokePath(path, QPen(QColor(0, 0, 0, 90), width + 1.5))
    painter.setPen(QPen(QColor(colour), width))
    painter.strokePath(path, painter.pen())
