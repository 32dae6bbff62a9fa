"""Patches at random places, on which noise is measured."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from restorer.model.arrays import Array, Shape


def random_patches(values: Array, shape: Shape, most: int) -> tuple[Array, int]:
    """Those with no NaN, as `(patches, channels, values)`, and how many were looked at."""
    windows = sliding_window_view(values, (len(values), *shape))[0]
    places = windows.shape[: len(shape)]
    count = math.prod(places)
    chosen = np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))
    patches = windows[np.unravel_index(chosen, places)].reshape(len(chosen), len(values), -1)
    if np.isnan(values).any():
        patches = patches[~np.isnan(patches).any(axis=(1, 2))]
    return patches.astype(np.float64, copy=False), len(chosen)
