"""Fits a problem to pictures of light: a sky to stay above, and a penalty that follows the noise.

Photon noise grows with the light. One weight for all voxels would flatten what is bright and leave
the dark noisy, so each group is measured against the noise at its place in a pilot estimate.
"""

import dataclasses
import math

import numpy as np

from restorer.engine.workspace import Workspace
from restorer.model.arrays import Array
from restorer.model.linear import filled
from restorer.model.problem import Brightness, Problem
from restorer.model.recipe import Recipe
from restorer.model.stencil import Stencil

from .pilot import Light, pilot
from .risk import Pausing

_PILOT_SMOOTHING = 1.0
_SKY_SMOOTHING = 1.0
_EXTRA = 0.0


def is_adaptive(problem: Problem, recipe: Recipe) -> bool:
    linear = problem.transform.linear
    return (
        bool(recipe.adaptation)
        and _is_picture(problem)
        and math.isfinite(problem.noise.least)
        and isinstance(linear, Stencil)
        and linear.output_shape[1:] == linear.shape
        and not linear.periodic
        and problem.transform.penalties is None
    )


def _is_picture(problem: Problem) -> bool:
    linear = problem.measurement.linear
    return linear.reach is not None and linear.nonnegative


def with_light(problem: Problem, recipe: Recipe, threads: int) -> Pausing[Problem]:
    """With the recipe's sky and adaptation, where they apply."""
    if recipe.sky and _is_picture(problem):
        problem = dataclasses.replace(problem, floor=_sky(problem, recipe.sky))
    if not is_adaptive(problem, recipe):
        return problem
    from scipy.ndimage import gaussian_filter

    noise, data = problem.noise, problem.measurement.data
    light = Light(Workspace(problem), threads)
    ground = problem.bounds[0] if problem.floor is None else problem.floor
    under = ground if problem.floor is None else light.forward(problem.floor)
    # The variance in the dark, and how fast it grows.
    dark = float(np.min(noise.variance(np.array(noise.least))))
    gain = (np.min(noise.variance(np.array(noise.least + math.sqrt(dark)))) - dark) / dark**0.5
    if not gain > 0:
        return problem
    shot = float(np.median(noise.variance(np.asarray(under))) / gain)
    above = yield from pilot(light, data - under, problem.guess() - ground, shot)
    smooth = gaussian_filter(above, (0, *[_PILOT_SMOOTHING] * (above.ndim - 1)), truncate=2.5)
    variance = (noise.variance(smooth + ground) + _EXTRA * gain**2) / (dark + _EXTRA * gain**2)
    brightness = Brightness(
        variance.astype(np.float32), recipe.adaptation or 0, light.forward(above) + under
    )
    return dataclasses.replace(problem, brightness=brightness, start=above + ground)


def sharpness(problem: Problem) -> float:
    """The sum of the PSF's squares: one over the number of voxels that it spreads a point over."""
    measurement = problem.measurement
    reach = measurement.linear.reach or ()
    grid = dataclasses.replace(measurement.grid, shape=tuple(min(2 * r + 1, 33) for r in reach))
    linear = measurement.operator.bind(grid) if any(reach) else None
    if linear is None:
        return 1.0
    point = np.zeros((linear.channels, *linear.shape), np.float32)
    linear.framed(point)[(0, *(n // 2 for n in grid.shape))] = 1
    return float(np.sum(linear.forward(point) ** 2))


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
