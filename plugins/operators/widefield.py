"""X convolves with a widefield microscope's PSF, by scalar diffraction at a high aperture.

The amplitude is ∫ √cos θ · J₀(k n r sin θ) · exp(i k·path(θ, z)) · sin θ dθ. Where the sample's
index is not the immersion's, the path is that of Gibson and Lanni, "Experimental test of an
analytical model of aberration in an oil-immersion objective lens used in three-dimensional light
microscopy".
"""

import dataclasses
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Self

import numpy as np

import restorer

from ._blur import WAVELENGTH, Boundary, by_channel

# Sideways, the PSF goes this many resolutions (λ/2NA) past its cone of light.
_RINGS = 12
# The widest half-angle of that cone that is kept, as a slope. Steeper rays are faint.
_STEEPEST = 1.5
# A pixel that is more resolutions wide than this, or fewer than its inverse, is in the wrong unit.
_ABSURD = 50
# Every plane holds as much light as the one in focus, so the PSF has to be ended. It is this many
# times as deep as the stack, and fades out, since a sudden end would leave a seam.
_DEPTHS = 1.5
_MOST_VOXELS = 2**28


@dataclass(frozen=True)
class Widefield(restorer.Operator):
    """A widefield fluorescence microscope, from its optical figures."""

    name = "widefield"
    na: Annotated[float, restorer.Param(min=0.01, max=1.7, help="The numerical aperture.")]
    wavelength: Annotated[restorer.Numbers, WAVELENGTH]
    index: Annotated[
        float,
        restorer.Param(min=1.0, max=2.0, help="Of the immersion: air 1, water 1.33, oil 1.515."),
    ] = 1.515
    voxel: Annotated[
        restorer.Numbers | None,
        restorer.Param(above=0.0, unit="µm", help="Z, Y and X: 0.3x0.13x0.13. From the file."),
    ] = None
    sample_index: Annotated[
        float | None, restorer.Param(min=1.0, max=2.0, help="Where it is not the immersion's.")
    ] = None
    depth: Annotated[
        float,
        restorer.Param(
            min=0.0, max=500.0, unit="µm", help="Of the subject, if later planes lie deeper."
        ),
    ] = 0.0
    size: Annotated[
        restorer.Numbers | None,
        restorer.Param(min=1.0, unit="px", help="Of the PSF along each axis. From the stack's."),
    ] = None
    boundary: Boundary = "open"

    @classmethod
    def examples(cls) -> "list[Widefield]":
        return [cls(1.4, (520.0,), voxel=(0.3, 0.1, 0.1), size=(5.0, 7.0, 7.0))]

    def located(self, grid: restorer.Grid) -> restorer.Grid:
        return dataclasses.replace(grid, spacing=self._voxel(grid), spacing_unit="µm")

    def fitted(self, data: restorer.Array, grid: restorer.Grid) -> Self:
        # Fixed now, so that crops and tiles are blurred as the whole is.
        return self.replace(size=self._size(grid))

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        optics = self.na, self.index, self.sample_index or self.index, self.depth
        kernels = [
            _kernel(*optics, wavelength, self._voxel(grid), self._size(grid))
            for wavelength in self._microns(grid)
        ]
        return restorer.convolution(kernels, grid, self.boundary)

    def remarks(self, grid: restorer.Grid) -> list[str]:
        voxel = " × ".join(f"{side:.4g}" for side in self._voxel(grid))
        return [] if self.voxel else [f"The PSF was computed for the file's voxels of {voxel} µm."]

    def _microns(self, grid: restorer.Grid) -> list[float]:
        return [w / 1000 for w in by_channel(self.wavelength, grid, f"{self.name}: wavelength")]

    def _voxel(self, grid: restorer.Grid) -> tuple[float, ...]:
        if grid.ndim == 1:
            raise restorer.InputError(f"{self.name} needs a picture or a stack, not a signal")
        if self.na >= self.index:
            raise restorer.InputError(
                f"{self.name}: na ({self.na:g}) must be below index ({self.index:g})"
            )
        voxel = self.voxel or (grid.spacing if grid.spacing_unit == "µm" else None)
        example = "voxel=0.3x0.13x0.13 (Z, Y, X)" if grid.ndim == 3 else "voxel=0.13"
        if voxel is not None and len(voxel) == grid.ndim - 1:
            voxel = (*voxel, voxel[-1])
        if voxel is None or len(voxel) not in (grid.ndim, 3):
            raise restorer.InputError(
                f"{self.name} needs the voxel's sides in µm, from the file or as in {example}"
            )
        widths = voxel[-1] * 2 * self.na / self._microns(grid)[0]
        if not 1 / _ABSURD < widths < _ABSURD:
            raise restorer.InputError(
                f"{self.name}: a pixel of {voxel[-1]:g} µm is {widths:.3g} times the resolution. "
                f"Give the wavelength in nm, and the sides in µm as in {example}."
            )
        return voxel[-grid.ndim :]

    def _size(self, grid: restorer.Grid) -> tuple[int, ...]:
        if self.size is not None:
            if len(self.size) != grid.ndim or math.prod(self.size) > _MOST_VOXELS:
                raise restorer.InputError(
                    f"{self.name}: size needs {grid.ndim} sides, and at most {_MOST_VOXELS} voxels"
                )
            return tuple(int(side) | 1 for side in self.size)
        voxel = self._voxel(grid)
        planes = [round(_DEPTHS * length) for length in grid.shape[:-2]]
        height = grid.shape[0] // 2 * voxel[0] if planes else 0.0
        slope = min(math.tan(math.asin(self.na / self.index)), _STEEPEST)
        radius = height * slope + _RINGS * max(self._microns(grid)) / (2 * self.na)
        across = [
            min(2 * math.ceil(radius / side), length)
            for side, length in zip(voxel[-2:], grid.shape[-2:], strict=True)
        ]
        return tuple(side | 1 for side in (*planes, *across))


