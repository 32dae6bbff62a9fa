"""What the blurs have in common."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

import numpy as np

import restorer

T = TypeVar("T")

Boundary = Annotated[
    restorer.Boundary, restorer.Param(help="Open: the scene goes on past the frame.")
]
WAVELENGTH = restorer.Param(
    min=10.0, max=1e7, unit="nm", help="Of the light recorded. One, or one a channel: 461x520."
)


def by_channel(values: Sequence[T], grid: restorer.Grid, what: str) -> list[T]:
    """A value for each of the grid's channels, from one for all or one for each of the file's."""
    count = grid.channels * grid.channel_count
    if len(values) == 1:
        return [values[0]] * grid.channels
    if len(values) != count:
        raise restorer.InputError(
            f"{what} is given for {len(values)} channels, but the data have {count}"
        )
    return list(values[grid.channel : grid.channel + grid.channels])


def distances(reach: int, grid: restorer.Grid, samples: int = 1) -> restorer.Array:
    """From the centre of a square kernel, at `samples` points across each pixel. For a signal,
    of a line."""
    line = (np.arange((2 * reach + 1) * samples) + 0.5) / samples - reach - 0.5
    return np.asarray(np.abs(line) if grid.ndim == 1 else np.hypot(line[:, None], line))


def binned(fine: restorer.Array, samples: int) -> restorer.Array:
    """Sums over blocks of `samples` a side, normalised."""
    blocks = fine.reshape([size for n in fine.shape for size in (n // samples, samples)])
    coarse = blocks.sum(axis=tuple(range(1, blocks.ndim, 2)))
    return np.asarray(coarse / coarse.sum())
