"""The region that users draw, and its mean and sum."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from restorer.model.result import Region

from .document import Document
from .figures import figure
from .frames import BAND, Frame, Position, abscissa, index_of
from .geometry import Point, inside
from .runs import Run
from .tasks import Latest, Tasks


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
