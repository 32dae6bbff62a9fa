"""Finds values that are sharper than anything an instrument's optics let through."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import restorer

# How many local spreads an impulse stands from its neighbours: the least where impulses are common,
# the most where they are rarer than glints. A star 2 samples wide at half height stands 2.
_SPREADS = 2.5, 10.0
_SPREADS_FOR_COUNTING = 6.0
# Added to that, in the plane's typical distance from a value to its neighbours: about 2σ.
_MARGIN = 2.8
# The least and greatest values are salt and pepper if at least this share of the data have them.
_COMMON = 1e-3
_VALUES_AT_ONCE = 1 << 14


def impulses(data: restorer.Array) -> restorer.Array:
    """A mask like `data`, channels first. A hot pixel is hot in every slice, so each is judged
    alone."""
    planes = data.reshape(-1, *(data.shape[-2:] if data.ndim > 2 else (1, data.shape[-1])))
    return np.reshape([_in_plane(plane) for plane in planes], data.shape)


def _in_plane(plane: restorer.Array) -> restorer.Array:
    if plane.shape[0] > plane.shape[1] == 1:
        return _in_plane(plane.T).T
    known = ~np.isnan(plane)
    if known.sum() < 8:
        return np.zeros(plane.shape, bool)
    rest = np.where(_stuck(plane), np.nan, plane)
    levels = _levels(rest)
    margin = _MARGIN * float(_median(np.abs(rest - levels).ravel()))
    places, distance, spread = _standing_out(rest, levels, margin)
    share = np.sum(distance > _SPREADS_FOR_COUNTING * spread + margin) / known.sum()
    spreads = np.clip(np.sqrt(0.5 / max(share, 1e-6)), *_SPREADS)
    rest.flat[places[distance > spreads * spread + margin]] = np.nan
    # Some of a cluster stand out only once the others are gone.
    places, distance, spread = _standing_out(rest, _levels(rest), margin)
    rest.flat[places[distance > spreads * spread + margin]] = np.nan
    return np.asarray(known & np.isnan(rest))


def _stuck(plane: restorer.Array) -> restorer.Array:
    """Values at a common extreme, unless they are what most of their surroundings hold."""
    values, counts = np.unique(plane[~np.isnan(plane)], return_counts=True)
    suspects = [0, -1]
    if np.median(counts) == 1 and len(values) > 0.2 * plane.size:
        # Noise can reach past salt and pepper, but among unrounded values only they repeat.
        suspects += np.argsort(counts)[-2:].tolist()
    common = [values[n] for n in suspects if counts[n] >= max(_COMMON * plane.size, 8)]
    stuck = np.isin(plane, common)
    places = np.flatnonzero(stuck)
    for part, windows in _windows_at(plane, places):
        stuck.flat[places[part]] = plane.flat[places[part]] != _median(windows)
    return stuck


def _levels(plane: restorer.Array) -> restorer.Array:
    """The median of each value's nearest neighbours."""
    windows = _windows(plane)
    nearest = (
        [(0, column) for column in (2, 3, 5, 6)]
        if len(plane) == 1
        else [(row, column) for row in (1, 2, 3) for column in (1, 2, 3) if (row, column) != (2, 2)]
    )
    levels = np.empty_like(plane)
    for block in _blocks(plane.shape):
        # Sorted by swaps between whole arrays, which send NaN to the end.
        values = [windows[(*block, *place)] for place in nearest]
        for turn in range(len(values)):
            for n in range(turn % 2, len(values) - 1, 2):
                pair = values[n : n + 2]
                values[n : n + 2] = np.fmin(*pair), np.maximum(*pair)
        half = len(values) // 2
        level = (values[half - 1] + values[half]) / 2
        short = np.isnan(values[-1])
        level[short] = _middle(np.stack([value[short] for value in values], axis=-1))
        levels[block] = level
    return levels


def _blocks(shape: tuple[int, ...]) -> Iterator[tuple[slice, slice]]:
    rows = max(_VALUES_AT_ONCE // shape[1], 1)
    for top, left in product(range(0, shape[0], rows), range(0, shape[1], _VALUES_AT_ONCE)):
        yield slice(top, top + rows), slice(left, left + _VALUES_AT_ONCE)


def _standing_out(
    plane: restorer.Array, levels: restorer.Array, margin: float
) -> tuple[restorer.Array, restorer.Array, restorer.Array]:
    """The places that are over `margin` from their level, how far, and how far the picture's own
    detail goes there."""
    distances = np.abs(plane - levels).ravel()
    places = np.flatnonzero(distances > margin)
    distance, spread = distances[places], np.empty(len(places), plane.dtype)
    # Steps in the flattened window that follow a line through its centre.
    lines = (1,) if len(plane) == 1 else (1, 4, 5, 6)
    for part, windows in _windows_at(plane, places):
        middle, level = windows.shape[1] // 2, levels.flat[places[part]][:, None]
        gaps = np.abs(windows - windows[:, middle, None])
        along = np.fmin.reduce(
            [np.maximum(gaps[:, middle - n], gaps[:, middle + n]) for n in lines]
        )
        detail = _median(np.abs(np.delete(windows, middle, 1) - level))
        # A thin line is not an impulse.
        spread[part] = np.where(along < distance[part] / 3, np.inf, detail)
    return places, distance, spread


def _windows(plane: restorer.Array) -> restorer.Array:
    """Round each value: 5×5, or 9 long in a signal."""
    shape = (1, 9) if len(plane) == 1 else (5, 5)
    padded = np.pad(plane, [(side // 2, side // 2) for side in shape], "reflect")
    return sliding_window_view(padded, shape)


def _windows_at(
    plane: restorer.Array, places: restorer.Array
) -> Iterator[tuple[slice, restorer.Array]]:
    """A run of these places at a time, with their flattened windows."""
    windows = _windows(plane)
    for start in range(0, len(places), _VALUES_AT_ONCE):
        part = slice(start, start + _VALUES_AT_ONCE)
        chosen = windows[np.unravel_index(places[part], plane.shape)]
        yield part, chosen.reshape(len(chosen), -1)


def _median(values: restorer.Array) -> restorer.Array:
    """Along the last axis and without the NaN; many times faster than `np.nanmedian`."""
    return _middle(np.sort(values))


def _middle(ordered: restorer.Array) -> restorer.Array:
    count = np.sum(~np.isnan(ordered), axis=-1, keepdims=True)
    middles = np.concatenate([(count - 1) // 2, count // 2], axis=-1)
    return np.asarray(np.take_along_axis(ordered, middles, -1).mean(axis=-1))
