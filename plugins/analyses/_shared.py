"""What the analyses that take differences have in common."""

import numpy as np

import restorer

CHROMA = restorer.Param(
    above=0.0, help="How much more a change of colour costs than a change of brightness."
)

# Brightness, then two colour differences. The rows are orthonormal, so white noise stays white.
OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])


def axis_weights(grid: restorer.Grid) -> list[float]:
    """What makes a difference along each axis a slope, in units of the finest voxel side."""
    spacing = grid.spacing or (1.0,) * grid.ndim
    return [min(spacing) / side for side in spacing]


def differences(grid: restorer.Grid) -> list[list[restorer.Tap]]:
    """The stencil layer of forward differences, for each channel and axis."""
    here = (0,) * grid.ndim
    return [
        [
            restorer.Tap(channel, restorer.along(axis, 1, grid.ndim), weight),
            restorer.Tap(channel, here, -weight),
        ]
        for channel in range(grid.channels)
        for axis, weight in enumerate(axis_weights(grid))
    ]


def colour_layers(
    grid: restorer.Grid, chroma: float
) -> tuple[list[list[list[restorer.Tap]]], float]:
    """The stencil layer, if one is needed, that weighs colour against brightness; and its norm."""
    if grid.channels != 3 or chroma == 1:
        return [], 1.0
    here = (0,) * grid.ndim
    rows = OPPONENT * [[1], [chroma], [chroma]]
    layer = [[restorer.Tap(c, here, w) for c, w in enumerate(row.tolist()) if w] for row in rows]
    return [layer], max(chroma, 1.0)
