"""X has independent entries, ±1 (Rademacher) or standard normal, drawn from a seed.

Only streams that NumPy promises never to change are used, so a recipe means the same matrix on
every machine. More measurements add rows and leave the earlier ones as they were.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np

import restorer

from ._flat import SHAPE, FlatMap, whole_shape

# Signs take two bits each, as the transpose is kept too, and normal entries four bytes: 4 GB.
_MOST_ENTRIES = {"rademacher": 1 << 34, "gaussian": 1 << 30}
# Keeps the matrix independent of noise that is drawn from the same seed.
_STREAM = 72


@dataclass(frozen=True)
class RandomProjection(restorer.Operator):
    """Compressed sensing: each datum is a sum of all values, with random signs or weights."""

    name = "random-projection"
    shape: Annotated[restorer.Numbers | None, SHAPE] = None
    entries: Annotated[
        Literal["rademacher", "gaussian"], restorer.Param(help="±1, or standard normal.")
    ] = "rademacher"
    seed: Annotated[int, restorer.Param(min=0, help="Says which matrix.")] = 0
    ratio: Annotated[
        float, restorer.Param(above=0.0, help="When simulating: measurements for each unknown.")
    ] = 0.5625

    @classmethod
    def examples(cls) -> "list[RandomProjection]":
        return [cls(), cls(entries="gaussian")]

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        shape, rows = self._unknown(), math.prod(grid.shape)
        if rows not in self._drawn:
            self._drawn.clear()
            columns = math.prod(shape)
            self._drawn[rows] = (
                self.matrix(rows)
                if self.entries == "gaussian"
                else restorer.SignMatrix(self._words(rows, columns), columns)
            )
        return _Projection(self._drawn[rows], shape, grid)

    def simulate(
        self, clean: restorer.Array, grid: restorer.Grid
    ) -> tuple[restorer.Array, restorer.Operator]:
        restoring = self if self.shape == grid.shape else self.replace(shape=grid.shape)
        rows = max(round(self.ratio * math.prod(grid.shape)), 1)
        return restoring.bind(restorer.Grid((rows,), grid.channels)).forward(clean), restoring

    def matrix(self, rows: int) -> restorer.Array:
        """The first rows, written out: the patterns that an instrument has to show."""
        columns = math.prod(self._unknown())
        if self.entries == "rademacher":
            octets = self._words(rows, columns).view(np.uint8)
            bits = np.unpackbits(octets, axis=1, count=columns, bitorder="little")
            return 2 * bits.view(np.int8) - 1
        normal = np.random.RandomState(self._stream(rows, columns)).standard_normal
        matrix = np.empty((rows, columns), np.float32)
        for row in matrix:
            row[:] = normal(columns)
        return matrix

    def _unknown(self) -> tuple[int, ...]:
        if self.shape is None:
            raise restorer.InputError(
                f"{self.name} needs the shape of what was measured, as in {self.name}:shape=160x160"
            )
        return whole_shape(self.shape, self.name)

    def _words(self, rows: int, columns: int) -> restorer.Array:
        raw = self._stream(rows, columns).random_raw((rows, -(-columns // 64)))
        return np.asarray(raw, "<u8").view("<u4")

    def _stream(self, rows: int, columns: int) -> np.random.PCG64:
        if rows * columns > _MOST_ENTRIES[self.entries]:
            raise restorer.InputError(
                f"{self.name}: {rows:,} measurements of {columns:,} values need more than the "
                f"limit of {_MOST_ENTRIES[self.entries]:,} {self.entries} entries"
            )
        return np.random.PCG64([_STREAM, self.seed])

    @cached_property
    def _drawn(self) -> "dict[int, restorer.SignMatrix | restorer.Array]":
        """The last matrix, which all channels and time points share."""
        return {}


class _Projection(FlatMap):
    def __init__(
        self,
        matrix: "restorer.SignMatrix | restorer.Array",
        shape: tuple[int, ...],
        data: restorer.Grid,
    ) -> None:
        super().__init__(shape, data)
        self._matrix = matrix
        rows, columns = matrix.shape
        # Random matrices exceed √rows + √columns by a little, which shrinks as they grow.
        if min(rows, columns) >= 1000:
            self.norm = math.sqrt(rows) + math.sqrt(columns) + 2

    def times(self, vectors: restorer.Array) -> restorer.Array:
        if isinstance(self._matrix, np.ndarray):
            return np.array([self._matrix @ vector for vector in vectors])
        return np.array([self._matrix.times(vector, self.threads) for vector in vectors])

    def transposed_times(self, vectors: restorer.Array) -> restorer.Array:
        if isinstance(self._matrix, np.ndarray):
            return np.array([vector @ self._matrix for vector in vectors])
        return np.array([self._matrix.transposed_times(vector, self.threads) for vector in vectors])


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [RandomProjection]
