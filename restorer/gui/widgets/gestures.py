"""What the mouse and the keys do on a picture."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent

from restorer.gui.state.geometry import Point, distance_to_segment

if TYPE_CHECKING:
    from .canvas import Canvas

Cursor = Qt.CursorShape
# Told where the pointer is now, on the screen.
Drag = Callable[[QPointF], object]

_GRIP = 7
_ARROWS: dict[int, Point] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class Gestures:
    def __init__(self, canvas: "Canvas") -> None:
        self._canvas, self._session, self._view = canvas, canvas.session, canvas.session.view
        self._drag: Drag | None = None
        self._finish: Callable[[], None] = self.keep_crop_in_view

    def press(self, event: QMouseEvent) -> None:
        if self._drag is not None:
            return
        at, tool = event.position(), self._view.tool
        self._finish = self.keep_crop_in_view
        if event.button() != Qt.MouseButton.LeftButton:
            self._drag = self._panning(at)
        elif tool in ("paint", "erase"):
            self._drag, self._finish = (
                self._painting(at, tool == "erase"),
                self._session.mask.end_stroke,
            )
        elif tool in ("box", "lasso"):
            self._drag = self._selecting(at, tool == "lasso")
        else:
            self._drag = self._handle(at)[0]

    def move(self, at: QPointF) -> None:
        if self._drag is not None:
            self._drag(at)
        else:
            moving = self._view.tool == "move"
            self._canvas.setCursor(self._handle(at)[1] if moving else Cursor.CrossCursor)
        if self._view.tool in ("paint", "erase"):
            self._canvas.update()

    def release(self) -> None:
        if self._drag is not None:
            self._drag = None
            self._finish()

    def double_click(self, event: QMouseEvent) -> None:
        canvas = self._canvas
        if self._view.tool != "move":
            self.press(event)
        elif self._view.camera is None:
            zoom = max(1 / canvas.devicePixelRatioF(), 2 * canvas.camera[1])
            self._view.aim(canvas.in_picture(event.position()), zoom)
            self.keep_crop_in_view()
        else:
            self._view.fit()

    def wheel(self, event: QWheelEvent) -> None:
        self._canvas.zoom(1.25 ** (event.angleDelta().y() / 120), event.position())

    def key(self, event: QKeyEvent) -> bool:
        """Arrows pan. Shift moves the preview instead, Ctrl the profile, and Alt the wipe."""
        if (arrow := _ARROWS.get(event.key())) is None:
            return False
        arrow = arrow[0], arrow[1] * self._view.down
        centre, zoom = self._canvas.camera
        step = max(round(12 / zoom), 1)
        shift, held = (arrow[0] * step, arrow[1] * step), event.modifiers()
        if held & Qt.KeyboardModifier.ShiftModifier:
            if box := self._session.preview.box:
                self._session.preview.move(_moved(_middle(box), shift))
        elif held & Qt.KeyboardModifier.ControlModifier:
            self._view.change(line=tuple(_moved(end, shift) for end in self._view.look.line))
        elif held & Qt.KeyboardModifier.AltModifier:
            self._view.set_wipe(self._view.wipe + 0.04 * arrow[0])
        else:
            self._view.aim(_moved(centre, (arrow[0] * 50 / zoom, arrow[1] * 50 / zoom)), zoom)
            self.keep_crop_in_view()
        return True

    def keep_crop_in_view(self) -> None:
        canvas, box = self._canvas, self._session.preview.box
        if box and not QRectF(canvas.rect()).contains(canvas.on_screen(_middle(box))):
            self._session.preview.move(canvas.camera[0])

    def _handle(self, at: QPointF) -> tuple[Drag, Cursor]:
        """What a drag from here would move."""
        canvas, view = self._canvas, self._view
        line, start = view.look.line, canvas.in_picture(at)
        grip = _GRIP / canvas.camera[1]

        def shift(now: QPointF) -> Point:
            x, y = canvas.in_picture(now)
            return round(x - start[0]), round(y - start[1])

        def moving_line(*ends: int) -> Drag:
            return lambda now: view.change(
                line=tuple(_moved(p, shift(now)) if n in ends else p for n, p in enumerate(line))
            )

        for n, end in enumerate(line):
            if view.line_shown and math.dist(end, start) < 1.3 * grip:
                return moving_line(n), Cursor.CrossCursor
        if canvas.divider is not None and abs(at.x() - canvas.divider) < 1.6 * _GRIP:
            left, width = canvas.frame.left(), max(canvas.frame.width(), 1)
            return lambda now: view.set_wipe((now.x() - left) / width), Cursor.SplitHCursor
        if view.line_shown and distance_to_segment(*start, *line) < grip:
            return moving_line(0, 1), Cursor.SizeAllCursor
        crop, box = canvas.crop, self._session.preview.box
        # A crop that fills the view, or the picture, must leave a way to pan.
        if (
            box
            and crop
            and crop.contains(at)
            and not crop.adjusted(-2, -2, 2, 2).contains(canvas.frame)
        ):
            middle = _middle(box)
            return lambda now: self._session.preview.move(
                _moved(middle, shift(now))
            ), Cursor.SizeAllCursor
        return self._panning(at), Cursor.OpenHandCursor

    def _panning(self, at: QPointF) -> Drag:
        (x, y), zoom = self._canvas.camera
        return lambda now: self._view.aim(
            (x - (now.x() - at.x()) / zoom, y - (now.y() - at.y()) / zoom * self._view.down), zoom
        )

    def _painting(self, at: QPointF, erase: bool) -> Drag:
        mask, last = self._session.mask, self._canvas.in_picture(at)

        def paint(now: QPointF) -> None:
            nonlocal last
            mask.stroke(last, last := self._canvas.in_picture(now), erase)

        mask.start_stroke()
        paint(at)
        return paint

    def _selecting(self, at: QPointF, freehand: bool) -> Drag:
        selection, start = self._session.selection, self._canvas.in_picture(at)
        selection.draw([])

        def extend(now: QPointF) -> None:
            point = self._canvas.in_picture(now)
            if freehand:
                selection.draw([*(selection.outline or [start]), point], finished=False)
            else:
                selection.draw_box(start, point, finished=False)

        self._finish = lambda: selection.draw(selection.outline)
        return extend


def _moved(point: Point, shift: Point) -> Point:
    return point[0] + shift[0], point[1] + shift[1]


def _middle(box: tuple[int, int, int, int]) -> Point:
    return box[0] + box[2] / 2, box[1] + box[3] / 2
