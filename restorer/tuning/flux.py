"""Keeps the light, in each neighbourhood and in total.

Under photon noise a penalty takes weight·W(Dx) photons from the minimiser, and a chain's heat adds
some to every dark voxel. Taking a multiple of Σ Xx off F would undo this, and for a penalty that
grows in proportion, that only scales the light. So the light is scaled, by a smooth field of
factors at which the estimate predicts as many photons as were counted. One factor for all would
make the stars pay for the ground's haze, and would differ from tile to tile.
"""

from dataclasses import dataclass

import numpy as np

from restorer.engine.workspace import Workspace
from restorer.model.arrays import Array
from restorer.model.linear import LinearMap
from restorer.model.problem import Problem

from .pilot import caught_by

# Further than this, the data hold no light to speak of.
_FACTORS = 0.2, 5.0
# By number of axes. A neighbourhood is a few cells wide, and so lies within a tile's margin.
_CELL_SIDES = {1: 64, 2: 8, 3: 4}
_CELLS_BLENDED = 1.5
# How far a factor is expected to lie from 1, against which the counts' own noise is weighed.
_USUAL_CHANGE = 0.3


@dataclass(frozen=True, eq=False)
class Flux:
    linear: LinearMap
    ground: Array | float
    counted: Array
    # How much of each voxel's light was counted, and the sum of the counts above the ground.
    caught: Array
    total: float
    # Those counts round each cell, and their variance. None where the data are no picture.
    nearby: tuple[Array, Array] | None

    @classmethod
    def of(cls, problem: Problem, temperature: float | None, threads: int) -> "Flux | None":
        """None where it is not kept. At a temperature of 1, the posterior itself is wanted."""
        measurement, linear = problem.measurement, problem.measurement.linear
        if not (problem.noise.keeps_flux and linear.nonnegative) or (temperature or 0) >= 1:
            return None
        data, sides = measurement.data, problem.censored_sides()
        counted = ~np.isnan(data) if sides is None else ~np.isnan(data) & (sides == 0)
        caught = caught_by(counted, Workspace(problem), threads)
        ground = problem.bounds[0] if problem.floor is None else problem.floor
        total = np.sum(data[counted], dtype=float) - _dot(caught, ground)
        nearby = None
        if measurement.local:
            dark = ground if problem.floor is None else linear.forward(problem.floor)
            blended = (2 * np.sqrt(np.pi) * _CELLS_BLENDED) ** (data.ndim - 1)
            variance = _round_cells(problem.noise.variance(data), counted) / blended
            nearby = _round_cells(data - dark, counted), variance
        return cls(linear, ground, counted, caught, float(total), nearby)

    def kept(self, x: Array, scale: float, offset: float) -> Array:
        """`x` is in the engine's units."""
        ground = (self.ground - offset) / scale
        light = x - ground
        if self.nearby is not None:
            light *= self._factors(light, scale, *self.nearby)
        predicted = scale * _dot(self.caught, light)
        if not predicted > 0:
            return x
        return ground + light * float(np.clip(self.total / predicted, *_FACTORS))

    def _factors(self, light: Array, scale: float, counts: Array, variance: Array) -> Array:
        predicted = scale * _round_cells(self.linear.forward(light), self.counted)
        evidence = predicted**2 + variance / _USUAL_CHANGE**2
        change = (counts - predicted) * predicted / np.where(evidence > 0, evidence, 1)
        factors = np.clip(1 + change, *_FACTORS).astype(np.float32)
        side = _CELL_SIDES[light.ndim - 1]
        for axis, (frame, zoom) in enumerate(
            zip(self.linear.frame, self.linear.zoom, strict=True), 1
        ):
            places = (np.arange(light.shape[axis]) - frame.start + 0.5) / (side * zoom) - 0.5
            factors = _interpolated(factors, places, axis)
        return factors


def _round_cells(values: Array | float, counted: Array) -> Array:
    """The sum of the counted values in a cell, averaged over the cells round it."""
    from scipy.ndimage import gaussian_filter

    sums, side = np.where(counted, values, 0), _CELL_SIDES[counted.ndim - 1]
    for axis in range(1, sums.ndim):
        sums = np.add.reduceat(sums, np.arange(0, sums.shape[axis], side), axis, float)
    widths = 0, *[_CELLS_BLENDED] * (sums.ndim - 1)
    return np.asarray(gaussian_filter(sums, widths, truncate=2.5))


def _interpolated(values: Array, places: Array, axis: int) -> Array:
    places = np.clip(places, 0, values.shape[axis] - 1)
    below = places.astype(int)
    shares = (places - below).astype(np.float32).reshape(-1, *[1] * (values.ndim - 1 - axis))
    rises = np.diff(values, axis=axis, append=values.take([-1], axis))
    return np.asarray(values.take(below, axis) + shares * rises.take(below, axis))


def _dot(caught: Array, light: Array | float) -> float:
    return float(np.sum(np.multiply(caught, light, dtype=float)))
