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
_MOST_TAPS = 600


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

    offsets = np.concatenate([np.array(one.shape) // 2 - np.argwhere(one) for one in kernels])
    before, after = np.maximum(-offsets.min(axis=0), 0), np.maximum(offsets.max(axis=0), 0)
    reach = tuple(np.maximum(before, after).tolist())
    periodic = boundary == "periodic"
    if periodic:
        shape, frame = grid.shape, None
    else:
        shape = tuple((before + after + grid.shape).tolist())
        frame = [slice(int(b), int(b) + n) for b, n in zip(before, grid.shape, strict=True)]

    layers = _layers(kernels)
    if layers is None or (periodic and np.any(before + after > grid.shape)):
        return FourierConvolution(kernels, shape, frame, reach)
    norm = max(float(np.abs(one).sum()) for one in kernels)
    return Stencil(shape, grid.channels, layers, frame=frame, periodic=periodic, norm=norm)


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
        if frame is not None:
            shape = tuple(fft.next_fast_len(length, real=True) for length in shape)
        nonnegative = all(kernel.min() >= 0 for kernel in kernels)
        super().__init__(shape, len(kernels), frame=frame, reach=reach, nonnegative=nonnegative)
        self._axes = tuple(range(1, len(shape) + 1))
        wrapped = np.zeros((len(kernels), *shape), np.float32)
        for channel, kernel in zip(wrapped, kernels, strict=True):
            places = [(np.arange(n) - n // 2) % m for n, m in zip(kernel.shape, shape, strict=True)]
            np.add.at(channel, np.ix_(*places), kernel)
        self._response = fft.rfftn(wrapped, axes=self._axes)
        self._conjugate = self._response.conj()
        self.norm = float(np.abs(self._response).max()) * (1 + 1e-6)
        self.output_shape = self.framed(wrapped).shape
        sums = [math.fsum(kernel.flat) for kernel in kernels]
        self.response_to_constant = min(sums), max(sums)

    def forward(self, x: Array) -> Array:
        return self.framed(self._filtered(x, self._response))

    def adjoint(self, y: Array) -> Array:
        padded = np.zeros((self.channels, *self.shape), np.result_type(y, np.float32))
        self.framed(padded)[...] = y
        return self._filtered(padded, self._conjugate)

    def _filtered(self, x: Array, response: Array) -> Array:
        spectrum = self._fft.rfftn(x, axes=self._axes)
        spectrum *= response
        result: Array = self._fft.irfftn(spectrum, self.shape, axes=self._axes, overwrite_x=True)
        return result
