"""A recipe applied to a folder, on a worker thread."""

import threading
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import QObject, pyqtSignal

from restorer.model.errors import InputError
from restorer.model.recipe import Recipe

from .messages import Message, without_flags
from .tasks import Tasks

if TYPE_CHECKING:
    from restorer.batch import Outcome, Progress


class FolderJob(QObject):
    changed = pyqtSignal()
    _progressed = pyqtSignal(object)

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self._tasks = tasks
        self._stop = threading.Event()
        self.running = False
        self.fraction = 0.0
        self.outcomes: list[Outcome] = []
        self.status = Message("", "note")
        self._progressed.connect(self._note)

    def start(self, source: Path, target: Path, recipe: Recipe, overwrite: bool) -> None:
        self._stop.clear()
        self.running, self.fraction, self.outcomes = True, 0.0, []
        self.status = Message("Looking for files…", "note")
        work = partial(self._work, source, target, recipe, overwrite)
        self._tasks.start(work, self._end, self._end, must_finish=True)
        self.changed.emit()

    def line(self, index: int) -> str:
        outcome = self.outcomes[index]
        if outcome.status == "failed":
            return f"✗  {without_flags(outcome.error)}"
        doubt = "" if outcome.report.get("converged", True) else " (not converged)"
        return f"✓  {outcome.source.name}" + (
            " (already there)" if outcome.status == "skipped" else doubt
        )

    def stop(self) -> None:
        self._stop.set()

    def _work(self, source: Path, target: Path, recipe: Recipe, overwrite: bool) -> None:
        from restorer.batch import Settings, run_batch

        if not source.is_dir():
            raise InputError(f"{source} is not a folder")
        with closing(run_batch([source], target, recipe, Settings(overwrite=overwrite))) as batch:
            for progress in batch:
                self._progressed.emit(progress)
                if self._stop.is_set():
                    break

    def _note(self, progress: "Progress") -> None:
        self.fraction = progress.fraction
        self.outcomes += [progress.outcome] if progress.outcome else []
        self.status = Message(
            f"{progress.finished} of {progress.total} · {progress.activity}", "note"
        )
        self.changed.emit()

    def _end(self, failure: Message | None) -> None:
        self.running = False
        words = {"done": "restored", "skipped": "already there", "failed": "failed"}
        statuses: list[str] = [outcome.status for outcome in self.outcomes]
        counts = [f"{n} {word}" for key, word in words.items() if (n := statuses.count(key))]
        start = "Stopped" if self._stop.is_set() else "Finished"
        text = f"{start}: {', '.join(counts) or 'nothing restored'}."
        self.status = failure or Message(text, "error" if "failed" in statuses else "note")
        self.changed.emit()
