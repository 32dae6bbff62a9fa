"""The noise's parameters, and the level that other automatic parameters are set from."""

import math

import numpy as np

from restorer.model.arrays import Array
from restorer.model.contracts import Noise
from restorer.model.filling import filled
from restorer.model.guidance import GuidedAnalysis
from restorer.model.plugin import at_level
from restorer.model.problem import Measurement
from restorer.model.recipe import Recipe

from .noise_level import measured_level

# A guide would take the ripples of a PSF's misfit for texture, and spare them.
_MISFIT_UNDER_A_GUIDE = 1.7
# In pixels.
_NEARBY = 2.0


def fitted_noise(recipe: Recipe, measurement: Measurement) -> tuple[Noise, bool]:
    """The noise with nothing left open, and whether a fit must still correct its level."""
    assert recipe.noise is not None
    noise = recipe.noise.fitted(measurement.data, measurement.grid)
    if not noise.automatic():
        return noise, False
    if shown := measurement.linear.noise_level(measurement.data):
        return at_level(noise, shown), False
    if not measurement.local:
        return at_level(noise, _provisional_level(measurement.data)), True
    guided = isinstance(recipe.analysis, GuidedAnalysis)
    level = measured_level(measurement, _MISFIT_UNDER_A_GUIDE if guided else 1.0)
    if recipe.penalty:
        # Either estimate takes whatever it did not expect for noise.
        level = min(level, recipe.penalty.noise_level(measurement.data) or level)
    return at_level(noise, level), False


def _provisional_level(data: Array) -> float:
    """Off the picture's grid there are no flat patches to measure. This goes by the usual datum:
    a few, such as the lowest frequencies, may be a thousand times the rest."""
    sizes = np.abs(data[np.abs(data) > 0])
    return min(0.03 * float(sizes.max()), 0.2 * float(np.median(sizes))) if sizes.size else 0.03


def rescaled(noise: Noise, ratio: float) -> Noise:
    sizes = [p.name for p in noise.parameters() if p.declared.unit == "data"]
    return noise.replace(**{name: getattr(noise, name) * ratio for name in sizes})


def typical_deviation(noise: Noise, measurement: Measurement) -> float:
    return math.sqrt(
        np.nanmean(noise.variance(noise.predictor(measurement.data)), dtype=np.float64)
    )


def local_deviation(noise: Noise, data: Array) -> float | Array:
    """The noise's size at each datum, judged from its surroundings. Judged from its own value, a
    count that was low by chance would pass for a precise one."""
    if np.ndim(variance := noise.variance(noise.predictor(data[..., :1]))) == 0:
        return math.sqrt(variance)
    return np.asarray(np.sqrt(noise.variance(smoothed(noise.predictor(filled(data)), _NEARBY))))


def own_variance(noise: Noise, data: Array) -> Array:
    """What each datum's pull on a fit weighs in an unbiased risk. For a count, that is the count
    (Hudson, "A natural identity for exponential families"), and so nothing for a zero."""
    return np.where(data == noise.least, 0, noise.variance(data))


def smoothed(values: Array, width: float) -> Array:
    """Each channel alone, by a Gaussian."""
    from scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(values, (0, *[width] * (values.ndim - 1)), truncate=2.5))


def unknown_level(noise: Noise, measurement: Measurement) -> float:
    """The noise level, carried over to the unknown's units."""
    level = typical_deviation(noise, measurement)
    if measurement.local:
        return level
    linear = measurement.linear
    probe = np.random.default_rng(0).standard_normal((linear.channels, *linear.shape), np.float32)
    column = float(np.linalg.norm(linear.forward(probe)) / np.linalg.norm(probe))
    return level / (column or 1.0)
