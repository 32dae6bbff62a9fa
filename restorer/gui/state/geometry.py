"""Points, segments and polygons, in the data's pixels."""

from typing import Any

import numpy as np

from restorer.model.arrays import Array

Point = tuple[float, float]


def distance_to_segment(x: Any, y: Any, start: Point, end: Point) -> Any:
    """Of a point, or of arrays of them."""
    offset, way = x + 1j * y - complex(*start), complex(*end) - complex(*start)
    along = np.clip((offset / way).real, 0, 1) if way else 0
    return np.abs(offset - along * way)


def inside(outline: list[Point], shape: tuple[int, ...]) -> Array:
    """The pixels whose centres lie in a polygon, by the even-odd rule."""
    crossings = np.zeros((shape[0], shape[1] + 1), np.uint8)
    for (x0, y0), (x1, y1) in zip(outline, [*outline[1:], *outline[:1]], strict=True):
        rows = np.arange(*np.clip(np.ceil(np.sort([y0, y1]) - 0.5), 0, shape[0]).astype(int))
        if len(rows):
            x = x0 + (rows + 0.5 - y0) * (x1 - x0) / (y1 - y0)
            crossings[rows, np.clip(np.ceil(x - 0.5), 0, shape[1]).astype(int)] ^= 1
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1].astype(bool)
