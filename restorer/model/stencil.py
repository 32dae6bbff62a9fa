"""Local linear maps, described as data. The engine runs these fused, and derives their adjoints."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from .arrays import Array, Shape
from .linear import LinearMap


class Tap(NamedTuple):
    """One term of a component: `weight` times component `source` of the layer below, at
    `offset` from the site."""

    source: int
    offset: Shape
    weight: float


Component = Sequence[Tap]
Layer = Sequence[Component]
# The first site and the one past the last, on each axis.
Box = tuple[tuple[int, int], ...]


class Stencil(LinearMap):
    """Layers of components, each a weighted sum of shifted components of the layer below.

    The first layer reads the channels. A component is zero at sites where it would depend on
    something past the edge, unless the stencil is `periodic`. The output is cut to `frame`.
    """

    def __init__(
        self,
        shape: Shape,
        channels: int,
        layers: Sequence[Layer],
        *,
        frame: Sequence[slice] | None = None,
        periodic: bool = False,
        norm: float | None = None,
    ) -> None:
        self.layers = layers
        self.periodic = periodic
        # For each output component and axis, the lowest and highest offset that it depends on.
        self.extents = _extents(layers, channels, len(shape))
        super().__init__(
            shape,
            channels,
            frame=frame,
            reach=tuple(int(n) for n in np.abs(self.extents).max(axis=(0, 2))),
            nonnegative=all(tap.weight >= 0 for layer in layers for c in layer for tap in c),
        )
        if norm is not None:
            self.norm = norm

    @classmethod
    def identity(cls, shape: Shape, channels: int) -> "Stencil":
        here = (0,) * len(shape)
        return cls(shape, channels, [[[Tap(c, here, 1.0)] for c in range(channels)]], norm=1.0)

    @cached_property
    def boxes(self) -> list[Box]:
        """Where each output component is not forced to zero."""
        extents = self.extents * (not self.periodic)
        return [
            tuple(
                (int(-low), int(max(length - high, -low)))
                for (low, high), length in zip(extent, self.shape, strict=True)
            )
            for extent in extents
        ]

    @cached_property
    def output_shape(self) -> Shape:
        return (len(self.layers[-1]), *(part.stop - part.start for part in self.frame))

    def forward(self, x: Array) -> Array:
        for layer in self.layers:
            below, x = x, np.zeros((len(layer), *self.shape), np.result_type(x, np.float32))
            for output, component in zip(x, layer, strict=True):
                for source, offset, weight in component:
                    for here, there in self._overlaps(offset):
                        output[here] += weight * below[source][there]
        return self.framed(self._zeroed_past_edges(x))

    def adjoint(self, y: Array) -> Array:
        x = np.zeros((len(y), *self.shape), np.result_type(y, np.float32))
        self.framed(x)[...] = y
        x = self._zeroed_past_edges(x)
        widths = [self.channels, *map(len, self.layers[:-1])]
        for layer, width in zip(reversed(self.layers), reversed(widths), strict=True):
            above, x = x, np.zeros((width, *self.shape), x.dtype)
            for output, component in zip(above, layer, strict=True):
                for source, offset, weight in component:
                    for here, there in self._overlaps(offset):
                        x[source][there] += weight * output[here]
        return x

    def gram(self) -> "Stencil | None":
        """The map followed by its adjoint, where that is a stencil with half as many layers.

        It is for periodic filters along single axes, which commute.
        """
        if not self.periodic or self.output_shape != (self.channels, *self.shape):
            return None
        for layer in self.layers:
            for channel, component in enumerate(layer):
                axes = {axis for tap in component for axis in np.flatnonzero(tap.offset)}
                if len(axes) > 1 or {tap.source for tap in component} != {channel}:
                    return None
        layers = [list(map(_autocorrelated, layer)) for layer in self.layers]
        return Stencil(self.shape, self.channels, layers, periodic=True)

    def transfer(self, frequencies: Array) -> Array:
        """The response `(count, components, channels)` to waves `(count, axes)`, in radians."""
        response = np.broadcast_to(
            np.eye(self.channels, dtype=complex)[:, None],
            (self.channels, len(frequencies), self.channels),
        )
        for layer in self.layers:
            below, response = response, np.zeros((len(layer), *response.shape[1:]), complex)
            for output, component in zip(response, layer, strict=True):
                for source, offset, weight in component:
                    output += (weight * np.exp(1j * (frequencies @ offset)))[:, None] * below[
                        source
                    ]
        return np.moveaxis(response, 0, 1)

    @cached_property
    def norm(self) -> float:
        """From the frequency response, so that the cost does not grow with the picture."""
        counts = [
            min(8 * reach, round(4096 ** (1 / len(self.shape)))) for reach in self.reach or ()
        ]
        axes = [np.arange(max(count, 1)) * 2 * np.pi / max(count, 1) for count in counts]
        response = self.transfer(np.array(list(product(*axes))))
        # The peak may lie between the sampled frequencies.
        return 1.02 * float(np.linalg.norm(response, 2, axis=(1, 2)).max())

    @cached_property
    def response_to_constant(self) -> tuple[float, float]:
        response = self.transfer(np.zeros((1, len(self.shape)))).real.sum(axis=2)
        return float(response.min()), float(response.max())

    def _zeroed_past_edges(self, x: Array) -> Array:
        for component, box in zip(x, self.boxes, strict=True):
            for axis, (start, stop) in enumerate(box):
                along = np.moveaxis(component, axis, 0)
                along[:start] = along[stop:] = 0
        return x

    def _overlaps(self, offset: Shape) -> Iterator[tuple[tuple[slice, ...], tuple[slice, ...]]]:
        """Pairs of slices, of sites and of what they read. Reads wrap round; where the stencil is
        not periodic, the sites that wrapped are zeroed afterwards."""
        per_axis = []
        for step, length in zip(offset, self.shape, strict=True):
            shift = step % length
            pieces = [(slice(0, length - shift), slice(shift, length))]
            if shift:
                pieces.append((slice(length - shift, length), slice(0, shift)))
            per_axis.append(pieces)
        for choice in product(*per_axis):
            yield tuple(here for here, _ in choice), tuple(there for _, there in choice)


def _autocorrelated(component: Component) -> Component:
    weights: dict[Shape, float] = defaultdict(float)
    for first, second in product(component, component):
        apart = tuple(a - b for a, b in zip(first.offset, second.offset, strict=True))
        weights[apart] += first.weight * second.weight
    return [Tap(component[0].source, *pair) for pair in sorted(weights.items())]


def _extents(layers: Sequence[Layer], channels: int, ndim: int) -> Array:
    extents = np.zeros((channels, ndim, 2), int)
    for layer in layers:
        below, extents = extents, np.zeros((len(layer), ndim, 2), int)
        for extent, component in zip(extents, layer, strict=True):
            if component:
                sources, offsets, _ = zip(*component, strict=True)
                reached = below[list(sources)] + np.array(offsets)[..., None]
                extent[:, 0] = np.minimum(reached[..., 0].min(axis=0), 0)
                extent[:, 1] = np.maximum(reached[..., 1].max(axis=0), 0)
    return extents


def taps(weights: Array, source: int = 0) -> list[Tap]:
    """The non-zero entries of a filter whose index n//2 lies on the site: a correlation."""
    centre = np.array(weights.shape) // 2
    return [
        Tap(source, tuple((index - centre).tolist()), float(weights[tuple(index)]))
        for index in np.argwhere(weights)
    ]


def along(axis: int, step: int, ndim: int) -> Shape:
    """The offset of `step` sites along one axis."""
    return tuple(step if other == axis else 0 for other in range(ndim))
