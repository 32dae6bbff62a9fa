"""X = I."""

from dataclasses import dataclass

import restorer


@dataclass(frozen=True)
class Identity(restorer.Operator):
    """The data are the picture itself, with noise."""

    name = "identity"

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        return restorer.Stencil.identity(grid.shape, grid.channels)


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [Identity]
