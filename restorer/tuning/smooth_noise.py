"""Noise that is correlated between neighbours, as after demosaicing, resampling or JPEG.

It has lost its finest scales, where white noise is measured, and must be read at middling ones (as
in Colom, Lebrun, Buades and Morel, "Nonparametric multiscale blind estimation of
intensity-frequency-dependent noise"). Two things tell it from texture there: the calmest blocks
differ only by chance, and its spectrum levels off towards the coarse end.
"""

import math

import numpy as np

from restorer.model.arrays import Array

from .patches import random_patches

_BLOCKS = {1: (128,), 2: (16, 16), 3: (1, 16, 16)}
_MOST_BLOCKS, _FEWEST_CALM = 2000, 12
# In cycles a pixel: the edges of the coarse, middling and fine bands.
_EDGES = 0.038, 0.097, 0.22, 0.345
# Limits on the figures of `_is_noise`, which part simulated noise from 430 clean photographs.
_RISES = 0.5, 7.0
_MOST_UNEVEN, _MOST_LINKED = 1.2, 0.8
# Of the fall to the fine band. Past this, fine texture under a blur could pass for noise.
_STEEPEST_IF_BLURRED = 2.0


def smooth_noise_level(grey: Array, blurred: bool) -> float:
    """The level of white noise that is best assumed in its place; zero where there is none."""
    from scipy.fft import dctn

    shape = _BLOCKS[grey.ndim - 1]
    if any(n < 2 * side - 1 for n, side in zip(grey.shape[1:], shape, strict=True)):
        return 0.0
    blocks = random_patches(grey, shape, _MOST_BLOCKS)[0].reshape(-1, *shape)
    waves = dctn(blocks, axes=range(1, grey.ndim), norm="ortho") ** 2
    bands = np.digitize(np.linalg.norm(np.indices(shape), axis=0) / (2 * shape[-1]), _EDGES)
    # A slope leaks into the odd waves along one axis.
    orders = np.indices(shape)
    bands[(np.count_nonzero(orders, axis=0) == 1) & (orders.sum(axis=0) % 2 == 1)] = 0
    coarse, middling, fine = (waves[:, bands == band] for band in (1, 2, 3))
    calm = _calmest(middling.mean(axis=1))
    if calm.sum() < _FEWEST_CALM:
        return 0.0
    if not _is_noise(coarse[calm], middling[calm], fine[calm], blurred):
        return 0.0
    # In a busy picture the fine detail, which this noise has spared, is worth more than calm.
    return math.sqrt(middling[calm].mean()) * min(0.5 + 1.4 * float(calm.mean()), 1.1)


def _is_noise(coarse: Array, middling: Array, fine: Array, blurred: bool) -> bool:
    """From the calm blocks' powers: `(blocks, waves)` for each band."""
    power, spectrum = middling.mean(), fine.mean(axis=0)
    # A ripple or a grating is everywhere too, but at a few frequencies.
    if power > 2 * np.median(middling.mean(axis=0)) or not spectrum.all():
        return False
    rise, fall = np.median(coarse.mean(axis=1)) / power, power / spectrum.mean()
    # Texture comes and goes, in all bands at once. Noise varies only by chance, and by what leaks
    # into the fine band from a stronger one.
    detail = (fine / spectrum).mean(axis=1)
    uneven = detail.var() * len(spectrum) / 2 / max(fall, 1)
    linked = rise * np.corrcoef(detail, middling.mean(axis=1))[0, 1] if uneven > 0.01 else np.inf
    steady = uneven < _MOST_UNEVEN and linked < _MOST_LINKED and _RISES[0] < rise < _RISES[1]
    return bool(steady and not (blurred and fall > _STEEPEST_IF_BLURRED))


def _calmest(powers: Array) -> Array:
    """The blocks that chance alone tells from the calmest. Blank ones are padding."""
    varied = powers > 1e-20
    if not varied.any():
        return varied
    usual = float(np.quantile(powers[varied], 0.05))
    for _ in range(20):
        calm = varied & (powers <= 1.3 * usual)
        usual = float(powers[calm].mean()) / 0.94
    return np.asarray(calm)
