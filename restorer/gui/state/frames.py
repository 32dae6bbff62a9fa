"""Arrays with any axes, cut into the planes and traces that can be drawn."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from restorer.model.arrays import Array
from restorer.model.scan import Scan

LAYERS = {
    "data": "Data",
    "iterate": "Current iterate",
    "estimate": "Restored",
    "std": "Error bars",
    "residual": "Residual",
    "truth": "Truth",
}
# Nine in ten values lie within so many error bars.
BAND = 1.645
_SAMPLE = 20_000
_COARSEST = 600


@dataclass(frozen=True)
class Position:
    """Which plane is shown. In a colour picture `c` picks the channel of the profile."""

    t: int = 0
    z: int = 0
    c: int = 0


@dataclass(frozen=True, eq=False)
class Plane:
    """A picture, placed on the data's pixels: each of its own is `scale` of those wide."""

    values: Array
    scale: float = 1.0
    origin: tuple[int, int] = (0, 0)
    # Whether colours are averaged, to be drawn through a colour map.
    grey: bool = False

    @cached_property
    def pyramid(self) -> list[Array]:
        """What is drawn, then halved again and again."""
        pyramid = [values := self.values]
        if self.grey and values.ndim == 3:
            pyramid = [(values[..., 0] + values[..., 1] + values[..., 2]) / 3]
        while max(pyramid[-1].shape[:2]) > _COARSEST and min(pyramid[-1].shape[:2]) > 1:
            pyramid.append(_halved(pyramid[-1]))
        return pyramid

    @property
    def extent(self) -> tuple[float, float]:
        return self.values.shape[1] * self.scale, self.values.shape[0] * self.scale

    def at(self, x: Any, y: Any) -> Array:
        """The values under these points, channels last, and NaN outside."""
        column, row = (
            np.floor((np.asarray(place) - start) / self.scale).astype(int)
            for place, start in zip((x, y), self.origin, strict=True)
        )
        height, width = self.values.shape[:2]
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        found = np.atleast_3d(self.values)[row.clip(0, height - 1), column.clip(0, width - 1)]
        return np.where(inside[..., None], found.astype(float), np.nan)


def _halved(values: Array) -> Array:
    height, width = (length // 2 * 2 for length in values.shape[:2])
    rows = np.add(
        values[:height:2, :width], values[1:height:2, :width], dtype=np.result_type(values, "f4")
    )
    halved: Array = rows[:, ::2] + rows[:, 1::2]
    halved *= 0.25
    return halved


class Stretch(NamedTuple):
    """Of a curve, ready to draw."""

    x: Array
    y: Array
    # Rows of x and of y, once round the band.
    outline: Array | None
    # The least and the greatest that is drawn.
    heights: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Trace:
    """A curve whose x ascends. `role` picks its colour."""

    name: str
    role: str
    x: Array
    y: Array
    std: Array | None = None

    def within(self, left: float, right: float, most: int, log: bool = False) -> Stretch:
        """The part between two x, thinned to its extremes within each of `most` columns."""
        first, last = np.searchsorted(self.x, (left, right))
        part = slice(max(first - 1, 0), last + 1)
        x, y = self.x[part], self.y[part].astype(float)
        y = np.log10(y) if log else y
        half = 0 if self.std is None else BAND * self.std[part]
        edge, low, high = x, y - half, y + half
        if len(x) > 2 * most:
            starts = np.linspace(0, len(x), most, endpoint=False).astype(int)
            edge, low, high = (
                x[starts],
                np.fmin.reduceat(low, starts),
                np.fmax.reduceat(high, starts),
            )
            extremes = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)
            x, y = edge.repeat(2), np.column_stack(extremes).ravel()
        outline = np.array([np.r_[edge, edge[::-1]], np.r_[low, high[::-1]]])
        outline = outline[:, np.isfinite(outline[1])]
        heights = (float(outline[1].min()), float(outline[1].max())) if outline.size else None
        return Stretch(x, y, outline if self.std is not None and heights else None, heights)

    def index(self, x: float) -> int:
        """Of the nearest sample."""
        after = min(int(np.searchsorted(self.x, x)), len(self.x) - 1)
        return after - int(after > 0 and x - self.x[after - 1] < self.x[after] - x)


