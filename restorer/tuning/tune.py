"""From a recipe with gaps to a problem with none."""

import dataclasses
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from restorer.model.guidance import GuidedAnalysis
from restorer.model.pausing import Pausing
from restorer.model.problem import Measurement, Problem
from restorer.model.recipe import Recipe
from restorer.recipes import recipe_from

from .binding import confining_bounds, problem_of
from .brightness import has_weight_rule, ruled_weight, with_light
from .contest import first_impression, learned_wins
from .defaults import minimiser, with_defaults, with_preset
from .easing import eased
from .excerpt import excerpt
from .flux import Flux
from .guided import calibrated, guided, matched
from .noise import fitted_noise, typical_deviation
from .temperature import with_temperature
from .weight import searched


@dataclass(frozen=True)
class Tuned:
    """`recipe` leaves nothing open but the number of steps, and alone gives `problem` again."""

    recipe: Recipe
    problem: Problem
    noise_sigma: float
    remarks: list[str] = field(default_factory=list)
    flux: Flux | None = None


def tune(measurement: Measurement, recipe: Recipe, threads: int) -> Pausing[Tuned]:
    tuned = yield from _tuned(measurement, recipe, threads)
    open_choice = recipe.preset is None and recipe.weight is None
    if not (open_choice and tuned.recipe.preset == "photo"):
        return tuned
    if (impression := first_impression(tuned.problem)) == "photograph":
        return tuned
    rival = yield from _tuned(measurement, with_preset(recipe.replace(preset="piecewise")), threads)
    if impression == "drawing":
        return rival

    def bound(chosen: Recipe, data: Measurement) -> Pausing[Problem]:
        # Judged at the automatic weight, so that the strength does not switch between priors.
        plain = chosen.replace(strength=1 / (recipe.strength or 1.0), sampler=minimiser())
        return (yield from _tuned(data, plain, threads)).problem

    sample = problem_of(excerpt(tuned.problem.measurement), tuned.recipe)
    first, second = partial(bound, tuned.recipe), partial(bound, rival.recipe)
    return (
        tuned if (yield from learned_wins(first, second, sample, minimiser(), threads)) else rival
    )


def _tuned(measurement: Measurement, recipe: Recipe, threads: int) -> Pausing[Tuned]:
    recipe = with_defaults(recipe, measurement).replace(operator=measurement.operator)
    assert recipe.noise is not None and recipe.sampler is not None
    outliers = recipe.noise.outliers(measurement.data) if measurement.local else None
    if outliers is not None:
        measurement = measurement.with_data(np.where(outliers, np.nan, measurement.data))
    noise, level_from_fit = fitted_noise(recipe, measurement)
    penalty = recipe.penalty and recipe.penalty.fitted(measurement.data, measurement.grid)
    recipe = recipe.replace(noise=noise, penalty=penalty)
    open_parameters = [p.name for p in recipe.penalty.automatic()] if recipe.penalty else []

    lit = None
    if isinstance(recipe.analysis, GuidedAnalysis):
        if level_from_fit:
            plain = with_defaults(recipe_from({"noise": noise, "penalty": "l1"}), measurement)
            noise = (yield from searched(measurement, plain, [], True, threads)).noise or noise
        deviation = typical_deviation(noise, measurement)
        recipe = matched(recipe.replace(noise=noise), measurement, deviation)
    elif recipe.adaptation and has_weight_rule(problem_of(measurement, recipe), recipe):
        lit = yield from with_light(problem_of(measurement, recipe), recipe, threads)
        if recipe.weight is None:
            recipe = recipe.replace(weight=ruled_weight(lit))
    elif recipe.weight is None or open_parameters or level_from_fit:
        recipe = yield from searched(measurement, recipe, open_parameters, level_from_fit, threads)
    assert recipe.weight is not None
    recipe = recipe.replace(weight=recipe.weight * (recipe.strength or 1.0), strength=None)
    lit = lit or (yield from with_light(problem_of(measurement, recipe), recipe, threads))
    problem = dataclasses.replace(lit, weight=recipe.weight or 0.0)
    problem = yield from eased(problem, minimiser(), threads)
    if isinstance(recipe.analysis, GuidedAnalysis):
        problem = yield from guided(problem, recipe, minimiser(), threads)
        recipe = calibrated(recipe, problem)
    recipe = with_temperature(recipe, problem)
    if (bounds := confining_bounds(problem, recipe)) is not None:
        recipe, problem = recipe.replace(bounds=bounds), dataclasses.replace(problem, bounds=bounds)
    remarks = measurement.operator.remarks(measurement.grid)
    if outliers is not None:
        remarks = [*remarks, f"{outliers.sum():,} values were left out as outliers."]
    flux = Flux.of(problem, recipe.temperature, threads)
    return Tuned(recipe, problem, typical_deviation(problem.noise, measurement), remarks, flux)
