"""One of the thesis's experiments, on a worker thread."""

import tempfile
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QObject, pyqtSignal

from restorer import experiments

from .figures import duration
from .messages import Message
from .saving import write_bytes
from .tasks import Tasks


class Experiment(QObject):
    """Its figure and numbers stay in memory until they are saved."""

    changed = pyqtSignal()

    def __init__(self, name: str, tasks: Tasks) -> None:
        super().__init__()
        self.name, self._tasks = name, tasks
        self._stop = threading.Event()
        self.running = False
        self.fraction = 0.0
        self.status = Message("", "note")
        # The contents of a PNG and of a JSON file.
        self.files: tuple[bytes, bytes] | None = None

    def start(self, small: bool) -> None:
        self._stop.clear()
        self.running, self.fraction, self.status = True, 0.0, Message("Running…", "note")
        self._tasks.start(partial(self._work, small), self._end, self._end)
        self.changed.emit()

    def stop(self) -> None:
        self._stop.set()

    def write(self, picture: Path) -> tuple[Path, ...]:
        assert self.files is not None
        numbers = picture.with_suffix(".json")
        return *write_bytes(self.files[0], picture), *write_bytes(self.files[1], numbers)

    def _work(self, small: bool) -> Message:
        began = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            with closing(experiments.run(self.name, folder, small=small)) as shares:
                for share in shares:
                    if self._stop.is_set():
                        return Message("Stopped.", "note")
                    if share > self.fraction + 0.005:
                        left = (time.perf_counter() - began) * (1 - share) / share
                        self.fraction = share
                        self.status = Message(f"Running · about {duration(left)} left", "note")
                        self.changed.emit()
            picture, numbers = experiments.paths(self.name, folder)
            self.files = picture.read_bytes(), numbers.read_bytes()
        size = "A small version" if small else "At full size"
        return Message(f"{size}, made in {duration(time.perf_counter() - began)}.", "note")

    def _end(self, status: Message) -> None:
        self.running, self.status = False, status
        self.changed.emit()
