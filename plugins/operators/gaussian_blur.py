"""X convolves with exp(−d²/2σ²), sampled at whole pixels out to 4σ and normalised."""

from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Self

import numpy as np

import restorer

from ._blur import Boundary
from ._blur_width import blur_width


@dataclass(frozen=True)
class GaussianBlur(restorer.Operator):
    """A Gaussian blur: slight defocus, seeing, or an instrument's line shape."""

    name = "gaussian-blur"
    sigma: Annotated[
        restorer.Numbers | None,
        restorer.Param(
            min=0.0, max=200.0, unit="px", help="One width, or one an axis: 2x1x1. From the image."
        ),
    ] = None
    boundary: Boundary = "open"

    @classmethod
    def examples(cls) -> "list[GaussianBlur]":
        return [cls((1.1,)), cls((0.6, 1.5), "periodic")]

    def fitted(self, data: restorer.Array, grid: restorer.Grid) -> Self:
        if self.sigma is not None:
            return self
        if grid.ndim == 3:
            raise restorer.InputError(
                f"{self.name}: a stack does not show its own blur along Z. Give sigma, as in "
                "sigma=2x1x1, or measure the PSF from beads with point-sources."
            )
        image = restorer.filled(np.real(data)).mean(axis=0)
        return self.replace(sigma=(round(blur_width(image), 3),))

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        if self.sigma is None:
            raise restorer.InputError(f"{self.name} needs sigma here, as in {self.name}:sigma=1.5")
        if len(self.sigma) not in (1, grid.ndim):
            raise restorer.InputError(
                f"{self.name}: sigma has {len(self.sigma)} widths, for {grid.ndim} axes"
            )
        lines = [sampled_line(width) for width in np.broadcast_to(self.sigma, grid.ndim)]
        return restorer.convolution(reduce(np.multiply.outer, lines), grid, self.boundary)


def sampled_line(sigma: float) -> restorer.Array:
    radius = int(4 * sigma + 0.5)
    line = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2) if radius else np.ones(1)
    return np.asarray(line / line.sum())


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [GaussianBlur]
