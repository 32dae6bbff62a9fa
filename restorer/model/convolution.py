"""True convolution with a point spread function, by whichever method is faster."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Literal

import numpy as np

from .arrays import Array, Shape
from .errors import InputError
from .grid import Grid
from .linear import LinearMap
from .stencil import Layer, Stencil, Tap, taps

Boundary = Literal["open", "periodic"]

# Past this many multiplications a pixel, a pair of Fourier transforms is quicker.
_MOST_TAPS = 300
# A margin that enlarges the unknown more than this is halved, where the outer half of the PSF
# holds less than this share of its squares.
_MOST_GROWTH = 2.5
_HAZE = 0.05


def convolution(
    kernel: Array | Sequence[Array], grid: Grid, boundary: Boundary = "open"
) -> LinearMap:
    """Blur by `kernel` (or by a list, one for each channel), whose index n//2 is its centre.

    With an open boundary the scene goes on past the frame, so the unknown gains a margin.
    """
    given = [kernel] * grid.channels if isinstance(kernel, np.ndarray) else list(kernel)
    if len(given) != grid.channels:
        raise InputError(f"{len(given)} PSFs were given for {grid.channels} channels")
    kernels = [_with_axes(np.asarray(one, np.float64), grid.ndim) for one in given]
    if not all(one.any() for one in kernels):
        raise InputError("the PSF is zero everywhere")

    before, after = np.max([_extent(one) for one in kernels], axis=0)
    reach = tuple(np.maximum(before, after).tolist())
    periodic = boundary == "periodic"
    layers = _layers(kernels)
    if periodic and (layers is None or np.any(before + after > grid.shape)):
        return FourierConvolution(kernels, grid.shape, None, reach)
    if layers is None:
        return FourierConvolution(kernels, *_padded(kernels, grid.shape, before, after), reach)

    shape = grid.shape if periodic else tuple((before + after + grid.shape).tolist())
    frame = None if periodic else _frame(before, grid.shape)
    norm = max(float(np.abs(one).sum()) for one in kernels)
    return Stencil(shape, grid.channels, layers, frame=frame, periodic=periodic, norm=norm)


def _extent(kernel: Array) -> Array:
    """How far before and after a datum, on each axis, lie the voxels that it depends on."""
    used = [
        np.flatnonzero(np.moveaxis(kernel, axis, 0).reshape(n, -1).any(axis=1)) - n // 2
        for axis, n in enumerate(kernel.shape)
    ]
    return np.array([(max(places[-1], 0), max(-places[0], 0)) for places in used]).T


def _frame(before: Array, shape: Shape) -> list[slice]:
    return [slice(int(start), int(start) + n) for start, n in zip(before, shape, strict=True)]


def _padded(
    kernels: list[Array], shape: Shape, before: Array, after: Array
) -> tuple[Shape, list[slice]]:
    """The periodic grid that holds the frame and its margin, and the frame's place in it.

    A PSF as large as a stack would make that grid eight times the stack. Where its outer half is
    only a faint haze, opposite sides share one margin. No light wraps from the frame into itself.
    """
    from scipy.fft import next_fast_len

    margins = before + after
    if math.prod((margins + shape) / shape) > _MOST_GROWTH:
        for axis, reach in enumerate(np.maximum(before, after)):
            if all(_outer_power(kernel, axis, reach // 2) < _HAZE for kernel in kernels):
                margins[axis] = reach
    padded = np.array([next_fast_len(int(n), real=True) for n in margins + shape])
    starts = (padded - shape) * before // np.maximum(before + after, 1)
    return tuple(padded.tolist()), _frame(starts, shape)


def _outer_power(kernel: Array, axis: int, distance: int) -> float:
    """The share of the kernel's squares that lies further than this from its centre."""
    n = kernel.shape[axis]
    power = np.square(np.moveaxis(kernel, axis, 0)).reshape(n, -1).sum(axis=1)
    return float(power[np.abs(np.arange(n) - n // 2) > distance].sum() / power.sum())


def _with_axes(kernel: Array, ndim: int) -> Array:
    """A kernel with fewer axes than the data blurs each plane or row alone."""
    while kernel.ndim > ndim and 1 in kernel.shape:
        kernel = kernel.squeeze(kernel.shape.index(1))
    if kernel.ndim > ndim:
        raise InputError(f"the PSF has {kernel.ndim} axes, but the data have only {ndim}")
    return kernel.reshape((1,) * (ndim - kernel.ndim) + kernel.shape)


def _layers(kernels: list[Array]) -> list[Layer] | None:
    """One layer an axis where the kernels separate, one layer in all where they do not."""
    factors = [_factors(kernel) for kernel in kernels]
    if not all(factors):
        factors = [[kernel] for kernel in kernels]
    if max(sum(map(np.count_nonzero, chain)) for chain in factors) > _MOST_TAPS:
        return None
    return [
        [_convolving(factor, channel) for channel, factor in enumerate(stage)]
        for stage in zip(*factors, strict=True)
    ]


def _convolving(kernel: Array, source: int) -> list[Tap]:
    return [
        tap._replace(offset=tuple(-step for step in tap.offset)) for tap in taps(kernel, source)
    ]


def _factors(kernel: Array) -> list[Array]:
    """Kernels along single axes whose product is `kernel`, or none."""
    peak = np.unravel_index(np.abs(kernel).argmax(), kernel.shape)
    lines = [
        kernel[tuple(slice(None) if a == axis else slice(i, i + 1) for a, i in enumerate(peak))]
        / kernel[peak]
        for axis in range(kernel.ndim)
    ]
    lines[0] = lines[0] * kernel[peak]
    exact = np.allclose(reduce(np.multiply, lines), kernel, rtol=0, atol=1e-7 * abs(kernel[peak]))
    return lines if exact else []


class FourierConvolution(LinearMap):
    """Periodic convolution; with a frame, on a grid large enough that nothing wraps into it."""

    def __init__(
        self, kernels: list[Array], shape: Shape, frame: Sequence[slice] | None, reach: Shape
    ) -> None:
        from scipy import fft

        self._fft = fft
        nonnegative = all(kernel.min() >= 0 for kernel in kernels)
        super().__init__(shape, len(kernels), frame=frame, reach=reach, nonnegative=nonnegative)
        self._axes = tuple(range(1, len(shape) + 1))
        wrapped = np.zeros((len(kernels), *shape), np.float32)
        for channel, kernel in zip(wrapped, kernels, strict=True):
            places = [(np.arange(n) - n // 2) % m for n, m in zip(kernel.shape, shape, strict=True)]
            flat = np.ravel_multi_index(np.ix_(*places), shape).ravel()
            channel.flat = np.bincount(flat, kernel.ravel(), channel.size)
        self._response = fft.rfftn(wrapped, axes=self._axes)
        self._conjugate = self._response.conj()
        self.norm = float(np.abs(self._response).max()) * (1 + 1e-6)
        self.output_shape = self.framed(wrapped).shape
        sums = [float(kernel.sum()) for kernel in kernels]
        self.response_to_constant = min(sums), max(sums)

    # One axis at a time, so that lines outside the frame are never transformed.
    def forward(self, x: Array) -> Array:
        spectrum = self._fft.rfftn(x, axes=self._axes)
        spectrum *= self._response
        for axis in self._axes[:-1]:
            spectrum = self._fft.ifft(spectrum, axis=axis, overwrite_x=True)[self._within(axis)]
        result: Array = self._fft.irfft(spectrum, self.shape[-1])[..., self.frame[-1]]
        return result

    def adjoint(self, y: Array) -> Array:
        spectrum = self._fft.rfft(self._widened(y, self._axes[-1]))
        for axis in reversed(self._axes[:-1]):
            spectrum = self._fft.fft(self._widened(spectrum, axis), axis=axis, overwrite_x=True)
        spectrum *= self._conjugate
        if len(self._axes) > 1:
            spectrum = self._fft.ifftn(spectrum, axes=self._axes[:-1], overwrite_x=True)
        result: Array = self._fft.irfft(spectrum, self.shape[-1])
        return result

    def _within(self, axis: int) -> tuple[slice, ...]:
        return *[slice(None)] * axis, self.frame[axis - 1]

    def _widened(self, values: Array, axis: int) -> Array:
        shape = (*values.shape[:axis], self.shape[axis - 1], *values.shape[axis + 1 :])
        wide = np.zeros(shape, np.result_type(values, np.float32))
        wide[self._within(axis)] = values
        return wide
