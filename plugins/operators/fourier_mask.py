"""X keeps some of the discrete Fourier coefficients of a real picture."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np

import restorer

from .mask import Mask

Layout = Literal["plain", "shifted", "centred"]
_LAYOUTS = {
    "plain": "fftn(x): zero frequency comes first",
    "shifted": "fftshift(fftn(x)): zero frequency is in the middle",
    "centred": "fftshift(fftn(ifftshift(x))): zero frequency and the origin are in the middle",
}
# A jump this many times the power of its neighbours is where a picture's opposite edges meet.
_SEAM = 2.0
_FEWEST_PAIRS = 200


@dataclass(frozen=True)
class FourierMask(restorer.Operator):
    """Part of a real picture's Fourier transform, as in MRI or radio interferometry.

    The data are complex: an array of the mask's shape, or a list of the observed values.
    """

    name = "fourier-mask"
    file: Annotated[
        restorer.Source, restorer.Param(help="Non-zero at measured frequencies; laid out as data.")
    ]
    layout: Annotated[
        Layout | None,
        restorer.Param(help="Plain is fftn(x), shifted adds fftshift, centred shifts x as well."),
    ] = None
    norm: Annotated[
        Literal["ortho", "backward", "forward"],
        restorer.Param(help="As in NumPy: the sums are divided by √size, by 1, or by size."),
    ] = "ortho"

    @classmethod
    def examples(cls) -> "list[FourierMask]":
        random = np.random.default_rng(0)
        return [cls(random.random(37) < 0.6), cls(random.random((12, 15)) < 0.6, "centred")]

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        listed = self._kept if self._is_list(grid) else None
        shape = grid.shape if listed is None else listed.shape
        return _Fourier(shape, grid.channels, self._axes, self.layout or "plain", self.norm, listed)

    def observed(self, grid: restorer.Grid) -> restorer.Array | None:
        return None if self._is_list(grid) else Mask(self.file).observed(grid)

    def fitted(self, data: restorer.Array, grid: restorer.Grid) -> Self:
        if not np.iscomplexobj(data):
            raise restorer.InputError(f"{self.name} needs complex data, but these are real")
        if self.layout is not None:
            return self
        if self._is_list(grid):
            data = _spread(data, self._kept, np.nan)
        if not _strongest_in_the_middle(np.nan_to_num(np.abs(data)), self._axes):
            return self.replace(layout="plain")
        shifted = _Fourier(data.shape[1:], len(data), self._axes, "shifted", "ortho")
        picture = shifted.adjoint(np.nan_to_num(data / np.nanmax(np.abs(data))))
        return self.replace(layout="centred" if _inside_out(picture, self._axes) else "shifted")

    def simulate(
        self, clean: restorer.Array, grid: restorer.Grid
    ) -> tuple[restorer.Array, restorer.Operator]:
        observed = Mask(self.file).observed(grid)
        middle = _strongest_in_the_middle(observed, self._axes)
        restoring = self.replace(layout=self.layout or ("centred" if middle else "plain"))
        return np.where(observed, restoring.bind(grid).forward(clean), np.nan), restoring

    def remarks(self, grid: restorer.Grid) -> list[str]:
        layout = self.layout or "plain"
        remarks = [f"The data were read as {_LAYOUTS[layout]}, with norm={self.norm}."]
        zero = tuple(0 if layout == "plain" else length // 2 for length in self._kept.shape)
        if not self._kept[zero]:
            remarks.append("Zero frequency was not measured, so the data do not fix the mean.")
        return remarks

    @cached_property
    def _kept(self) -> restorer.Array:
        scan = restorer.load(self.file)
        kept = np.nan_to_num(scan.data) != 0
        return np.asarray(kept.any(axis=-1) if scan.axes.endswith("C") else kept)

    @property
    def _axes(self) -> tuple[int, ...]:
        """A plane's mask on a stack means that each plane was transformed alone."""
        return tuple(range(-self._kept.ndim, 0))

    def _is_list(self, grid: restorer.Grid) -> bool:
        return grid.shape != self._kept.shape and grid.shape == (int(self._kept.sum()),)


