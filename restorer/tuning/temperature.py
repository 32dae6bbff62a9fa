"""The default temperature, and what turns a cold chain's spread into error bars."""

import numpy as np

from restorer.model.problem import Problem
from restorer.model.recipe import CALIBRATIONS, Recipe

from .brightness import counts_photons, heat_for_light

# The posterior mean (1) is a worse estimate than the minimiser (0). This is as good or better.
COLD = 0.05
# Rounding the penalty's kink this much leaves flat areas free to move, as their errors do.
_COLD_SMOOTHING = 1.0
# For pixels and for regions: measured on photographs, so that 90% intervals hold the truth about
# 90% of the time. A prior's bias is shared by neighbours, so it weighs more in a region.
_CALIBRATIONS = {
    "noise": (0.95, 1.1),
    "holes": (1.0, 1.4),
    "blur": (0.76, 1.08),
    "other": (1.0, 1.0),
}


def with_temperature(recipe: Recipe, problem: Problem) -> Recipe:
    sampler = recipe.sampler
    assert sampler is not None
    if not sampler.stochastic:
        return recipe.replace(temperature=None, **dict.fromkeys(CALIBRATIONS))
    if recipe.temperature is not None:
        plain = Recipe(calibration=1, region_calibration=1, hole_calibration=0)
        return recipe.over(plain.replace(temperature=recipe.temperature))
    if sampler.settings().get("smoothing", 0) is None:
        recipe = recipe.replace(sampler=sampler.replace(smoothing=_COLD_SMOOTHING))
    pixels, regions = _CALIBRATIONS[degradation(problem)]
    pixels *= problem.transform.calibration
    heat = heat_for_light(problem) if problem.brightness and counts_photons(problem) else COLD
    measured = Recipe(calibration=pixels, region_calibration=regions, hole_calibration=1)
    return recipe.over(measured.replace(temperature=heat))


def degradation(problem: Problem) -> str:
    """What is mainly wrong with the data."""
    reach = problem.measurement.linear.reach
    if reach is None:
        return "other"
    if any(reach):
        return "blur"
    return "holes" if np.isnan(problem.measurement.data).mean() > 0.1 else "noise"
