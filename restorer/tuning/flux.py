"""Keeps the total light.

Under photon noise a penalty takes weight·W(Dx) photons from the minimiser, and a chain's heat adds
some to every dark voxel. Taking a multiple of Σ Xx off F would undo this, and for a penalty that
grows in proportion, that only scales the light. So the light is scaled, by the one factor at which
the estimate predicts as many photons as were counted.
"""

from dataclasses import dataclass

import numpy as np

from restorer.engine.workspace import Workspace
from restorer.model.arrays import Array
from restorer.model.problem import Problem

from .pilot import caught_by

# Further than this, the data hold no light to speak of.
_FACTORS = 0.2, 5.0


@dataclass(frozen=True, eq=False)
class Flux:
    ground: Array | float
    # How much of each voxel's light was counted, and the sum of the counts above the ground.
    caught: Array
    total: float

    @classmethod
    def of(cls, problem: Problem, temperature: float | None, threads: int) -> "Flux | None":
        """None where it is not kept. At a temperature of 1, the posterior itself is wanted."""
        measurement = problem.measurement
        if not (problem.noise.keeps_flux and measurement.linear.nonnegative):
            return None
        if (temperature or 0) >= 1:
            return None
        counted, sides = ~np.isnan(measurement.data), problem.censored_sides()
        if sides is not None:
            counted &= sides == 0
        caught = caught_by(counted, Workspace(problem), threads)
        ground = problem.bounds[0] if problem.floor is None else problem.floor
        total = np.sum(measurement.data[counted], dtype=float) - _dot(caught, ground)
        return cls(ground, caught, float(total))

    def kept(self, x: Array, scale: float, offset: float) -> Array:
        """`x` is in the engine's units."""
        ground = (self.ground - offset) / scale
        light = x - ground
        predicted = scale * _dot(self.caught, light)
        if not predicted > 0:
            return x
        return ground + light * float(np.clip(self.total / predicted, *_FACTORS))


def _dot(caught: Array, light: Array | float) -> float:
    return float(np.sum(np.multiply(caught, light, dtype=float)))
