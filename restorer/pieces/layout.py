"""Where the tiles lie."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from restorer.model.arrays import Shape

Box = tuple[slice, ...]
# Tiles start on multiples of this, by number of axes, so that wavelets meet the same grid.
GRAIN = {1: 256, 2: 16, 3: 8}


class Tile(NamedTuple):
    """`window` is restored and `core` is kept. Both are in the picture, `kept` in the window."""

    window: Box
    core: Box
    kept: Box


@dataclass(frozen=True)
class Layout:
    """Lengths are in the data's pixels. Every part of a scan is cut alike."""

    shape: Shape
    sides: Shape
    margins: Shape
    # How many pixels of the estimate each datum spans.
    zoom: Shape
    # Whether tuning looks at a sample of the picture, as it then does with tiles or without.
    surveyed: bool = False
    # Bytes, at most, for the whole process.
    need: int = 0

    @classmethod
    def whole(cls, shape: Shape, need: int = 0) -> "Layout":
        return cls(shape, shape, (0,) * len(shape), (1,) * len(shape), need=need)

    @property
    def counts(self) -> Shape:
        return tuple(-(-n // side) for n, side in zip(self.shape, self.sides, strict=True))

    @property
    def count(self) -> int:
        return math.prod(self.counts)

    @property
    def largest(self) -> Shape:
        """No window is larger."""
        lengths = zip(self.shape, self.sides, self.margins, self.counts, strict=True)
        return tuple(min(n, side + min(count - 1, 2) * m) for n, side, m, count in lengths)

    @property
    def effort(self) -> float:
        """The work of all tiles, against that of the whole."""
        lengths = zip(self.shape, self.margins, self.counts, strict=True)
        return math.prod(1 + 2 * margin * (count - 1) / n for n, margin, count in lengths)

    def tile(self, number: int) -> Tile:
        axes = []
        places = np.unravel_index(number, self.counts)
        for place, n, side, margin in zip(
            places, self.shape, self.sides, self.margins, strict=True
        ):
            start, stop = int(place) * side, min((int(place) + 1) * side, n)
            low, high = max(start - margin, 0), min(stop + margin, n)
            axes.append((slice(low, high), slice(start, stop), slice(start - low, stop - low)))
        return Tile(*zip(*axes, strict=True))

    def zoomed(self, box: Box) -> Box:
        return tuple(slice(s.start * k, s.stop * k) for s, k in zip(box, self.zoom, strict=True))

    def finer(self) -> "list[Layout]":
        """For each axis that can be cut once more, the layout in which it is."""
        grain, found = GRAIN[len(self.shape)], []
        for axis, (n, side, count) in enumerate(
            zip(self.shape, self.sides, self.counts, strict=True)
        ):
            even = math.ceil(n / max(count + 1, count * 9 // 8) / grain) * grain
            shorter = min(even, (side - 1) // grain * grain)
            if shorter >= max(self.margins[axis], 2 * grain):
                sides = (*self.sides[:axis], shorter, *self.sides[axis + 1 :])
                found.append(replace(self, sides=sides))
        return found


def lengths(box: Box) -> Shape:
    return tuple(side.stop - side.start for side in box)
