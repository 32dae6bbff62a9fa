"""Sums over large arrays, a block at a time, so that what is computed on the way stays in cache."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from .arrays import Array, Shape

_VALUES = 1 << 16


def mean_of(function: Callable[..., Array], *arrays: Array) -> float:
    """The mean of an elementwise function of arrays of one shape, or 0 if they are empty."""
    size = arrays[0].size
    if not size:
        return 0.0
    sums = (function(*(a[block] for a in arrays)).sum() for block in _blocks(arrays[0].shape))
    return math.fsum(sums) / size


def _blocks(shape: Shape) -> Iterator[tuple[int | slice, ...]]:
    axis = next(a for a in range(len(shape)) if math.prod(shape[a + 1 :]) <= _VALUES)
    step = _VALUES // math.prod(shape[axis + 1 :])
    for outer in np.ndindex(shape[:axis]):
        for start in range(0, shape[axis], step):
            yield *outer, slice(start, start + step)
