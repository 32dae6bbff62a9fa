"""X convolves with a measured point spread function."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

import restorer


@dataclass(frozen=True)
class Psf(restorer.Operator):
    """A blur whose point spread function is in a file."""

    name = "psf"
    file: Annotated[restorer.Source, restorer.Param(help="The PSF. Index n//2 is its centre.")]
    boundary: Annotated[
        restorer.Boundary, restorer.Param(help="Open: the scene goes on past the frame.")
    ] = "open"

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        scan = restorer.load(self.file)
        kernel = np.asarray(scan.data, np.float64)
        if scan.axes.endswith("C"):
            kernel = kernel.mean(axis=-1)
        if not kernel.sum() > 0:
            raise restorer.InputError(f"{scan.path or 'the PSF'} must have a finite, positive sum")
        return restorer.convolution(kernel / kernel.sum(), grid, self.boundary)


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [Psf]
