"""D = I, with groups of consecutive entries."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

import restorer


@dataclass(frozen=True)
class Identity(restorer.Analysis):
    """The values themselves: for spikes, stars and other things that are mostly zero."""

    name = "identity"
    group: Annotated[
        int, restorer.Param(min=1, max=1024, help="How many neighbours in a row share one norm.")
    ] = 1

    def bind(self, grid: restorer.Grid) -> restorer.Transform:
        if self.group == 1:
            linear = restorer.Stencil.identity(grid.shape, grid.channels)
            return restorer.Transform(linear, orthonormal=True)
        return restorer.Transform(_Runs(grid, self.group), orthonormal=True)


class _Runs(restorer.LinearMap):
    """Deals each row out into components. A short last group is filled with zeros."""

    def __init__(self, grid: restorer.Grid, group: int) -> None:
        super().__init__(grid.shape, grid.channels)
        self._group = group
        self._runs = -(-grid.shape[-1] // group)
        self.norm = 1.0

    def forward(self, x: restorer.Array) -> restorer.Array:
        padded = np.zeros((*x.shape[:-1], self._runs, self._group), x.dtype)
        padded.reshape(*x.shape[:-1], -1)[..., : x.shape[-1]] = x
        return np.moveaxis(padded, -1, 0).reshape(-1, *self.shape[:-1], self._runs)

    def adjoint(self, y: restorer.Array) -> restorer.Array:
        dealt = np.moveaxis(y.reshape(self._group, self.channels, *y.shape[1:]), 0, -1)
        return dealt.reshape(self.channels, *self.shape[:-1], -1)[..., : self.shape[-1]]


@restorer.hookimpl
def restorer_analyses() -> list[type[restorer.Analysis]]:
    return [Identity]
