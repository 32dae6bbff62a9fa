"""A linear map on lazy arrays: fused where it is a stencil, and called where it is not."""

import math
from typing import Protocol

import numpy as np

from restorer.model.arrays import Array, Shape
from restorer.model.linear import LinearMap
from restorer.model.stencil import Box, Component, Stencil, Tap

from .graph import Field, Lazy, Sum, call
from .layout import Space


class LazyMap(Protocol):
    space: Space

    def forward(self, x: Lazy) -> Lazy: ...

    def adjoint(self, y: Lazy) -> Lazy: ...

    def laid_out(self, values: Array) -> Array:
        """Values shaped like the map's output, as real arrays on `space`."""

    def gathered(self, values: Array) -> Array:
        """The inverse of `laid_out`."""


class FusedMap:
    """With `masked` false, sites past the edge hold rubbish, which the caller must zero."""

    def __init__(self, stencil: Stencil, space: Space, masked: bool) -> None:
        self.space = space
        self._stencil = stencil
        self._layers = stencil.layers
        whole = tuple((0, n) for n in space.shape)
        self._boxes = [
            space.placed(box) if masked and box != whole else None for box in stencil.boxes
        ]

    def forward(self, x: Lazy) -> Lazy:
        fields = list(x.fields)
        for layer in self._layers:
            boxes = self._boxes if layer is self._layers[-1] else [None] * len(layer)
            fields = [
                self._sum(fields, terms, box) for terms, box in zip(layer, boxes, strict=True)
            ]
        return Lazy(fields)

    def adjoint(self, y: Lazy) -> Lazy:
        fields = list(y.fields)
        widths = [self._stencil.channels, *map(len, self._layers[:-1])]
        for layer, width in zip(reversed(self._layers), reversed(widths), strict=True):
            transposed: list[list[Tap]] = [[] for _ in range(width)]
            for component, terms in enumerate(layer):
                for source, offset, weight in terms:
                    transposed[source].append(Tap(component, tuple(-n for n in offset), weight))
            fields = [self._sum(fields, terms, None) for terms in transposed]
        return Lazy(fields)

    def _sum(self, fields: list[Field], terms: Component, box: Box | None) -> Field:
        if box is None and len(terms) == 1 and terms[0][1:] == (self.space.here, 1.0):
            return fields[terms[0][0]]
        inputs = [fields[term[0]] for term in terms]
        return Field(Sum(self.space, inputs, 1, [t[1] for t in terms], [t[2] for t in terms], box))

    def laid_out(self, values: Array) -> Array:
        padded = np.full((len(values), *self.space.shape), np.nan, np.float32)
        self._stencil.framed(padded)[...] = values
        return padded

    def gathered(self, values: Array) -> Array:
        return self._stencil.framed(values)


class CalledMap:
    """Complex outputs are held as pairs of reals."""

    def __init__(self, linear: LinearMap, unknowns: Space, is_complex: bool = False) -> None:
        self._linear, self._unknowns = linear, unknowns
        self._dtype = np.complex64 if is_complex else np.float32
        self._count, *sites = linear.output_shape
        shape: Shape = tuple(sites) if 1 <= len(sites) <= 3 else (math.prod(sites),)
        self.space = Space((*shape[:-1], shape[-1] * (1 + is_complex)))

    def forward(self, x: Lazy) -> Lazy:
        def forward(values: Array) -> Array:
            return self._as_reals(self._linear.forward(values))

        return call(forward, x, space=self.space, count=self._count)

    def adjoint(self, y: Lazy) -> Lazy:
        def adjoint(values: Array) -> Array:
            return self._linear.adjoint(self.gathered(values))

        return call(adjoint, y, space=self._unknowns, count=self._linear.channels)

    def laid_out(self, values: Array) -> Array:
        if self._dtype is np.complex64:
            values = np.where(np.isnan(values), complex(np.nan, np.nan), values)
        return self._as_reals(values)

    def _as_reals(self, values: Array) -> Array:
        if self._dtype is np.complex64:
            values = np.ascontiguousarray(values, np.complex64).view(np.float32)
        return values.reshape(self._count, *self.space.shape)

    def gathered(self, values: Array) -> Array:
        return values.view(self._dtype).reshape(self._linear.output_shape)
