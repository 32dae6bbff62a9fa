"""The data term F(Xx, y) on lazy arrays."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from restorer.model.arrays import Array
from restorer.model.contracts import Noise
from restorer.model.problem import Problem
from restorer.model.stencil import Stencil

from .graph import Lazy, apply, call, stored
from .linear import FusedMap
from .program import computed
from .workspace import Workspace

# Curvatures or steps that differ by less than this are not worth an array.
UNEVEN = 2.5


def _loss(noise: Noise, u: float, y: float, scale: float, offset: float) -> Any:
    loss = noise.value(offset + scale * u, offset + scale * y)
    return loss if y == y else 0.0


def _slope(noise: Noise, u: float, y: float, scale: float, offset: float) -> Any:
    slope = scale * noise.gradient(offset + scale * u, offset + scale * y)
    return slope if y == y else 0.0


def _linear_slope(u: float, y: float, curvature: float) -> Any:
    return curvature * (u - y) if y == y else np.float32(0)


def _censored_loss(
    noise: Noise, u: float, y: float, side: float, scale: float, offset: float
) -> Any:
    loss = noise.censored_value(offset + scale * u, offset + scale * y, side)
    return loss if abs(side) == 1 else _loss(noise, u, y, scale, offset)


def _censored_slope(
    noise: Noise, u: float, y: float, side: float, scale: float, offset: float
) -> Any:
    slope = scale * noise.censored_gradient(offset + scale * u, offset + scale * y, side)
    plain = _slope(noise, u, y, scale, offset)
    return slope if abs(side) == 1 else plain


def _where_observed(u: float, y: float) -> Any:
    return u if y == y else np.float32(0)


class Fidelity:
    def __init__(self, problem: Problem, workspace: Workspace, threads: int) -> None:
        self._noise = problem.noise
        self._measurement = problem.measurement
        self._brightness = problem.brightness
        self._workspace = workspace
        self._threads = threads

    def gradient(self, x: Lazy) -> Lazy:
        space = self._workspace
        predicted = space.operator.forward(x)
        if not self._noise.separable:
            slopes = call(lambda u: space.scale * self._jointly(self._noise.gradient, u), predicted)
            return space.operator.adjoint(apply(_where_observed, slopes, space.data))
        if self._noise.quadratic and space.sides is None and self._curvatures.size == 1:
            # This needs none of the data's units, so single precision is enough.
            if self._folded is not None:
                gram, pulled = self._folded
                return (gram.forward(x) - pulled) * float(self._curvatures.item())
            slopes = apply(_linear_slope, predicted, space.data, self._curvatures.item())
            return space.operator.adjoint(slopes)
        return space.operator.adjoint(self._each(_slope, _censored_slope, predicted))

    @cached_property
    def _folded(self) -> tuple[FusedMap, Lazy] | None:
        """XᵀX and Xᵀy, where no datum is missing and the first is cheaper than its two halves."""
        space, linear = self._workspace, self._measurement.linear
        gram = linear.gram() if any(space.space.ghost) and isinstance(linear, Stencil) else None
        if gram is None or np.isnan(self._measurement.data).any():
            return None
        pulled = computed(space.operator.adjoint(space.data), self._threads)
        return FusedMap(gram, space.space, masked=False), stored(space.space, pulled)

    def losses(self, x: Lazy) -> Lazy:
        """An array whose sum is F."""
        predicted = self._workspace.operator.forward(x)
        if not self._noise.separable:
            return call(
                lambda u: self._jointly(self._noise.value, u) / np.float64(u.size), predicted
            )
        return self._each(_loss, _censored_loss, predicted)

    def hessian_product(self, v: Lazy) -> Lazy:
        """∇²F·v, for a noise whose curvature is the same for all data."""
        space = self._workspace
        if any(space.space.ghost):
            # Passing through memory refreshes the ghost cells.
            v = call(np.asarray, v)
        observed = apply(_where_observed, space.operator.forward(v), space.data)
        return space.operator.adjoint(observed) * float(np.max(self._curvatures))

    def _each(
        self, plain: Callable[..., Any], censored: Callable[..., Any], predicted: Lazy
    ) -> Lazy:
        space = self._workspace
        units = np.float64(space.scale), np.float64(space.offset)
        if space.sides is None:
            return apply(plain, self._noise, predicted, space.data, *units)
        return apply(censored, self._noise, predicted, space.data, space.sides, *units)

    def _jointly(self, method: Callable[[Array, Array], Any], predicted: Array) -> Any:
        space = self._workspace
        data = np.where(np.isnan(space.data.values), predicted, space.data.values)
        return method(*(space.offset + space.scale * a.astype(float) for a in (predicted, data)))

    @cached_property
    def _curvatures(self) -> Array:
        """Of each datum, or one for all."""
        near = self._measurement.data if self._brightness is None else self._brightness.predicted
        own = np.asarray(self._noise.curvature(near), np.float64)
        return np.nan_to_num(own * self._workspace.scale**2)

    @cached_property
    def lipschitz(self) -> float:
        """Of ∇F."""
        if self._workspace.metric is not None:
            return float(np.max(self.curvature))
        return float(self._curvatures.max()) * self._measurement.linear.norm**2

    @cached_property
    def curvature(self) -> float | Array:
        """A diagonal matrix above ∇²F: one number, or where it pays, one for each voxel."""
        linear, space = self._measurement.linear, self._workspace
        missing = np.isnan(self._measurement.data)
        if space.metric is not None:
            # For any positive m, Xᵀ C X ≤ diag(Xᵀ C X m / m).
            spread = computed(
                space.operator.forward(stored(space.space, space.metric)), self._threads
            )
            return self._pulled(self._curvatures * space.operator.gathered(spread))
        if (
            not linear.nonnegative
            or not self._noise.separable
            or np.iscomplexobj(self._measurement.data)
        ):
            return self.lipschitz
        if not missing.any() and self._curvatures.min() * UNEVEN > self._curvatures.max():
            return self.lipschitz
        # For a matrix with no negative entry, Xᵀ C X ≤ diag(Xᵀ C X 1).
        return self._pulled(self._curvatures * linear.response_to_constant[1])

    def _pulled(self, weights: Array) -> Array:
        """Xᵀ of these weights on the observed data."""
        space = self._workspace
        weights = np.where(np.isnan(self._measurement.data), 0, np.asarray(weights, np.float32))
        # This also turns the NaN that lie past the frame into zeros.
        laid_out = np.fmax(space.operator.laid_out(weights), 0)
        pulled = space.operator.adjoint(stored(space.operator.space, laid_out))
        return np.maximum(computed(pulled, self._threads), 0)

    @cached_property
    def complete(self) -> bool:
        """Whether each voxel has a datum of its own."""
        return self._measurement.linear.pointwise and not np.isnan(self._measurement.data).any()