def _spread(values: restorer.Array, kept: restorer.Array, blank: float) -> restorer.Array:
    whole = np.full((len(values), *kept.shape), blank, values.dtype)
    whole[:, kept] = values
    return whole


def _outwards(strength: restorer.Array, axes: tuple[int, ...]) -> float:
    """Positive where most of it lies at the ends of the axes, negative where in their middle."""
    total = 0.0
    for axis in axes:
        profile = np.moveaxis(strength, axis, 0).reshape(strength.shape[axis], -1).sum(1, float)
        total += float(profile @ np.cos(2 * np.pi * np.arange(len(profile)) / len(profile)))
    return total


def _strongest_in_the_middle(strength: restorer.Array, axes: tuple[int, ...]) -> bool:
    """By more than chance, since a flat spectrum or an even mask says nothing."""
    scale = float(np.median(strength[strength > 0]))
    chance = scale * math.sqrt(len(axes) * np.count_nonzero(strength))
    return _outwards(strength, axes) < -3 * chance


def _inside_out(picture: restorer.Array, axes: tuple[int, ...]) -> bool:
    """Whether its edges meet in the middle or, where there is no seam, its subject is cut up."""
    seams = np.zeros(2)
    for axis in axes:
        length = picture.shape[axis]
        steps = np.moveaxis(picture - np.roll(picture, 1, axis), axis, 0)
        power = np.square(steps, dtype=float).reshape(length, -1).mean(axis=1)
        for side, cut in enumerate((0, (length + 1) // 2)):
            beside = power.take(cut + np.array([-4, -3, -2, 2, 3, 4]), mode="wrap").mean()
            seams[side] += power[cut] / (beside or 1.0) / len(axes)
    if seams.max() > _SEAM:
        return bool(seams[1] > seams[0])
    return _outwards(np.square(picture, dtype=float), axes) > 0


class _Fourier(restorer.LinearMap):
    def __init__(
        self,
        shape: tuple[int, ...],
        channels: int,
        axes: tuple[int, ...],
        layout: Layout,
        norm: str,
        listed: restorer.Array | None = None,
    ) -> None:
        from scipy import fft

        super().__init__(shape, channels)
        self._fft, self._axes, self._layout, self._listed = fft, axes, layout, listed
        size = math.prod(shape[axis] for axis in axes)
        self.norm = float(size ** {"ortho": 0, "backward": 0.5, "forward": -0.5}[norm])
        self._norm = norm
        self._adjoint_norm = {"ortho": "ortho", "backward": "forward", "forward": "backward"}[norm]

    def forward(self, x: restorer.Array) -> restorer.Array:
        if self._layout == "centred":
            x = self._fft.ifftshift(x, self._axes)
        spectrum: restorer.Array = self._fft.fftn(x, axes=self._axes, norm=self._norm)
        if self._layout != "plain":
            spectrum = self._fft.fftshift(spectrum, self._axes)
        return spectrum if self._listed is None else spectrum[:, self._listed]

    def adjoint(self, y: restorer.Array) -> restorer.Array:
        if self._listed is not None:
            y = _spread(y, self._listed, 0.0)
        if self._layout != "plain":
            y = self._fft.ifftshift(y, self._axes)
        x: restorer.Array = self._fft.ifftn(y, axes=self._axes, norm=self._adjoint_norm).real
        return self._fft.fftshift(x, self._axes) if self._layout == "centred" else x

    def noise_level(self, data: restorer.Array) -> float | None:
        """A real picture's coefficients at ±k are conjugate, so they differ only by noise."""
        if self._listed is not None:
            data = _spread(data, self._listed, np.nan)
        if self._layout != "plain":
            data = self._fft.ifftshift(data, self._axes)
        opposite = np.roll(np.flip(data, self._axes), 1, self._axes)
        gaps = np.abs(data - opposite.conj())
        gaps = gaps[~np.isnan(gaps)]
        if gaps.size < _FEWEST_PAIRS:
            return None
        # The gaps follow Rayleigh's law with the scale σ√2.
        level = float(np.median(gaps)) / (2 * math.sqrt(math.log(2)))
        # Noise that was added to the picture is itself symmetric, and does not show.
        return level if level > 1e-4 * np.nanmedian(np.abs(data)) else None


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [FourierMask]
