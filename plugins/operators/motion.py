"""X convolves with a straight streak, drawn with linear interpolation between pixels."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

import restorer

from ._blur import Boundary

_POINTS_A_PIXEL = 32


@dataclass(frozen=True)
class Motion(restorer.Operator):
    """The camera or the subject moved in a straight line."""

    name = "motion"
    length: Annotated[float, restorer.Param(min=1.0, max=1000.0, unit="px", help="Of the streak.")]
    angle: Annotated[
        float, restorer.Param(unit="°", help="Anticlockwise from level, with the first row on top.")
    ] = 0.0
    boundary: Boundary = "open"

    @classmethod
    def examples(cls) -> "list[Motion]":
        return [cls(4.5, 30.0), cls(3.0, boundary="periodic")]

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        turn = math.radians(self.angle) if grid.ndim > 1 else 0.0
        direction = np.round([-math.sin(turn), math.cos(turn)], 12)
        reach = math.ceil(self.length / 2) + 1
        count = math.ceil(self.length * _POINTS_A_PIXEL)
        path = ((np.arange(count) + 0.5) / count - 0.5) * self.length
        places = reach + np.outer(direction, path)
        # Along the streak a point falls in one pixel; across it, it is shared between two.
        main = int(np.abs(direction).argmax())
        along, across = np.rint(places[main]).astype(int), places[1 - main]
        below = np.floor(across).astype(int)
        kernel = np.zeros((2 * reach + 1,) * 2)
        np.add.at(kernel, (along, below), 1 - (across - below))
        np.add.at(kernel, (along, below + 1), across - below)
        kernel = (kernel.T if main else kernel) / count
        return restorer.convolution(kernel if grid.ndim > 1 else kernel[reach], grid, self.boundary)


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [Motion]
