"""Minimises a filter-bank energy on a batch of small crops, while its filters keep changing.

The engine compiles a kernel for each prior, which would cost more than a training step. Here the
filters are plain arguments, applied by matrix products.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from restorer.model.filter_bank import MARGIN

Array = NDArray[np.float32]

CHUNK = 256  # pixels whose patches and responses fit the first-level cache together


class Band(NamedTuple):
    """The filters that share one support, and their penalty."""

    level: int  # how often the image is smoothed first; taps lie 2**level apart
    filters: Array  # (groups, members, side, side)
    knee: float
    tail: float
    gains: Array  # (crops, groups, height, width), with a margin of zeros


@numba.njit(fastmath=True, error_model="numpy")
def _add_band_gradient(
    image: Array,
    offsets: NDArray[np.int64],
    filters: Array,
    steepness: np.float32,
    tail: np.float32,
    gains: Array,
    start: int,
    out: Array,
) -> None:
    groups = gains.shape[1]
    members = len(filters) // groups
    one = np.float32(1)
    patches = np.zeros((len(offsets), CHUNK), np.float32)
    responses = np.zeros((len(filters), CHUNK), np.float32)
    factor = np.zeros(CHUNK, np.float32)
    transposed = filters.T.copy()
    stop = image.shape[1] - start
    for crop in range(len(image)):
        for first in range(start, stop, CHUNK):
            n = min(CHUNK, stop - first)
            for tap in range(len(offsets)):
                source, patch = image[crop, first + offsets[tap] :], patches[tap]
                for i in range(n):
                    patch[i] = source[i]
            np.dot(filters, patches, responses)
            for group in range(groups):
                factor[:] = 0
                for member in range(members):
                    response = responses[group * members + member]
                    for i in range(n):
                        factor[i] += response[i] * response[i]
                gain = gains[crop, group, first:]
                for i in range(n):
                    square = gain[i] * gain[i]
                    root = one / np.sqrt(one + factor[i] * square * steepness)
                    factor[i] = square * root * (one - tail + tail * root)
                for member in range(members):
                    response = responses[group * members + member]
                    for i in range(CHUNK):
                        response[i] *= factor[i]
            np.dot(transposed, responses, patches)
            for tap in range(len(offsets)):
                target, patch = out[crop, first + offsets[tap] :], patches[tap]
                for i in range(n):
                    target[i] += patch[i]


def _smooth(flat: Array, width: int, spacing: int) -> Array:
    """The 3×3 binomial filter on flattened crops. Symmetric, so it is its own adjoint."""
    for shift in (spacing, spacing * width):
        out = flat + flat
        out[:, shift:] += flat[:, :-shift]
        out[:, :-shift] += flat[:, shift:]
        flat = out
    flat *= np.float32(1 / 16)
    return flat


def mirror(crops: Array) -> Array:
    return np.pad(crops, ((0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)), "symmetric")


def _fold(padded: Array) -> Array:
    """The adjoint of `mirror`. Overwrites its argument."""
    for _ in range(2):
        padded[:, MARGIN : 2 * MARGIN] += padded[:, MARGIN - 1 :: -1]
        padded[:, -2 * MARGIN : -MARGIN] += padded[:, : -MARGIN - 1 : -1]
        padded = padded[:, MARGIN:-MARGIN].swapaxes(1, 2)
    return padded


def prior_gradient(crops: Array, bands: Sequence[Band]) -> Array:
    """The gradient of Σ w(gain·‖filters ⋆ crop‖) for each of (crops, height, width)."""
    crops = mirror(crops)
    count, _, width = crops.shape
    levels = [crops.reshape(count, -1)]
    for level in range(max(band.level for band in bands)):
        levels.append(_smooth(levels[-1], width, 2**level))
    gradients = [np.zeros_like(level) for level in levels]
    for band in bands:
        groups, _, side, _ = band.filters.shape
        taps = (np.arange(side) - side // 2) * 2**band.level
        offsets = (taps[:, None] * width + taps).ravel()
        _add_band_gradient(
            levels[band.level],
            offsets,
            band.filters.reshape(-1, side * side),
            np.float32(band.knee**-2),
            np.float32(band.tail),
            band.gains.reshape(count, groups, -1),
            offsets[-1],
            gradients[band.level],
        )
    for level in reversed(range(len(levels) - 1)):
        gradients[level] += _smooth(gradients[level + 1], width, 2**level)
    return _fold(gradients[0].reshape(crops.shape))


def minimise(
    gradient: Callable[[Array], Array], start: Array, step: Array, momentum: float, steps: int
) -> Array:
    """Nesterov's accelerated descent."""
    current = ahead = start
    for _ in range(steps):
        moved = ahead - step * gradient(ahead)
        ahead = moved + np.float32(momentum) * (moved - current)
        current = moved
    return current
