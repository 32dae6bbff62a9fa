"""Where finished pieces wait: in memory while they are few, and then on the disk."""

import contextlib
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from restorer.engine import cache
from restorer.files import atomic
from restorer.files.lazy import as_data, stored
from restorer.model.arrays import Array
from restorer.run import Run

from .choices import Choices
from .layout import Layout
from .piece import Piece


def scratch_home() -> Path:
    """The system's temporary folder is often in memory itself, so it is the second choice."""
    home = cache.directory()
    with contextlib.suppress(OSError):
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
    return home if os.access(home, os.W_OK) else Path(tempfile.gettempdir())


class Shelf:
    """This one forgets everything when it goes. A batch's is also its checkpoint."""

    def __init__(self, allowance: int) -> None:
        self.layout: Layout | None = None
        self.choices: dict[int, Choices] = {}
        self.pieces: dict[int, Piece] = {}
        self.allowance = allowance
        # Spent on these pieces before this run.
        self.seconds = 0.0
        self._in_memory: dict[int, int] = {}
        self._held = 0
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def put(self, number: int, piece: Piece, last: bool = False) -> None:
        """The last piece stays in memory, since no more work will need the room."""
        self.pieces[number] = piece
        self._in_memory[number] = sum(array.nbytes for array in piece.arrays.values())
        self._held += self._in_memory[number]
        if self._held > self.allowance and not last:
            self.store()

    def store(self) -> None:
        """Moves the pieces to the disk."""
        for number in list(self._in_memory):
            self.pieces[number] = self._stored(number, self.pieces[number])
            self._held -= self._in_memory.pop(number)

    def resume(self, number: int, run: Run) -> None:
        """Gives a run the state in which it was cut off, if that is known."""

    def pause(self, number: int, run: Run | None) -> None:
        """Called whenever the work could be saved."""

    def folder(self) -> Path:
        if self._scratch is None:
            self._scratch = tempfile.TemporaryDirectory(prefix="pieces-", dir=scratch_home())
        return Path(self._scratch.name)

    def _stored(self, number: int, piece: Piece) -> Piece:
        path = self.folder() / f"{number}.values"
        with atomic(path) as temporary, temporary.open("wb") as file:
            for array in piece.arrays.values():
                file.write(np.ascontiguousarray(array).data)
        return replace(piece, arrays=on_disk(path, described(piece)))


Description = dict[str, tuple[tuple[int, ...], str]]


def described(piece: Piece) -> Description:
    return {name: (array.shape, array.dtype.str) for name, array in piece.arrays.items()}


def on_disk(path: Path, description: Description) -> dict[str, Array]:
    arrays, offset = {}, 0
    for name, (shape, dtype) in description.items():
        arrays[name] = as_data(stored(path, offset, shape, dtype))
        offset += arrays[name].nbytes
    return arrays
