"""F = ‖ℓ(Xx) − y‖²/2σ², where the link ℓ is nothing, exp or the logistic function (thesis, 3.6)."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np

import restorer

from ._shared import SIGMA, white

# A censored datum costs −log Φ(t), where t is how many σ the prediction lies beyond the limit. Its
# slope is taken as zero above _END, a parabola over the _BEND below that, then linear. This is
# within 0.3 of the true slope for t > −3, needs no libm, and lets highlights settle.
_END, _BEND = 2.45, 3.8
# Keeps exp, and its square, finite.
_LARGEST_EXPONENT = 300.0
# In σ. Single precision resolves no more.
_WIDEST_RANGE = 1e7


@dataclass(frozen=True)
class Gaussian(restorer.Noise):
    """Noise of the same size everywhere."""

    name = "gaussian"
    sigma: Annotated[float, SIGMA] = restorer.AUTO
    link: Annotated[
        Literal["identity", "exp", "logistic"],
        restorer.Param(help="The data are this function of Xx, so the estimate is on its scale."),
    ] = "identity"

    @classmethod
    def examples(cls) -> "list[Gaussian]":
        return [cls(), cls(0.05, "exp"), cls(0.05, "logistic")]

    def _linked(self, predicted: float) -> tuple[float, float]:
        """ℓ and its slope."""
        if self.link == "identity":
            return predicted, 1.0
        grown = math.exp(min(predicted, _LARGEST_EXPONENT))
        if self.link == "exp":
            return grown, grown
        return grown / (1 + grown), grown / (1 + grown) ** 2

    def value(self, predicted: float, observed: float) -> float:
        return ((self._linked(predicted)[0] - observed) / self.sigma) ** 2 / 2

    def gradient(self, predicted: float, observed: float) -> float:
        mean, slope = self._linked(predicted)
        return slope * (mean - observed) / (self.sigma * self.sigma)

    def censored_value(self, predicted: float, limit: float, side: float) -> float:
        short = max(_END - side * (self._linked(predicted)[0] - limit) / self.sigma, 0.0)
        bent = min(short, _BEND)
        return bent**3 / (6 * _BEND) + (short - bent) * short / 2

    def censored_gradient(self, predicted: float, limit: float, side: float) -> float:
        mean, slope = self._linked(predicted)
        short = max(_END - side * (mean - limit) / self.sigma, 0.0)
        bent = min(short, _BEND)
        return -side * slope * (bent * bent / (2 * _BEND) + short - bent) / self.sigma

    def curvature(self, observed: restorer.Array) -> float:
        """ℓ′² + ℓ″·(ℓ − y) over σ²: for exp, up to a little beyond the largest datum."""
        if self.link == "identity":
            return 1 / self.sigma**2
        if self.link == "exp":
            return 2 * ((float(np.nanmax(np.abs(observed))) + 4 * self.sigma) / self.sigma) ** 2
        # ℓ′ ≤ 1/4 and |ℓ″| < 0.1.
        return (1 / 16 + 0.1 * (float(np.nanmax(np.abs(observed - 0.5))) + 0.5)) / self.sigma**2

    def predictor(self, observed: restorer.Array) -> restorer.Array:
        """Data within σ of where the link levels off are taken to be σ from it."""
        if self.link == "identity":
            return observed
        if self.link == "exp":
            return np.asarray(np.log(np.maximum(observed, self.sigma)))
        edge = min(max(self.sigma, 1e-6), 0.25)
        share = np.clip(observed, edge, 1 - edge)
        return np.asarray(np.log(share / (1 - share)))

    def variance(self, predicted: restorer.Array) -> float | restorer.Array:
        if self.link == "identity":
            return self.sigma**2
        return np.asarray((self.sigma / self._all_linked(predicted)[1]) ** 2)

    def sample(self, predicted: restorer.Array, random: np.random.Generator) -> restorer.Array:
        mean = predicted if self.link == "identity" else self._all_linked(predicted)[0]
        return mean + self.sigma * white(predicted, random)

    def _all_linked(self, predicted: restorer.Array) -> tuple[restorer.Array, restorer.Array]:
        grown = np.exp(np.minimum(predicted, _LARGEST_EXPONENT), dtype=np.float64)
        return (
            (grown, grown)
            if self.link == "exp"
            else (1 - 1 / (1 + grown), grown / (1 + grown) ** 2)
        )

    def fitted(self, data: restorer.Array, grid: restorer.Grid) -> Self:
        if self.link == "identity":
            return self
        if np.iscomplexobj(data):
            raise restorer.InputError(f"gaussian: link={self.link} needs real data")
        mean, room = float(np.nanmean(data, dtype=np.float64)), float(np.nanstd(data))
        if mean <= -room / 2 or (self.link == "logistic" and not -0.5 < mean < 1.5):
            raise restorer.InputError(
                f"gaussian: link={self.link} gives values "
                f"{'above 0' if self.link == 'exp' else 'from 0 to 1'}, "
                f"but these data average {mean:.3g}"
            )
        if self.link == "exp" and self.sigma and np.nanmax(data) > _WIDEST_RANGE * self.sigma:
            raise restorer.InputError(
                f"gaussian: link=exp cannot follow data up to {np.nanmax(data):.3g} to within "
                f"sigma={self.sigma:g}. Restore their logarithm instead."
            )
        return self

    @property
    def quadratic(self) -> bool:
        return self.link == "identity"


@restorer.hookimpl
def restorer_noises() -> list[type[restorer.Noise]]:
    return [Gaussian]
