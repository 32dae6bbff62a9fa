"""One time point or channel, read a box at a time."""

import dataclasses
import math
from functools import cached_property
from itertools import product

import numpy as np

from restorer.model.arrays import Array, Shape
from restorer.model.contracts import Operator
from restorer.model.errors import InputError
from restorer.model.problem import Measurement
from restorer.parts import Parts

from .layout import Box, lengths

# A picture with more values is tuned on a sample of it.
LARGE = 1_100_000
_SAMPLE = 800_000
_PATCH_SIDES = {1: 32_768, 2: 256, 3: 56}
# The crop from which an operator fits itself. A stack's is larger, as its PSF may be.
_CROPS = {1: 1 << 20, 2: 1 << 20, 3: 1 << 22}
_DEEPEST_CROP = 96
_CANDIDATES = 100


class IndivisibleError(InputError):
    """The operator takes only the whole of the data, if it takes them at all."""


class Part:
    def __init__(self, parts: Parts, position: int, operator: Operator) -> None:
        self._parts, self._index = parts, parts.indices[position]
        self._operator = operator
        self.grid = operator.located(parts.grid(self._index))

    @cached_property
    def observed(self) -> Array | None:
        return self._operator.observed(self.grid)

    def values(self, box: Box) -> Array:
        """Channels first, and NaN where nothing was observed."""
        values = self._parts.values(self._parts.within(self._index, box))
        if self.observed is not None:
            whole = np.broadcast_to(self.observed, (self.grid.channels, *self.grid.shape))
            values[~whole[(slice(None), *box)].astype(bool)] = np.nan
        return values

    def measurement(self, data: Array, operator: Operator) -> Measurement:
        """Of values from this part, under an operator that has been fitted already."""
        grid = dataclasses.replace(self.grid, shape=data.shape[1:])
        linear = operator.bind(grid)
        if linear.output_shape != data.shape or np.iscomplexobj(data):
            raise InputError(f"{operator.name} takes only the whole of the data")
        return Measurement(data, grid, operator, linear, self._parts.limits)

    def survey(self) -> Measurement:
        """What tuning looks at: all of a small part, and a typical sample of a large one."""
        grid = self.grid
        if grid.size <= LARGE:
            return self._parts.measurement(self._index, self._operator)
        sides = _sides(grid.shape, _PATCH_SIDES[grid.ndim] ** grid.ndim)
        ranked = self._ranked(sides)
        busy = ranked[len(ranked) * 3 // 4]
        crop = self.values(self._around(busy, _CROPS[grid.ndim] // grid.channels))
        patch, operator = self.values(busy), self._operator
        try:
            operator = operator.fitted(crop, dataclasses.replace(grid, shape=crop.shape[1:]))
            reach = self.measurement(patch, operator).linear.data_reach
        except InputError as error:
            cause = str(error).rstrip(".")
            raise IndivisibleError(f"{operator.name} refuses a crop ({cause})") from None
        del crop
        if reach is None:
            raise IndivisibleError(f"under {operator.name} each datum depends on the whole picture")
        if any(reach):
            # Patches side by side would have sharp joins, which no blurred picture has.
            box = self._around(busy, LARGE // grid.channels)
            return self.measurement(self.values(box), operator)
        count = min(_SAMPLE // (grid.channels * math.prod(sides)), len(ranked))
        chosen = [ranked[int((n + 0.5) / count * len(ranked))] for n in range(count)]
        return self.measurement(np.concatenate(list(map(self.values, chosen)), axis=1), operator)

    def _ranked(self, sides: Shape) -> list[Box]:
        """Patches spread over the picture, the calmest first. Those with no data are left out."""
        needed = [math.ceil(n / side) for n, side in zip(self.grid.shape, sides, strict=True)]
        for counts in (_sides(tuple(needed), _CANDIDATES), needed):
            starts = [
                np.linspace(0, n - side, count).astype(int).tolist()
                for n, side, count in zip(self.grid.shape, sides, counts, strict=True)
            ]
            scored = []
            for corner in product(*starts):
                box = tuple(slice(a, a + side) for a, side in zip(corner, sides, strict=True))
                values = self.values(box)
                if (known := values[~np.isnan(values)]).size:
                    scored.append((np.abs(np.diff(known)).sum(dtype=np.float64), box))
            if scored:
                return [box for _, box in sorted(scored, key=lambda pair: pair[0])]
        raise InputError("nothing was observed: every value is NaN or masked")

    def _around(self, box: Box, voxels: int) -> Box:
        shape = self.grid.shape
        if len(shape) == 3:
            depth = min(shape[0], max(_DEEPEST_CROP, lengths(box)[0]))
            sides = (depth, *_sides(shape[1:], voxels // depth))
        else:
            sides = _sides(shape, voxels)
        sides = tuple(map(max, sides, lengths(box)))
        starts = [
            min(max((inner.start + inner.stop - side) // 2, 0), n - side)
            for inner, side, n in zip(box, sides, shape, strict=True)
        ]
        return tuple(slice(a, a + side) for a, side in zip(starts, sides, strict=True))


def _sides(shape: Shape, voxels: int) -> Shape:
    """The box within `shape` that holds about so many voxels and is closest to a cube."""
    sides, left = list(shape), float(voxels)
    for done, axis in enumerate(np.argsort(shape, kind="stable")):
        sides[axis] = min(shape[axis], max(round(left ** (1 / (len(shape) - done))), 1))
        left /= sides[axis]
    return tuple(sides)
