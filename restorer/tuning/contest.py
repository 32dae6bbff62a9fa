"""Whether a picture is a drawing, which total variation restores better than the learned prior.

No simple statistic tells a drawing from a photograph of an empty sky, so both priors are tried.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from restorer.engine.driver import Descent
from restorer.engine.target import Target
from restorer.engine.walker import Walker
from restorer.model.arrays import Array
from restorer.model.contracts import Sampler
from restorer.model.pausing import Pausing
from restorer.model.problem import Measurement, Problem

from .noise import local_deviation, own_variance
from .risk import clear_of_limits, predicted_by

# Of the median slope over its root mean square. Pure noise has 0.83, and drawings have under 0.45.
_MOSTLY_FLAT, _ALL_FLAT = 0.45, 0.035
_NUDGE = 0.15
_HIDDEN = 0.1
# The lead that the learned prior needs, in standard errors. In a close contest it is nearly always
# the better, but for blur, where the contest flatters it.
_LEAD, _LEAD_IF_BLURRED = -1.5, 1.0
_TOLERANCE, _MOST_STEPS = 3e-3, 300

# Binds a complete recipe to data.
Binder = Callable[[Measurement], Pausing[Problem]]


def first_impression(problem: Problem) -> Literal["photograph", "drawing", "unsure"]:
    """From the first estimate. This spares many pictures the contest."""
    from scipy.ndimage import gaussian_filter

    if problem.brightness is not None and problem.measurement.linear.pointwise:
        # Few counts make a contest erratic, and without a blur the learned prior seldom loses.
        return "photograph"
    estimate = problem.measurement.linear.framed(problem.guess())
    bands = max(estimate[0].size // 500_000, 1)
    rows = np.arange(estimate.shape[1]) // 32 % bands == 0
    picture = estimate[:, rows].mean(axis=0, dtype=np.float64)
    picture = gaussian_filter(picture / (np.abs(picture).max() or 1.0), 1.0)
    squares = np.diff(picture, axis=0)[:, 1:] ** 2 + np.diff(picture, axis=1)[1:] ** 2
    median, mean = np.median(squares), np.mean(squares)
    # A contest compares blurred predictions, which hide how much sharper a drawing's edges are.
    if any(problem.measurement.linear.data_reach or ()) and median <= _ALL_FLAT**2 * mean:
        return "drawing"
    return "unsure" if median <= _MOSTLY_FLAT**2 * mean else "photograph"


def learned_wins(
    learned: Binder, rival: Binder, sample: Problem, descent: Sampler, threads: int
) -> Pausing[bool]:
    """By how well each prior predicts the sample's noiseless data."""
    measurement, noise = sample.measurement, sample.noise
    data, random = measurement.data, np.random.default_rng(0)
    deviation = local_deviation(noise, data)
    counted = ~np.isnan(data)
    if sample.censored_sides() is not None:
        counted &= clear_of_limits(sample, deviation)

    def predictions(bind: Binder, variants: list[Array]) -> Pausing[list[Array]]:
        found, steps = [], None
        for variant in variants:
            problem = yield from bind(measurement.with_data(variant.astype(data.dtype)))
            # Both priors stop by the same rule.
            problem = replace(problem, negligible=None)
            # All take the first one's steps, so that they differ only through their data.
            course = Descent(Walker(descent, Target(problem, threads=threads)), steps, _TOLERANCE)
            course.limit = steps or _MOST_STEPS
            yield from course.run()
            steps = course.walker.step
            found.append(predicted_by(course.walker))
        return found

    def stein_losses(bind: Binder) -> Pausing[Array]:
        plain, nudged = yield from predictions(bind, [data, data + _NUDGE * signs * deviation])
        response = signs * (nudged - plain) * own_variance(noise, data) / (_NUDGE * deviation**3)
        return np.asarray((((plain - data) / deviation) ** 2 + 2 * response)[counted])

    def hidden_losses(bind: Binder) -> Pausing[Array]:
        (fit,) = yield from predictions(bind, [np.where(hidden, np.nan, data)])
        errors = np.abs(fit - noise.predictor(data))[hidden]
        return np.asarray(errors if noise.heavy_tailed else (errors / np.mean(deviation)) ** 2)

    signs = random.choice([-1.0, 1.0], data.shape) * counted
    hidden = counted & (random.random(data.shape) < _HIDDEN)
    # Stein's estimate sees only the observed pixels, and needs additive noise.
    additive = not noise.heavy_tailed and noise.predictor(data) is data
    whole = measurement.linear.reach is not None and np.isnan(data).mean() < 0.3
    losses = stein_losses if additive and whole else hidden_losses
    lead = (yield from losses(rival)) - (yield from losses(learned))
    needed = _LEAD_IF_BLURRED if measurement.linear.blurs else _LEAD
    return bool(lead.sum() >= needed * np.sqrt(np.sum(lead**2)))
