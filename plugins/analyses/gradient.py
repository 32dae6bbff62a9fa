"""D takes forward differences, zero past the edge, with one group a pixel (thesis, 7.3)."""

import math
from dataclasses import dataclass
from typing import Annotated

import restorer

from ._shared import CHROMA, axis_weights, colour_layers, differences


@dataclass(frozen=True)
class Gradient(restorer.Analysis):
    """Differences between neighbours. With the penalty l1, this is isotropic total variation."""

    name = "gradient"
    chroma: Annotated[float, CHROMA] = 1.0

    def bind(self, grid: restorer.Grid) -> restorer.Transform:
        mixing, gain = colour_layers(grid, self.chroma)
        norm = 2 * gain * math.hypot(*axis_weights(grid))
        layers = [*mixing, differences(grid)]
        return restorer.Transform(restorer.Stencil(grid.shape, grid.channels, layers, norm=norm))


@restorer.hookimpl
def restorer_analyses() -> list[type[restorer.Analysis]]:
    return [Gradient]
