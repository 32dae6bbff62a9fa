"""The middle of the window: linked views of pictures or signals, and sliders for the other axes."""

from functools import partial
from typing import Any

import pyqtgraph as pg
from PyQt6.QtCore import QSignalBlocker, pyqtSignal
from PyQt6.QtGui import QColor, QResizeEvent
from PyQt6.QtWidgets import QGridLayout, QLabel, QWidget

from restorer.gui.state.frames import Trace
from restorer.gui.state.scene import Item
from restorer.gui.state.session import Session

from .canvas import Canvas
from .chart import Chart
from .parts import Slider, column, holding, label
from .theme import theme

_AXES = {"Z": "Depth", "T": "Time", "C": "Channel"}


class SignalView(Chart):
    """A chart with a span that can be measured."""

    def __init__(self, session: Session) -> None:
        super().__init__("")
        self._selection = session.selection
        shade = QColor(theme.colours.curves["truth"])
        pen = pg.mkPen(shade)
        shade.setAlpha(35)
        self.band = pg.LinearRegionItem(brush=shade, hoverBrush=shade, pen=pen)
        self.box.addItem(self.band, ignoreBounds=True)
        self.band.sigRegionChanged.connect(self._select)
        self._selection.changed.connect(self._follow)
        self._follow()
        self._view, self._pan = session.view, self.box.mouseDragEvent
        self.box.mouseDragEvent = self._drag

    def _drag(self, event: Any, axis: int | None = None) -> None:
        if self._view.tool != "box":
            self._pan(event, axis)
            return
        event.accept()
        ends = self.box.mapToView(event.buttonDownPos()), self.box.mapToView(event.pos())
        self._selection.draw([(end.x(), 0) for end in ends])

    def _select(self) -> None:
        self._selection.draw([(x, 0) for x in self.band.getRegion()])

    def _follow(self) -> None:
        ends = [x for x, _ in self._selection.outline]
        self.band.setVisible(bool(ends))
        if ends and not self.band.moving and not any(line.moving for line in self.band.lines):
            with QSignalBlocker(self.band):
                self.band.setRegion((min(ends), max(ends)))


