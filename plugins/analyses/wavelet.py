"""D gives wavelet details; the coarsest approximation is left free.

The undecimated prior is the orthonormal one averaged over all shifts (Coifman and Donoho,
"Translation-invariant de-noising"), so the same weight and threshold suit both.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

import restorer

if TYPE_CHECKING:
    from ._interval import Split

# By the number of axes. Each level leaves less noise in the approximation than the one before.
_MOST_LEVELS = {1: 7, 2: 4, 3: 3}
_SHORTEST_APPROXIMATION = 6
# A signal has too few samples for a search to do better than this.
_SIGNAL_THRESHOLD = 2.0
_SIGNAL_CALIBRATION = 0.8


@dataclass(frozen=True)
class Wavelet(restorer.Analysis):
    """Details at several scales: for spectra, and for pictures with features of many sizes."""

    name = "wavelet"
    family: Annotated[str, restorer.Param(help="haar, dbN, symN or coifN.")] = "sym4"
    frame: Annotated[
        Literal["undecimated", "orthonormal"],
        restorer.Param(help="Undecimated restores better; orthonormal is faster and suits fblmc."),
    ] = "undecimated"
    levels: Annotated[
        int | None, restorer.Param(min=1, max=10, help="How many times the scale is doubled.")
    ] = None
    growth: Annotated[
        float,
        restorer.Param(
            min=0.01,
            max=100.0,
            help="Each level's weight over the finer one's. At 1, noise is as large in all.",
        ),
    ] = 1.0

    @classmethod
    def examples(cls) -> "list[Wavelet]":
        return [cls(), cls(frame="orthonormal"), cls("haar", "orthonormal", growth=0.7)]

    def bind(self, grid: restorer.Grid) -> restorer.Transform:
        from ._interval import reach, splits

        shifts = 2 if self.frame == "undecimated" else 1
        most = _MOST_LEVELS[max(sum(n > 1 for n in grid.shape), 1)]
        axes = [
            splits(self.family, n, self.levels or min(_levels_within(n), most), shifts)
            for n in grid.shape
        ]
        levels = list(zip_longest(*axes))
        far = tuple(reach(self.family, len(axis)) for axis in axes)
        growths = [self.growth**number for number in range(len(levels))]
        if shifts == 1 or not levels:
            return restorer.Transform(
                _Details(grid, levels, growths, far, apart=False), orthonormal=self.growth == 1
            )
        # The map itself is a tight frame, which is what lets all levels converge equally fast.
        halvings = accumulate(sum(split is not None for split in level) for level in levels)
        copies = [2.0**count for count in halvings]
        return restorer.Transform(
            _Details(grid, levels, [1.0] * len(levels), far, apart=True),
            groups=np.arange(len(levels) * grid.channels).reshape(len(levels), -1).tolist(),
            gains=[growth * math.sqrt(n) for growth, n in zip(growths, copies, strict=True)],
            shares=[1 / n for n in copies],
            calibration=_SIGNAL_CALIBRATION if grid.ndim == 1 else 1.0,
            threshold=_SIGNAL_THRESHOLD if grid.ndim == 1 and self.growth == 1 else None,
        )


def _levels_within(length: int) -> int:
    return max(int(math.log2(length / _SHORTEST_APPROXIMATION)), 1)


class _Details(restorer.LinearMap):
    """Each level's bands, flattened: as components of their own if `apart`, or else end to end."""

    def __init__(
        self,
        grid: restorer.Grid,
        levels: "Sequence[Sequence[Split | None]]",
        weights: Sequence[float],
        reach: tuple[int, ...],
        *,
        apart: bool,
    ) -> None:
        super().__init__(grid.shape, grid.channels, reach=reach)
        self.norm = max(weights, default=1.0)
        self._levels: list[_Level] = []
        self._weights = weights
        # For each level: its first component, and its sites.
        self._places: list[tuple[int, slice]] = []
        shape, stop = grid.shape, 0
        for number, splits in enumerate(levels):
            level = _Level(splits, shape)
            start = 0 if apart else stop
            shape, stop = level.kept, start + level.size
            self._levels.append(level)
            self._places.append((number * grid.channels * apart, slice(start, stop)))
        longest = max((sites.stop for _, sites in self._places), default=1)
        self._apart = apart
        self.output_shape = (grid.channels * (len(levels) if apart else 1), longest)
        self.response_to_constant = (0.0, 0.0)

    def forward(self, x: restorer.Array) -> restorer.Array:
        details = (np.empty if self._levels else np.zeros)(self.output_shape, np.float32)
        for channel, approximation in enumerate(x):
            for level, (first, sites), weight in self._each():
                line = details[first + channel]
                approximation = level.split(approximation, line[sites])
                if weight != 1:
                    line[sites] *= weight
                if self._apart:
                    line[sites.stop :] = 0
        return details

    def adjoint(self, y: restorer.Array) -> restorer.Array:
        x = np.zeros((self.channels, *self.shape), np.float32)
        for channel in range(self.channels):
            approximation = None
            for level, (first, sites), weight in reversed(self._each()):
                details = y[first + channel, sites]
                approximation = level.merged(
                    approximation, details if weight == 1 else details * weight
                )
            if approximation is not None:
                x[channel] = approximation
        return x

    def _each(self) -> "list[tuple[_Level, tuple[int, slice], float]]":
        return list(zip(self._levels, self._places, self._weights, strict=True))


class _Level:
    """The details of the last axis, split whole along the others, are one band. Its approximation
    is then treated alike along the axis before. An axis that is too short to split has None."""

    def __init__(self, splits: "Sequence[Split | None]", shape: tuple[int, ...]) -> None:
        # The last axis is the slowest to multiply along, so it is done while the array is smallest.
        self._splits = [(axis, split) for axis, split in enumerate(splits) if split][::-1]
        # For each band: the products that give it, its shape, and its sites.
        self._bands: list[tuple[list[tuple[int, restorer.Diagonals]], list[int], slice]] = []
        kept, self.size = list(shape), 0
        for number, (axis, split) in enumerate(self._splits):
            products = [(axis, split.high), *((a, s.whole) for a, s in self._splits[number + 1 :])]
            band = kept.copy()
            for along, matrix in products:
                band[along] = matrix.shape[0]
            self._bands.append((products, band, slice(self.size, self.size + math.prod(band))))
            self.size += math.prod(band)
            kept[axis] = split.low.shape[0]
        self.kept = tuple(kept)

    def split(self, x: restorer.Array, details: restorer.Array) -> restorer.Array:
        """Fills in the details, and returns the approximation."""
        for (axis, split), (products, _, sites) in zip(self._splits, self._bands, strict=True):
            band = x
            for along, matrix in products:
                band = matrix.along(
                    along, band, details[sites] if along == products[-1][0] else None
                )
            x = split.low.along(axis, x)
        return x

    def merged(self, x: restorer.Array | None, details: restorer.Array) -> restorer.Array | None:
        """The adjoint of `split`. None stands for an approximation of zeros."""
        for (axis, split), (products, shape, sites) in zip(
            self._splits[::-1], self._bands[::-1], strict=True
        ):
            band = details[sites].reshape(shape)
            for along, matrix in reversed(products):
                band = matrix.back_along(along, band)
            if x is not None:
                band += split.low.back_along(axis, x)
            x = band
        return x


@restorer.hookimpl
def restorer_analyses() -> list[type[restorer.Analysis]]:
    return [Wavelet]
