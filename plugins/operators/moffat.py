"""X convolves with (1 + d²/α²)^−β, sampled at whole pixels and normalised.

From Moffat, "A theoretical investigation of focal stellar images in the photographic emulsion".
"""

import math
from dataclasses import dataclass
from typing import Annotated

import restorer

from ._blur import Boundary, binned, by_channel, distances

# The wings are cut where they hold this share of the light, or at so many widths if that is nearer.
_LOST = 1e-3
_MOST_WIDTHS = 10


@dataclass(frozen=True)
class Moffat(restorer.Operator):
    """A star seen through the air: a round core with wide wings."""

    name = "moffat"
    fwhm: Annotated[
        restorer.Numbers,
        restorer.Param(
            min=0.1, max=100.0, unit="px", help="A star's width at half height, or one a channel."
        ),
    ]
    beta: Annotated[
        float, restorer.Param(above=1.0, max=100.0, help="The lower, the stronger the wings.")
    ] = 2.5
    boundary: Boundary = "open"

    @classmethod
    def examples(cls) -> "list[Moffat]":
        return [cls((1.5,), 4.0)]

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        widths = by_channel(self.fwhm, grid, f"{self.name}: fwhm")
        return restorer.convolution([self._kernel(w, grid) for w in widths], grid, self.boundary)

    def _kernel(self, fwhm: float, grid: restorer.Grid) -> restorer.Array:
        alpha = fwhm / (2 * math.sqrt(2 ** (1 / self.beta) - 1))
        wings = alpha * math.sqrt(_LOST ** (-1 / max(self.beta - 1, 0.1)) - 1)
        reach = math.ceil(min(wings, _MOST_WIDTHS * fwhm))
        return binned((1 + (distances(reach, grid) / alpha) ** 2) ** -self.beta, 1)


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [Moffat]
