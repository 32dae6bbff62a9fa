"""Work done off the GUI thread, whose outcome arrives back on it."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal

from .messages import Message, explained

Failed = Callable[[Message], object]


class Tasks(QObject):
    # Of a task that has no handler of its own.
    failed = pyqtSignal(Message)
    changed = pyqtSignal()
    _arrived = pyqtSignal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self._labels: dict[threading.Thread, str] = {}
        self._closed = False
        self._arrived.connect(self._deliver)

    @property
    def idle(self) -> bool:
        return not self._labels

    @property
    def activity(self) -> str:
        """What users are waiting for."""
        return next(filter(None, reversed(self._labels.values())), "")

    def start(
        self,
        work: Callable[[], Any],
        done: Callable[[Any], object] = lambda outcome: None,
        failed: Failed | None = None,
        *,
        label: str = "",
        must_finish: bool = False,
    ) -> None:
        """The program does not end before a task that `must_finish`, such as saving."""

        def run() -> None:
            try:
                reply: Callable[[], object] = partial(done, work())
            # A plugin may even call sys.exit.
            except BaseException as error:
                reply = partial(failed or self.failed.emit, explained(error))
            if not self._closed:
                self._arrived.emit(thread, reply)

        if self._closed:
            return
        thread = threading.Thread(target=run, daemon=not must_finish)
        self._labels[thread] = label
        thread.start()
        if label:
            self.changed.emit()

    def close(self, patience: float = 1.0) -> None:
        """Drops all outcomes, and gives the threads some seconds to end."""
        self._closed, deadline = True, time.monotonic() + patience
        for thread in self._labels:
            thread.join(max(deadline - time.monotonic(), 0))

    def _deliver(self, thread: threading.Thread, reply: Callable[[], object]) -> None:
        label = self._labels.pop(thread)
        if not self._closed:
            if label:
                self.changed.emit()
            reply()


class Latest:
    """Runs one job at a time. Of those asked for meanwhile, only the last is run."""

    def __init__(self, tasks: Tasks, done: Callable[[Any], object], failed: Failed | None = None):
        self._tasks, self._done, self._failed = tasks, done, failed or tasks.failed.emit
        self._waiting: Callable[[], Any] | None = None
        self.busy = False
        self.label = ""

    def ask(self, work: Callable[[], Any]) -> None:
        self._waiting = work
        if not self.busy:
            self._next()

    def withdraw(self) -> None:
        self._waiting = None

    def _next(self) -> None:
        work, self._waiting = self._waiting, None
        self.busy = work is not None
        if work is not None:
            done, failed = partial(self._end, self._done), partial(self._end, self._failed)
            self._tasks.start(work, done, failed, label=self.label)

    def _end(self, handler: Callable[[Any], object], outcome: Any) -> None:
        self._next()
        handler(outcome)
