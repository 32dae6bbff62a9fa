"""Puts pieces together, into an array that is only as large as what is asked of it."""

import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np

from restorer.files.lazy import Box, LazyArray, pieces, slices, touched
from restorer.model.arrays import Array, Shape
from restorer.parts import Parts

from .layout import Layout


def joined(
    parts: Parts,
    layout: Layout,
    piece: Callable[[int], Array | None],
    example: Array,
    zoom: Shape,
) -> LazyArray:
    """In the scan's axes, and NaN where `piece` gives None. `example` is any of the pieces."""
    if layout.count == 1:
        shape = sides = example.shape[1:]
    else:
        shape, sides = (tuple(np.multiply(n, zoom).tolist()) for n in (layout.shape, layout.sides))
    counts = layout.counts if layout.count > 1 else (1,) * len(shape)
    times, apart = parts.apart_lengths
    colours = example.shape[0]

    def fetch(box: Box) -> Array:
        """The axes are time, the picture's, the colours and the unrelated channels."""
        out = np.full(tuple(map(len, box)), np.nan, example.dtype)
        tiles = product(*map(touched, box[1:-2], sides))
        for sides_of_tile, (t, time), (c, channel) in product(
            tiles, enumerate(box[0]), enumerate(box[-1])
        ):
            places, targets, sources = zip(*sides_of_tile, strict=True)
            position = time * (apart or 1) + channel
            array = piece(position * layout.count + int(np.ravel_multi_index(places, counts)))
            if array is not None:
                values = array[slices((box[-2], *sources))]
                out[(t, *targets, slice(None), c)] = np.moveaxis(values, 0, -1)
        return out

    whole = LazyArray((times or 1, *shape, colours, apart or 1), example.dtype, fetch)
    wanted = (times, *shape, colours > 1, apart)
    return whole.arranged([axis for axis, present in enumerate(wanted) if present])


def mapped(array: LazyArray, folder: Path) -> Array:
    """An ordinary array whose values lie in a file with no name, and are paged in as needed."""
    with tempfile.TemporaryFile(dir=folder) as file:
        for values in pieces(array, array.dtype):
            file.write(values.data)
        file.flush()
        return np.memmap(file, array.dtype, "r+", shape=array.shape)
