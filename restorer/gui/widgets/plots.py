"""The profile along the line, and the curves of the run."""

from PyQt6.QtCore import QTimer
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QWidget

from restorer.gui.state.figures import figure
from restorer.gui.state.session import Session

from .chart import Chart
from .parts import STRETCH, Choice, column, row

# Plots cost more to draw than pictures, so while a run goes they take turns.
_MILLISECONDS_BETWEEN_TURNS = 200
_TITLES = {"energy": "Energy", "change": "Change", "error": "Error", "psnr": "PSNR"}


class Plots(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.profile = Chart("Profile", " px")
        self.curves = {
            name: Chart(title, " s", log=name == "change") for name, title in _TITLES.items()
        }
        for name, help in {
            "energy": "V at the current iterate, against seconds",
            "change": "How far the estimate moved since the last look, against seconds",
            "error": "The root mean square distance from the truth, against seconds",
            "psnr": "The peak signal-to-noise ratio in dB, against seconds",
        }.items():
            self.curves[name].setToolTip(help)
        self.profile.setToolTip(
            "The values along the blue line, against pixels from its filled end"
        )
        self.channel = Choice("The profile's channel", lambda c: session.view.go_to("C", c))
        self.channel.setMinimumContentsLength(1)
        self.channel.setStyleSheet("Choice { padding: 0 0 0 6px }")
        corner = column(row(STRETCH, self.channel, margin=3), STRETCH)
        self.profile.widget.setLayout(corner)
        charts = row(self.profile, *self.curves.values(), spacing=2)
        for at, share in enumerate((10, 4, 4, 4, 4)):
            charts.setStretch(at, share)
        self.setLayout(column(charts))
        self._turn = 0
        self._line: object = None
        self._timer = QTimer(self)
        self._timer.setInterval(_MILLISECONDS_BETWEEN_TURNS)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._take_turn)
        session.drawn.connect(self._follow)
        session.opened.connect(self._begin)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._follow()

    def _begin(self) -> None:
        document = self._session.document
        assert document is not None
        for name in ("error", "psnr"):
            self.curves[name].setVisible(document.truth is not None)
        self.channel.setVisible(document.is_colour)
        self.channel.offer([(n, name, "") for n, name in enumerate("RGB")], 1)
        for chart in (self.profile, *self.curves.values()):
            chart.show_span(None)

    def _follow(self) -> None:
        session = self._session
        if not self.isVisible():
            return
        run = session.history.running
        live = run is not None and not run.paused
        if not live or self._line != session.view.look.line:
            self._draw_profile()
        if not live:
            for name in self.curves:
                self._draw_curve(name)
        elif not self._timer.isActive():
            self._timer.start()

    def _take_turn(self) -> None:
        self._turn += 1
        names = [name for name, chart in self.curves.items() if chart.isVisible()]
        if self._turn % 2 or not names:
            self._draw_profile()
        else:
            self._draw_curve(names[self._turn // 2 % len(names)])

    def _draw_profile(self) -> None:
        scene = self._session.scene
        self._line = self._session.view.look.line
        self.profile.setVisible(scene.has_pictures)
        self.profile.present(scene.profile)

    def _draw_curve(self, name: str) -> None:
        runs = {
            "other": self._session.view.look.left.run,
            "estimate": self._session.history.current,
        }
        traces = [run.curve(name, role) for role, run in runs.items() if run]
        chart, title = self.curves[name], _TITLES[name]
        if traces and len(traces[-1].y):
            last = traces[-1].y[-1]
            title += f"  {last:.2f} dB" if name == "psnr" else f"  {figure(float(f'{last:.3g}'))}"
        if title != chart.title or [len(t.x) for t in traces if len(t.x)] != [
            len(t.x) for t in chart.traces
        ]:
            chart.present(traces, title, legend=False)
