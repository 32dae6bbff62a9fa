"""D takes all second differences, so that a group's norm is the Hessian's Frobenius norm
(Lefkimmiatis, Bourquard and Unser, "Hessian-based norm regularization for image restoration with
biomedical applications")."""

import math
from dataclasses import dataclass
from itertools import combinations, product
from typing import Annotated

import restorer

from ._shared import CHROMA, axis_weights, colour_layers


@dataclass(frozen=True)
class Hessian(restorer.Analysis):
    """Curvature: keeps ramps, peaks and filaments, where a gradient would make staircases."""

    name = "hessian"
    chroma: Annotated[float, CHROMA] = 1.0

    def bind(self, grid: restorer.Grid) -> restorer.Transform:
        weights = axis_weights(grid)
        bends = [bend for c in range(grid.channels) for bend in _second_differences(c, weights)]
        mixing, gain = colour_layers(grid, self.chroma)
        norm = 4 * gain * sum(weight**2 for weight in weights)
        linear = restorer.Stencil(grid.shape, grid.channels, [*mixing, bends], norm=norm)
        return restorer.Transform(linear)


def _second_differences(channel: int, weights: list[float]) -> list[list[restorer.Tap]]:
    axes = range(len(weights))
    straight = [
        [
            restorer.Tap(channel, restorer.along(a, step, len(axes)), share * weights[a] ** 2)
            for step, share in ((-1, 1), (0, -2), (1, 1))
        ]
        for a in axes
    ]
    # Each mixed derivative stands twice in the Hessian, hence √2.
    mixed = [
        [
            restorer.Tap(
                channel,
                tuple(i * (axis == a) + j * (axis == b) for axis in axes),
                (-1) ** (i + j) * math.sqrt(2) * weights[a] * weights[b],
            )
            for i, j in product((0, 1), repeat=2)
        ]
        for a, b in combinations(axes, 2)
    ]
    return straight + mixed


@restorer.hookimpl
def restorer_analyses() -> list[type[restorer.Analysis]]:
    return [Hessian]
