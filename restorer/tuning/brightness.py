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
# The weight, in deviations of the noise that passes the blur, is a factor times powers of the
# contrast and of the thinness. A full blur brings a second such term, in which a stack's contrast
# does not count. All were fitted to a hundred simulated pictures and stacks.
_RULE, _RULE_FOR_BLUR = (1.3, -0.12, -0.53), (2.1, -0.22, -0.42)
_USUAL_CONTRAST, _USUAL_THINNESS = 20.0, 0.2
_WEIGHTS = 0.2, 16.0
# In pixels. Thinness is the share of a picture's variance that lies between these widths.
_FINE, _BROAD = 1.0, 2.5
# The adapted penalty is weak, so the usual heat would show as grain.
_COLDEST, _WARMEST = 0.002, 0.02
_HAZE = 0.02
_NEGLIGIBLE = 0.05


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
    return is_picture(problem) and math.isfinite(noise.least) and _gain(noise) > 0


def is_picture(problem: Problem) -> bool:
    linear = problem.measurement.linear
    return linear.reach is not None and linear.nonnegative


def with_light(problem: Problem, recipe: Recipe, threads: int) -> Pausing[Problem]:
    """With the recipe's sky and adaptation, where they apply."""
    if recipe.sky and is_picture(problem):
        problem = dataclasses.replace(problem, floor=_sky(problem, recipe.sky))
    if not is_adaptive(problem, recipe):
        return problem
    noise = problem.noise
    estimate, predicted = yield from pilot(Target(problem, threads=threads), _gain(noise))
    variance = np.divide(noise.variance(smoothed(estimate, _PILOT_SMOOTHING)), _dark(noise))
    brightness = Brightness(variance.astype(np.float32), recipe.adaptation or 0, predicted)
    # A dark ground goes on trading faint haze with what lies outside the frame, long after the
    # picture has settled. So changes are held against the picture's contrast.
    negligible = _NEGLIGIBLE * float(problem.measurement.linear.framed(estimate).std(dtype=float))
    return dataclasses.replace(
        problem, brightness=brightness, start=estimate, negligible=negligible
    )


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
    """Faint, broad things want far more smoothing than bright, thin ones."""
    noise, analysis = problem.noise, problem.transform.linear
    assert isinstance(analysis, Stencil)
    light = smoothed(filled(problem.measurement.data), _FINE)
    low, high = np.quantile(light.ravel()[:: 1 + light.size // 100_000 * 2], [0.1, 0.999])
    photons = ((high - low) / np.sqrt(np.min(noise.variance(np.array(high))))) ** 2
    contrast = max(photons, 1.0) / _USUAL_CONTRAST
    # A large body hides its own texture from this measure, but with enough light that is there.
    least = float(np.clip(0.014 * math.sqrt(photons), 0.02, 0.15))
    thinness = max(_thinness(light, noise), least) / _USUAL_THINNESS

    def term(rule: tuple[float, float, float], contrast: float) -> float:
        return float(rule[0] * contrast ** rule[1] * thinness ** rule[2])

    passed = math.sqrt(sharpness(problem))
    for_blur = term(_RULE_FOR_BLUR, contrast if problem.measurement.grid.ndim < 3 else 1.0)
    weight = np.clip(term(_RULE, contrast) * for_blur ** (1 - passed), *_WEIGHTS)
    taps = max(math.hypot(*(tap.weight for tap in part)) for part in analysis.layers[-1])
    return float(weight * passed / math.sqrt(_dark(noise)) / taps)


def _thinness(light: Array, noise: Noise) -> float:
    """Of data that were smoothed finely. What their noise adds is taken off."""
    spread = float(light.std(dtype=np.float64))
    if not spread:
        return 0.0
    broad = float(smoothed(light, _BROAD).std(dtype=np.float64)) / spread
    axes = sum(length > 1 for length in light.shape[1:])
    widths = np.array([_FINE, math.hypot(_FINE, _BROAD)])
    fine_noise, broad_noise = np.mean(noise.variance(light)) / (4 * np.pi * widths**2) ** (axes / 2)
    return float(1 - broad**2 - (fine_noise - broad_noise) / spread**2)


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
