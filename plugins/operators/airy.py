"""X convolves with the diffraction pattern of a round aperture, integrated over each pixel."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

import restorer

from ._blur import WAVELENGTH, Boundary, binned, by_channel, distances

_FIRST_ZERO = 3.8317059702
# In radii of the first dark ring. Less than 2% of the light lies further out.
_REACH = 10
_LARGEST_RADIUS = 100.0
_ARCSECONDS = 180 * 3600 / math.pi


@dataclass(frozen=True)
class Airy(restorer.Operator):
    """A perfect lens or telescope in focus, limited only by diffraction.

    Give `radius`; or `wavelength` with a microscope's `na` or a telescope's `aperture`.
    """

    name = "airy"
    radius: Annotated[
        restorer.Numbers | None,
        restorer.Param(
            min=0.1,
            max=_LARGEST_RADIUS,
            unit="px",
            help="Of the first dark ring, or one a channel.",
        ),
    ] = None
    wavelength: Annotated[restorer.Numbers | None, WAVELENGTH] = None
    na: Annotated[
        float | None, restorer.Param(above=0.0, max=1.7, help="A lens's numerical aperture.")
    ] = None
    aperture: Annotated[
        float | None, restorer.Param(above=0.0, unit="m", help="A telescope's diameter.")
    ] = None
    obstruction: Annotated[
        float, restorer.Param(min=0.0, max=0.9, help="The share of the diameter that is blocked.")
    ] = 0.0
    pixel: Annotated[
        float | None,
        restorer.Param(above=0.0, help="In µm with na, in arcsec with aperture. From the file."),
    ] = None
    boundary: Boundary = "open"

    @classmethod
    def examples(cls) -> "list[Airy]":
        return [cls(radius=(1.2,), obstruction=0.3)]

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        kernels = [self._kernel(radius, grid) for radius in self._radii(grid)]
        return restorer.convolution(kernels, grid, self.boundary)

    def _radii(self, grid: restorer.Grid) -> list[float]:
        given = [value is not None for value in (self.radius, self.na, self.aperture)]
        if sum(given) != 1 or (self.radius is None) == (self.wavelength is None):
            raise restorer.InputError(
                f"{self.name} needs either radius, or wavelength with one of na and aperture"
            )
        if self.radius is not None:
            return by_channel(self.radius, grid, f"{self.name}: radius")
        if self.na is not None:
            unit, ring = "µm", 1e-3 / (2 * self.na)
        else:
            unit, ring = "arcsec", 1e-9 * _ARCSECONDS / (self.aperture or 1.0)
        pixel = self.pixel or (grid.spacing and grid.spacing_unit == unit and grid.spacing[-1])
        if not pixel:
            raise restorer.InputError(
                f"{self.name}: the data give no pixel size in {unit}; add pixel=..."
            )
        wavelengths = by_channel(self.wavelength or (), grid, f"{self.name}: wavelength")
        radii = [_FIRST_ZERO / math.pi * ring * wavelength / pixel for wavelength in wavelengths]
        if not all(0.1 <= radius <= _LARGEST_RADIUS for radius in radii):
            raise restorer.InputError(
                f"{self.name}: these figures put the first dark ring at {radii[0]:.3g} px. Check "
                f"that the wavelength is in nm and that a pixel is {pixel:g} {unit}."
            )
        return radii

    def _kernel(self, radius: float, grid: restorer.Grid) -> restorer.Array:
        from scipy.special import j1

        samples = math.ceil(16 / radius) | 1
        v = _FIRST_ZERO / radius * distances(math.ceil(_REACH * radius), grid, samples) + 1e-9
        amplitude = (j1(v) - self.obstruction * j1(self.obstruction * v)) / v
        return binned(np.square(amplitude), samples)


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [Airy]
