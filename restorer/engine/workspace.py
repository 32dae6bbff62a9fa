"""A problem's arrays in the engine's layout and units."""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from restorer.model.arrays import Array, Shape
from restorer.model.blocks import mean_of
from restorer.model.problem import Brightness, Problem
from restorer.model.stencil import Stencil

from .graph import Lazy, stored
from .layout import Space
from .linear import CalledMap, FusedMap, LazyMap


class Workspace:
    """Inside, x is (x − offset)/scale, which keeps any data within float32's range and precision.

    Nothing here depends on the weight or the penalty, so a search over those shares one workspace.
    """

    def __init__(self, problem: Problem) -> None:
        measurement = problem.measurement
        linear, analysis = measurement.linear, problem.transform.linear
        fused_operator = isinstance(linear, Stencil) and not np.iscomplexobj(measurement.data)
        fused_analysis = isinstance(analysis, Stencil) and not analysis.periodic

        reaches = [(0,) * len(linear.shape)]
        ghost = None
        if fused_operator and isinstance(linear, Stencil):
            reaches.append(linear.reach or ())
            if linear.periodic:
                # Wide enough for the forward map and then its adjoint.
                ghost = tuple(int(n) for n in np.ptp(linear.extents, axis=(0, 2)))
                reaches.append(ghost)
        if fused_analysis:
            reaches.append(analysis.reach or ())
        self.space = Space(linear.shape, ghost, tuple(np.max(reaches, axis=0).tolist()))

        self.operator: LazyMap = (
            FusedMap(linear, self.space, masked=False)
            if fused_operator and isinstance(linear, Stencil)
            else CalledMap(linear, self.space, np.iscomplexobj(measurement.data))
        )
        self.analysis: LazyMap = (
            FusedMap(analysis, self.space, masked=True)
            if fused_analysis and isinstance(analysis, Stencil)
            else CalledMap(analysis, self.space)
        )

        guess = problem.guess()
        centre, spread = _centre_and_spread(guess)
        self.scale = spread or abs(centre) or 1.0
        # Only where the mean would swamp the detail, and the maps are blind to it.
        shiftable = (
            abs(centre) > 16 * spread
            and np.allclose(linear.response_to_constant, 1, rtol=0, atol=1e-6)
            and np.allclose(analysis.response_to_constant, 0, rtol=0, atol=1e-5)
        )
        self.offset = centre if shiftable else 0.0
        if not spread and shiftable:
            self.scale = float(np.sqrt(np.mean(problem.noise.variance(guess)))) or self.scale
        self.guess = self.inward(guess)
        self.floor = (
            None if problem.floor is None else stored(self.space, self.inward(problem.floor))
        )
        # Where the penalty adapts to brightness, each group's norm is multiplied by `emphasis`.
        # Curvatures and steps are then those of x/√metric, in which all voxels are alike.
        self.emphasis: Lazy | None = None
        self.metric: Array | None = None
        if problem.brightness is not None:
            emphasis, self.metric = _adapted(problem.brightness, analysis.reach or ())
            self.emphasis = stored(self.space, emphasis)
        self.data = self._stored_data(measurement.data)
        sides = problem.censored_sides()
        # Voxels of the frame whose own datum is censored.
        self.hidden = None if sides is None or linear.reach is None else sides != 0
        self.sides = (
            None if sides is None else stored(self.operator.space, self.operator.laid_out(sides))
        )

    @property
    def units(self) -> tuple[float, float]:
        return self.scale, self.offset

    def with_data(self, data: Array) -> "Workspace":
        twin = copy.copy(self)
        twin.data = self._stored_data(data)
        return twin

    def _stored_data(self, data: Array) -> Lazy:
        return stored(self.operator.space, self.operator.laid_out(self.inward(data)), np.nan)

    def inward(self, values: Array) -> Array:
        single = np.complex64 if np.iscomplexobj(values) else np.float32
        centred = values - self.offset if self.offset else values
        return (centred / self.scale).astype(single, copy=False)

    def outward(self, values: Array, precision: Any = float) -> Array:
        return np.asarray(np.multiply(values, self.scale, dtype=precision) + self.offset)

    @cached_property
    def roughness(self) -> float:
        """How neighbours differ in the first guess, which is how far a minimiser has to go."""
        x, metric = self.guess, self.metric
        if metric is not None:
            step = mean_of(
                lambda a, b, m: np.abs(a - b) / np.sqrt(m), x[..., 1:], x[..., :-1], metric[..., 1:]
            )
            return max(step, 1e-4)
        pairs = (x[..., 1:], x[..., :-1]), (x[:, 1:], x[:, :-1])
        return max(*(mean_of(lambda a, b: np.abs(a - b), *pair) for pair in pairs), 1e-4)


def _adapted(brightness: Brightness, reach: Shape) -> tuple[Array, Array]:
    from scipy.ndimage import minimum_filter

    # Colours share their groups.
    variance = brightness.variance.mean(axis=0, keepdims=True)
    # No more than at any group that reads the voxel, so that the analysis's norm still holds.
    least = minimum_filter(variance, (1, *(2 * steps + 1 for steps in reach)))
    metric = np.broadcast_to(least ** min(brightness.power, 1), brightness.variance.shape)
    return variance ** (-brightness.power / 2), metric


def _centre_and_spread(values: Array) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    if low == high:
        return low, 0.0
    # As shares of the range, so that neither sums nor squares leave the values' type.
    span = high - low
    centre = low + span * mean_of(lambda v: (v - low) / span, values)
    return centre, span * mean_of(lambda v: np.square((v - centre) / span), values) ** 0.5
