"""D stacks the differences on the values (Tibshirani, Saunders, Rosset, Zhu and Knight, "Sparsity
and smoothness via the fused lasso")."""

import math
from dataclasses import dataclass
from typing import Annotated

import restorer

from ._shared import axis_weights, differences


@dataclass(frozen=True)
class Fused(restorer.Analysis):
    """With l1, the fused Lasso: for flat blocks on a background of zero."""

    name = "fused"
    sparsity: Annotated[
        float, restorer.Param(above=0.0, help="What a value counts for, against a difference.")
    ] = 0.1

    def bind(self, grid: restorer.Grid) -> restorer.Transform:
        jumps = differences(grid)
        values = [[restorer.Tap(c, (0,) * grid.ndim, self.sparsity)] for c in range(grid.channels)]
        norm = math.hypot(2 * math.hypot(*axis_weights(grid)), self.sparsity)
        return restorer.Transform(
            restorer.Stencil(grid.shape, grid.channels, [jumps + values], norm=norm),
            groups=[range(len(jumps)), range(len(jumps), len(jumps) + len(values))],
        )


@restorer.hookimpl
def restorer_analyses() -> list[type[restorer.Analysis]]:
    return [Fused]
