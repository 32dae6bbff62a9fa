"""The histogram, levels, stretch and colour map."""

from functools import partial

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PyQt6.QtWidgets import QLineEdit, QWidget

from restorer.gui.state.figures import figure
from restorer.gui.state.session import Session
from restorer.gui.state.tones import COLOUR_MAPS, GROUPS, STRETCHES, Tone

from .images import image_of
from .parts import Choice, button, column, padded, present, row
from .theme import theme

_EDGE, _BAR = 6, 9


class HistogramView(QWidget):
    """Dragging moves the nearer of the two levels."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._held = 0
        self.setMinimumHeight(62)
        self.setAccessibleName("Histogram")
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setToolTip("Drag the two lines to set the levels")

    @property
    def _tone(self) -> Tone:
        return self._session.scene.tones[self._session.view.look.group]

    def _x(self, value: float) -> float:
        histogram = present(self._session.scene.histogram)
        share = (value - histogram.low) / (histogram.high - histogram.low)
        return _EDGE + min(max(share, 0), 1) * (self.width() - 2 * _EDGE)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        colours, histogram = theme.colours, self._session.scene.histogram
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.field))
            painter.drawRoundedRect(QRectF(self.rect()), 5, 5)
            if histogram is None:
                painter.setPen(QColor(colours.muted))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Not in any view")
                return
            floor, width = self.height() - _BAR - _EDGE, self.width() - 2 * _EDGE
            heights = [0, *histogram.heights.tolist(), 0]
            step = width / (len(heights) - 1)
            points = [
                QPointF(_EDGE + n * step, floor - h * (floor - _EDGE))
                for n, h in enumerate(heights)
            ]
            painter.setBrush(QColor(colours.curves["data"]))
            painter.drawPolygon(QPolygonF(points))
            bar = image_of(histogram.ramp, self._tone)
            painter.drawImage(QRectF(_EDGE, floor + 2, width, _BAR - 2), bar)
            painter.setPen(QPen(QColor(colours.accent), 1.5))
            painter.setBrush(QColor(colours.accent))
            for x in map(self._x, present(self._tone.levels)):
                painter.drawLine(QPointF(x, _EDGE), QPointF(x, floor + _BAR))
                painter.drawEllipse(QPointF(x, _EDGE + 1), 3, 3)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if self._session.scene.histogram is not None:
            low, high = map(self._x, present(self._tone.levels))
            self._held = int(present(event).position().x() > (low + high) / 2)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if (histogram := self._session.scene.histogram) is not None:
            share = (present(event).position().x() - _EDGE) / (self.width() - 2 * _EDGE)
            value = histogram.low + share * (histogram.high - histogram.low)
            self._session.view.set_level(self._held, value, present(self._tone.levels))


class DisplayPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, view = session, session.view
        self.group = Choice("Whose levels", lambda group: view.change(group=group))
        self.histogram = HistogramView(session)
        self.levels = [QLineEdit(), QLineEdit()]
        for end, (edit, name) in enumerate(
            zip(self.levels, ("Lowest level", "Highest level"), strict=True)
        ):
            edit.setAccessibleName(name)
            edit.setToolTip(name)
            edit.setMinimumWidth(40)
            edit.editingFinished.connect(partial(self._type, end))
        self.automatic = button("Auto", lambda: view.retone(levels=None), help="Follow the values")
        self.automatic.setStyleSheet("padding: 3px 10px")
        self.stretch = Choice("Stretch", lambda name: view.retone(stretch=name))
        self.colour_map = Choice("Colour map", lambda name: view.retone(colour_map=name))
        self.setLayout(
            padded(
                column(
                    row(self.group, self.automatic, grow=self.group),
                    self.histogram,
                    row(*self.levels),
                    row(self.stretch, self.colour_map),
                    grow=self.histogram,
                )
            )
        )
        self._tones: object = None
        session.drawn.connect(self._follow)

    def _follow(self) -> None:
        if self._tones is not self._session.scene.tones:
            self._tones = self._session.scene.tones
            self._refresh()

    def _refresh(self) -> None:
        look, document = self._session.view.look, self._session.document
        tone = self._session.scene.tones[look.group]
        self.group.offer([(key, text, "") for key, text in GROUPS.items()], look.group)
        self.stretch.offer([(name, name, "") for name in STRETCHES], tone.stretch)
        self.colour_map.offer([(name, name, "") for name in COLOUR_MAPS], tone.colour_map)
        self.colour_map.setEnabled(look.group != "picture" or not (document and document.is_colour))
        self.automatic.setEnabled(look.tones[look.group].levels is not None)
        for edit, level in zip(self.levels, present(tone.levels), strict=True):
            text = "" if self._session.scene.histogram is None else figure(level)
            if not edit.isModified() and text != edit.text():
                edit.setText(text)
        self.histogram.update()

    def _type(self, end: int) -> None:
        edit, view = self.levels[end], self._session.view
        if edit.isModified():
            edit.setModified(False)
            view.set_level(
                end, edit.text(), present(self._session.scene.tones[view.look.group].levels)
            )
            self._refresh()
