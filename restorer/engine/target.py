"""What a sampler is given: the density exp(−V/temperature), on lazy arrays."""

import copy
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from restorer.model.bounds import clipped, mirrored
from restorer.model.problem import Problem

from . import graph
from .bank import BankPrior
from .fidelity import UNEVEN, Fidelity
from .graph import Lazy
from .prior import JointPrior, Prior, Smoothed
from .workspace import Workspace

_FAR = 1e30

State = dict[str, Lazy]


class Target:
    """V = `data` + `prior`, within `bounds`. All numbers are in the engine's units."""

    STEP = graph.STEP
    apply = staticmethod(graph.apply)
    apply_many = staticmethod(graph.apply_many)
    call = staticmethod(graph.call)

    def __init__(
        self,
        problem: Problem,
        temperature: float = 1.0,
        seed: int = 0,
        threads: int = 1,
        workspace: Workspace | None = None,
    ) -> None:
        self.problem = problem
        self.temperature = temperature
        self.seed = seed
        self.threads = threads
        self.workspace = workspace or Workspace(problem)
        self.data = Fidelity(problem, self.workspace, threads)
        self.prior = self._prior()
        self._streams = 0

    def _prior(self) -> Prior:
        if BankPrior.suits(self.problem):
            return BankPrior(self.problem, self.workspace, self.threads)
        kind = Prior if self.problem.penalties[0].separable else JointPrior
        return kind(self.problem, self.workspace)

    def with_prior(self, problem: Problem) -> "Target":
        """The target of a problem that differs only in its weight or penalty."""
        twin = copy.copy(self)
        twin.problem = problem
        twin.prior = twin._prior()
        return twin

    def at(self, temperature: float) -> "Target":
        twin = copy.copy(self)
        twin.temperature = temperature
        return twin

    def smoothing(self, tolerance: float) -> float:
        """γ for V itself: the thesis's γ is this times the temperature."""
        return self.prior.smoothing(self.temperature, tolerance, self.data.lipschitz)

    def smoothed_prior(self, tolerance: float) -> Smoothed:
        return self.prior.smoothed(self.smoothing(tolerance))

    def normal(self, like: Lazy) -> Lazy:
        """Fresh standard normal draws, at every step."""
        self._streams += len(like)
        return graph.normal(like, self.seed, self._streams - len(like))

    def zeros(self, like: Lazy) -> Lazy:
        return graph.blank(like.space, len(like))

    def per_voxel(
        self,
        size: Callable[[Any], Any],
        then: Callable[[Any], Any] = np.asarray,
        power: float = 0.5,
    ) -> "float | Lazy":
        """`then(size(curvature))`: a step size from the data term's curvature, in NumPy.

        It is one number unless voxels differ enough to matter, as in holes or at low counts.
        `size` must fall at least as fast as the total curvature to this `power`.
        """
        sizes = np.asarray(size(self.data.curvature))
        if self.workspace.metric is not None:
            sizes = sizes * self.workspace.metric**power
        if (
            sizes.ndim
            and self.problem.measurement.linear.framed(sizes).max() > UNEVEN * sizes.min()
        ):
            return graph.stored(self.workspace.space, then(sizes))
        return float(then(sizes.min()))

    @cached_property
    def bounds(self) -> "tuple[float | Lazy, float]":
        space = self.workspace
        low, high = ((side - space.offset) / space.scale for side in self.problem.bounds)
        return max(low, -_FAR) if space.floor is None else space.floor, min(high, _FAR)

    @property
    def bounded(self) -> bool:
        return self.problem.floor is not None or any(map(math.isfinite, self.problem.bounds))

    def clip(self, x: Lazy) -> Lazy:
        return graph.apply(clipped, x, *self.bounds) if self.bounded else x

    def reflect(self, x: Lazy) -> Lazy:
        """Keeps a diffusion within the bounds without piling it up against them."""
        return graph.apply(mirrored, x, *self.bounds) if self.bounded else x
