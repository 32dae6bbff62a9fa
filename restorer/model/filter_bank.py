"""A dense bank of 2-D filters with a gain at every pixel, and the penalty that goes with it.

The engine has one kernel for the pair. The NumPy forms here define what that must compute.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, Shape
from .contracts import Penalty
from .linear import LinearMap, Transform

# Pixels by which a picture is mirrored. No filter reaches further.
MARGIN = 3
# A gain is stored as a byte, FULL_GAIN·√gain, which keeps small gains precise.
FULL_GAIN = 255
SMOOTHING = np.outer([1, 2, 1], [1, 2, 1]) / 16


def flattening(squared: Any, tail: Any) -> Any:
    """w′(r)/r over w″(0), given (r/knee)²."""
    inverse = np.float32(1) / np.sqrt(np.float32(1) + squared)
    return inverse * (np.float32(1) - tail + tail * inverse)


@dataclass(frozen=True)
class Knee(Penalty):
    """(knee/unit)²·((1 − tail)·q + tail·log q), where q = √(1 + (r/knee)²).

    It is quadratic below the knee. Above, `tail` bends it from a line towards a logarithm.
    """

    name = "knee"
    knee: float
    tail: float
    unit: float

    def value(self, r: float) -> float:
        squared = (r / self.knee) ** 2
        linear = squared / (1 + math.sqrt(1 + squared))
        mixed = (1 - self.tail) * linear + self.tail * math.log1p(squared) / 2
        return (self.knee / self.unit) ** 2 * mixed

    def derivative(self, r: float) -> float:
        bend = flattening(np.float64(r / self.knee) ** 2, np.float64(self.tail))
        return float(r / self.unit / self.unit * bend)


class Family(NamedTuple):
    """The bank's responses to one mixture of the channels."""

    mixing: Array  # the share of each channel
    gains: Array | None = None  # bytes, (groups, *shape); None for full gain everywhere


class FilterBank(LinearMap):
    """`levels[0]` filters the picture, and `levels[1]`, with taps two apart, a smoothed copy.

    Each has the shape (groups, members, side, side), and every filter sums to zero.
    """

    def __init__(self, shape: Shape, levels: Sequence[Array], families: Sequence[Family]) -> None:
        super().__init__(shape, len(families[0].mixing), reach=(MARGIN, MARGIN))
        self.levels = levels
        self.families = families
        # For each axis, where the mirrored picture's pixels come from.
        self.mirrors = [np.pad(np.arange(length), MARGIN, "symmetric") for length in shape]

    @cached_property
    def _dense(self) -> list[Array]:
        """For each group, its members as plain filters that span the whole margin."""
        side = 2 * MARGIN + 1
        groups: list[Array] = []
        for level, filters in enumerate(self.levels):
            spread = np.zeros((*filters.shape[:2], side, side))
            reach = filters.shape[-1] // 2 << level
            inner = slice(MARGIN - reach, MARGIN + reach + 1, 1 << level)
            spread[..., inner, inner] = filters
            if level:
                shifted = [np.roll(spread, np.subtract(at, 1), (2, 3)) for at in np.ndindex(3, 3)]
                spread = np.tensordot(SMOOTHING.ravel(), shifted, 1)
            groups.extend(spread)
        return groups

    def _blocks(self) -> Iterator[tuple[Array, Array, "Array | float"]]:
        """The mixing, the members and the gain of each group, in the order of the components."""
        for mixing, gains in self.families:
            for group, members in enumerate(self._dense):
                yield mixing, members, 1.0 if gains is None else (gains[group] / FULL_GAIN) ** 2

    def weakened(self, factors: Array) -> list[Family]:
        """The families, with each pixel's gains multiplied by its factor, which is at most 1."""
        roots = np.sqrt(factors, dtype=np.float32)
        full = [FULL_GAIN] * len(self._dense)

        def scaled(gains: Array | None) -> Array:
            planes = full if gains is None else gains
            return np.stack([(plane * roots + 0.5).astype(np.uint8) for plane in planes])

        return [Family(mixing, scaled(gains)) for mixing, gains in self.families]

    def transform(self, penalty: Knee) -> Transform:
        sizes = [len(group) for _ in self.families for group in self._dense]
        groups = [
            range(stop - size, stop) for size, stop in zip(sizes, np.cumsum(sizes), strict=True)
        ]
        return Transform(self, groups, penalties=[penalty] * len(groups))

    @cached_property
    def output_shape(self) -> Shape:
        return (len(self.families) * sum(map(len, self._dense)), *self.shape)

    def forward(self, x: Array) -> Array:
        mirrored = x[:, self.mirrors[0]][:, :, self.mirrors[1]]
        windows = np.lib.stride_tricks.sliding_window_view(mirrored, self.shape, (1, 2))
        responses = [
            gain * np.einsum("c,mij,cijyx->myx", mixing, members, windows, optimize=True)
            for mixing, members, gain in self._blocks()
        ]
        return np.concatenate(responses)

    def adjoint(self, y: Array) -> Array:
        height, width = self.shape
        mirrored = np.zeros((self.channels, height + 2 * MARGIN, width + 2 * MARGIN))
        for mixing, members, gain in self._blocks():
            block, y = np.split(y, [len(members)])
            taps = np.einsum("c,mij,myx->ijcyx", mixing, members, gain * block, optimize=True)
            for row, column in np.ndindex(taps.shape[:2]):
                mirrored[:, row : row + height, column : column + width] += taps[row, column]
        x = np.zeros((self.channels, height, width))
        places: Any = np.ix_(np.arange(self.channels), *self.mirrors)
        np.add.at(x, places, mirrored)
        return x

    @cached_property
    def norm(self) -> float:
        """From the frequency response, with room for what the mirrors add."""
        power = (np.abs(np.fft.rfft2(np.concatenate(self._dense), (32, 32))) ** 2).sum(axis=0)
        mixing = np.array([family.mixing for family in self.families])
        return float(1.08 * np.sqrt(power.max()) * np.linalg.norm(mixing, 2))

    @cached_property
    def response_to_constant(self) -> tuple[float, float]:
        return 0.0, 0.0