def axes_of(array: Array, scan: Scan) -> str:
    """An estimate has other axes than its data where the operator is, say, a matrix."""
    if array.ndim == len(scan.axes):
        return scan.axes
    time = "T" * ("T" in scan.axes)
    colour = array.ndim - len(time) == 3 and array.shape[-1] == 3
    channels = "C" * ("C" in scan.axes or colour)
    return time + "ZYX"[-(array.ndim - len(time + channels)) :] + channels


def is_colour(array: Array, scan: Scan) -> bool:
    colour = scan.colour or "C" not in scan.axes
    return colour and axes_of(array, scan).endswith("YXC") and array.shape[-1] == 3


def index_of(array: Array, scan: Scan, position: Position) -> tuple[int | slice, ...]:
    """Selects the plane, or the signal, at a position among the data's planes."""
    lengths = scan.lengths
    return tuple(
        slice(None)
        if axis in "YX" or (axis == "C" and is_colour(array, scan))
        else min(getattr(position, axis.lower()) * length // lengths.get(axis, length), length - 1)
        for axis, length in zip(axes_of(array, scan), array.shape, strict=True)
    )


def abscissa(scan: Scan, length: int) -> Array:
    """The x of each sample of a signal, in the file's order."""
    given = scan.coordinates
    if given is not None and len(given) == length and given.dtype.kind in "iuf":
        return given.astype(float)
    return np.arange(length, dtype=float)


class Frame:
    """The layers of a file, or of a run at one moment. Asking may be slow: use a worker thread."""

    def __init__(self, scan: Scan, fetch: Callable[[str], Array | None]) -> None:
        self.scan, self._fetch = scan, fetch
        self._cuts: dict[str, tuple[Position, Plane | Trace | None]] = {}
        self._samples: dict[str, tuple[int, Array]] = {}

    def array(self, layer: str) -> Array | None:
        return self._fetch(layer)

    def cut(self, layer: str, position: Position) -> Plane | Trace | None:
        if self.scan.colour:
            position = replace(position, c=0)
        if layer not in self._cuts or self._cuts[layer][0] != position:
            self._cuts[layer] = position, self._cut(layer, position)
        return self._cuts[layer][1]

    def sample(self, layer: str, channel: int) -> Array:
        """Finite values from all of a channel's planes, so that levels hold as sliders move."""
        if layer not in self._samples or self._samples[layer][0] != channel:
            array, values = self.array(layer), np.zeros(0)
            if array is not None:
                if axes_of(array, self.scan).endswith("C") and not is_colour(array, self.scan):
                    array = array[..., channel]
                stride = max(array.size // _SAMPLE, 1)
                while math.gcd(stride, array.size) > 1:
                    stride += 1
                values = _real(array.flat[::stride]).astype(float)
            self._samples[layer] = channel, np.sort(values[np.isfinite(values)])
        return self._samples[layer][1]

    def _cut(self, layer: str, position: Position) -> Plane | Trace | None:
        if (array := self.array(layer)) is None:
            return None
        index = index_of(array, self.scan, position)
        values = _real(array[index])
        if values.ndim > 1:
            return Plane(values, self._scale(values), grey=layer in ("std", "residual"))
        x, std = (
            abscissa(self.scan, len(values)),
            self.array("std") if layer == "estimate" else None,
        )
        order = np.argsort(x, kind="stable")
        band = None if std is None else std[index][order]
        return Trace(LAYERS[layer], layer, x[order], values[order], band)

    def _scale(self, values: Array) -> float:
        """Below 1 where the estimate is a finer copy of the data."""
        lengths = self.scan.lengths
        down, across = lengths.get("Y", 0) / values.shape[0], lengths["X"] / values.shape[1]
        return float(across) if math.isclose(down, across, rel_tol=0.02) else 1.0


def _real(values: Array) -> Array:
    return np.abs(values) if values.dtype.kind == "c" else values
