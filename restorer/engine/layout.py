"""How arrays lie in memory.

An array is one flat run of floats, so a neighbour is a fixed distance away and loops need not
stop at the end of a row. Rows are padded to whole vectors, periodic arrays are wrapped in ghost
cells, and guards at both ends keep every read inside the allocation.
"""

import math
from functools import cached_property

import numpy as np

from restorer.model.arrays import Array, Shape
from restorer.model.stencil import Box

# Loops start and stop on multiples of this.
BLOCK = 128
# Floats in a cache line, and in the widest vector.
LINE = 16


def rounded_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def aligned_zeros(count: int, dtype: type = np.float32) -> Array:
    raw: Array = np.zeros(count + LINE, dtype)
    skip = -raw.ctypes.data % (4 * LINE) // raw.itemsize
    return raw[skip : skip + count]


class Space:
    """The layout that arrays of one shape share. No read goes further than `reach` on any axis."""

    def __init__(self, shape: Shape, ghost: Shape | None = None, reach: Shape | None = None):
        self.shape = shape
        self.here = (0,) * len(shape)
        self.ghost = ghost or self.here
        padded = [n + 2 * g for n, g in zip(shape, self.ghost, strict=True)]
        if reach is not None and padded[-1] >= 4 * LINE:
            padded[-1] = rounded_up(padded[-1], LINE)
        self.padded = tuple(padded)
        self.strides = tuple(math.prod(padded[axis + 1 :]) for axis in range(len(shape)))
        self.length = rounded_up(math.prod(padded), BLOCK)
        self.guard = rounded_up(self.distance(reach) if reach else 0, LINE)
        self.core = tuple(slice(g, g + n) for n, g in zip(shape, self.ghost, strict=True))

    def distance(self, offset: Shape) -> int:
        return sum(step * stride for step, stride in zip(offset, self.strides, strict=True))

    def placed(self, box: Box) -> Box:
        """A box of sites, in padded coordinates."""
        return tuple((low + g, high + g) for (low, high), g in zip(box, self.ghost, strict=True))

    @cached_property
    def volume(self) -> tuple[Shape, Shape, Shape]:
        """`shape`, `ghost` and `padded`, each with three axes."""
        extra = 3 - len(self.shape)
        return (1,) * extra + self.shape, (0,) * extra + self.ghost, (1,) * extra + self.padded


class Buffer:
    """Memory for `count` arrays. `values` is the view that NumPy code reads and writes."""

    def __init__(self, space: Space, count: int, padding: float = 0.0) -> None:
        self.space = space
        self.count = count
        # Large arrays whose rows start alike would all compete for the same cache sets.
        pitch = space.length + 2 * space.guard + 5 * LINE
        self._memory = aligned_zeros(count * pitch).reshape(count, pitch)
        self.flat = self._memory[:, space.guard : space.guard + space.length]
        if padding != 0:
            self.flat[...] = padding
        self.padded = self.flat[:, : math.prod(space.padded)].reshape(count, *space.padded)
        self.values: Array = self.padded[(slice(None), *space.core)]
        start = self.flat.ctypes.data
        self.addresses = [start + 4 * pitch * index for index in range(count)]

    def assign(self, values: Array | float) -> None:
        self.values[...] = values
        for axis, (n, g) in enumerate(zip(self.space.shape, self.space.ghost, strict=True)):
            if g:
                along = np.moveaxis(self.padded, axis + 1, 0)
                along[:g], along[n + g : n + 2 * g] = along[n : n + g], along[g : 2 * g]
