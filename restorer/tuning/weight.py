"""The weight and the penalty's open parameters: by a rule where there is one, else by a search."""

import dataclasses

import numpy as np

from restorer.engine.target import Target
from restorer.model.pausing import Pausing
from restorer.model.plugin import at_level
from restorer.model.problem import Measurement, Problem
from restorer.model.recipe import Recipe

from .binding import problem_of
from .brightness import has_weight_rule, ruled_weight, with_light
from .defaults import minimiser
from .easing import eased
from .excerpt import excerpt
from .limits import greatest_weight, has_greatest_weight, least_level, least_weight
from .noise import rescaled, typical_deviation, unknown_level
from .risk import HeldOutRisk, Risk, SteinRisk
from .search import (
    best_deblurring_weight,
    best_parameter,
    best_weight,
    known_weight,
    natural_weight,
    weakest_weight,
)


def weighted(
    measurement: Measurement, recipe: Recipe, level_from_fit: bool, threads: int
) -> Pausing[tuple[Recipe, Problem]]:
    """The recipe with its prior complete, and the problem that it gives."""
    ruled = bool(recipe.adaptation) and has_weight_rule(problem_of(measurement, recipe), recipe)
    if not ruled and (recipe.weight is None or _open_parameters(recipe) or level_from_fit):
        recipe = yield from searched(measurement, recipe, level_from_fit, threads)
    problem = yield from with_light(problem_of(measurement, recipe), recipe, threads)
    recipe = strengthened(recipe, ruled_weight(problem) if ruled else problem.weight)
    problem = dataclasses.replace(problem, weight=recipe.weight or 0.0)
    return recipe, (yield from eased(problem, minimiser(), threads))


def strengthened(recipe: Recipe, automatic: float) -> Recipe:
    """With the weight that will be used: the recipe's or else this one, times the strength."""
    weight = automatic if recipe.weight is None else recipe.weight
    return recipe.replace(weight=weight * (recipe.strength or 1.0), strength=None)


def _open_parameters(recipe: Recipe) -> list[str]:
    return [p.name for p in recipe.penalty.automatic()] if recipe.penalty else []


def searched(
    measurement: Measurement, recipe: Recipe, level_from_fit: bool, threads: int
) -> Pausing[Recipe]:
    open_parameters = _open_parameters(recipe)
    noise, descent = recipe.noise, minimiser()
    assert noise is not None
    sample = excerpt(measurement)
    level = unknown_level(noise, measurement)
    penalty = recipe.penalty and at_level(recipe.penalty, level)
    problem = problem_of(sample, recipe.replace(penalty=penalty))
    problem = yield from with_light(problem, recipe, threads)
    problem = yield from eased(problem, descent, threads)
    target = Target(problem, threads=threads)
    if penalty and not sample.local:
        # Precise data still leave directions unseen, which a penalty that levels off must hold.
        typical = 3 * target.workspace.roughness * target.workspace.scale
        penalty = at_level(recipe.penalty or penalty, max(level, typical))
        problem = dataclasses.replace(problem, penalty=penalty)
    if penalty and open_parameters and (floor := least_level(target)) > level:
        penalty, open_parameters = at_level(recipe.penalty or penalty, floor), []
        problem = dataclasses.replace(problem, penalty=penalty)
    if recipe.weight is None and (known := known_weight(target, level)):
        return recipe.replace(
            penalty=penalty, weight=max(known, least_weight(target, descent, level))
        )
    risk: Risk
    if sample.local and not noise.heavy_tailed and noise.predictor(sample.data) is sample.data:
        risk = SteinRisk(target, descent)
    else:
        risk = HeldOutRisk(target, descent)

    free_weight = recipe.weight is None or level_from_fit
    if free_weight:
        problem = dataclasses.replace(problem, weight=natural_weight(risk, problem, descent, level))
        natural, floored = problem, not (sample.local or level_from_fit)
        lowest = floored * weakest_weight(problem, natural, level)
        if any(sample.linear.data_reach or ()):
            problem = yield from best_deblurring_weight(risk, problem, lowest)
        else:
            problem = yield from best_weight(risk, problem, 1.8 if sample.local else 2.5, lowest)
    for name in open_parameters:
        problem = yield from best_parameter(risk, problem, name, level, free_weight)
    if free_weight and open_parameters:
        lowest = floored * weakest_weight(problem, natural, level)
        problem = yield from best_weight(risk, problem, 1.4, lowest)

    weight = max(problem.weight, least_weight(target.with_prior(problem), descent, level))
    limited = recipe.weight is None and has_greatest_weight(problem)
    if level_from_fit or limited:
        yield from risk.of(problem)
    if level_from_fit and isinstance(risk, HeldOutRisk):
        fitted = rescaled(noise, max(risk.level / typical_deviation(noise, measurement), 1e-3))
        weight *= float(
            np.max(fitted.curvature(sample.data)) / np.max(noise.curvature(sample.data))
        )
        recipe = recipe.replace(noise=fitted)
    if limited:
        weight = min(weight, greatest_weight(risk.fit))
    return recipe.replace(
        penalty=problem.penalty, weight=weight if recipe.weight is None else recipe.weight
    )
