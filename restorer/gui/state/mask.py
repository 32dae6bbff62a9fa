"""The pixels that users paint over, to have them filled in."""

import math

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from restorer.model.arrays import Array, Shape
from restorer.model.contracts import Operator
from restorer.model.grid import Grid
from restorer.recipes import plugin_from

from .choices import Choices
from .document import Document
from .geometry import Point, distance_to_segment
from .tasks import Latest, Tasks

_MOST_UNDONE = 30


class Mask(QObject):
    """The painted pixels. After each stroke they become the file of the operator `mask`."""

    changed = pyqtSignal()

    def __init__(self, choices: Choices, tasks: Tasks) -> None:
        super().__init__()
        self._choices = choices
        self._shape = (0, 0)
        self._source: object = None
        self._earlier: list[Array] = []
        # A file that is no mask is reported by the run.
        self._loader = Latest(tasks, self._loaded, lambda message: None)
        # 1 where painted, or None while another operator is chosen.
        self.painted: Array | None = None
        self.width = 9
        choices.changed.connect(self._follow)

    def begin(self, document: Document) -> None:
        self._shape = document.lengths.get("Y", 0), document.lengths["X"]
        self._earlier, self._source, self.painted = [], None, None
        self.width = max(min(max(self._shape) // 60, 30), 3)

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def start_stroke(self) -> None:
        if self.painted is None:
            self.painted = np.zeros(self._shape, np.uint8)
        self._earlier = [*self._earlier[-_MOST_UNDONE:], np.packbits(self.painted)]

    def stroke(self, start: Point, end: Point, erase: bool) -> None:
        if self.painted is None:
            return
        radius = max(self.width / 2, 0.71)
        rows, columns = (
            slice(*np.clip([min(a, b) - radius, max(a, b) + radius + 1], 0, length).astype(int))
            for a, b, length in zip(start[::-1], end[::-1], self._shape, strict=True)
        )
        y, x = np.ogrid[rows, columns]
        covered = distance_to_segment(x + 0.5, y + 0.5, start, end) <= radius
        self.painted[rows, columns][covered] = not erase
        self.changed.emit()

    def end_stroke(self) -> None:
        if self.painted is not None:
            self._source = self.painted == 0
            self._choices.choose("operator", "mask", file=self._source)

    def undo(self) -> None:
        if self._earlier:
            bits = np.unpackbits(self._earlier.pop(), count=math.prod(self._shape))
            self.painted = bits.reshape(self._shape)
            self.end_stroke()

    def clear(self) -> None:
        if self.painted is not None:
            self.start_stroke()
            self.painted[:] = 0
            self.end_stroke()

    def _follow(self) -> None:
        masked = self._choices.name("operator") == "mask"
        source = self._choices.value("operator", "file") if masked else None
        if source is not self._source:
            self._source, self.painted = source, None
            if source is not None:
                shape = self._shape
                self._loader.ask(lambda: (source, _hidden(source, shape)))
        self.changed.emit()

    def _loaded(self, outcome: tuple[object, Array]) -> None:
        if outcome[0] is self._source:
            self.painted = outcome[1]
            self.changed.emit()


def _hidden(source: object, shape: Shape) -> Array:
    mask = plugin_from("operator", {"name": "mask", "file": source})
    assert isinstance(mask, Operator)
    return np.asarray(np.asarray(mask.observed(Grid(shape)))[0] == 0, np.uint8)
