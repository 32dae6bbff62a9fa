"""Lazy arrays. A step is written as formulas on these, then scheduled and compiled as a whole."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Union

import numpy as np

from restorer.model.arrays import Array, Shape
from restorer.model.stencil import Box

from .layout import Buffer, Space


class Field(NamedTuple):
    """One flat array: an output of a node."""

    node: "Node"
    output: int = 0


@dataclass(eq=False)
class Node:
    space: Space
    inputs: list[Field]
    outputs: int


@dataclass(eq=False)
class Stored(Node):
    """Values in memory. A state that is being stepped has a second buffer for its next values."""

    buffer: Buffer
    spare: Buffer | None = None


@dataclass(eq=False)
class Sum(Node):
    """Σ weight · input[here + offset], and zero outside the box (in padded coordinates)."""

    offsets: list[Shape]
    weights: list[float]
    box: Box | None = None

    @property
    def shifts(self) -> list[int]:
        """The offsets as distances in memory."""
        return [self.space.distance(offset) for offset in self.offsets]


@dataclass(eq=False)
class Map(Node):
    """A scalar function of the inputs and of constants, at every site."""

    function: Callable[..., Any]
    arguments: Sequence[Any]


@dataclass(eq=False)
class Normal(Node):
    seed: int
    stream: int


@dataclass(eq=False)
class Call(Node):
    """A NumPy function of whole arrays, which runs between fused passes."""

    function: Callable[..., Array]
    arguments: Sequence["Lazy"] = field(default_factory=list)


class _Step:
    """Stands for the number of the step being taken, as an argument of `apply`."""


STEP = _Step()
Operand = Union["Lazy", float]


class Lazy:
    """Components (channels, or coefficients) on one grid, whose values are yet to be computed.

    They can be added, subtracted, and multiplied by numbers or by each other.
    """

    # Makes `np.float64 * Lazy` defer to this class.
    __array_ufunc__ = None

    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields = tuple(fields)
        self.space = self.fields[0].node.space

    @classmethod
    def of(cls, node: Node) -> "Lazy":
        return cls([Field(node, output) for output in range(node.outputs)])

    def __len__(self) -> int:
        return len(self.fields)

    def __iter__(self) -> Iterator["Lazy"]:
        return (Lazy([one]) for one in self.fields)

    def pick(self, components: Sequence[int]) -> "Lazy":
        return Lazy([self.fields[component] for component in components])

    def __add__(self, other: "Lazy") -> "Lazy":
        return combination([self, other], [1.0, 1.0])

    def __sub__(self, other: "Lazy") -> "Lazy":
        return combination([self, other], [1.0, -1.0])

    def __neg__(self) -> "Lazy":
        return self * -1.0

    def __mul__(self, other: Operand) -> "Lazy":
        if isinstance(other, Lazy):
            return apply(_product, self, other)
        return combination([self], [other])

    __rmul__ = __mul__

    def __truediv__(self, other: float) -> "Lazy":
        return self * (1 / other)

    @property
    def values(self) -> Array:
        """The memory of a stored array, `(components, *shape)`."""
        return self._buffer.values

    def assign(self, values: Array | float) -> None:
        self._buffer.assign(values)

    @property
    def _buffer(self) -> Buffer:
        node = self.fields[0].node
        assert isinstance(node, Stored), "only stored arrays have values"
        return node.buffer


def _product(a: float, b: float) -> float:
    return a * b


def stored(space: Space, values: Array, padding: float = 0.0) -> Lazy:
    buffer = Buffer(space, len(values), padding)
    buffer.assign(values)
    return Lazy.of(Stored(space, [], len(values), buffer))


def blank(space: Space, count: int) -> Lazy:
    """Stored zeros."""
    return Lazy.of(Stored(space, [], count, Buffer(space, count)))


def combination(parts: Sequence[Lazy], weights: Sequence[float]) -> Lazy:
    space, factors = parts[0].space, [float(weight) for weight in weights]
    return Lazy(
        [
            Field(Sum(space, list(inputs), 1, [space.here] * len(parts), list(factors)))
            for inputs in zip(*(part.fields for part in parts), strict=True)
        ]
    )


def apply(function: Callable[..., Any], *arguments: Any) -> Lazy:
    """A scalar function, compiled and run on every element of each component.

    Elements and Python numbers arrive as float32 (a literal in the function is float64, which
    halves its speed) and NumPy's float64 as itself. A list of lazy arrays arrives as a tuple, a
    plugin as itself, `STEP` as the step's number, and a float32 or int64 array as a table to index.
    """
    return apply_many(1, function, *arguments)[0]


def apply_many(outputs: int, function: Callable[..., Any], *arguments: Any) -> list[Lazy]:
    """`apply` for a function that returns a tuple."""
    arrays = [
        array
        for argument in arguments
        for array in (argument if isinstance(argument, list) else [argument])
        if isinstance(array, Lazy)
    ]
    # An array with one component is shared by all components of the others.
    nodes = [
        Map(arrays[0].space, [a.fields[c % len(a)] for a in arrays], outputs, function, arguments)
        for c in range(max(map(len, arrays)))
    ]
    return [Lazy([Field(node, output) for node in nodes]) for output in range(outputs)]


def call(
    function: Callable[..., Array], *arguments: Lazy, space: Space | None = None, count: int = 0
) -> Lazy:
    """A NumPy function of whole arrays. Its result is shaped like the first, unless told."""
    inputs = [one for argument in arguments for one in argument.fields]
    first = arguments[0]
    return Lazy.of(Call(space or first.space, inputs, count or len(first), function, arguments))


def normal(like: Lazy, seed: int, first_stream: int) -> Lazy:
    streams = np.arange(len(like)) + first_stream
    return Lazy([Field(Normal(like.space, [], 1, seed, int(stream))) for stream in streams])
