"""X convolves with exp(−d²/2σ²), sampled at whole pixels out to 4σ and normalised."""

from dataclasses import dataclass
from functools import reduce
from typing import Annotated

import numpy as np

import restorer


@dataclass(frozen=True)
class GaussianBlur(restorer.Operator):
    """A Gaussian blur: slight defocus, seeing, or an instrument's line shape."""

    name = "gaussian-blur"
    sigma: Annotated[
        restorer.Numbers,
        restorer.Param(min=0.0, max=200.0, unit="px", help="One width, or one an axis: 2x1x1."),
    ]
    boundary: Annotated[
        restorer.Boundary, restorer.Param(help="Open: the scene goes on past the frame.")
    ] = "open"

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        if len(self.sigma) not in (1, grid.ndim):
            raise restorer.InputError(
                f"{self.name}: sigma has {len(self.sigma)} widths, for {grid.ndim} axes"
            )
        lines = [_line(width) for width in np.broadcast_to(self.sigma, grid.ndim)]
        return restorer.convolution(reduce(np.multiply.outer, lines), grid, self.boundary)


def _line(sigma: float) -> restorer.Array:
    radius = int(4 * sigma + 0.5)
    line = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2) if radius else np.ones(1)
    return np.asarray(line / line.sum())


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [GaussianBlur]
