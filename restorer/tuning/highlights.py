"""Holds the estimate where censored data cannot."""

import dataclasses

import numpy as np

from restorer.model.arrays import Array, Shape
from restorer.model.filling import filled
from restorer.model.problem import Problem

# Where more than this is saturated it is the ground, such as paper, and what is on it may be dark.
_LARGEST_SHARE = 0.3
# In standard deviations.
_NOISE_REACH = 4.0


def with_censored_values_held(problem: Problem) -> Problem:
    reach = problem.measurement.linear.reach
    sides = problem.censored_sides() if reach and problem.noise.quadratic else None
    if reach is None or sides is None:
        return problem
    if any(reach):
        return _without_rings(problem, sides, reach) if sides.max() > 0 else problem
    # A signal's clipped peak can be told from its flanks, but a picture's white ground cannot.
    return _near_the_limits(problem) if len(reach) > 1 else problem


def _near_the_limits(problem: Problem) -> Problem:
    """Unblurred data say nothing of values further out than the noise reaches."""
    data = problem.measurement.data
    room = _NOISE_REACH * float(np.sqrt(np.max(problem.noise.variance(data))))
    low, high = problem.noise.censoring(problem.measurement.limits)
    bounds = max(problem.bounds[0], low - room), min(problem.bounds[1], high + room)
    return dataclasses.replace(problem, bounds=bounds) if bounds[0] < bounds[1] else problem


def _without_rings(problem: Problem, sides: Array, reach: Shape) -> Problem:
    """A prior would rather make a saturated highlight low and wide, and pay for the extra light
    with a dark ring. So close to one, nothing may be darker than the darkest datum nearby."""
    from scipy import ndimage

    measurement = problem.measurement

    def window(times: int) -> tuple[int, ...]:
        return (1, *(times * r + 1 for r in reach))

    # Lone saturated values are noise.
    cores = ndimage.minimum_filter(sides > 0, (1, *(2 if r else 1 for r in reach)))
    crowded = ndimage.uniform_filter(cores.astype(np.float32), window(4)) > _LARGEST_SHARE
    near = ndimage.maximum_filter(cores, window(2)) & ~ndimage.maximum_filter(crowded, window(4))
    if not near.any():
        return problem
    darkest = ndimage.minimum_filter(filled(measurement.data), window(2))
    linear = measurement.linear
    floor = np.full((linear.channels, *linear.shape), problem.bounds[0], darkest.dtype)
    linear.framed(floor)[near] = np.clip(darkest[near], *problem.bounds)
    return dataclasses.replace(problem, floor=floor)
