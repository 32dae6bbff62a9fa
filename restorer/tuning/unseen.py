"""How far off the filling of a hole may be, judged by the detail that lies round it.

A prior knows only how neighbours differ, so its own spread grows far too slowly into a hole. What
is missed at some depth is about as large as the detail of that size nearby.
"""

import math

import numpy as np

from restorer.model.arrays import Array
from restorer.model.problem import Problem

from .holes import without_specks

_NARROWEST = 3
# In depths: the width of what counts as detail, and of the surroundings in which it is measured.
# With these, 90% intervals hold the truth 90% of the time: benchmarks/holes.py.
_DETAIL, _SURROUNDINGS = 2.0, 1.5


def unseen_detail(problem: Problem, calibration: float) -> Array | None:
    """A standard deviation on the estimate's grid, zero outside holes. None if there are none."""
    measurement = problem.measurement
    if measurement.linear.reach is None or np.iscomplexobj(measurement.data):
        return None
    missing = measurement.gaps()
    if (holes := without_specks(missing, _NARROWEST)) is None:
        return None
    if missing.shape != tuple(part.stop - part.start for part in measurement.linear.frame):
        return None
    from scipy.ndimage import distance_transform_edt, map_coordinates

    planes = problem.noise.predictor(measurement.data)
    gain = float(np.abs(measurement.linear.response_to_constant).max()) or 1.0
    places, octaves = np.array(np.nonzero(holes)), np.log2(distance_transform_edt(missing)[holes])
    found = np.zeros((len(planes), len(octaves)))
    for octave in range(math.ceil(octaves.max()) + 1):
        shares = 1 - np.abs(octaves - octave)
        near, stride = shares > 0, max(2**octave // 2, 1)
        # Skipping pixels, unlike averaging them, keeps the strength of the finer detail.
        sample = planes[(slice(None), *[slice(None, None, stride)] * missing.ndim)]
        spreads = _detail(sample, problem.noise.variance(sample), 2**octave / stride)
        for row, spread in zip(found, spreads, strict=True):
            there = map_coordinates(spread, places[:, near] / stride, order=1, mode="nearest")
            row[near] += shares[near] * there
    unseen = np.zeros(planes.shape, planes.dtype)
    unseen[:, holes] = calibration / gain * found
    return unseen


def _detail(planes: Array, noise: Array | float, depth: float) -> Array:
    """How much the observed values nearby differ from their own smoothing, less their noise."""
    from scipy.ndimage import gaussian_filter

    known = ~np.isnan(planes)

    def averaged(values: Array, width: float) -> Array:
        widths = 0, *[width] * (planes.ndim - 1)
        weights = gaussian_filter(known, widths, output=np.float32)
        sums = gaussian_filter(np.where(known, values, 0), widths, output=np.float64)
        return np.asarray(sums / np.maximum(weights, 1e-30))

    squares = (planes - averaged(planes, _DETAIL * depth)) ** 2 - noise
    return np.sqrt(np.maximum(averaged(squares, _SURROUNDINGS * depth), 0))
