"""The default temperature, and what turns a cold chain's spread into error bars."""

from restorer.model.problem import Problem
from restorer.model.recipe import Recipe

COLD = 0.05


def with_temperature(recipe: Recipe, problem: Problem) -> Recipe:
    sampler = recipe.sampler
    assert sampler is not None
    if not sampler.stochastic:
        return recipe.replace(temperature=None, calibration=None)
    if recipe.temperature is not None:
        return recipe.replace(calibration=recipe.calibration or 1.0)
    if sampler.settings().get("smoothing", 0) is None:
        sampler = sampler.replace(smoothing=1.0)
    return recipe.replace(sampler=sampler, temperature=COLD, calibration=recipe.calibration or 1.0)
