"""Keeps dark rings away from saturated highlights.

Censored data hide a highlight's shape. A prior would rather make it low and wide, and pay for the
extra light with a dark ring. So close to one, nothing may be darker than the darkest datum nearby.
"""

import dataclasses

import numpy as np

from restorer.model.linear import filled
from restorer.model.problem import Problem

# Where more than this is saturated it is the ground, such as paper, and what is on it may be dark.
_LARGEST_SHARE = 0.3


def with_highlight_floor(problem: Problem) -> Problem:
    measurement = problem.measurement
    reach = measurement.linear.reach
    if not any(reach or ()) or not problem.noise.quadratic:
        return problem
    sides = problem.censored_sides()
    if sides is None or reach is None or sides.max() < 1:
        return problem
    from scipy import ndimage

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
