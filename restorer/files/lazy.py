"""Arrays that stay on disk and are read a box at a time."""

import math
import operator
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from restorer.files.limits import check_length

# One ascending, non-empty range of indices for each axis.
Box = tuple[range, ...]
PIECE_BYTES = 2**23


class Sliceable(Protocol):
    """An array, or anything that gives one when sliced."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __getitem__(self, key: Any, /) -> Any: ...


def slices(box: Sequence[range]) -> tuple[slice, ...]:
    return tuple(slice(side.start, side.stop, side.step) for side in box)


def touched(side: range, step: int) -> Iterator[tuple[int, slice, range]]:
    """For each segment along an axis: its number, its place in the box, and the part of it."""
    for number in range(side[0] // step, side[-1] // step + 1):
        start = number * step
        place = slice(bisect_left(side, start), bisect_left(side, start + step))
        if part := side[place]:
            yield number, place, range(part[0] - start, part[-1] - start + 1, side.step)


class LazyArray:
    """A read-only array with basic slicing. It keeps no file open and no values in memory."""

    def __init__(
        self, shape: Sequence[int], dtype: DTypeLike, fetch: Callable[[Box], NDArray[Any]]
    ) -> None:
        self.shape = tuple(map(int, shape))
        self.dtype = np.dtype(dtype).newbyteorder("=")
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize
        self.fetch = fetch

    @classmethod
    def of(cls, array: Sliceable) -> "LazyArray":
        return cls(array.shape, array.dtype, lambda box: np.asarray(array[slices(box)]))

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"LazyArray(shape={self.shape}, dtype={self.dtype})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[...], dtype=dtype)

    def __getitem__(self, key: Any) -> Any:
        box: list[range] = []
        finish: list[int | slice | None] = []
        for index in self._spelled_out(key):
            if index is None:
                finish.append(None)
            elif isinstance(index, slice):
                side = range(self.shape[len(box)])[index]
                box.append(side if side.step > 0 else side[::-1])
                finish.append(slice(None, None, 1 if side.step > 0 else -1))
            else:
                position = range(self.shape[len(box)])[operator.index(index)]
                box.append(range(position, position + 1))
                finish.append(0)
        values = self.fetch(tuple(box)) if all(box) else np.empty(tuple(map(len, box)), self.dtype)
        return np.asarray(values[tuple(finish)], self.dtype, order="C")[()]

    def _spelled_out(self, key: Any) -> list[Any]:
        given = list(key) if isinstance(key, tuple) else [key]
        missing = self.ndim - sum(index is not None and index is not ... for index in given)
        if missing < 0:
            raise IndexError(f"too many indices for an array of {self.ndim} axes")
        at = next((i for i, index in enumerate(given) if index is ...), len(given))
        return [*given[:at], *[slice(None)] * missing, *given[at + 1 :]]

    def mapped(
        self, function: Callable[[NDArray[Any]], NDArray[Any]], dtype: DTypeLike
    ) -> "LazyArray":
        """Apply an elementwise function to whatever is read."""
        return LazyArray(self.shape, dtype, lambda box: function(self.fetch(box)))

    def cropped(self, axis: int, kept: Sequence[int]) -> "LazyArray":
        """Keep the positions `kept`, which ascend, along one axis."""

        def fetch(box: Box) -> NDArray[Any]:
            wanted = np.array([kept[i] for i in box[axis]])
            around = range(wanted[0], wanted[-1] + 1)
            values = self.fetch((*box[:axis], around, *box[axis + 1 :]))
            return np.asarray(values.take(wanted - around.start, axis))

        return LazyArray(
            (*self.shape[:axis], len(kept), *self.shape[axis + 1 :]), self.dtype, fetch
        )

    def arranged(self, order: Sequence[int], flipped: Collection[int] = ()) -> "LazyArray":
        """Transpose to `order`, after flipping. Axes left out of `order` must have length 1."""
        dropped = [axis for axis in range(self.ndim) if axis not in order]

        def fetch(box: Box) -> NDArray[Any]:
            source = [range(1)] * self.ndim
            for axis, side in zip(order, box, strict=True):
                last = self.shape[axis] - 1
                mirrored = range(last - side[-1], last - side[0] + 1, side.step)
                source[axis] = mirrored if axis in flipped else side
            values = np.flip(self.fetch(tuple(source)), tuple(flipped))
            return values.transpose(*order, *dropped).reshape(tuple(map(len, box)))

        return LazyArray([self.shape[axis] for axis in order], self.dtype, fetch)


def stored(path: Path, offset: int, shape: Sequence[int], dtype: DTypeLike) -> LazyArray:
    """An uncompressed array in C order, `offset` bytes into a file."""
    path, kind, sides = path.absolute(), np.dtype(dtype), tuple(shape)
    check_length(offset + math.prod(sides) * kind.itemsize, path.stat().st_size)
    strides = [math.prod(sides[axis + 1 :]) * kind.itemsize for axis in range(len(sides))]

    def fill(out: NDArray[Any], box: Box) -> None:
        # Mapped pages count as resident, so each map spans one piece and is dropped at once.
        spans = [(side[-1] - side[0]) * stride for side, stride in zip(box, strides, strict=True)]
        if sum(spans) > PIECE_BYTES:
            axis = next(axis for axis, span in enumerate(spans) if span)
            half = len(box[axis]) // 2
            for part in (slice(half), slice(half, None)):
                piece = (*box[:axis], box[axis][part], *box[axis + 1 :])
                fill(out[(*[slice(None)] * axis, part)], piece)
            return
        start = offset + sum(side[0] * stride for side, stride in zip(box, strides, strict=True))
        mapped = np.memmap(path, np.uint8, "r", start, sum(spans) + kind.itemsize)
        steps = [side.step * stride for side, stride in zip(box, strides, strict=True)]
        out[...] = np.ndarray(out.shape, kind, mapped, strides=steps)

    def fetch(box: Box) -> NDArray[Any]:
        out = np.empty(tuple(map(len, box)), kind.newbyteorder("="))
        fill(out, box)
        return out

    return LazyArray(sides, kind, fetch)


def pieces(array: Sliceable, dtype: DTypeLike) -> Iterator[NDArray[Any]]:
    """Yield the values in C order, in contiguous blocks of bounded size."""
    shape, budget = array.shape, PIECE_BYTES // np.dtype(dtype).itemsize
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= budget)
    step = budget // math.prod(shape[axis + 1 :])
    for outer in np.ndindex(*shape[:axis]):
        for start in range(0, shape[axis], step):
            yield np.ascontiguousarray(array[(*outer, slice(start, start + step))], dtype)


def as_data(array: Sliceable) -> NDArray[Any]:
    """Let a lazy array stand in a `Scan`."""
    return cast("NDArray[Any]", array)
