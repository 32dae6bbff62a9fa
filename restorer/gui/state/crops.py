"""Small pieces of the data, with recipes that fit them."""

import dataclasses
import math

import numpy as np

from restorer.model.arrays import Array
from restorer.model.bounds import limits_of
from restorer.model.contracts import Operator
from restorer.model.errors import InputError
from restorer.model.grid import Grid
from restorer.model.recipe import Recipe
from restorer.model.scan import Scan
from restorer.parts import Parts
from restorer.recipes import recipe_from

from .document import Document
from .frames import Position
from .geometry import Point

# For each spatial axis, the samples that a piece covers.
Box = dict[str, slice]

PREVIEW_SIDES = {
    "X": {"X": 1 << 14},
    "YX": {"Y": 256, "X": 256},
    "ZYX": {"Z": 15, "Y": 80, "X": 80},
}
# Automatic values are chosen on more, so that they come close to those of the full run.
TUNING_SIDES = {
    "X": {"X": 1 << 18},
    "YX": {"Y": 448, "X": 448},
    "ZYX": {"Z": 48, "Y": 160, "X": 160},
}
_PSF_SIDES = {1: (1025,), 2: (129, 129), 3: (17, 49, 49)}


def box_around(
    document: Document, centre: Point, position: Position, sides: dict[str, dict[str, int]]
) -> Box:
    lengths = document.lengths
    middles = {"Z": position.z + 0.5, "Y": centre[1], "X": centre[0]}
    box = {}
    for axis, side in sides["".join(axis for axis in lengths if axis in "ZYX")].items():
        side = min(
            side * 5 // 7 if sides is TUNING_SIDES and document.is_colour else side, lengths[axis]
        )
        if sides is PREVIEW_SIDES and axis == "X" and not document.is_signal:
            # Some of the data stay in sight, to compare with.
            side = min(side, max(lengths[axis] * 2 // 3, 32))
        start = min(max(round(middles[axis] - side / 2), 0), lengths[axis] - side)
        box[axis] = slice(start, start + side)
    return box


def grid_at(document: Document, position: Position) -> Grid:
    apart = "C" in document.lengths and not document.is_colour
    return Parts(document.scan).grid((position.c if apart else slice(None),))


def cropped(
    document: Document, recipe: Recipe, box: Box, position: Position, all_channels: bool = False
) -> tuple[Scan, Recipe]:
    """A mask is too large for the piece, so it goes into its data, as NaN."""
    scan = document.scan
    kept = box | {"T": slice(position.t, position.t + 1)}
    if not (all_channels or document.is_colour):
        kept["C"] = slice(position.c, position.c + 1)
    data = scan.data[tuple(kept.get(axis, slice(None)) for axis in scan.axes)]
    limits = scan.limits or limits_of(data.dtype)
    if recipe.operator is not None and recipe.operator.name == "mask":
        observed = recipe.operator.observed(grid_at(document, position))
        assert observed is not None
        seen = np.moveaxis(observed[:, *box.values()], 0, -1)
        hidden = np.array(np.nan, np.result_type(data, np.float32))
        data = np.where(seen if "C" in scan.axes else seen[..., 0], data, hidden)
        recipe = recipe_from({"operator": "identity"}).over(recipe)
    coordinates = None if scan.coordinates is None else scan.coordinates[box["X"]]
    if coordinates is None and document.is_signal:
        coordinates = np.arange(box["X"].start, box["X"].stop)
    piece = dataclasses.replace(scan, data=data, alpha=None, coordinates=coordinates, limits=limits)
    return piece, recipe


def is_whole(document: Document, box: Box) -> bool:
    return all(part.stop - part.start == document.lengths[axis] for axis, part in box.items())


def works_on_pieces(operator: Operator, piece: Scan, whole: Grid) -> bool:
    """Raises `InputError` where the operator does not fit the whole data either."""
    parts = Parts(piece)
    grid = dataclasses.replace(whole, shape=parts.grid(parts.indices[0]).shape)
    try:
        return operator.bind(grid).data_reach is not None
    except InputError:
        # A blur that is still to be measured cannot be bound either.
        if type(operator).fitted is not Operator.fitted:
            return True
        operator.bind(whole)
        return False


def point_spread(operator: Operator, whole: Grid) -> Array | None:
    """The image of a point, seen along z, or None where the operator is no blur."""
    linear = operator.bind(dataclasses.replace(whole, shape=_PSF_SIDES[whole.ndim]))
    if not linear.blurs:
        return None
    image = np.real(linear.image_of_a_point()).mean(axis=0)
    image = image.max(axis=0) if image.ndim == 3 else image
    lit = np.argwhere(image > 0.012 * image.max()) - np.array(image.shape) // 2
    radius = math.ceil(1.15 * np.abs(lit).max()) + 1
    spread: Array = image[
        tuple(slice(max(n // 2 - radius, 0), n // 2 + radius + 1) for n in image.shape)
    ]
    return np.asarray(spread / spread.max())
