"""What users draw on the data: a mask to fill in, and a region to measure."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from restorer.inputs import load
from restorer.model.arrays import Array
from restorer.model.result import Region

from .choices import Choices
from .document import Document
from .frames import BAND, Frame, Position, abscissa, index_of
from .messages import figure
from .runs import Run
from .tasks import Latest, Tasks
from .view import Point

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
        offset = (x + 0.5 - start[0]) + 1j * (y + 0.5 - start[1])
        way = complex(*end) - complex(*start)
        along = np.clip((offset / way).real, 0, 1) if way else 0
        self.painted[rows, columns][np.abs(offset - along * way) <= radius] = not erase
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
                self._loader.ask(lambda: (source, _hidden(source)))
        self.changed.emit()

    def _loaded(self, outcome: tuple[object, Array]) -> None:
        if outcome[0] is self._source and outcome[1].shape == self._shape:
            self.painted = outcome[1]
            self.changed.emit()


def _hidden(source: object) -> Array:
    scan = load(source)
    kept = np.nan_to_num(scan.data) != 0
    return np.asarray(~(kept.any(axis=-1) if scan.axes.endswith("C") else kept), np.uint8)


@dataclass(frozen=True)
class Reading:
    """Rows of a name and a figure, and what has to be said about them."""

    rows: tuple[tuple[str, str], ...] = ()
    note: str = ""


class Selection(QObject):
    """A polygon on the shown plane. On a signal it stands for the span of its x."""

    changed = pyqtSignal()
    measured = pyqtSignal()

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self.outline: list[Point] = []
        self._finished = True
        self.reading = Reading()
        self._measurer = Latest(tasks, self._take)

    def draw(self, outline: list[Point], finished: bool = True) -> None:
        """The interval waits until it is `finished`, as on large data it takes another run."""
        self.outline, self._finished = outline, finished
        self.changed.emit()

    def draw_box(self, corner: Point, opposite: Point, finished: bool = True) -> None:
        (left, top), (right, bottom) = map(round, corner), map(round, opposite)
        self.draw([(left, top), (right, top), (right, bottom), (left, bottom)], finished)

    def measure(self, document: Document, run: Run | None, position: Position) -> None:
        self._measurer.label = "Measuring…" * bool(self.outline)
        self._measurer.ask(partial(_reading, self.outline, document, run, position, self._finished))

    def _take(self, reading: Reading) -> None:
        self.reading = reading
        self.measured.emit()


def inside(outline: list[Point], shape: tuple[int, ...]) -> Array:
    """The pixels whose centres lie in a polygon, by the even-odd rule."""
    crossings = np.zeros((shape[0], shape[1] + 1), np.uint8)
    for (x0, y0), (x1, y1) in zip(outline, [*outline[1:], *outline[:1]], strict=True):
        rows = np.arange(*np.clip(np.ceil(np.sort([y0, y1]) - 0.5), 0, shape[0]).astype(int))
        if len(rows):
            x = x0 + (rows + 0.5 - y0) * (x1 - x0) / (y1 - y0)
            crossings[rows, np.clip(np.ceil(x - 0.5), 0, shape[1]).astype(int)] ^= 1
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1].astype(bool)


def _reading(
    outline: list[Point], document: Document, run: Run | None, position: Position, finished: bool
) -> Reading:
    if not outline:
        return Reading()
    result, scan = run.result if run else None, document.scan
    array = result.estimate if result else scan.data
    plane = Frame(scan, lambda layer: array).cut("data", position)
    index = index_of(array, scan, position)
    if array[index].ndim == 1:
        x, ends = abscissa(scan, len(array[index])), [point[0] for point in outline]
        chosen = (x >= min(ends)) & (x <= max(ends))
    else:
        scale = getattr(plane, "scale", 1.0)
        chosen = inside([(x / scale, y / scale) for x, y in outline], array[index].shape)
    if not chosen.any():
        return Reading(note="The region holds no values.")

    colours = ["R", "G", "B"] if array[index].ndim == 3 else [""]
    sampled = result is not None and result.std is not None and run is not None and run.has_draws
    regions = []
    for channel, colour in enumerate(colours):
        mask = np.zeros(array.shape, bool)
        (mask[index][..., channel] if colour else mask[index])[chosen] = True
        values = np.abs(array[mask]) if array.dtype.kind == "c" else array[mask]
        known = values[np.isfinite(values)]
        if not len(known):
            return Reading(note="The region holds no values.")
        plain = Region(len(known), float(known.sum(dtype=float)), 0.0)
        regions.append(result.region(mask) if result and sampled and finished else plain)

    unit = f" {scan.unit}" if scan.unit else ""
    rows = [("Samples" if chosen.ndim == 1 else "Pixels", f"{regions[0].count:,}")]
    for what in ("mean", "sum"):
        for colour, region in zip(colours, regions, strict=True):
            text = figure(getattr(region, what), BAND * getattr(region, f"{what}_std"))
            rows.append((f"{what.capitalize()} {colour}".strip(), text + unit))
    if run is None or result is None:
        return Reading(tuple(rows), "Of the data. Restore them to get an interval.")
    if sampled:
        return Reading(tuple(rows), f"Of run {run.number}, with 90% intervals.")
    why = "it has no error bars" if result.std is None else "its draws were let go to save memory"
    return Reading(tuple(rows), f"Of run {run.number}. There is no interval, as {why}.")
