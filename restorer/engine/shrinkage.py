"""What a separable penalty does to groups of coefficients, in the engine's units.

Penalties are called in float64 and in the data's units, whatever the engine uses inside.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from restorer.model.arrays import Array
from restorer.model.contracts import Penalty
from restorer.model.errors import InputError
from restorer.model.prox import numerical_prox

from .graph import Lazy, apply
from .native import bits_of, float_of
from .scalar import vectorised

f32, i32 = np.float32, np.int32
# Keeps 0/0 away without changing any norm that matters.
_TINY = f32(1e-30)
_MOST_TERMS_A_STAGE = 6

# A table is indexed by the leading bits of the squared norm, so its nodes are spaced evenly in log.
_DROPPED_BITS = 18
_FIRST, _LAST = (int(f32(2.0**power).view(np.int32)) for power in (-52, 28))
_NODES = np.arange(_FIRST, _LAST + (2 << _DROPPED_BITS), 1 << _DROPPED_BITS, dtype=np.int32).view(
    f32
)


def _sum_of_squares(members: Any) -> float:
    total: Any = _TINY
    for member in members:
        total += member * member
    return total  # type: ignore[no-any-return]


def squared_norm(group: Lazy) -> Lazy:
    members = list(group)
    total = apply(_sum_of_squares, members[:_MOST_TERMS_A_STAGE])
    for first in range(_MOST_TERMS_A_STAGE, len(members), _MOST_TERMS_A_STAGE):
        total = total + apply(_sum_of_squares, members[first : first + _MOST_TERMS_A_STAGE])
    return total


def _value(penalty: Penalty, r: float) -> Any:
    return penalty.value(r)


def _cost(penalty: Penalty, squared: float, scale: float, floor: float, weight: float) -> Any:
    return weight * (penalty.value(scale * math.sqrt(squared)) - floor)


def _share_removed(penalty: Penalty, squared: float, scale: float, step: float) -> Any:
    norm = math.sqrt(squared)
    r = scale * norm
    kept = penalty.prox(r, step)
    # Exactly one where nothing is kept, so that a sparse minimiser has true zeros.
    return f32((r - kept) / scale) / norm if kept > 0 else f32(1)


def _share_within(squared: float, radius: float) -> Any:
    return min(radius / math.sqrt(squared), f32(1))


def _slope_over_norm(penalty: Penalty, squared: float, scale: float, weight: float) -> Any:
    norm = math.sqrt(squared)
    return f32(weight * penalty.derivative(scale * norm)) / norm


def _interpolated(squared: float, table: Any) -> Any:
    place = i32(min(max(bits_of(squared), i32(_FIRST)), i32(_LAST)) - _FIRST)
    entry = table[i32(place >> _DROPPED_BITS)]
    between = f32(i32(place & ((1 << _DROPPED_BITS) - 1))) * f32(2.0**-_DROPPED_BITS)
    return float_of(i32(entry)) + between * float_of(i32(entry >> 32))


def _tabulated(group: Lazy, values: Array) -> Lazy:
    """A function of the squared norm, from its values at `_NODES`."""
    # Looking up is slow, so one entry holds both a value and the rise to the next.
    value, rise = (
        a.astype(f32).view(np.uint32).astype(np.int64) for a in (values, np.diff(values))
    )
    return apply(_interpolated, squared_norm(group), value[:-1] | rise << 32)


class Shrinkage:
    """The cost weight·(w(scale·‖u‖) − w(0)) of a group u."""

    def __init__(self, penalty: Penalty, weight: float, scale: float) -> None:
        self._penalty = penalty
        self._weight = np.float64(weight)
        self._scale = np.float64(scale)
        self._norms = np.exp2(np.arange(-30, 14, 0.25))
        try:
            self._floor = np.float64(penalty.value(0.0))
            values = np.array([penalty.value(r) for r in (scale * self._norms).tolist()], float)
        except (ArithmeticError, ValueError) as error:
            raise InputError(
                f"{penalty.name}: value(r) fails with these settings: {error}"
            ) from error
        self._costs = weight * (values - self._floor)
        if np.isnan(self._costs).any() or not np.isfinite(self._floor):
            raise InputError(f"{penalty.name}: value(r) must be a number for every r ≥ 0")

    @property
    def _node_norms(self) -> Array:
        """In the data's units."""
        return np.asarray(self._scale * np.sqrt(_NODES, dtype=np.float64))

    def cost(self, group: Lazy) -> Lazy:
        if not self.homogeneous and not self._penalty.gives("prox"):
            # Such a formula is seldom plain arithmetic, and would cost as much as twenty steps.
            values = vectorised(_value, self._penalty)(self._node_norms)
            costs = self._weight * (values - self._floor)
            if np.all(np.abs(costs) < np.finfo(f32).max / 2):
                return _tabulated(group, costs)
        numbers = self._scale, self._floor, self._weight
        return apply(_cost, self._penalty, squared_norm(group), *numbers)

    def excess(self, group: Lazy, step: float) -> Lazy:
        """u − prox(u). A penalty that has no closed prox is solved once, into a table."""
        own_step = step * self._weight * self._scale**2
        if self.homogeneous:
            # The excess is then a projection, with no difference that needs double precision.
            share = apply(_share_within, squared_norm(group), float(step * self.slope(1.0)))
        elif self._penalty.gives("prox"):
            share = apply(_share_removed, self._penalty, squared_norm(group), self._scale, own_step)
        else:
            r = self._node_norms
            kept = numerical_prox(vectorised(_value, self._penalty), r, float(own_step))
            share = _tabulated(group, 1 - kept / r)
        return group * share

    def gradient(self, group: Lazy) -> Lazy:
        numbers = self._scale, self._weight * self._scale
        return group * apply(_slope_over_norm, self._penalty, squared_norm(group), *numbers)

    @cached_property
    def lipschitz(self) -> float:
        """Of the gradient; infinite unless the penalty gives its derivative."""
        if not self._penalty.gives("derivative"):
            return math.inf
        slopes = np.array(
            [self._penalty.derivative(r) for r in (self._scale * self._norms).tolist()]
        )
        slopes *= self._weight * self._scale
        bends = np.abs(np.diff(slopes)) / np.diff(self._norms)
        return float(max(bends.max(), (slopes / self._norms).max()))

    @cached_property
    def homogeneous(self) -> bool:
        slopes = self._costs / self._norms
        return bool(np.ptp(slopes) <= 1e-6 * slopes[0])

    def slope(self, norm: float) -> float:
        """The average slope of the cost up to this norm."""
        return float(np.interp(norm, self._norms, self._costs / self._norms))

    def width(self, energy: float) -> float:
        """The norm at which the cost reaches this energy, or nearly all that it ever will."""
        costs: Array = np.maximum.accumulate(self._costs)
        return float(np.interp(min(energy, 0.9 * costs[-1]), costs, self._norms))

    def smoothing(self, temperature: float, tolerance: float) -> float:
        """The largest γ whose Moreau envelope stays within tolerance·temperature of the cost,
        wherever a chain is likely to be. The gap is about γ·slope²/2."""
        gap = tolerance * temperature
        near, far = self.width(gap), self.width(max(4 * temperature, 2 * gap))
        slopes = np.gradient(self._costs, self._norms)
        inside = (near <= self._norms) & (self._norms <= far)
        steepest = max(self.slope(near), float(slopes[inside].max(initial=0.0)))
        return 2 * gap / max(steepest**2, 1e-12)

    @cached_property
    def concavity(self) -> float:
        """How far the slope falls, as a second derivative. Zero for a convex penalty."""
        slopes = np.diff(self._costs) / np.diff(self._norms)
        # Measured from the norm at which the cost starts to matter, as a cusp's is unbounded.
        matters = self._norms[1:-1] >= self.width(0.05)
        falls = (slopes[:-1] * (1 - 1e-6) - slopes[1:]) / np.diff(self._norms)[:-1]
        return float(falls[matters].max(initial=0.0))
