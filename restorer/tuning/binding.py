"""A complete recipe, bound to its data as a problem."""

import dataclasses
import math

import numpy as np

from restorer.model.bounds import UNBOUNDED, Bounds
from restorer.model.errors import InputError
from restorer.model.problem import Measurement, Problem
from restorer.model.recipe import Recipe

from .highlights import with_censored_values_held
from .noise import typical_deviation


def problem_of(measurement: Measurement, recipe: Recipe) -> Problem:
    noise, analysis = recipe.noise, recipe.analysis
    assert noise is not None and analysis is not None
    grid = dataclasses.replace(
        measurement.unknown, noise_level=typical_deviation(noise, measurement)
    )
    transform = analysis.bind(grid)
    if recipe.penalty is not None:
        if analysis.brings_penalty:
            raise InputError(
                f"the analysis {analysis.name} has its own penalty, so it takes no other"
            )
        if refusal := recipe.penalty.refusal(grid, transform):
            raise InputError(f"{recipe.penalty.name} cannot be used here: {refusal}")
    if math.isfinite(noise.least) and not measurement.local and _takes_away(measurement):
        raise InputError(
            f"{noise.name} noise is for data that only add up light, but "
            f"{measurement.operator.name} has negative entries. Use gaussian noise."
        )
    low, high = recipe.bounds or UNBOUNDED
    if noise.least >= high:
        raise InputError(
            f"{noise.name} noise needs values above {noise.least:g}, which the bounds forbid"
        )
    weight = 1.0 if recipe.weight is None else recipe.weight
    bounds = max(low, noise.least), high
    return with_censored_values_held(
        Problem(measurement, noise, transform, recipe.penalty, weight, bounds)
    )


def _takes_away(measurement: Measurement) -> bool:
    """Whether one bright voxel makes some datum clearly negative."""
    linear = measurement.linear
    spike = np.zeros((linear.channels, *linear.shape), np.float32)
    spike.flat[spike.size // 2] = 1
    response = np.real(linear.forward(spike))
    return bool(-response.clip(max=0).sum() > 0.25 * response.clip(min=0).sum())


def confining_bounds(problem: Problem, recipe: Recipe) -> Bounds | None:
    """Bounds for a chain whose penalty levels off: where data say nothing, it would wander away."""
    penalty, measurement = problem.penalty, problem.measurement
    if not (recipe.sampler and recipe.sampler.stochastic and penalty and penalty.separable):
        return None
    if all(map(math.isfinite, problem.bounds)):
        return None
    if measurement.linear.pointwise and not np.isnan(measurement.data).any():
        return None
    guess = problem.guess()
    low, high = float(guess.min()), float(guess.max())
    span = (high - low or abs(high) or 1.0) * (1 if measurement.local else 4)
    far_cost = problem.weight * (penalty.value(1e3 * span) - penalty.value(span))
    if far_cost > 20 * (recipe.temperature or 1.0):
        return None
    # Deblurring makes peaks far higher than the data's.
    room = span * (max(measurement.linear.reach or (0,)) + 1) ** len(measurement.linear.shape)
    return max(problem.bounds[0], low - span), min(problem.bounds[1], high + room)
