"""Limits on a search, for the faults that a prediction's error cannot see."""

import math

import numpy as np

from restorer.engine.program import computed
from restorer.engine.target import Target
from restorer.engine.walker import Walker
from restorer.model.contracts import Sampler
from restorer.model.problem import Problem

# Holes in fewer data than this are too scattered to open into regions.
_FEW_MISSING = 0.05
# In standard deviations of the noise.
_OUTLIER = 20.0
_SAFETY = 1.2
# What the voxel at this quantile may cost. Above it, error bars were measured to be too small.
_BUSY, _DEAREST_COST = 0.8, 0.4


def _sees_only_detail(problem: Problem) -> bool:
    return bool(np.allclose(problem.transform.linear.response_to_constant, 0, atol=1e-5))


def least_level(target: Target) -> float:
    """The smallest level that a penalty's automatic parameters may be set from.

    Under a blur or in holes only the prior holds fine detail. One that levels off below the
    picture's edges lets it grow without limit, while the data are predicted as well as ever.
    """
    problem = target.problem
    measurement = problem.measurement
    held_by_data = measurement.linear.pointwise and np.isnan(measurement.data).mean() < _FEW_MISSING
    if held_by_data or not measurement.local:
        return 0.0
    # A smooth penalty on the values themselves would then be a plain ridge, and find no spikes.
    if np.isfinite(target.prior.lipschitz) and not _sees_only_detail(problem):
        return 0.0
    return float(np.ptp(problem.guess())) / 2 if target.prior.concavity > 0 else 0.0


def least_weight(target: Target, minimiser: Sampler, level: float) -> float:
    """The weight at which a lone outlier costs more to keep than to ignore.

    Hidden data are predicted from most of their neighbours, so they do not show that one stayed.
    """
    problem, space = target.problem, target.workspace
    noise = problem.noise
    if not (noise.heavy_tailed and noise.separable):
        return 0.0
    if not (problem.measurement.linear.pointwise and _sees_only_detail(problem)):
        return 0.0
    spike = np.zeros_like(space.guess)
    spike[(0, *(length // 2 for length in spike.shape[1:]))] = _OUTLIER * level / space.scale
    _, kept = Walker(minimiser, target, spike).energies()
    ignored = float(noise.value(0.0, _OUTLIER * level))
    return _SAFETY * problem.weight * ignored / kept if kept > 0 else 0.0


def has_greatest_weight(problem: Problem) -> bool:
    separable = problem.penalties[0].separable
    return not problem.measurement.local and separable and _sees_only_detail(problem)


def greatest_weight(fit: Walker) -> float:
    """For data that are no picture: the weight past which the prior would deny the fit's detail.

    Hidden data are predicted about as well by a weight many times too large, but in the directions
    that the data do not see, the error bars shrink in proportion. What is mostly flat has no limit.
    """
    target = fit.target
    costs = computed(target.prior.costs(fit.state["x"]), target.threads)
    busy = float(np.quantile(costs, _BUSY))
    return _DEAREST_COST * target.problem.weight / busy if busy > 0 else math.inf
