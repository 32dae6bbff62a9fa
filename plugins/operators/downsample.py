"""X averages a fine picture over coarse pixels, one axis after another.

The coarse pixels tile the picture exactly. Where a kernel reaches past the frame, the scene goes
on, so the unknown gains a margin.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

import restorer

from .gaussian_blur import sampled_line

_MOST_UNKNOWNS = 1 << 30


@dataclass(frozen=True)
class Downsample(restorer.Operator):
    """Coarse pixels, from which a picture with more pixels is restored (super-resolution)."""

    name = "downsample"
    factor: Annotated[
        restorer.Numbers,
        restorer.Param(min=1.0, max=32.0, help="A whole number, or one an axis: 1x2x2."),
    ] = (2.0,)
    kernel: Annotated[
        Literal["box", "bicubic", "point"],
        restorer.Param(help="Box: a sensor or binning. Bicubic: resized. Point: every n-th value."),
    ] = "box"
    sigma: Annotated[
        float,
        restorer.Param(min=0.0, max=200.0, unit="px", help="A Gaussian blur, in fine pixels."),
    ] = 0.0
    trim: Annotated[
        restorer.Numbers,
        restorer.Param(min=0.0, unit="px", help="Fine pixels to leave off the end of each axis."),
    ] = (0.0,)

    @classmethod
    def examples(cls) -> "list[Downsample]":
        return [cls(), cls((3.0,), sigma=0.8)]

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        factors, trims = self._per_axis("factor", grid), self._per_axis("trim", grid)
        if any(trim >= factor for trim, factor in zip(trims, factors, strict=True)):
            raise restorer.InputError(f"{self.name}: trim must be less than the factor")
        if grid.size * math.prod(factors) > _MOST_UNKNOWNS:
            raise restorer.InputError(
                f"{self.name}: the result would have more than {_MOST_UNKNOWNS:,} values"
            )
        return _Coarsening([self._axis(factor) for factor in factors], trims, grid)

    def simulate(
        self, clean: restorer.Array, grid: restorer.Grid
    ) -> tuple[restorer.Array, restorer.Operator]:
        pairs = list(zip(grid.shape, self._per_axis("factor", grid), strict=True))
        trim = [-length % factor for length, factor in pairs]
        restoring = self.replace(trim=trim if any(trim) else 0)
        coarse = tuple(-(-length // factor) for length, factor in pairs)
        linear = restoring.bind(restorer.Grid(coarse, grid.channels))
        margins = [(p.start, n - p.stop) for p, n in zip(linear.frame, linear.shape, strict=True)]
        return linear.forward(np.pad(clean, [(0, 0), *margins], mode="edge")), restoring

    def _per_axis(self, field: str, grid: restorer.Grid) -> list[int]:
        numbers = getattr(self, field)
        if len(numbers) not in (1, grid.ndim) or not all(n.is_integer() for n in numbers):
            raise restorer.InputError(
                f"{self.name}: {field} must be one whole number, or one for each of "
                f"{grid.ndim} axes"
            )
        return [int(number) for number in np.broadcast_to(numbers, grid.ndim)]

    def _axis(self, factor: int) -> "_Axis":
        centre = 0.0 if self.kernel == "point" else (factor - 1) / 2
        if factor == 1:
            return _Axis(factor, centre, np.ones(1))
        if self.kernel == "bicubic":
            reach = np.arange(math.floor(centre - 2 * factor) + 1, centre + 2 * factor)
            weights = _cubic((reach - centre) / factor)
        else:
            weights = np.ones(factor if self.kernel == "box" else 1)
        return _Axis(factor, centre, np.convolve(weights / weights.sum(), sampled_line(self.sigma)))


def _cubic(distance: restorer.Array) -> restorer.Array:
    """Keys, "Cubic convolution interpolation for digital image processing", with a = −1/2."""
    d = np.minimum(np.abs(distance), 2)
    return np.asarray(np.where(d < 1, (1.5 * d - 2.5) * d**2 + 1, (1 - d) * (d - 2) ** 2 / 2))


@dataclass(frozen=True, eq=False)
class _Axis:
    """Its methods act on the first axis. `centre` is the first datum's, from the frame's start."""

    factor: int
    centre: float
    weights: restorer.Array

    @property
    def margin(self) -> int:
        return round((len(self.weights) - 1) / 2 - self.centre)

    def fine_length(self, coarse: int) -> int:
        return max(
            self.factor * (coarse - 1) + len(self.weights), self.margin + self.factor * coarse
        )

    def _taps(self, coarse: int) -> list[tuple[slice, float]]:
        span = self.factor * (coarse - 1) + 1
        return [(slice(k, k + span, self.factor), w) for k, w in enumerate(self.weights.tolist())]

    def coarsened(self, x: restorer.Array, coarse: int) -> restorer.Array:
        (first, weight), *others = self._taps(coarse)
        total = weight * x[first]
        for place, weight in others:
            total += weight * x[place]
        return total

    def spread(self, y: restorer.Array, coarse: int) -> restorer.Array:
        x = np.zeros_like(y, shape=(self.fine_length(coarse), *y.shape[1:]))
        for place, weight in self._taps(coarse):
            x[place] += weight * y
        return x

    def interpolated(self, y: restorer.Array, coarse: int) -> restorer.Array:
        places = (np.arange(self.fine_length(coarse)) - self.margin - self.centre) / self.factor
        x = np.zeros((len(places), *y.shape[1:]), y.dtype)
        for step in range(-1, 3):
            near = np.floor(places).astype(int) + step
            weights = _cubic(places - near).astype(y.dtype).reshape(-1, *[1] * (y.ndim - 1))
            x += weights * y.take(near, axis=0, mode="clip")
        return x

    @property
    def norm(self) -> float:
        """From the spectrum of XXᵀ, whose entries are the kernel's overlaps with its neighbours."""
        overlaps = np.correlate(self.weights, self.weights, "full")[len(self.weights) - 1 :]
        lags = overlaps[:: self.factor]
        waves = np.cos(np.outer(np.linspace(0, np.pi, 512), np.arange(len(lags))))
        return math.sqrt(np.max(2 * waves @ lags - lags[0])) * (1 + 1e-4)


