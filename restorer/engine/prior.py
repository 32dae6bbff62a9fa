"""The prior term weight·Σ w(‖(Dx)_b‖) on lazy arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from restorer.model.arrays import Array
from restorer.model.problem import Problem

from .graph import Field, Lazy, call, combination
from .shrinkage import Shrinkage
from .workspace import Workspace


@dataclass(frozen=True)
class Smoothed:
    """The prior as a function with a Lipschitz gradient."""

    gradient: Callable[[Lazy], Lazy]
    lipschitz: float
    # γ of the Moreau envelope; None where the prior was smooth already.
    smoothing: float | None


class Prior:
    """With a separable penalty. `u` stands for coefficients, Dx."""

    def __init__(self, problem: Problem, workspace: Workspace) -> None:
        self.norm = problem.transform.linear.norm
        self.orthonormal = problem.transform.orthonormal and workspace.emphasis is None
        self._groups = problem.transform.members
        self._problem, self._workspace = problem, workspace
        self._prepare()

    def analyse(self, x: Lazy) -> Lazy:
        return self._emphasised(self._workspace.analysis.forward(x))

    def synthesise(self, u: Lazy) -> Lazy:
        return self._workspace.analysis.adjoint(self._emphasised(u))

    def _emphasised(self, u: Lazy) -> Lazy:
        return u if self._workspace.emphasis is None else u * self._workspace.emphasis

    def _prepare(self) -> None:
        penalties = self._problem.penalties
        transform, ones = self._problem.transform, [1.0] * len(penalties)
        keys = list(
            zip(map(id, penalties), transform.shares or ones, transform.gains or ones, strict=True)
        )
        made = {
            key: Shrinkage(penalty, self._problem.weight * key[1], self._workspace.scale * key[2])
            for key, penalty in dict(zip(keys, penalties, strict=True)).items()
        }
        self._distinct = list(made.values())
        self._shrinkages = [made[key] for key in keys]

    def _by_group(self, u: Lazy, action: Callable[[Shrinkage, Lazy], Lazy]) -> Lazy:
        # Components that are in no group cost nothing.
        fields: list[Field] = list((u * 0.0).fields)
        for shrinkage, group in zip(self._shrinkages, self._groups, strict=True):
            for component, field in zip(
                group, action(shrinkage, u.pick(group)).fields, strict=True
            ):
                fields[component] = field
        return Lazy(fields)

    def costs(self, x: Lazy) -> Lazy:
        """An array whose sum is the prior term."""
        u = self.analyse(x)
        parts = [
            s.cost(u.pick(group)) for s, group in zip(self._shrinkages, self._groups, strict=True)
        ]
        return combination(parts, [1.0] * len(parts))

    def excess(self, u: Lazy, step: float) -> Lazy:
        """u − prox(u), for `step` times the penalty."""
        return self._by_group(u, lambda shrinkage, group: shrinkage.excess(group, step))

    def prox(self, x: Lazy, step: float) -> Lazy:
        """Of the whole prior term. Only for an `orthonormal` analysis."""
        return x - self.synthesise(self.excess(self.analyse(x), step))

    def gradient(self, x: Lazy) -> Lazy:
        """Only where `lipschitz` is finite."""
        return self.synthesise(self._by_group(self.analyse(x), Shrinkage.gradient))

    @property
    def lipschitz(self) -> float:
        """Of the gradient. Infinite unless the penalty is smooth."""
        steepest = max(shrinkage.lipschitz for shrinkage in self._distinct)
        return steepest * self.norm**2 if math.isfinite(steepest) else math.inf

    @property
    def concavity(self) -> float:
        return max(shrinkage.concavity for shrinkage in self._distinct)

    @property
    def homogeneous(self) -> bool:
        """Whether each group's cost is in proportion to its norm."""
        return all(shrinkage.homogeneous for shrinkage in self._distinct)

    @property
    def entrywise(self) -> bool:
        """Whether the prior acts on each entry of x alone, so that its prox can be clipped."""
        return (
            self.orthonormal
            and self._problem.transform.linear.pointwise
            and all(len(g) == 1 for g in self._groups)
        )

    def slope(self, norm: float) -> float:
        """How hard the prior pulls on a group of this norm."""
        return max(shrinkage.slope(norm) for shrinkage in self._distinct)

    def width(self, energy: float) -> float:
        """The norm at which a group costs this much."""
        return min(shrinkage.width(energy) for shrinkage in self._distinct)

    def smoothing(self, temperature: float, tolerance: float, data_lipschitz: float) -> float:
        """The largest γ that moves no likely group's energy by more than tolerance·temperature."""
        return min(shrinkage.smoothing(temperature, tolerance) for shrinkage in self._distinct)

    def smoothed(self, smoothing: float) -> Smoothed:
        if self.lipschitz <= self.norm**2 / smoothing:
            return Smoothed(self.gradient, self.lipschitz, None)

        def gradient(x: Lazy) -> Lazy:
            return self.synthesise(self.excess(self.analyse(x), smoothing)) / smoothing

        return Smoothed(gradient, self.norm**2 / smoothing, smoothing)


class JointPrior(Prior):
    """With a penalty that needs all groups at once."""

    def _prepare(self) -> None:
        self._penalty = self._problem.penalties[0]
        self._scale = self._workspace.scale

    def _stacked(self, u: Array) -> Array:
        """Members along the first axis, with short groups filled out by zeros."""
        u = self._workspace.analysis.gathered(u)
        stack = np.empty((max(map(len, self._groups)), len(self._groups), *u.shape[1:]))
        for index, group in enumerate(self._groups):
            for place, component in zip(stack[:, index], group, strict=False):
                np.multiply(u[component], self._scale, place, dtype=float)
            stack[len(group) :, index] = 0
        return stack[:, 0] if len(self._groups) == 1 else stack

    def _cost(self, u: Array) -> float:
        return self._problem.weight * float(self._penalty.value(self._stacked(u)))

    def costs(self, x: Lazy) -> Lazy:
        return call(lambda u: np.array(self._cost(u) / u.size), self.analyse(x))

    def excess(self, u: Lazy, step: float) -> Lazy:
        def excess(values: Array) -> Array:
            strength = step * self._problem.weight * self._scale**2
            kept = self._penalty.prox(self._stacked(values), strength) * (1 / self._scale)
            kept = kept.reshape(len(kept), len(self._groups), *values.shape[1:])
            result = np.zeros(values.shape, np.float32)
            for index, group in enumerate(self._groups):
                for place, component in zip(kept[:, index], group, strict=False):
                    np.subtract(values[component], place, result[component])
            return result

        return call(excess, u)

    lipschitz = math.inf
    concavity = 0.0
    entrywise = homogeneous = False

    def slope(self, norm: float) -> float:
        """The mean cost of a group, for each unit of norm, among random groups of that size."""
        shape = (
            self._problem.transform.linear.output_shape[0],
            *self._workspace.analysis.space.shape,
        )
        u = norm * np.random.default_rng(0).standard_normal(shape, np.float32)
        return self._cost(u) / (u.size * norm)

    def width(self, energy: float) -> float:
        return energy / max(self.slope(1.0), 1e-12)

    def smoothing(self, temperature: float, tolerance: float, data_lipschitz: float) -> float:
        """No one group has a scale of its own, so this is set against the data term."""
        return 0.3 * tolerance / data_lipschitz
