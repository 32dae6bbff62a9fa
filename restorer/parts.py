"""A scan as the pictures that are restored one by one, and the way back to the scan's axes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from restorer.model.arrays import Array
from restorer.model.bounds import UNBOUNDED, Bounds, limits_of
from restorer.model.contracts import Operator
from restorer.model.errors import InputError
from restorer.model.grid import Grid
from restorer.model.problem import Measurement
from restorer.model.scan import Scan

# What selects one part from an array with the data's axes.
Index = tuple[int | slice, ...]


@dataclass(frozen=True, eq=False)
class Parts:
    """Time points, and channels that are not the colours of one picture, are restored apart."""

    scan: Scan
    # Where the caller had the channels, and wants them back.
    channel_axis: int | None = None

    def __post_init__(self) -> None:
        if 0 in self.scan.data.shape:
            raise InputError(f"the data are empty: their shape is {self.scan.data.shape}")

    @cached_property
    def _apart(self) -> str:
        together = self.scan.colour and self.scan.data.shape[-1] == 3
        return "T" if together else "TC"

    @cached_property
    def _joint_colour(self) -> bool:
        return "C" in self.scan.axes and "C" not in self._apart

    @cached_property
    def indices(self) -> list[Index]:
        lengths = zip(self.scan.axes, self.scan.data.shape, strict=True)
        return list(
            product(*(range(n) if axis in self._apart else [slice(None)] for axis, n in lengths))
        )

    @cached_property
    def apart_lengths(self) -> tuple[int, int]:
        """How many time points, and how many unrelated channels. 0 where there is no such axis."""
        lengths = self.scan.lengths
        return lengths.get("T", 0), lengths.get("C", 0) * ("C" in self._apart)

    @property
    def limits(self) -> Bounds:
        return self.scan.limits or limits_of(self.scan.data.dtype) or UNBOUNDED

    def within(self, index: Index, box: tuple[slice, ...]) -> Index:
        """What selects a box of one part."""
        sides = iter(box)
        places = zip(self.scan.axes, index, strict=True)
        return tuple(next(sides) if axis in "ZYX" else place for axis, place in places)

    @cached_property
    def precision(self) -> type[np.floating[Any]]:
        """float32 wherever that holds the data's values exactly."""
        single = (
            np.can_cast(self.scan.data.dtype, np.float32) or self.scan.data.dtype == np.complex64
        )
        return np.float32 if single else np.float64

    def channels_first(self, array: Array) -> Array:
        """One part, as plugins see it."""
        return np.moveaxis(array, -1, 0) if self._joint_colour else array[None]

    def channels_last(self, array: Array) -> Array:
        return np.moveaxis(array, 0, -1) if len(array) > 1 else array[0]

    def grid(self, index: Index) -> Grid:
        scan = self.scan
        lengths = scan.lengths
        axes = [axis for axis in scan.axes if axis in "ZYX"]
        spaced = all(scan.spacing.get(axis, 0) > 0 for axis in axes)
        channel = index[-1] if "C" in lengths else None
        return Grid(
            shape=tuple(lengths[axis] for axis in axes),
            channels=3 if self._joint_colour else 1,
            spacing=tuple(scan.spacing[axis] for axis in axes) if spaced else None,
            spacing_unit=scan.spacing_unit,
            channel=channel if isinstance(channel, int) else 0,
            channel_count=lengths["C"] if isinstance(channel, int) else 1,
        )

    def values(self, index: Index) -> Array:
        stored = self.channels_first(np.asarray(self.scan.data[index]))
        values = stored.astype(np.result_type(self.precision, stored.dtype.type), order="C")
        if stored.dtype.kind in "fc" and np.isinf(values).any():
            raise InputError("the data contain infinite values. Use NaN for what was not observed.")
        return values

    def measurement(self, index: Index, operator: Operator) -> Measurement:
        return Measurement.of(self.values(index), self.grid(index), operator, self.limits)

    def assembled(self, pieces: list[Array]) -> Array:
        """The first parts, channels first, as one array in the caller's axes. The rest are NaN."""
        shaped = [self.channels_last(piece) for piece in pieces]
        if all(isinstance(place, slice) for place in self.indices[0]):
            whole = shaped[0]
        else:
            before, after = ([length] if length else [] for length in self.apart_lengths)
            whole = np.full((*before, *shaped[0].shape, *after), np.nan, shaped[0].dtype)
            for index, piece in zip(self.indices, shaped, strict=False):
                whole[(*index[: len(before)], ..., *index[len(index) - len(after) :])] = piece
        return whole if self.channel_axis is None else np.moveaxis(whole, -1, self.channel_axis)

    def part_of(self, array: Array, position: int, shape: tuple[int, ...], what: str) -> Array:
        """The share of a truth or a region that belongs to a part whose estimate has `shape`."""
        if array.shape == shape[1:]:
            return np.broadcast_to(array, shape)
        if self.channel_axis is not None and array.ndim == len(self.scan.axes):
            array = np.moveaxis(array, self.channel_axis, -1)
        index = self.indices[position]
        if len(self.indices) > 1 and array.ndim == len(index):
            sizes = zip(index, array.shape, self.scan.data.shape, strict=True)
            if all(isinstance(place, slice) or own == data for place, own, data in sizes):
                array = array[index]
        if (
            array.size
            and array.squeeze().shape == self.channels_last(np.empty(shape, bool)).squeeze().shape
        ):
            return np.moveaxis(array.reshape(*shape[1:], shape[0]), -1, 0)
        wanted = self.channels_last(np.empty(shape, bool)).shape
        raise InputError(f"{what} has shape {array.shape}, but the estimate has {wanted}")
