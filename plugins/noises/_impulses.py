"""Finds values that are sharper than anything an instrument's optics let through."""

from collections.abc import Callable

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
_VALUES_AT_ONCE = 1 << 17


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
    distance, spread = _by_windows(_standing_out, rest)
    margin = _MARGIN * float(_median(distance.ravel()))
    share = np.mean(distance > _SPREADS_FOR_COUNTING * spread + margin, where=known)
    spreads = np.clip(np.sqrt(0.5 / max(share, 1e-6)), *_SPREADS)
    rest[distance > spreads * spread + margin] = np.nan
    # Some of a cluster stand out only once the others are gone.
    distance, spread = _by_windows(_standing_out, rest)
    rest[distance > spreads * spread + margin] = np.nan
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
    if stuck.any():
        stuck &= plane != _by_windows(lambda windows: _median(windows)[None], plane)[0]
    return stuck


def _standing_out(windows: restorer.Array) -> restorer.Array:
    """How far each centre is from its neighbours, and how far the picture's own detail goes."""
    middle = windows.shape[-1] // 2
    # Places in the flattened window, from the centre: the nearest, and those on a line through it.
    near, lines = ((1, 2), (1,)) if middle == 4 else ((1, 4, 5, 6), (1, 4, 5, 6))
    centre = windows[..., middle]
    level = _median(windows[..., [middle + side * step for step in near for side in (-1, 1)]])
    distance = np.abs(centre - level)
    spread = _median(np.abs(np.delete(windows, middle, -1) - level[..., None]))
    gaps = np.abs(windows - centre[..., None])
    along = np.fmin.reduce(
        [np.maximum(gaps[..., middle - n], gaps[..., middle + n]) for n in lines]
    )
    # A thin line is not an impulse.
    return np.stack([distance, np.where(along < distance / 3, np.inf, spread)])


def _by_windows(
    action: Callable[[restorer.Array], restorer.Array], plane: restorer.Array
) -> restorer.Array:
    """`action` takes the flattened window round each value: 5×5, or 9 long in a signal."""
    shape = (1, 9) if len(plane) == 1 else (5, 5)
    padded = np.pad(plane, [(side // 2, side // 2) for side in shape], "reflect")
    windows = sliding_window_view(padded, shape)
    rows = max(_VALUES_AT_ONCE // plane.shape[1], 1)
    bands = (windows[first : first + rows] for first in range(0, len(plane), rows))
    return np.concatenate([action(band.reshape(*band.shape[:2], -1)) for band in bands], axis=1)


def _median(values: restorer.Array) -> restorer.Array:
    """Along the last axis and without the NaN; many times faster than `np.nanmedian`."""
    ordered = np.sort(values)
    count = np.sum(~np.isnan(ordered), axis=-1, keepdims=True)
    middles = np.concatenate([(count - 1) // 2, count // 2], axis=-1)
    return np.asarray(np.take_along_axis(ordered, middles, -1).mean(axis=-1))
