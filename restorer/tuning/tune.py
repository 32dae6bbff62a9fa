"""From a recipe with gaps to a problem with none."""

import dataclasses
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from restorer.model.arrays import Array
from restorer.model.guidance import GuidedAnalysis
from restorer.model.pausing import Pausing
from restorer.model.problem import Measurement, Problem
from restorer.model.recipe import Recipe

from .binding import confining_bounds, problem_of
from .contest import first_impression, learned_wins
from .defaults import minimiser, plain_preset, with_defaults, with_preset
from .excerpt import excerpt
from .flux import Flux
from .guided import guided
from .noise import fitted_noise, typical_deviation
from .temperature import with_temperature
from .unseen import unseen_detail
from .weight import weighted


@dataclass(frozen=True)
class Tuned:
    """`recipe` leaves nothing open but the number of steps, and alone gives `problem` again."""

    recipe: Recipe
    problem: Problem
    noise_sigma: float
    remarks: list[str] = field(default_factory=list)
    flux: Flux | None = None
    # The least error bar of each value.
    unseen: Array | None = None


def tune(measurement: Measurement, recipe: Recipe, threads: int) -> Pausing[Tuned]:
    tuned = yield from _tuned(measurement, recipe, threads)
    open_choice = recipe.preset is None and recipe.weight is None
    if not (open_choice and tuned.recipe.preset == "photo"):
        return tuned
    if (impression := first_impression(tuned.problem)) == "photograph":
        return tuned
    other = recipe.replace(preset=plain_preset(tuned.recipe, measurement))
    rival = yield from _tuned(measurement, with_preset(other), threads)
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
    settled = guided if isinstance(recipe.analysis, GuidedAnalysis) else weighted
    recipe, problem = yield from settled(measurement, recipe, level_from_fit, threads)
    recipe = with_temperature(recipe, problem)
    if (bounds := confining_bounds(problem, recipe)) is not None:
        recipe, problem = recipe.replace(bounds=bounds), dataclasses.replace(problem, bounds=bounds)
    remarks = measurement.operator.remarks(measurement.grid)
    if outliers is not None:
        remarks = [*remarks, f"{outliers.sum():,} values were left out as outliers."]
    flux = Flux.of(problem, recipe.temperature, threads)
    unseen = unseen_detail(problem, recipe.hole_calibration) if recipe.hole_calibration else None
    sigma = typical_deviation(problem.noise, measurement)
    return Tuned(recipe, problem, sigma, remarks, flux, unseen)
