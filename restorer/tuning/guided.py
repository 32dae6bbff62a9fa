"""Tuning of an analysis that adapts to a first estimate. Its weight follows from a rule."""

from dataclasses import replace

import numpy as np

from restorer.engine.target import Target
from restorer.engine.walker import Walker
from restorer.model.arrays import Array
from restorer.model.filter_bank import FilterBank
from restorer.model.guidance import Conditions, GuidedAnalysis
from restorer.model.linear import LinearMap
from restorer.model.pausing import Pausing
from restorer.model.problem import Measurement, Problem
from restorer.model.recipe import Recipe
from restorer.recipes import recipe_from

from .binding import problem_of
from .brightness import with_light
from .defaults import minimiser, with_defaults
from .easing import eased
from .excerpt import excerpt
from .holes import start_across, wide_holes
from .local_scales import LocalScales
from .noise import typical_deviation
from .temperature import degradation
from .weight import searched, strengthened

# Steps to the first estimate, for each unit of √(the energy's stiffest over its softest curvature).
_STEPS_A_ROOT = 3.6
_FEWEST_STEPS_WITH_LOSS, _MOST_STEPS = 60, 400
# Of the size of the errors: what is left to gain is then about a hundredth of a dB.
_NEGLIGIBLE = 0.1
# Measured so that 90% intervals hold the truth 90% of the time: benchmarks/photo.py.
_CALIBRATION = {"noise": 1.0, "holes": 1.05, "blur": 1.05, "other": 1.2}
_GAIN_IN_HOLES = 0.3
# Of the picture's contrast.
_ERROR_IN_HOLES = 0.5
_PIXEL_STEPS_BETWEEN_PAUSES = 2_000_000
# Data more precise than this, relative to the prior, would only slow every sampler down.
_MOST_PRECISION = 150.0


def guided(
    measurement: Measurement, recipe: Recipe, level_from_fit: bool, threads: int
) -> Pausing[tuple[Recipe, Problem]]:
    """The complete recipe, and the problem under the prior that its own minimiser shapes."""
    noise, analysis = recipe.noise, recipe.analysis
    assert isinstance(analysis, GuidedAnalysis) and noise is not None
    if level_from_fit:
        plain = with_defaults(recipe_from({"noise": noise, "penalty": "l1"}), measurement)
        noise = (yield from searched(measurement, plain, True, threads)).noise or noise
    conditions = conditions_of(measurement, typical_deviation(noise, measurement))
    weight = max(conditions.weight, (conditions.scale / conditions.sigma) ** 2 / _MOST_PRECISION)
    analysis = analysis.matched(conditions)
    recipe = strengthened(recipe.replace(noise=noise, analysis=analysis), weight)

    problem = yield from with_light(problem_of(measurement, recipe), recipe, threads)
    problem = yield from eased(problem, minimiser(), threads)
    error = 0.0
    if (holes := wide_holes(measurement)) is not None:
        problem = replace(problem, start=start_across(holes, problem))
        error = _ERROR_IN_HOLES * _contrast(problem.guess()) * float(holes.mean()) ** 0.5
    scales = LocalScales(problem, analysis) if LocalScales.suit(problem) else None
    if scales is not None:
        analysis, problem = scales.analysis, scales.first(problem)
    estimate = seen = yield from _first_estimate(Target(problem, threads=threads))
    if scales is not None:
        problem, seen = scales.following(problem, estimate), scales.stabilised(estimate)
    transform = analysis.rebind(measurement.unknown, seen, threads)
    _loosen_in_holes(transform.linear, measurement)
    negligible = _NEGLIGIBLE * max(analysis.settings()["scale"], error)
    problem = replace(problem, transform=transform, start=estimate, negligible=negligible)
    return _calibrated(recipe, problem), problem


def conditions_of(measurement: Measurement, deviation: float) -> Conditions:
    linear, local = measurement.linear, measurement.local
    observed = 1 - float(np.isnan(measurement.data).mean())
    gain, kept = 1.0, observed
    if not linear.pointwise:
        sample = excerpt(measurement).linear
        probe = np.random.default_rng(0).standard_normal((sample.channels, *sample.shape))
        gain = linear.norm
        energy = np.sum(np.abs(sample.forward(probe) / gain) ** 2)
        kept *= min(float(energy) / sample.framed(probe).size, 1.0)
    picture = measurement.data if local else linear.guess(measurement.data)
    return Conditions(deviation / gain, _contrast(picture), 1 - kept, (1 - observed) * local)


def _contrast(picture: Array) -> float:
    """The standard deviation, without the few brightest values that a star field would add."""
    values = np.real(picture[np.isfinite(picture)])
    values = values[:: 1 + len(values) // 50_000 * 2].astype(float)
    values = np.clip(values, *np.quantile(values, [0.01, 0.99]))
    size = float(np.abs(values).max()) or 1.0
    return float(np.std(values / size)) * size


def _first_estimate(target: Target) -> Pausing[Array]:
    walker, steps = Walker(minimiser(), target), _first_steps(target)
    pace = max(_PIXEL_STEPS_BETWEEN_PAUSES // target.problem.measurement.unknown.size, 1)
    while walker.step < steps:
        walker.advance(min(pace, steps - walker.step))
        yield
    walker.check()
    return target.workspace.outward(walker.x, target.problem.measurement.data.real.dtype)


def _loosen_in_holes(bank: LinearMap, measurement: Measurement) -> None:
    """A first estimate is smooth in a hole for lack of data, which the guide takes for calm."""
    observed = ~measurement.gaps()
    if not isinstance(bank, FilterBank) or measurement.linear.reach is None or observed.all():
        return
    from scipy.ndimage import uniform_filter

    nearby = uniform_filter(observed.astype(np.float32), 5) / (0.7 * observed.mean())
    factors = np.ones(bank.shape, np.float32)
    factors[measurement.linear.frame] = _GAIN_IN_HOLES + (1 - _GAIN_IN_HOLES) * nearby.clip(0, 1)
    bank.families = bank.weakened(factors)


def _calibrated(recipe: Recipe, problem: Problem) -> Recipe:
    """With the calibration that goes with the default temperature, where that will be used."""
    if recipe.temperature is not None or recipe.calibration is not None:
        return recipe
    kind = degradation(problem)
    calibration = _CALIBRATION[kind]
    if kind == "noise" and recipe.analysis is not None and problem.brightness is None:
        # Faint noise is mostly kept, and then the error is the noise. Strong noise is smoothed.
        scale = recipe.analysis.settings()["scale"]
        calibration -= 0.16 * (scale / max(_contrast(problem.guess()), scale)) ** 0.5
    return recipe.replace(calibration=calibration)


def _first_steps(target: Target) -> int:
    data, prior = target.data.lipschitz, target.prior.lipschitz
    if target.data.complete and target.problem.brightness is None:
        return min(round(_STEPS_A_ROOT * (1 + prior / data) ** 0.5), _MOST_STEPS)
    # What the data have lost is held by the prior alone, at about a hundredth of its stiffest.
    root = (100 * (1 + data / prior)) ** 0.5 if prior else 0.0
    return int(np.clip(_STEPS_A_ROOT * root, _FEWEST_STEPS_WITH_LOSS, _MOST_STEPS))