class _Coarsening(restorer.LinearMap):
    def __init__(self, axes: list[_Axis], trims: list[int], data: restorer.Grid) -> None:
        self._axes = list(zip(axes, data.shape, strict=True))
        frame = [
            slice(axis.margin, axis.margin + axis.factor * length - trim)
            for (axis, length), trim in zip(self._axes, trims, strict=True)
        ]
        super().__init__(
            tuple(axis.fine_length(length) for axis, length in self._axes),
            data.channels,
            frame=frame,
            nonnegative=all(axis.weights.min() >= 0 for axis in axes),
        )
        self.zoom = tuple(axis.factor for axis in axes)
        self.data_reach = tuple(-(-axis.margin // axis.factor) + 1 for axis in axes)
        self.norm = math.prod(axis.norm for axis in axes)
        self.output_shape = (data.channels, *data.shape)
        self.response_to_constant = 1.0, 1.0

    def forward(self, x: restorer.Array) -> restorer.Array:
        return self._along_each(_Axis.coarsened, x, 1)

    def adjoint(self, y: restorer.Array) -> restorer.Array:
        return self._along_each(_Axis.spread, y, -1)

    def guess(self, data: restorer.Array) -> restorer.Array:
        return self._along_each(_Axis.interpolated, restorer.filled(data), -1)

    def _along_each(
        self,
        method: Callable[[_Axis, restorer.Array, int], restorer.Array],
        values: restorer.Array,
        direction: int,
    ) -> restorer.Array:
        """The last axis, whose strided values are slow, is taken while the array is smallest."""
        values = values.astype(np.result_type(values, np.float32), copy=False)
        for number, (axis, length) in list(enumerate(self._axes, 1))[::direction]:
            values = method(axis, values.swapaxes(0, number), length).swapaxes(0, number)
        return values


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [Downsample]
