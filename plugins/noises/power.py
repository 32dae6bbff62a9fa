"""F = ‖Xx − y‖₂^q/q (thesis, Chapter 4), times the constant n/(σ√n)^q for n data.

With m the misfit's root mean square over σ, that is n·m^q/q. So q = 2 is Gaussian noise, and a
weight or a temperature means the same for all q and all sizes. F pulls m^(q−2) times as hard as
Gaussian noise, which no fixed step could follow everywhere, so past `limit` it is a parabola.
"""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

import restorer

from ._shared import SIGMA, white


@dataclass(frozen=True)
class Power(restorer.Noise):
    """A power of the whole misfit's length. At q = 1, the square-root Lasso."""

    name = "power"
    separable = False
    q: Annotated[float, restorer.Param(min=1.0, max=16.0, help="The power.")] = 2.0
    sigma: Annotated[float, SIGMA] = restorer.AUTO
    limit: Annotated[
        float,
        restorer.Param(min=1.0, help="The power holds until it pulls this many times a Gaussian."),
    ] = 4.0

    @classmethod
    def examples(cls) -> "list[Power]":
        return [cls(q=3.0), cls(q=1.0)]

    def value(self, predicted: restorer.Array, observed: restorer.Array) -> float:
        count, misfit = self._misfit(predicted - observed)
        pull, q = self._pull(misfit), self.q
        limited = pull == self.limit and q != 2
        loss = pull * misfit**2 / (2 if limited else q)
        if q != 2 and limited == (q > 2):
            # What joins the outer piece to the inner one.
            loss -= self.limit ** (q / (q - 2)) * abs(1 / 2 - 1 / q)
        return float(count * loss)

    def gradient(self, predicted: restorer.Array, observed: restorer.Array) -> restorer.Array:
        residual = predicted - observed
        return np.asarray(residual * (self._pull(self._misfit(residual)[1]) / self.sigma**2))

    def _misfit(self, residual: restorer.Array) -> tuple[int, float]:
        # Unobserved data have no residual.
        count = max(int(np.count_nonzero(residual)), 1)
        return count, math.sqrt(float(np.sum((residual / self.sigma) ** 2)) / count)

    def _pull(self, misfit: float) -> float:
        return min(math.pow(min(max(misfit, 1e-20), 1e20), self.q - 2), self.limit)

    def curvature(self, observed: restorer.Array) -> float:
        return (1.0 if self.q == 2 else self.limit * max(self.q - 1, 1)) / self.sigma**2

    def variance(self, predicted: restorer.Array) -> float:
        return self.sigma**2

    def sample(self, predicted: restorer.Array, random: np.random.Generator) -> restorer.Array:
        return predicted + self.sigma * white(predicted, random)

    def censoring(self, limits: tuple[float, float]) -> tuple[float, float]:
        return -math.inf, math.inf


@restorer.hookimpl
def restorer_noises() -> list[type[restorer.Noise]]:
    return [Power]
