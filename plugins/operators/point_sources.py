"""X convolves with the mean image of the stars or beads in the data, or in another image."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

import restorer

from ._blur import Boundary
from ._preparing import resampled, trimmed
from ._stars import measured_psf
from .psf import channels_of, loaded, scale_factors


@dataclass(frozen=True)
class PointSources(restorer.Operator):
    """A blur that is measured from stars or beads."""

    name = "point-sources"
    file: Annotated[
        restorer.Source | None,
        restorer.Param(help="An image of stars or beads. Without one, the data themselves."),
    ] = None
    radius: Annotated[
        restorer.Numbers | None,
        restorer.Param(min=1.0, max=256.0, unit="px", help="Of the PSF: one, or one an axis."),
    ] = None
    boundary: Boundary = "open"
    measured: Annotated[
        restorer.Source | None, restorer.Param(help="The PSF that was found, channels last.")
    ] = None
    count: Annotated[int | None, restorer.Param(min=1, help="How many sources were used.")] = None

    @classmethod
    def examples(cls) -> "list[PointSources]":
        return [cls(measured=np.random.default_rng(0).dirichlet(np.ones(15)).reshape(3, 5, 1))]

    def fitted(self, data: restorer.Array, grid: restorer.Grid) -> Self:
        return self._measuring(list(data), grid)

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        measured = self._measuring([], grid).measured
        assert measured is not None
        kernels = np.moveaxis(np.asarray(loaded(measured).data), -1, 0)
        return restorer.convolution(list(kernels), grid, self.boundary)

    def remarks(self, grid: restorer.Grid) -> list[str]:
        return [f"The PSF was measured from {self.count} stars or beads."] if self.count else []

    def _measuring(self, images: list[restorer.Array], grid: restorer.Grid) -> Self:
        if self.measured is not None:
            return self
        label, factors = "the data", [1.0]
        if self.file is not None:
            scan = loaded(self.file)
            label = scan.path.name if scan.path else "the image"
            images = channels_of(scan, grid, label)
            factors, _ = scale_factors(scan, grid, images[0].ndim, None, label)
        if not images:
            raise restorer.InputError(f"{self.name} needs a file of stars or beads here")
        ndim = images[0].ndim
        if self.radius is not None and len(self.radius) not in (1, ndim):
            raise restorer.InputError(
                f"{self.name}: radius has {len(self.radius)} numbers, for {ndim} axes"
            )
        reach = tuple(map(round, np.broadcast_to(self.radius, ndim))) if self.radius else None
        kernels, counts = [], []
        for image in images:
            kernel, count = measured_psf(image, reach, label)
            # All channels share one array.
            reach = tuple(n // 2 for n in kernel.shape)
            kernels.append(trimmed(resampled(kernel, factors)))
            counts.append(count)
        return self.replace(measured=np.stack(kernels, -1).astype(np.float32), count=min(counts))


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [PointSources]
