"""The standard deviation of the noise, read off the data.

Pictures have few degrees of freedom in a small patch and noise has all, so the smallest principal
components of the flattest patches are noise (Liu, Tanaka and Okutomi, "Single-image noise level
estimation for blind denoising"; Chen, Zhu and Heng, "An efficient statistical method for image
noise level estimation"). Where holes leave too few whole patches, differences stand in.
"""

import math
from typing import NamedTuple

import numpy as np

from restorer.model.arrays import Array, Shape
from restorer.model.problem import Measurement

from .misfit import misfit_deviation
from .patches import random_patches
from .smooth_noise import smooth_noise_level

_MOST_PATCHES = 24_000
_PATCHES_A_DIMENSION = 25
# Larger patches tell texture from noise better, but need more data.
_PATCH_SHAPES: dict[int, list[Shape]] = {
    1: [(16,), (8,)],
    2: [(8, 8), (6, 6), (4, 4)],
    3: [(2, 6, 6), (2, 4, 4)],
}
_MOST_DIMENSIONS = 110
_DIFFERENCES_A_BLOCK = 32
_FEW_MISSING = 0.03
# Of the data's spread. Noiseless data still need some room, or no step could be taken.
_LEAST_SHARE = 1e-4
# No blur is known better than this, and undoing it amplifies whatever is left.
_LEAST_SHARE_IF_BLURRED = 2e-3
# Of a floor's slope. White noise has 1.2 to 1.5, and the finest texture has 1.7 or more.
_SLOPING = 1.65


class _Floor(NamedTuple):
    """The smallest principal components: their size, and the ratio of middling to small ones."""

    level: float
    slope: float


def noise_level(
    data: Array, limits: tuple[float, float] = (-np.inf, np.inf), blurred: bool = False
) -> float:
    """Of `(channels, *shape)` values on a grid. NaN and values at the limits are left out."""
    data = np.real(data)
    size = float(np.nanmax(np.abs(data))) or 1.0
    usable = np.where((data <= limits[0]) | (data >= limits[1]), np.nan, data)
    if np.isnan(usable).all():
        usable = data
    values = (usable - np.nanmean(usable, dtype=np.float64).astype(data.dtype)) / size
    values = values.reshape(len(values), *([n for n in values.shape[1:] if n > 1] or [1]))
    floor = _floor(values)
    level = math.inf if floor is None else floor.level
    if floor is None or np.isnan(values).mean() > _FEW_MISSING:
        # Holes leave only small patches, and few to choose the flattest from.
        level = min(level, _from_differences(values))
    if floor is not None and floor.slope > _SLOPING:
        level = max(level, _where_it_shows(values, blurred))
    least = _LEAST_SHARE * (float(np.nanstd(values)) or 0.01)
    # A scaled FITS file has limits too, but its steps may be far smaller than one.
    whole = math.isfinite(limits[1]) and not np.nan_to_num(data.flat[::7] % 1).any()
    rounding = math.sqrt(1 / 12) if whole else 0.0
    return max(level * size, least * size, rounding)