class Viewer(QWidget):
    hovered = pyqtSignal(object)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.canvases: list[Canvas] = []
        self.charts: list[SignalView] = []
        self.panes: list[Canvas | SignalView] = []
        self._columns = 0
        self._span: tuple[float, float] | None = None
        self._grid = QGridLayout()
        self._grid.setSpacing(2)

        self.sliders: dict[str, Slider] = {}
        self._rows: dict[str, tuple[QLabel, Slider, QLabel]] = {}
        axes = QGridLayout()
        axes.setContentsMargins(10, 4, 10, 0)
        axes.setVerticalSpacing(2)
        for at, (axis, name) in enumerate(_AXES.items()):
            slider = self.sliders[axis] = Slider(name, 0, partial(session.view.go_to, axis))
            self._rows[axis] = label(name), slider, label(role="muted")
            self._rows[axis][2].setMinimumWidth(self.fontMetrics().horizontalAdvance("000 of 000"))
            for place, widget in enumerate(self._rows[axis]):
                axes.addWidget(widget, at, place)
        self._axes = holding(axes)
        self.setLayout(column(self._grid, self._axes, spacing=0, grow=self._grid))
        session.drawn.connect(self._draw)
        session.opened.connect(self._begin)
        session.view.changed.connect(self._place_sliders)

    def zoom(self, factor: float | None) -> None:
        """By a factor, or with None to one pixel of the screen for each of the data."""
        pane = self.panes[0] if self.panes else None
        if isinstance(pane, Canvas):
            pane.zoom(factor or 1 / (pane.devicePixelRatioF() * pane.camera[1]))
        elif pane is not None and factor:
            left, right = pane.box.viewRange()[0]
            middle, half = (left + right) / 2, (right - left) / 2 / factor
            self._link((middle - half, middle + half))

    def select_view(self) -> None:
        pane, selection = self.panes[-1] if self.panes else None, self._session.selection
        if isinstance(pane, Canvas):
            frame = pane.frame
            selection.draw_box(
                pane.in_picture(frame.topLeft()), pane.in_picture(frame.bottomRight())
            )
        elif pane is not None:
            selection.draw([(x, 0) for x in pane.box.viewRange()[0]])

    def fit(self) -> None:
        self._session.view.fit()
        self._link(None)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._arrange(self.panes)

    def _begin(self) -> None:
        self._link(None)
        self._arrange([])
        self._place_sliders()

    def _place_sliders(self) -> None:
        if (document := self._session.document) is None:
            return
        self._axes.setVisible(bool(document.sliders))
        for axis, (name, slider, value) in self._rows.items():
            count = document.sliders.get(axis, 0)
            for widget in (name, slider, value):
                widget.setVisible(bool(count))
            if count:
                index = getattr(self._session.view.look.position, axis.lower())
                slider.place(index, count - 1)
                names = document.scan.channel_names if axis == "C" else ()
                value.setText(
                    names[index][:24] if index < len(names) else f"{index + 1} of {count}"
                )

    def _draw(self) -> None:
        scene, panes = self._session.scene, list[Canvas | SignalView]()
        for at, items in enumerate(scene.panes):
            previewed = at == scene.preview_pane
            traces = [item.content for item in items if isinstance(item.content, Trace)]
            if traces or not scene.has_pictures:
                chart = self._chart(sum(isinstance(pane, Chart) for pane in panes))
                if previewed and isinstance(scene.preview, Trace):
                    traces.append(scene.preview)
                chart.present(traces, _absence(items))
                panes.append(chart)
            else:
                canvas = self._canvas(sum(isinstance(pane, Canvas) for pane in panes))
                canvas.present(items, previewed)
                panes.append(canvas)
        self._arrange(panes)

    def _canvas(self, index: int) -> Canvas:
        if index == len(self.canvases):
            self.canvases.append(Canvas(self._session))
            self.canvases[-1].hovered.connect(self.hovered)
        return self.canvases[index]

    def _chart(self, index: int) -> SignalView:
        if index == len(self.charts):
            self.charts.append(SignalView(self._session))
            self.charts[-1].hovered.connect(self.hovered)
            self.charts[-1].spanned.connect(self._link)
            self.charts[-1].show_span(self._span)
        return self.charts[index]

    def _link(self, span: tuple[float, float] | None) -> None:
        self._span = span
        for chart in self.charts:
            chart.show_span(span)
        if span is not None:
            self._session.preview.move_to_x(sum(span) / 2)

    def _arrange(self, panes: list[Canvas | SignalView]) -> None:
        columns = self._best_columns(panes)
        if panes == self.panes and columns == self._columns:
            return
        for old in self.panes:
            self._grid.removeWidget(old)
            if old not in panes:
                old.hide()
        self.panes, self._columns = panes, columns
        for at in range(6):
            self._grid.setColumnStretch(at, int(at < columns))
            self._grid.setRowStretch(at, int(at * columns < len(panes)))
        for at, pane in enumerate(panes):
            self._grid.addWidget(pane, *divmod(at, columns))
            pane.show()

    def _best_columns(self, panes: list[Canvas | SignalView]) -> int:
        """As many as make the pictures largest. Plots want to be wide."""
        canvas = next((pane for pane in panes if isinstance(pane, Canvas)), None)
        width, height = canvas.extent if canvas else (3.5, 1)

        def zoom(columns: int) -> float:
            rows = -(-len(panes) // columns)
            # Side by side is easier to compare, so it wins unless it is much smaller.
            return min(self.width() / columns / width, self.height() / rows / height) * (
                1.3 if rows == 1 and canvas else 1
            )

        return max(range(1, len(panes) + 1), key=zoom, default=1)


def _absence(items: list[Item]) -> str:
    return "; ".join(
        f"{item.title}: {item.absence.lower()}" for item in items if item.content is None
    )
