"""Fits a problem to pictures of light: a sky to stay above, and a penalty that follows the noise.

Photon noise grows with the light. One weight for all voxels would flatten what is bright and leave
the dark noisy, so each group is measured against the noise at its place in a pilot estimate.
"""

import dataclasses
import math

import numpy as np

from restorer.engine.target import Target
from restorer.model.arrays import Array
from restorer.model.contracts import Noise
from restorer.model.filling import filled
from restorer.model.pausing import Pausing
from restorer.model.problem import Brightness, Problem
from restorer.model.recipe import Recipe
from restorer.model.stencil import Stencil

from .noise import smoothed
from .pilot import pilot

_PILOT_SMOOTHING = 1.0
_SKY_SMOOTHING = 1.0
# The weight, in deviations of the noise that passes the blur, and how it falls as the picture's
# contrast rises above its noise. Both were fitted to simulated pictures and stacks.
_WEIGHT, _FALL = 1.2, 0.15
_USUAL_CONTRAST = 20.0
# The sharpness of a PSF that spreads a point over a hundred voxels.
_DEEP_BLUR = 0.01
# The adapted penalty is weak, so the usual heat would show as grain.
_COLDEST, _WARMEST = 0.002, 0.02
_HAZE = 0.02


def is_adaptive(problem: Problem, recipe: Recipe) -> bool:
    linear = problem.transform.linear
    return (
        bool(recipe.adaptation)
        and counts_photons(problem)
        and isinstance(linear, Stencil)
        and linear.output_shape[1:] == linear.shape
        and not linear.periodic
        and problem.transform.penalties is None
    )


def counts_photons(problem: Problem) -> bool:
    """Whether the data are a picture whose noise grows with its light."""
    noise = problem.noise
    return _is_picture(problem) and math.isfinite(noise.least) and _gain(noise) > 0


def _is_picture(problem: Problem) -> bool:
    linear = problem.measurement.linear
    return linear.reach is not None and linear.nonnegative


def with_light(problem: Problem, recipe: Recipe, threads: int) -> Pausing[Problem]:
    """With the recipe's sky and adaptation, where they apply."""
    if recipe.sky and _is_picture(problem):
        problem = dataclasses.replace(problem, floor=_sky(problem, recipe.sky))
    if not is_adaptive(problem, recipe):
        return problem
    noise = problem.noise
    estimate, predicted = yield from pilot(Target(problem, threads=threads), _gain(noise))
    variance = np.divide(noise.variance(smoothed(estimate, _PILOT_SMOOTHING)), _dark(noise))
    brightness = Brightness(variance.astype(np.float32), recipe.adaptation or 0, predicted)
    return dataclasses.replace(problem, brightness=brightness, start=estimate)


def has_weight_rule(problem: Problem, recipe: Recipe) -> bool:
    """Measured against the noise, one weight suits all pictures, so no search is needed."""
    penalty = problem.penalty
    return (
        is_adaptive(problem, recipe)
        and recipe.adaptation == 1
        and penalty is not None
        and penalty.name == "l1"
    )


def ruled_weight(problem: Problem) -> float:
    from scipy.ndimage import uniform_filter

    noise, analysis = problem.noise, problem.transform.linear
    assert problem.brightness is not None and isinstance(analysis, Stencil)
    predicted = problem.brightness.predicted
    smooth = uniform_filter(predicted, (1, *[3] * (predicted.ndim - 1)))
    low, high = np.quantile(smooth.ravel()[:: 1 + smooth.size // 100_000 * 2], [0.1, 0.98])
    contrast = ((high - low) / np.sqrt(np.min(noise.variance(np.array(high))))) ** 2
    boost = np.clip((_USUAL_CONTRAST / max(contrast, 1e-6)) ** _FALL, 0.3, 2.0)
    taps = max(math.hypot(*(tap.weight for tap in part)) for part in analysis.layers[-1])
    passed = sharpness(problem)
    if problem.measurement.grid.ndim == 3 and passed < _DEEP_BLUR:
        boost *= _bulk(problem)
    return float(_WEIGHT * boost * math.sqrt(passed / _dark(noise)) / taps)


def _bulk(problem: Problem) -> float:
    """How much more weight a stack needs than thin filaments do: in a solid body, the dark ground
    no longer holds the noise down."""
    light = problem.measurement.linear.framed(problem.guess()).ravel()[::7].astype(float)
    light = np.maximum(light - np.quantile(light, 0.1), 0)
    filled_share = light.mean() ** 2 / (np.mean(light**2) or 1.0)
    return float(np.clip(4.2 * filled_share**0.3, 1, 3))


def heat_for_light(problem: Problem) -> float:
    """Heat puts that many photons in each dark voxel, which must stay a small share of them all."""
    noise, measurement = problem.noise, problem.measurement
    photons = np.nansum(measurement.data - noise.least, dtype=float) / _gain(noise)
    return float(np.clip(_HAZE * photons / measurement.unknown.size, _COLDEST, _WARMEST))


def _dark(noise: Noise) -> float:
    return float(np.min(noise.variance(np.array(noise.least))))


def _gain(noise: Noise) -> float:
    """How fast the variance grows with the light."""
    step = math.sqrt(_dark(noise))
    return (float(np.min(noise.variance(np.array(noise.least + step)))) - step**2) / step


def sharpness(problem: Problem) -> float:
    """The sum of the PSF's squares: one over the number of voxels that it spreads a point over."""
    measurement = problem.measurement
    if not measurement.linear.blurs:
        return 1.0
    shape = tuple(min(2 * r + 1, 33) for r in measurement.linear.reach or ())
    linear = measurement.operator.bind(dataclasses.replace(measurement.grid, shape=shape))
    return float(np.sum(linear.image_of_a_point()[0] ** 2))


def _sky(problem: Problem, widths: float) -> Array:
    """What is left of the data when everything narrower than `widths` PSFs is taken off."""
    from scipy import ndimage

    measurement = problem.measurement
    ndim = measurement.grid.ndim
    # A Gaussian's width at half height, from the area that it covers.
    width = max(0.664 * sharpness(problem) ** (-1 / ndim), 1.5)
    side = round(widths * width) | 1

    def each(value: float, first: float = 1) -> tuple[float, ...]:
        return first, *[value] * ndim

    smooth = ndimage.gaussian_filter(filled(measurement.data), each(_SKY_SMOOTHING * width / 2, 0))
    opened = ndimage.grey_opening(smooth, each(side))
    # Lowered as far as it is then smoothed, so that it nowhere rises.
    soft = each(side // 3 | 1)
    sky = ndimage.uniform_filter(ndimage.minimum_filter(opened, soft), soft)
    return np.clip(measurement.linear.guess(sky), *problem.bounds)
