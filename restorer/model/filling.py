"""Gives each missing value that of the nearest one that was observed."""

from functools import cache

import numpy as np

from .arrays import Array

# Small holes are closed by looking round each missing value, no further than this.
_NEAR = 2
_DEEP_HOLES = 0.8


def filled(data: Array) -> Array:
    """Each NaN replaced by the nearest value of its channel."""
    missing = np.isnan(data)
    if not missing.any():
        return data
    result = data.copy()
    for channel, holes in zip(result, missing, strict=True):
        if holes.all():
            channel[...] = data[~missing].mean()
        elif holes.any():
            _fill(channel.squeeze(), holes.squeeze())
    return result


def _fill(values: Array, holes: Array) -> None:
    """A distance transform costs 100 ns for each value that it spans, missing or not."""
    padded = np.pad(values, _NEAR, constant_values=np.nan)
    source, strides = padded.ravel(), np.array(padded.strides) // padded.itemsize
    places = np.flatnonzero(np.pad(holes, _NEAR))
    found = np.full(len(places), np.nan, values.dtype)
    left = np.arange(len(places))
    for shell in _shells(values.ndim):
        before = len(left)
        for shift in shell @ strides:
            found[left] = near = source[places[left] + shift]
            left = left[np.isnan(near)]
        if len(left) > _DEEP_HOLES * before:
            break
    values[holes] = found
    if len(left):
        deep = np.subtract(np.unravel_index(places[left], padded.shape), _NEAR)
        _fill_deep(values, holes, deep)


def _fill_deep(values: Array, holes: Array, places: Array) -> None:
    from scipy.ndimage import distance_transform_edt

    # What is nearest to these lies just beyond the rim that has been closed.
    first, last = np.maximum(places.min(axis=1) - 2 * _NEAR, 0), places.max(axis=1) + 2 * _NEAR
    box = tuple(map(slice, first, last + 1))
    nearest = distance_transform_edt(holes[box], return_distances=False, return_indices=True)
    values[tuple(places)] = values[box][tuple(nearest[:, *places - first[:, None]])]


@cache
def _shells(ndim: int) -> list[Array]:
    """The offsets within reach, grouped by their length, from the shortest."""
    offsets = np.argwhere(np.ones((2 * _NEAR + 1,) * ndim)) - _NEAR
    squares = np.square(offsets).sum(axis=1)
    return [offsets[squares == n] for n in np.unique(squares) if 0 < n <= _NEAR**2]