@lru_cache(maxsize=4)
def _kernel(
    na: float,
    index: float,
    sample_index: float,
    depth: float,
    wavelength: float,
    voxel: tuple[float, ...],
    size: tuple[int, ...],
) -> restorer.Array:
    from scipy.special import j0

    k, aperture = 2 * math.pi / wavelength, min(na, sample_index)
    heights = (np.arange(size[0]) - size[0] // 2) * voxel[0] if len(size) == 3 else np.zeros(1)
    step = wavelength / (32 * aperture)
    furthest = math.hypot(size[-1] * voxel[-1], size[-2] * voxel[-2]) / 2
    radii = np.arange(math.ceil(furthest / step) + 2) * step

    # Several rays for each turn that the phase makes across the pupil.
    rays = 200 + int(2 * k * index * (furthest + heights[-1] + depth))
    angles = (np.arange(rays) + 0.5) / rays * math.asin(aperture / index)
    sideways, onward = index * np.sin(angles), index * np.cos(angles)
    bessel = j0(k * np.outer(sideways, radii))
    aberration = depth * np.sqrt(sample_index**2 - sideways**2)

    def pupil(z: restorer.Array) -> restorer.Array:
        path = aberration - np.outer(z, onward)
        return np.asarray(np.sqrt(onward) * sideways * np.exp(1j * k * path))

    # The centre is the plane of best focus, so that the restored stack does not move.
    trials = depth * np.linspace(0.4, 2.5, 1 + int(40 * depth * aperture / wavelength) // 4)
    focus = trials[np.abs(pupil(trials).sum(axis=1)).argmax()]
    field = pupil(focus + heights)
    profiles = (field.real @ bessel) ** 2 + (field.imag @ bessel) ** 2

    # One quadrant, at several points in each pixel.
    samples = min(math.ceil(voxel[-1] / (2 * step)), 33) | 1
    y, x = (
        ((np.arange((n // 2 + 1) * samples) + 0.5) / samples - 0.5) * side
        for n, side in zip(size[-2:], voxel[-2:], strict=True)
    )
    distance = np.hypot(y[:, None], x)
    blocks = (len(y) // samples, samples, -1, samples)
    quadrant = np.array(
        [np.interp(distance, radii, line).reshape(blocks).sum(axis=(1, 3)) for line in profiles]
    )
    fading = np.clip(1.5 * (1 - np.abs(heights) / (heights[-1] + voxel[0])), 0, 1)
    quadrant *= np.sin(np.pi / 2 * fading)[:, None, None] ** 2
    kernel = np.pad(quadrant, [(0, 0), *((n // 2, 0) for n in size[-2:])], mode="reflect")
    return np.asarray(kernel.reshape(size) / kernel.sum())


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [Widefield]
