"""A small, typical sample of a large picture, on which tuning costs little."""

import dataclasses
import math
from itertools import product

import numpy as np

from restorer.model.problem import Measurement

_MOST_VALUES = 160_000
# Deblurring costs more for each value, and depends far less on the exact weight.
_MOST_VALUES_IF_BLURRED = 56_000
_TILE_SIDES = {1: 4096, 2: 96, 3: 40}


def excerpt(measurement: Measurement) -> Measurement:
    """Tiles from the calmest to the busiest, stacked with unobserved gaps between them."""
    data, reach = measurement.data, measurement.linear.data_reach
    most = _MOST_VALUES_IF_BLURRED if any(reach or ()) and data.ndim == 3 else _MOST_VALUES
    if reach is None or data.size <= 1.25 * most:
        return measurement
    shape = data.shape[1:]
    sides = [min(n, max(_TILE_SIDES[len(shape)], 3 * r)) for n, r in zip(shape, reach, strict=True)]
    count = max(round(most / (len(data) * math.prod(sides))), 1)
    if count * math.prod(sides) > 0.6 * math.prod(shape):
        return measurement

    per_axis = math.ceil((8 * max(count, 8)) ** (1 / len(shape)))
    starts = [
        np.linspace(0, n - side, min(math.ceil(n / side), per_axis)).astype(int)
        for n, side in zip(shape, sides, strict=True)
    ]
    tiles = [
        data[(slice(None), *(slice(a, a + side) for a, side in zip(corner, sides, strict=True)))]
        for corner in product(*starts)
    ]
    tiles = [tile for tile in tiles if not np.isnan(tile).all()]
    if not tiles:
        return measurement
    size = float(np.nanmax(np.abs(data))) or 1.0
    tiles.sort(key=lambda tile: float(np.nansum(np.abs(np.diff(tile / size)))))
    # A lone tile should hold what there is to restore, not the background.
    ranks = (np.arange(count) + 0.5) / count if count > 2 else np.linspace(0.9, 0.5, count)
    gap = np.full((len(data), 2 * reach[0], *sides[1:]), np.nan, data.dtype)
    chosen = [tiles[rank] for rank in sorted(set((ranks * len(tiles)).astype(int)))]
    stacked = np.concatenate([piece for tile in chosen for piece in (gap, tile)][1:], axis=1)
    grid = dataclasses.replace(measurement.grid, shape=stacked.shape[1:])
    operator = measurement.operator
    if operator.settings().get("boundary") == "periodic":
        # The whole wraps round, but past a tile's edge the scene goes on.
        operator = operator.replace(boundary="open")
    return Measurement(stacked, grid, operator, operator.bind(grid), measurement.limits)