def measured_level(measurement: Measurement, misfit_weight: float = 1.0) -> float:
    """The fine-grained noise or, where that is larger, the misfit of the blur."""
    data, blurred = measurement.data, any(measurement.linear.data_reach or ())
    level = max(
        noise_level(data, measurement.limits, blurred),
        misfit_weight * misfit_deviation(measurement),
    )
    if blurred:
        sample = data.ravel()[:: data.size // 100_000 + 1]
        level = max(
            level, _LEAST_SHARE_IF_BLURRED * np.nanmean(np.abs(sample - np.nanmedian(sample)))
        )
    return float(np.nan_to_num(level))


def _where_it_shows(values: Array, blurred: bool) -> float:
    """JPEG, demosaicing and resampling smooth the noise of the colours and of the finest scales.
    It still shows in the brightness, or at a coarser scale."""
    grey = values.sum(axis=0, keepdims=True) / math.sqrt(len(values))
    floor = _floor(grey) if len(values) > 1 else None
    return max(floor.level if floor else 0.0, smooth_noise_level(grey, blurred))


def _floor(values: Array) -> _Floor | None:
    shapes = _PATCH_SHAPES[values.ndim - 1]
    # A larger patch is used only if there are enough to pick the flattest from.
    floors = (_from_patches(values, shape, 1 if shape is shapes[-1] else 3) for shape in shapes)
    return next((floor for floor in floors if floor is not None), None)


def _from_patches(values: Array, shape: Shape, surplus: int) -> _Floor | None:
    if len(values) * math.prod(shape) > _MOST_DIMENSIONS:
        return None
    if any(side > n for side, n in zip(shape, values.shape[1:], strict=True)):
        return None
    patches, tried = random_patches(values, shape, _MOST_PATCHES)
    dimension = patches[0].size if len(patches) else 1
    needed = _PATCHES_A_DIMENSION * dimension
    if len(patches) < max(surplus * needed, 0.02 * tried):
        return None
    patches -= patches.mean(axis=2, keepdims=True)
    patches = patches.reshape(len(patches), -1)
    energies = np.einsum("ij,ij->i", patches, patches)
    # Blank patches are padding or saturation, unless the picture is mostly made of them.
    varied = energies > 1e-20
    if varied.mean() < 0.3:
        return _Floor(0.0, 1.0)
    if not varied.all():
        patches, energies = patches[varied], energies[varied]
    freedom = dimension - len(values)

    floor = _floor_of_spectrum(patches, freedom)
    for _ in range(2):
        # Wide enough to keep all of pure noise, so that the choice does not bias it.
        limit = floor.level**2 * (freedom + 4 * math.sqrt(2 * freedom))
        limit = max(limit, float(np.quantile(energies, min(max(0.05, needed / len(energies)), 1))))
        floor = _floor_of_spectrum(patches[energies <= limit], freedom)
    return floor


def _floor_of_spectrum(patches: Array, freedom: int) -> _Floor:
    """The mean of the longest run of smallest eigenvalues that is symmetric about its mean."""
    eigenvalues = np.maximum(np.linalg.eigvalsh(patches.T @ patches / len(patches))[-freedom:], 0)
    for count in range(freedom, 0, -1):
        if eigenvalues[:count].mean() <= np.median(eigenvalues[:count]) * 1.01:
            break
    low, high = np.quantile(eigenvalues, [0.1, 0.6])
    return _Floor(math.sqrt(eigenvalues[:count].mean()), high / low if low > 0 else math.inf)


def _from_differences(values: Array) -> float:
    """The quietest population of blocks of second differences between observed neighbours."""
    blocks, loose = [], []
    for axis in range(1, values.ndim):
        lines = np.moveaxis(values, axis, -1)
        observed = ~np.isnan(lines)
        run = lines[observed]
        if run.size < 3:
            continue
        bends = np.diff(run, 2) ** 2 / 6
        # The closest triples, which in all but the sparsest data are adjacent.
        position = np.flatnonzero(observed)
        span = position[2:] - position[:-2]
        close = span <= np.quantile(span, 0.2)
        loose.append(bends[close])
        if values.ndim == 2:
            order = np.arange(len(loose[-1]))
        else:
            # Sorted by tile, so that a block is a compact area and not a long thin row.
            side = max(2, round((_DIFFERENCES_A_BLOCK * lines.size / close.sum()) ** 0.5))
            row, column = np.divmod(position[1:-1][close], lines.shape[-1])
            order = np.argsort(row // side * lines.shape[-1] + column // side, kind="stable")
        whole = len(order) // _DIFFERENCES_A_BLOCK * _DIFFERENCES_A_BLOCK
        blocks.append(loose[-1][order[:whole]].reshape(-1, _DIFFERENCES_A_BLOCK).mean(axis=1))
    if not loose:
        return 0.0
    powers = np.concatenate(blocks)
    if len(powers) < 40:
        # The median of a χ² with one degree of freedom is 0.455.
        return math.sqrt(float(np.median(np.concatenate(loose))) / 0.455)
    if np.mean(powers > 0) < 0.3:
        return 0.0
    powers = powers[powers > 0]
    variance = float(np.quantile(powers, 0.25))
    for _ in range(8):
        # For pure noise, the blocks below 1.3 times the variance average 0.91 of it.
        variance = float(powers[powers <= 1.3 * variance].mean()) / 0.91
    return math.sqrt(variance)
