"""Tuning of an analysis that adapts to a first estimate. Its weight follows from a rule."""

import dataclasses

import numpy as np

from restorer.engine.target import Target
from restorer.engine.walker import Walker
from restorer.model.arrays import Array
from restorer.model.contracts import Sampler
from restorer.model.filter_bank import FilterBank
from restorer.model.guidance import Conditions, GuidedAnalysis
from restorer.model.linear import LinearMap
from restorer.model.pausing import Pausing
from restorer.model.problem import Measurement, Problem
from restorer.model.recipe import Recipe

from .excerpt import excerpt
from .temperature import degradation

# Steps to the first estimate, for each unit of √(the energy's stiffest over its softest curvature).
_STEPS_A_ROOT = 3.6
_FEWEST_STEPS_WITH_LOSS, _MOST_STEPS = 60, 400
# Of the size of the errors: what is left to gain is then about a hundredth of a dB.
_NEGLIGIBLE, _NEGLIGIBLE_WITH_LOSS = 0.1, 0.03
# Measured so that 90% intervals hold the truth 90% of the time: benchmarks/photo.py.
_CALIBRATION = {"noise": 1.0, "holes": 1.05, "blur": 1.05, "other": 1.2}
_GAIN_IN_HOLES = 0.3
_MOST_UNEVEN = 3.0
_PIXEL_STEPS_BETWEEN_PAUSES = 2_000_000
# Data more precise than this, relative to the prior, would only slow every sampler down.
_MOST_PRECISION = 150.0


def matched(recipe: Recipe, measurement: Measurement, deviation: float) -> Recipe:
    """With the analysis's parameters and the weight filled in, where they were open."""
    assert isinstance(recipe.analysis, GuidedAnalysis) and recipe.noise is not None
    # Where noise varies, as photons' does, the scale follows the worst and the weight the usual.
    variances = recipe.noise.variance(recipe.noise.predictor(measurement.data))
    unevenness = float(np.clip(np.nanquantile(variances, 0.97) / deviation**2, 1, _MOST_UNEVEN))
    conditions = conditions_of(measurement, deviation * unevenness**0.5)
    weight = max(conditions.weight, (conditions.scale / conditions.sigma) ** 2 / _MOST_PRECISION)
    weight *= unevenness
    return recipe.replace(
        analysis=recipe.analysis.matched(conditions),
        weight=weight if recipe.weight is None else recipe.weight,
    )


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
    values = np.real(picture[np.isfinite(picture)]).astype(float)
    values = values[:: 1 + len(values) // 50_000 * 2]
    values = np.clip(values, *np.quantile(values, [0.01, 0.99]))
    size = float(np.abs(values).max()) or 1.0
    return float(np.std(values / size)) * size


def guided(problem: Problem, recipe: Recipe, descent: Sampler, threads: int) -> Pausing[Problem]:
    """The problem under the prior that its own minimiser shapes, starting from that minimiser."""
    assert isinstance(recipe.analysis, GuidedAnalysis)
    target = Target(problem, threads=threads)
    walker = Walker(descent, target)
    steps = _first_steps(target)
    while walker.step < steps:
        pace = max(_PIXEL_STEPS_BETWEEN_PAUSES // walker.x.size, 1)
        walker.advance(min(pace, steps - walker.step))
        yield
    walker.check()
    scale, offset = target.workspace.units
    estimate = walker.x.astype(problem.measurement.data.real.dtype) * scale + offset
    transform = recipe.analysis.rebind(problem.measurement.unknown, estimate, threads)
    _loosen_in_holes(transform.linear, problem.measurement)
    share = _NEGLIGIBLE if target.data.complete else _NEGLIGIBLE_WITH_LOSS
    negligible = share * recipe.analysis.settings()["scale"]
    return dataclasses.replace(problem, transform=transform, start=estimate, negligible=negligible)


def _loosen_in_holes(bank: LinearMap, measurement: Measurement) -> None:
    """A first estimate is smooth in a hole for lack of data, which the guide takes for calm."""
    observed = ~np.isnan(measurement.data).all(axis=0)
    if not isinstance(bank, FilterBank) or measurement.linear.reach is None or observed.all():
        return
    from scipy.ndimage import uniform_filter

    nearby = uniform_filter(observed.astype(np.float32), 5) / (0.7 * observed.mean())
    # Gains are stored as square roots.
    factor = np.sqrt(_GAIN_IN_HOLES + (1 - _GAIN_IN_HOLES) * np.clip(nearby, 0, 1))
    for _, gains in bank.families:
        for plane in () if gains is None else measurement.linear.framed(gains):
            plane[...] = plane * factor + 0.5


def calibrated(recipe: Recipe, problem: Problem) -> Recipe:
    """With the calibration that goes with the default temperature, where that will be used."""
    if recipe.temperature is not None or recipe.calibration is not None:
        return recipe
    kind = degradation(problem)
    calibration = _CALIBRATION[kind]
    if kind == "noise" and recipe.analysis is not None:
        # Faint noise is mostly kept, and then the error is the noise. Strong noise is smoothed.
        scale = recipe.analysis.settings()["scale"]
        calibration -= 0.16 * (scale / max(_contrast(problem.guess()), scale)) ** 0.5
    return recipe.replace(calibration=calibration)


def _first_steps(target: Target) -> int:
    data, prior = target.data.lipschitz, target.prior.lipschitz
    if target.data.complete:
        return min(round(_STEPS_A_ROOT * (1 + prior / data) ** 0.5), _MOST_STEPS)
    # What the data have lost is held by the prior alone, at about a hundredth of its stiffest.
    root = (100 * (1 + data / prior)) ** 0.5 if prior else 0.0
    return int(np.clip(_STEPS_A_ROOT * root, _FEWEST_STEPS_WITH_LOSS, _MOST_STEPS))
