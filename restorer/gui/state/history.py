"""The runs made on the open data."""

from functools import partial

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from restorer.model.recipe import Recipe
from restorer.model.result import Result
from restorer.recipes import plugin_from
from restorer.registry import key_of, registry

from .document import Document
from .messages import Message
from .runs import Run
from .tasks import Tasks

_POLL_MILLISECONDS = 10
# A run with its draws holds some 60 copies of the picture.
_MOST_VALUES_IN_FULL = 10_000_000


class History(QObject):
    # The list, the current run, or whether one is going.
    changed = pyqtSignal()
    # The run that is going has news.
    advanced = pyqtSignal()
    failed = pyqtSignal(Message)

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self._tasks = tasks
        self.runs: list[Run] = []
        self.current: Run | None = None
        self.running: Run | None = None
        self._count = 0
        self._seen: object = None
        self._timer = QTimer(self)
        self._timer.setInterval(_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)

    @property
    def unsaved(self) -> list[Run]:
        return [run for run in self.runs if run.result and not run.saved]

    def start(self, document: Document, recipe: Recipe, revision: int) -> None:
        self._count += 1
        run = self.current = self.running = Run(self._count, document, recipe, revision)
        self.runs.append(run)
        self._tasks.start(run.work, partial(self._end, run), partial(self._fail, run))
        self._timer.start()
        self.changed.emit()

    def toggle_pause(self) -> None:
        if self.running:
            self.running.pause(not self.running.paused)
            self.changed.emit()

    def stop(self) -> None:
        if self.running:
            self.running.stop()
            self.changed.emit()

    def show(self, run: Run) -> None:
        self.current = run
        self.changed.emit()

    def remove(self, run: Run) -> None:
        if run is self.running:
            run.stop()
            self.running = None
            self._timer.stop()
        self.runs.remove(run)
        if run is self.current:
            self.current = self.runs[-1] if self.runs else None
        self.changed.emit()

    def clear(self) -> None:
        for run in list(self.runs):
            self.remove(run)
        self._count = 0

    def _poll(self) -> None:
        run = self.running
        if run and (news := (run.snapshot, run.compiling)) != self._seen:
            self._seen = news
            self.advanced.emit()

    def _end(self, run: Run, result: Result | None) -> None:
        if run is not self.running:
            return
        if result is None:
            self.remove(run)
            return
        run.result, self.running, self._seen = result, None, None
        self._timer.stop()
        for older in self.runs[: -max(_MOST_VALUES_IN_FULL // result.estimate.size, 1)]:
            older.lighten()
        self.changed.emit()

    def _fail(self, run: Run, message: Message) -> None:
        if run is self.running:
            self.remove(run)
            self.failed.emit(message)


def alternatives(run: Run) -> dict[str, list[str]]:
    """The names of the samplers and penalties that a run can be compared with."""
    used = run.settled or run.recipe
    return {
        kind: [
            name
            for name, entry in registry().entries(kind).items()
            if name != key_of(getattr(getattr(used, kind), "name", ""))
            and not any(parameter.required for parameter in entry.plugin.parameters())
        ]
        for kind in ("sampler", "penalty")
    }


def variant(run: Run, kind: str, name: str) -> Recipe:
    """Another sampler gets the same V. Another penalty gets its own automatic weight."""
    assert run.result is not None and run.settled is not None
    plugin, used = plugin_from(kind, name), run.settled
    if kind == "sampler":
        return run.recipe.replace(sampler=plugin)
    analysis = run.recipe.analysis
    return run.recipe.replace(
        preset=used.preset,
        analysis=None if analysis and analysis.brings_penalty else analysis,
        penalty=plugin,
        weight=None,
    )
