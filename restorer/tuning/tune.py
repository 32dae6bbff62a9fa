"""From a recipe with gaps to a problem with none."""

import dataclasses
import math
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from restorer.engine.target import Target
from restorer.model.bounds import UNBOUNDED, Bounds
from restorer.model.contracts import Noise, Sampler
from restorer.model.errors import InputError
from restorer.model.guidance import GuidedAnalysis
from restorer.model.plugin import Plugin
from restorer.model.problem import Measurement, Problem
from restorer.model.recipe import Recipe
from restorer.recipes import plugin_from, recipe_from

from .brightness import has_weight_rule, ruled_weight, with_light
from .contest import clearly_wins, first_impression
from .defaults import with_defaults, with_preset
from .easing import eased
from .excerpt import excerpt
from .floors import least_level, least_weight
from .flux import Flux
from .guided import calibrated, guided, matched
from .highlights import with_censored_values_held
from .noise_level import measured_level
from .risk import HeldOutRisk, Pausing, Risk, SteinRisk
from .search import best_parameter, best_weight, known_weight, natural_weight, weakest_weight
from .temperature import with_temperature

P = TypeVar("P", bound=Plugin)


@dataclass(frozen=True)
class Tuned:
    """`recipe` leaves nothing open but the number of steps, and alone gives `problem` again."""

    recipe: Recipe
    problem: Problem
    noise_sigma: float
    remarks: list[str] = field(default_factory=list)
    flux: Flux | None = None


def minimiser() -> Sampler:
    sampler = plugin_from("sampler", "proximal-descent")
    assert isinstance(sampler, Sampler)
    return sampler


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
        tuned if (yield from clearly_wins(first, second, sample, minimiser(), threads)) else rival
    )


def _tuned(measurement: Measurement, recipe: Recipe, threads: int) -> Pausing[Tuned]:
    recipe = with_defaults(recipe, measurement).replace(operator=measurement.operator)
    assert recipe.noise is not None and recipe.sampler is not None
    outliers = recipe.noise.outliers(measurement.data) if measurement.local else None
    if outliers is not None:
        measurement = measurement.with_data(np.where(outliers, np.nan, measurement.data))
    noise = recipe.noise.fitted(measurement.data, measurement.grid)
    # Off the picture's grid there are no flat patches, so the level has to come from a fit.
    if noise.automatic() and (shown := measurement.linear.noise_level(measurement.data)):
        noise = _filled(noise, shown)
    level_from_fit = bool(noise.automatic()) and not measurement.local
    if noise.automatic():
        data_size = float(np.nanmax(np.abs(measurement.data))) or 1.0
        level = measured_level(measurement) if measurement.local else 0.03 * data_size
        if measurement.local and recipe.penalty:
            # Either estimate takes whatever it did not expect for noise.
            level = min(level, recipe.penalty.noise_level(measurement.data) or level)
        noise = _filled(noise, level)
    recipe = _with_penalty_parameters(recipe.replace(noise=noise), measurement)
    open_parameters = [p.name for p in recipe.penalty.automatic()] if recipe.penalty else []

    lit = None
    if isinstance(recipe.analysis, GuidedAnalysis):
        if level_from_fit:
            plain = with_defaults(recipe_from({"noise": noise, "penalty": "l1"}), measurement)
            noise = (yield from _searched(measurement, plain, [], True, threads)).noise or noise
        deviation = typical_deviation(noise, measurement)
        recipe = matched(recipe.replace(noise=noise), measurement, deviation)
    elif recipe.adaptation and has_weight_rule(problem_of(measurement, recipe), recipe):
        lit = yield from with_light(problem_of(measurement, recipe), recipe, threads)
        if recipe.weight is None:
            recipe = recipe.replace(weight=ruled_weight(lit))
    elif recipe.weight is None or open_parameters or level_from_fit:
        recipe = yield from _searched(measurement, recipe, open_parameters, level_from_fit, threads)
    assert recipe.weight is not None
    recipe = recipe.replace(weight=recipe.weight * (recipe.strength or 1.0), strength=None)
    lit = lit or (yield from with_light(problem_of(measurement, recipe), recipe, threads))
    problem = dataclasses.replace(lit, weight=recipe.weight or 0.0)
    problem = yield from eased(problem, minimiser(), threads)
    if isinstance(recipe.analysis, GuidedAnalysis):
        problem = yield from guided(problem, recipe, minimiser(), threads)
        recipe = calibrated(recipe, problem)
    recipe = with_temperature(recipe, problem)
    if (bounds := _confining(problem, recipe)) is not None:
        recipe, problem = recipe.replace(bounds=bounds), dataclasses.replace(problem, bounds=bounds)
    remarks = measurement.operator.remarks(measurement.grid)
    if outliers is not None:
        remarks = [*remarks, f"{outliers.sum():,} values were left out as outliers."]
    flux = Flux.of(problem, recipe.temperature, threads)
    return Tuned(recipe, problem, typical_deviation(problem.noise, measurement), remarks, flux)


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


