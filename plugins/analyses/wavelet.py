"""D gives wavelet details; the coarsest approximation is left free.

The undecimated prior is the orthonormal one averaged over all shifts (Coifman and Donoho,
"Translation-invariant de-noising"), so the same weight and threshold suit both.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from typing import TYPE_CHECKING, Annotated, Any, Literal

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
        # For each level and band: its components, its sites, and where it lies in the level.
        self._places: list[list[tuple[slice, slice, tuple[slice, ...]]]] = []
        shape, start, longest = grid.shape, 0, 1
        for number, splits in enumerate(levels):
            level = _Level(splits, shape)
            self._levels.append(level)
            start, first = (0, number * grid.channels) if apart else (start, 0)
            self._places.append([])
            for band in level.bands():
                stop = start + math.prod(part.stop - part.start for part in band)
                components = slice(first, first + grid.channels)
                self._places[-1].append((components, slice(start, stop), (slice(None), *band)))
                start, longest = stop, max(longest, stop)
            shape = level.kept
        self.output_shape = (grid.channels * (len(levels) if apart else 1), longest)
        self.response_to_constant = (0.0, 0.0)

    def forward(self, x: restorer.Array) -> restorer.Array:
        details = np.zeros(self.output_shape, np.result_type(x, np.float32))
        for level, places, weight in zip(self._levels, self._places, self._weights, strict=True):
            both = level.split(x)
            for components, sites, band in places:
                np.multiply(
                    both[band], weight, details[components, sites].reshape(both[band].shape)
                )
            x = both[level.approximation]
        return details

    def adjoint(self, y: restorer.Array) -> restorer.Array:
        x: Any = None
        for level, places, weight in reversed(
            list(zip(self._levels, self._places, self._weights, strict=True))
        ):
            both = np.empty((self.channels, *level.whole), np.result_type(y, np.float32))
            both[level.approximation] = 0 if x is None else x
            for components, sites, band in places:
                np.multiply(y[components, sites].reshape(both[band].shape), weight, both[band])
            x = level.merged(both)
        return np.zeros((self.channels, *self.shape), np.float32) if x is None else x


class _Level:
    """An axis that has become too short to split has None, and passes through."""

    def __init__(self, splits: "Sequence[Split | None]", shape: tuple[int, ...]) -> None:
        self.splits = splits
        pairs = list(zip(splits, shape, strict=True))
        self.whole = tuple(split.matrix.shape[0] if split else n for split, n in pairs)
        self.kept = tuple(split.kept if split else n for split, n in pairs)
        self.approximation = (slice(None), *(slice(0, n) for n in self.kept))

    def bands(self) -> list[tuple[slice, ...]]:
        """Boxes that together hold everything but the approximation."""
        return [
            (
                *(slice(0, n) for n in self.kept[:axis]),
                slice(self.kept[axis], self.whole[axis]),
                *(slice(0, n) for n in self.whole[axis + 1 :]),
            )
            for axis, split in enumerate(self.splits)
            if split
        ]

    def split(self, x: restorer.Array) -> restorer.Array:
        """The last axis has to be transposed, so it is done while the array is smallest."""
        for axis, split in reversed(list(enumerate(self.splits, 1))):
            x = _along(axis, split.matrix, x) if split else x
        return x

    def merged(self, both: restorer.Array) -> restorer.Array:
        for axis, split in enumerate(self.splits, 1):
            both = _along(axis, split.transpose, both) if split else both
        return both


def _along(axis: int, matrix: Any, x: restorer.Array) -> restorer.Array:
    lines = x.swapaxes(0, axis)
    product: restorer.Array = matrix @ lines.reshape(len(lines), -1)
    return product.reshape(-1, *lines.shape[1:]).swapaxes(0, axis)


@restorer.hookimpl
def restorer_analyses() -> list[type[restorer.Analysis]]:
    return [Wavelet]
