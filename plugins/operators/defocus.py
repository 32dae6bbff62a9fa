"""X convolves with a disc. Each pixel gets the share of its area that the disc covers."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

import restorer

from ._blur import Boundary, binned, by_channel, distances


@dataclass(frozen=True)
class Defocus(restorer.Operator):
    """A lens well out of focus, which turns points into discs."""

    name = "defocus"
    radius: Annotated[
        restorer.Numbers,
        restorer.Param(above=0.0, max=500.0, unit="px", help="One, or one a channel: 4x4.5x5."),
    ]
    boundary: Boundary = "open"

    @classmethod
    def examples(cls) -> "list[Defocus]":
        return [cls((2.3,)), cls((1.2,), "periodic")]

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        radii = by_channel(self.radius, grid, f"{self.name}: radius")
        return restorer.convolution([_disc(radius, grid) for radius in radii], grid, self.boundary)


def _disc(radius: float, grid: restorer.Grid) -> restorer.Array:
    samples = int(np.clip(200 / radius, 1, 25)) | 1
    inside = (radius - distances(math.ceil(radius), grid, samples)) * samples
    return binned(np.clip(inside + 0.5, 0, 1), samples)


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [Defocus]
