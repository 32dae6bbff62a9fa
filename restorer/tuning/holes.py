"""Wide holes, which a descent fills so slowly that they would set the pace for a whole picture."""

import numpy as np

from restorer.model.arrays import Array
from restorer.model.problem import Measurement, Problem

_NARROWEST = 5
_SWEEPS = 4


def wide_holes(measurement: Measurement) -> Array | None:
    """Where a square of several pixels is missing in all channels, if anywhere."""
    if not measurement.linear.pointwise:
        return None
    return without_specks(measurement.gaps(), _NARROWEST)


def without_specks(missing: Array, side: int) -> Array | None:
    """What is covered by missing squares of this side, if anything is."""
    if not missing.any():
        return None
    from scipy.ndimage import maximum_filter, minimum_filter

    inside = minimum_filter(missing, side)
    return maximum_filter(inside, side) if inside.any() else None


def start_across(holes: Array, problem: Problem) -> Array:
    """The usual guess, whose nearest values would leave false edges in these holes."""
    planes = problem.noise.predictor(problem.measurement.data)
    smooth = np.array([smoothly_filled(plane) for plane in planes])
    return np.where(holes & ~np.isnan(smooth), smooth, problem.guess())


def smoothly_filled(plane: Array) -> Array:
    """Each hole is taken from the plane at half the size, and evened out (Gortler, Grzeszczuk,
    Szeliski and Cohen, "The lumigraph")."""
    from scipy.ndimage import map_coordinates

    holes = np.isnan(plane)
    if holes.all() or not holes.any():
        return plane
    sums, counts = _halved(np.where(holes, 0, plane)), _halved((~holes).astype(plane.dtype))
    coarse = smoothly_filled(sums / np.where(counts, counts, np.nan))
    result, places = plane.copy(), np.array(np.nonzero(holes))
    result[holes] = map_coordinates(coarse, (places - 0.5) / 2, order=1, mode="nearest")
    neighbours = [
        np.ravel_multi_index(tuple(places + np.array(offset)[:, None] - 1), plane.shape, "clip")
        for offset in np.ndindex(3, 3)
    ]
    for _ in range(_SWEEPS):
        result[holes] = sum(result.take(near) for near in neighbours) / len(neighbours)
    return result


def _halved(plane: Array) -> Array:
    even = np.pad(plane, [(0, n % 2) for n in plane.shape])
    rows = even[::2] + even[1::2]
    return np.asarray(rows[:, ::2] + rows[:, 1::2])
