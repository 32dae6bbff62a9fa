"""D copies out the window round each site as one group (thesis, Example 3.3.2).

It is scaled so that a group's norm is the root mean square of its window.
"""

import math
from dataclasses import dataclass
from itertools import product
from typing import Annotated

import restorer

_LARGEST_WINDOW = 256


@dataclass(frozen=True)
class Overlapping(restorer.Analysis):
    """Groups of neighbours at every position: for clusters, anywhere, on a background of zero."""

    name = "overlapping"
    group: Annotated[
        int, restorer.Param(min=1, max=_LARGEST_WINDOW, help="The window's side, in samples.")
    ] = 3

    def bind(self, grid: restorer.Grid) -> restorer.Transform:
        sides = [min(self.group, length) for length in grid.shape]
        count = math.prod(sides)
        if count > _LARGEST_WINDOW:
            raise restorer.InputError(
                f"overlapping: group={self.group} makes windows of {count} samples here, "
                f"and the most is {_LARGEST_WINDOW}"
            )
        offsets = list(product(*(range(-(side // 2), side - side // 2) for side in sides)))
        copies = [
            [restorer.Tap(channel, offset, 1 / math.sqrt(count))]
            for channel in range(grid.channels)
            for offset in offsets
        ]
        return restorer.Transform(restorer.Stencil(grid.shape, grid.channels, [copies], norm=1.0))


@restorer.hookimpl
def restorer_analyses() -> list[type[restorer.Analysis]]:
    return [Overlapping]
