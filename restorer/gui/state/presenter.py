"""Keeps the scene up to date, and drops the frames of a run that come faster than it can show."""

import time
from functools import partial

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from .document import Document
from .history import History
from .preview import Preview
from .scene import Scene, compose
from .tasks import Latest, Tasks
from .view import View

# While a run goes, scenes come at most so often, and take at most a share this small of the time.
_SECONDS_BETWEEN_LIVE_SCENES = 0.02
_WORK_FOR_EACH_SCENE = 3
_SECONDS_BETWEEN_DETAILS = 0.4


class Presenter(QObject):
    drawn = pyqtSignal()

    def __init__(self, view: View, history: History, preview: Preview, tasks: Tasks) -> None:
        super().__init__()
        self._view, self._history, self._preview = view, history, preview
        self._document: Document | None = None
        self._composer = Latest(tasks, self._present)
        self._composed_at = self._detailed_until = 0.0
        self.scene = Scene()
        self._live = QTimer(self)
        self._live.setSingleShot(True)
        self._live.timeout.connect(lambda: self._compose(live=True))
        history.advanced.connect(self._follow_run)
        for signal in (view.changed, history.changed, preview.changed):
            signal.connect(self._compose)

    def begin(self, document: Document | None) -> None:
        self._document = document
        self._compose()

    def _follow_run(self) -> None:
        if not self._live.isActive():
            pause = max(_SECONDS_BETWEEN_LIVE_SCENES, _WORK_FOR_EACH_SCENE * self.scene.seconds)
            self._live.start(round(1000 * max(self._composed_at + pause - time.perf_counter(), 0)))

    def _compose(self, live: bool = False) -> None:
        if (document := self._document) is None:
            return
        now = self._composed_at = time.perf_counter()
        brief = live and now < self._detailed_until and not self._composer.busy
        if not brief:
            self._detailed_until = now + _SECONDS_BETWEEN_DETAILS * live
        runs = self._history.current, {run: run.frame for run in self._history.runs}
        recent = self.scene if brief else None
        look, sketch = self._view.look, self._preview.sketch
        self._composer.ask(partial(compose, document, look, *runs, sketch, recent))

    def _present(self, scene: Scene) -> None:
        if scene.document is self._document:
            self.scene = scene
            self.drawn.emit()
