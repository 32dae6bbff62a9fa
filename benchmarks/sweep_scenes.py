"""Clean inputs of any shape, from 0 to 255. The photographs come with scikit-image, and the rest is
drawn here: no default was tuned on either."""

import numpy as np
from scipy import ndimage


def _random():
    return np.random.default_rng(11)


def photograph(shape):
    """Mirrored to fill the shape. A last axis of 3 makes it colour."""
    from skimage import data

    picture = data.coffee()[::-1].astype(np.float32)
    short = [(0, max(n - have, 0)) for n, have in zip(shape[:2], picture.shape, strict=False)]
    picture = picture if len(shape) == 3 else picture.mean(axis=-1)
    picture = np.pad(picture, short + [(0, 0)] * (len(shape) - 2), "symmetric")
    return picture[: shape[0], : shape[1]]


def spikes(shape, share=0.03):
    random = _random()
    draws = random.random(shape)
    return (draws <= max(share, draws.min())) * random.uniform(80, 255, shape).astype(np.float32)


def spots(shape):
    """Peaks, stars or beads of two sizes, on a ground."""
    narrow, wide = (
        ndimage.gaussian_filter(np.flip(spikes(shape, share), axis), width)
        for share, width, axis in (
            (0.02 / 3 ** len(shape), 1.0, 0),
            (0.02 / 4 ** len(shape), 3, -1),
        )
    )
    return 5 + 250 * np.maximum(narrow / narrow.max(), 0.4 * wide / wide.max())


def patches(shape):
    """Flat parts with sharp edges."""
    smooth = ndimage.gaussian_filter(_random().standard_normal(shape, np.float32), 6)
    return 60 * np.clip(np.round(smooth / smooth.std()) + 2, 0, 4)


def low_rank(shape):
    random = _random()
    return (random.random((shape[0], 5)) @ random.random((5, shape[1])) * 80).astype(np.float32)


def signs(shape):
    return _random().choice(np.float32([-127.5, 127.5]), shape)


def kept(shape, share):
    return np.random.default_rng(12).random(shape) < share


def low_frequencies(shape):
    """About a third of the Fourier coefficients, as `fftn` lays them out."""
    radius = np.sqrt(sum(np.meshgrid(*(np.fft.fftfreq(n) ** 2 for n in shape), indexing="ij")))
    return kept(shape, np.exp(-radius / 0.25) + 0.1)


def shake(ndim, side=25):
    """A kernel that does not separate, with too many taps for a stencil where it has two axes."""
    walk = np.cumsum(_random().normal(size=(400, ndim)), axis=0)
    walk = (walk - walk.mean(axis=0)) / np.ptp(walk, axis=0) * 0.6
    kernel = np.histogramdd(walk, side, [(-0.5, 0.5)] * ndim)[0]
    kernel = ndimage.gaussian_filter(kernel, 0.7, truncate=6)
    return kernel / kernel.sum()
