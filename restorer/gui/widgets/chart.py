"""A plot of traces with their error bands, in the theme's colours."""

import html
from typing import Any

import pyqtgraph as pg
from PyQt6.QtCore import QBuffer, QPoint, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen
from PyQt6.QtSvg import QSvgGenerator
from PyQt6.QtWidgets import QGraphicsPathItem, QWidget

from restorer.gui.state.frames import Trace
from restorer.gui.state.ticks import ticks

from .images import png_of
from .parts import column
from .theme import theme

_BOLD = ("estimate", "other", "preview")


class Chart(QWidget):
    """Dragging and the wheel move x, and y follows. A double click shows everything again."""

    hovered = pyqtSignal(object)
    # Users have moved x.
    spanned = pyqtSignal(object)

    def __init__(self, title: str, x_unit: str = "", log: bool = False) -> None:
        super().__init__()
        self.title, self.traces = title, list[Trace]()
        self._log, self._legend, self._x_unit = log, True, x_unit
        self.widget = pg.PlotWidget(enableMenu=False)
        self.widget.setFrameShape(self.widget.Shape.NoFrame)
        self.widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.widget.setAcceptDrops(False)
        self.plot = self.widget.getPlotItem()
        self.box = self.plot.getViewBox()
        self.box.setMouseEnabled(x=True, y=False)
        self.box.disableAutoRange()
        self.plot.hideButtons()
        self.plot.layout.setContentsMargins(2, self.fontMetrics().height() + 12, 12, 2)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.85)
        for side in ("left", "bottom"):
            axis = self.plot.getAxis(side)
            axis.setStyle(tickFont=font, tickLength=3, autoReduceTextSpace=False)
            axis.enableAutoSIPrefix(False)
        self.box.sigRangeChanged.connect(self._place_ticks)
        self.box.sigResized.connect(self._place_ticks)
        self._caption = pg.TextItem()
        self._caption.setParentItem(self.plot)
        self._caption.setPos(4, 0)
        self._written = ""
        self._drawn: list[tuple[Any, QGraphicsPathItem]] = []
        self._styles: list[object] = []
        self._follows = True
        self.box.sigRangeChangedManually.connect(self._leave)
        self.widget.scene().sigMouseClicked.connect(self._clicked)
        self.widget.scene().sigMouseMoved.connect(self._hover)
        self.setLayout(column(self.widget))
        self.setMinimumSize(100, 90)
        self.setAccessibleName(title)
        theme.changed.connect(self._restyle)
        self._restyle()

    def present(self, traces: list[Trace], title: str | None = None, legend: bool = True) -> None:
        self.traces = [trace for trace in traces if len(trace.x)]
        self.title, self._legend = self.title if title is None else title, legend
        self._write_caption()
        self._draw()

    def show_span(self, span: tuple[float, float] | None) -> None:
        """Of x, or None for all of it."""
        self._follows = span is None
        if span is not None:
            self.box.setXRange(*span, padding=0)
        self._draw()

    @property
    def span(self) -> tuple[float, float] | None:
        return None if self._follows else tuple(self.box.viewRange()[0])

    def picture(self, suffix: str) -> bytes:
        """The content of an SVG file, or else of a PNG at three times the size."""
        stream, size = QBuffer(), self.widget.size()
        generator, image = QSvgGenerator(), QImage(size * 3, QImage.Format.Format_RGB32)
        generator.setOutputDevice(stream)
        generator.setSize(size)
        generator.setViewBox(self.widget.rect())
        generator.setResolution(self.logicalDpiX())
        with QPainter(generator if suffix == ".svg" else image) as painter:
            area = QRectF(self.widget.rect() if suffix == ".svg" else image.rect())
            self.widget.render(painter, area, self.widget.rect())
        return stream.data().data() if suffix == ".svg" else png_of(image)

    def _draw(self) -> None:
        traces = self.traces
        if self._follows and traces:
            left, right = min(t.x[0] for t in traces), max(t.x[-1] for t in traces)
        else:
            left, right = self.box.viewRange()[0]
        while len(self._drawn) < len(traces):
            self._drawn.append((pg.PlotCurveItem(antialias=True), QGraphicsPathItem()))
            self._styles.append(None)
            for item in reversed(self._drawn[-1]):
                self.box.addItem(item, ignoreBounds=True)
        columns = max(self.width(), 200)
        shown = [trace.within(left, right, columns, self._log) for trace in traces]
        for at, (curve, band) in enumerate(self._drawn):
            curve.setVisible(at < len(traces))
            band.setVisible(at < len(traces))
            if at < len(traces):
                self._style(at, traces[at].role)
                # A thinned curve is all upright strokes, which are slow to smooth.
                smooth = len(shown[at].x) < 2 * columns
                curve.setData(shown[at].x, shown[at].y, connect="finite", antialias=smooth)
                outline = shown[at].outline
                band.setPath(QPainterPath() if outline is None else pg.arrayToQPath(*outline))
        self.plot.getAxis("left").setOpacity(bool(traces))
        self.plot.getAxis("bottom").setOpacity(bool(traces))
        if heights := [part.heights for part in shown if part.heights]:
            low, high = min(h[0] for h in heights), max(h[1] for h in heights)
            bottom, top = self.box.viewRange()[1]
            # Axes that hold still are easier to read, and need no new ticks.
            if not (bottom <= low and high <= top and high - low > 0.75 * (top - bottom)):
                self.box.setYRange(low, high, padding=0.06)
        if self._follows and traces and [left, right] != self.box.viewRange()[0]:
            self.box.setXRange(left, right, padding=0)

    def _place_ticks(self) -> None:
        """pyqtgraph's own collide on plots as small as these."""
        line, ((left, right), (low, high)) = self.fontMetrics().height(), self.box.viewRange()
        marks = ticks(left, right, self.box.width() / (3 * line))
        self.plot.getAxis("bottom").setTicks([[(x, text + self._x_unit) for x, text in marks]])
        marks = ticks(low, high, self.box.height() / (1.5 * line), self._log)
        self.plot.getAxis("left").setTicks([marks])
        widest = max((self.fontMetrics().horizontalAdvance(text) for _, text in marks), default=0)
        self.plot.getAxis("left").setWidth(0.9 * widest + 10)

    def _style(self, at: int, role: str) -> None:
        colour = QColor(theme.colours.curves[role])
        if self._styles[at] != (role, colour.name()):
            self._styles[at] = role, colour.name()
            curve, band = self._drawn[at]
            curve.setPen(pg.mkPen(colour, width=1.6 if role in _BOLD else 1))
            # Qt takes seconds to stroke a long, wide path in one piece.
            curve.setSegmentedLineMode("on" if role in _BOLD else "off")
            colour.setAlpha(75)
            band.setBrush(colour)
            band.setPen(QPen(Qt.PenStyle.NoPen))

    def _write_caption(self) -> None:
        colours = theme.colours
        words = [(colours.text, self.title)]
        for trace in self.traces if self._legend else []:
            words.append(
                (colours.curves[trace.role], trace.name + " ± 90%" * (trace.std is not None))
            )
        caption = "&nbsp;&nbsp; ".join(
            f'<span style="color:{colour}">{html.escape(text)}</span>'
            for colour, text in words
            if text
        )
        if caption != self._written:
            self._written = caption
            self._caption.setFont(self.font())
            self._caption.setHtml(caption)

    def _restyle(self) -> None:
        self.widget.setBackground(theme.colours.field)
        for side in ("left", "bottom"):
            self.plot.getAxis(side).setPen(theme.colours.border)
            self.plot.getAxis(side).setTextPen(theme.colours.muted)
        self.present(self.traces, legend=self._legend)

    def _leave(self) -> None:
        self._follows = False
        self._draw()
        self.spanned.emit(self.span)

    def _clicked(self, event: Any) -> None:
        if event.double():
            self.show_span(None)
            self.spanned.emit(None)

    def _hover(self, place: QPoint) -> None:
        point = self.box.mapSceneToView(place)
        self.hovered.emit((point.x(), point.y()))