def typical_deviation(noise: Noise, measurement: Measurement) -> float:
    return math.sqrt(
        np.nanmean(noise.variance(noise.predictor(measurement.data)), dtype=np.float64)
    )


def _filled(plugin: P, level: float) -> P:
    return plugin.replace(**{p.name: p.declared.typical * level for p in plugin.automatic()})


def _with_penalty_parameters(recipe: Recipe, measurement: Measurement) -> Recipe:
    if recipe.penalty is None:
        return recipe
    return recipe.replace(penalty=recipe.penalty.fitted(measurement.data, measurement.grid))


def _unknown_level(noise: Noise, measurement: Measurement) -> float:
    """The noise level, carried over to the unknown's units."""
    level = typical_deviation(noise, measurement)
    if measurement.local:
        return level
    linear = measurement.linear
    probe = np.random.default_rng(0).standard_normal((linear.channels, *linear.shape), np.float32)
    column = float(np.linalg.norm(linear.forward(probe)) / np.linalg.norm(probe))
    return level / (column or 1.0)


def _searched(
    measurement: Measurement,
    recipe: Recipe,
    open_parameters: list[str],
    level_from_fit: bool,
    threads: int,
) -> Pausing[Recipe]:
    noise, descent = recipe.noise, minimiser()
    assert noise is not None
    sample = excerpt(measurement)
    level = _unknown_level(noise, measurement)
    penalty = recipe.penalty and _filled(recipe.penalty, level)
    problem = problem_of(sample, recipe.replace(penalty=penalty))
    problem = yield from with_light(problem, recipe, threads)
    problem = yield from eased(problem, descent, threads)
    target = Target(problem, threads=threads)
    if penalty and not sample.local:
        # Precise data still leave directions unseen, which a penalty that levels off must hold.
        typical = 3 * target.workspace.roughness * target.workspace.scale
        penalty = _filled(recipe.penalty or penalty, max(level, typical))
        problem = dataclasses.replace(problem, penalty=penalty)
    if penalty and open_parameters and (floor := least_level(target)) > level:
        penalty, open_parameters = _filled(recipe.penalty or penalty, floor), []
        problem = dataclasses.replace(problem, penalty=penalty)
    if recipe.weight is None and (known := known_weight(target, level)):
        return recipe.replace(
            penalty=penalty, weight=max(known, least_weight(target, descent, level))
        )
    risk: Risk
    if sample.local and not noise.heavy_tailed and noise.predictor(sample.data) is sample.data:
        risk = SteinRisk(target, descent, np.sqrt(noise.variance(sample.data)))
    else:
        risk = HeldOutRisk(target, descent)

    free_weight = recipe.weight is None or level_from_fit
    if free_weight:
        problem = dataclasses.replace(problem, weight=natural_weight(risk, problem, descent, level))
        natural, floored = problem, not (sample.local or level_from_fit)
        lowest = floored * weakest_weight(problem, natural, level)
        problem = yield from best_weight(risk, problem, 1.8 if sample.local else 2.5, lowest)
    for name in open_parameters:
        problem = yield from best_parameter(risk, problem, name, level, free_weight)
    if free_weight and open_parameters:
        lowest = floored * weakest_weight(problem, natural, level)
        problem = yield from best_weight(risk, problem, 1.4, lowest)

    weight = max(problem.weight, least_weight(target.with_prior(problem), descent, level))
    if level_from_fit and isinstance(risk, HeldOutRisk):
        yield from risk.of(problem)
        guessed = typical_deviation(noise, measurement)
        ratio = max(risk.level / guessed, 1e-3)
        fitted = noise.replace(
            **{
                p.name: getattr(noise, p.name) * ratio
                for p in noise.parameters()
                if p.declared.unit == "data"
            }
        )
        weight *= float(
            np.max(fitted.curvature(sample.data)) / np.max(noise.curvature(sample.data))
        )
        recipe = recipe.replace(noise=fitted)
    return recipe.replace(
        penalty=problem.penalty, weight=weight if recipe.weight is None else recipe.weight
    )


def _confining(problem: Problem, recipe: Recipe) -> Bounds | None:
    """Bounds for a chain whose penalty levels off: where data say nothing, it would wander away."""
    penalty, measurement = problem.penalty, problem.measurement
    if not (recipe.sampler and recipe.sampler.stochastic and penalty and penalty.separable):
        return None
    if all(map(math.isfinite, problem.bounds)):
        return None
    if (
        measurement.linear.reach is not None
        and not any(measurement.linear.reach)
        and not np.isnan(measurement.data).any()
    ):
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
