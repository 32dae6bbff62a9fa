"""A camera's gain, offset and read noise, from how one picture's noise grows with its light.

The variance is gain·(mean − offset) + read². It is measured in the finest cosine waves of small
blocks, and coarser waves tell which blocks hold detail. That line does not tell the offset from the
read noise, but photons are skewed and read noise is not.
"""

import math
from typing import NamedTuple

import numpy as np

import restorer

_BLOCK_SIDES = {1: (32,), 2: (8, 8), 3: (4, 4, 4)}
_MOST_BLOCKS = 12_000
_BINS = 12
# In standard errors.
_SIGNIFICANT = 3.0


class Blocks(NamedTuple):
    values: restorer.Array
    mean: restorer.Array
    variance: restorer.Array
    # The power of the coarser waves.
    detail: restorer.Array
    # How many waves each variance rests on.
    waves: int


def camera_figures(
    data: restorer.Array, gain: float | None, offset: float | None, read: float | None
) -> tuple[float, float, float]:
    """Of `(channels, *shape)` data. Those that are given are kept."""
    unit = float(np.nanmax(np.abs(data))) or 1.0
    every = blocks_of(data, unit)
    blocks = calm(every)
    counted = bool(np.nanmin(data) >= 0 and not (data > np.floor(data)).any())
    if len(blocks.mean) < 2 or not blocks.variance.any():
        darkest = min(float(np.nanmin(data)), 0.0)
        return gain or (1.0 if counted else 1e-4 * unit), offset or darkest, read or 0.0
    if not (offset or read) and (photon := one_photon(blocks)):
        # A whole number, but for rounding, is that number.
        return gain or float(f"{unit * photon:.6g}"), 0.0, 0.0
    known = [None if value is None else value / unit for value in (gain, offset, read)]
    found = [float(unit * value) for value in _figures(blocks, every.mean, *known)]
    # Only read noise takes a value below the offset. A line that says otherwise was bent by detail.
    lowest = float(np.quantile(every.values[every.values != 0], 1e-4))
    if offset is None and 0 < lowest < (found[1] - 6 * found[2]) / unit:
        figures = _figures(blocks, every.mean, known[0], lowest, found[2] / unit)
        found = [float(unit * value) for value in figures]
    doubt = 0.08 + _SIGNIFICANT * math.sqrt(2 / (np.count_nonzero(blocks.variance) * blocks.waves))
    if gain is None and counted and abs(found[0] - 1) < doubt and not any(found[1:]):
        found[0] = 1.0
    if offset is None and found[1] < 0:
        # Data from which a level was subtracted: any value may be real.
        found[1] = min(found[1], float(np.nanmin(data)) + 4 * found[2])
    return (
        gain or found[0],
        found[1] if offset is None else offset,
        found[2] if read is None else read,
    )


def one_photon(blocks: Blocks) -> float | None:
    """What a photon adds, if the values are bare counts times that: multiples of one step, whose
    variance is the step times their mean. The dimmer blocks must show it, as the others may hold
    detail, and no block may be much calmer."""
    lit = blocks.variance > 1e-20
    if lit.sum() < 8 or not (step := _step(blocks.values)):
        return None
    means = blocks.mean[lit] / step
    shares = blocks.variance[lit] / step**2 / means
    ample = shares[means > 3]
    if len(ample) and np.quantile(ample, 0.1) < 0.45:
        return None
    dim = means <= np.quantile(means, 0.6)
    if np.median(means[dim]) < 1:
        # Lone photons, too few to a block for a close test.
        return step if 0.45 < np.median(shares[dim]) < 1.6 else None
    fits = 0.85 < np.median(shares[dim]) < 1.15 and by_chance(shares[dim], blocks.waves, 1.3)
    return step if fits else None


def _step(values: restorer.Array) -> float | None:
    """The step of which all values are whole multiples, from zero up."""
    levels = np.unique(values.ravel()[:: values.size // 20_000 | 1])
    if len(levels) < 2 or levels[0] < 0 or values.min() < 0:
        return None
    if (rough := np.diff(levels).min()) < 1e-7 * levels[-1]:
        return None
    multiples = np.rint(levels / rough)
    step = float(levels[-1] / multiples[-1])
    return step if np.abs(levels / step - multiples).max() < 0.01 else None


def by_chance(shares: restorer.Array, waves: int, slack: float) -> bool:
    """Whether variances, over what was expected of them, scatter no more than they must."""
    quartiles = np.quantile(np.log(shares), [0.25, 0.75])
    return bool(np.ptp(quartiles) < slack * 1.35 * math.sqrt(2 / waves))


def _figures(
    blocks: Blocks,
    levels: restorer.Array,
    gain: float | None,
    offset: float | None,
    read: float | None,
) -> tuple[float, float, float]:
    dark = blocks.mean <= np.quantile(blocks.mean, 0.25)
    # The true level of the darkest blocks: chance alone puts some of them lower.
    scatter = math.sqrt(blocks.variance[dark].mean() / blocks.values.shape[1])
    darkest = min(np.quantile(levels, 0.002) + 3 * scatter, np.median(blocks.mean))
    assumed = offset if offset is not None else 0.0 if darkest > -scatter else darkest

    # The simplest camera that the data allow: no read noise, or the one that was given.
    light = np.maximum(blocks.mean - assumed, 0)
    simple = gain or max((blocks.variance.mean() - (read or 0) ** 2) / (light.mean() or 1), 1e-9)
    if offset is not None and read is not None:
        return gain or line(blocks, None, (offset, read**2))[0], offset, read
    slope, intercept, error = line(blocks, gain)
    excess = intercept + slope * assumed - (read or 0) ** 2
    if darkest > -scatter and abs(excess) <= max(_SIGNIFICANT * error, 0.02 * slope**2):
        if light.mean() > scatter:
            simple = gain or line(blocks, None, (assumed, (read or 0) ** 2))[0]
        return simple, assumed, read or 0.0

    if offset is None:
        # Where the line meets the read noise's variance.
        offset = ((read or 0) ** 2 - intercept) / slope
        if read is None:
            ground = blocks.mean <= max(darkest + 4 * scatter, blocks.mean.min())
            offset = max(offset, _level_without_skew(blocks, ground, slope))
        offset = min(max(offset, assumed), darkest if darkest < -scatter else max(darkest, 0.0))
    return slope, offset, math.sqrt(max(intercept + slope * offset, 0))


def _level_without_skew(blocks: Blocks, ground: restorer.Array, gain: float) -> float:
    """A cautious offset: the third cumulant is gain²·(mean − offset)."""
    values, size = blocks.values[ground], blocks.values.shape[1]
    cubes = ((values - values.mean(axis=1, keepdims=True)) ** 3).mean(axis=1)
    cubes *= size**2 / ((size - 1) * (size - 2))
    error = math.sqrt(6 * blocks.variance[ground].mean() ** 3 / values.size)
    return float(values.mean() - (max(cubes.mean(), 0) + 1.5 * error) / gain**2)


def line(
    blocks: Blocks, slope: float | None, through: tuple[float, float] | None = None
) -> tuple[float, float, float]:
    """The variance's slope and intercept, and the intercept's standard error."""
    # Fitted to groups of blocks, whose variances are sure enough to weigh by.
    order = np.argsort(blocks.mean)
    group = np.arange(len(order)) * int(np.clip(len(order) // 12, 2, 200)) // len(order)
    sizes = np.bincount(group)
    x, y = (np.bincount(group, values[order]) / sizes for values in (blocks.mean, blocks.variance))
    counts = sizes * blocks.waves / 2
    smallest = 0.02 * np.median(y[y > 0])
    weights = counts / np.maximum(y, smallest) ** 2
    for _ in range(8):
        x0, y0 = through or (np.average(x, weights=weights), np.average(y, weights=weights))
        lever = np.sum(weights * (x - x0) ** 2) + 1e-30
        # Noise that does not grow with the light is nearly all read noise.
        gentlest = 1e-3 * y.mean() / (np.ptp(x) + math.sqrt(y.mean()))
        found = slope or max(np.sum(weights * (x - x0) * (y - y0)) / lever, gentlest)
        fit = np.maximum(y0 + found * (x - x0), smallest)
        # Groups that lie far off the line hold detail.
        weights = counts / fit**2 / (1 + (y / fit - 1) ** 2 * counts / 9)
    spread = 1 / weights.sum() + (0 if slope else x0**2 / lever)
    return float(found), float(y0 - found * x0), math.sqrt(spread)


def _cosines(blocks: restorer.Array) -> restorer.Array:
    """The orthonormal DCT of each. Importing SciPy's would take longer than a small job."""
    for side in blocks.shape[1:]:
        basis = np.cos(np.pi * np.outer(np.arange(side) + 0.5, np.arange(side)) / side)
        blocks = np.tensordot(blocks, basis / np.linalg.norm(basis, axis=0), (1, 0))
    return blocks


def blocks_of(data: restorer.Array, unit: float, most: int = _MOST_BLOCKS) -> Blocks:
    # Axes too short for a block are only a pile of pictures.
    long = [axis for axis in range(1, data.ndim) if data.shape[axis] >= 8] or [data.ndim - 1]
    sides = np.minimum(_BLOCK_SIDES[len(long)], [data.shape[axis] for axis in long])
    windows = np.lib.stride_tricks.sliding_window_view(data, tuple(sides), tuple(long))
    strides = dict(zip(long, sides, strict=True))
    windows = windows[tuple(slice(None, None, strides.get(a)) for a in range(data.ndim))]
    places = windows.shape[: data.ndim]
    count = math.prod(places)
    chosen = np.random.default_rng(0).choice(count, min(count, most), replace=False)
    values = windows[np.unravel_index(np.sort(chosen), places)].astype(np.float64) / unit
    flat = values.reshape(len(values), -1)
    # Saturated values have lost their noise.
    whole = np.isfinite(flat).all(axis=1) & (np.sum(flat >= 1, axis=1) < 2) & (sides.prod() > 3)
    waves = _cosines(values[whole]) ** 2
    order = np.mean(
        [index / side for index, side in zip(np.indices(sides.tolist()), sides, strict=True)], 0
    )
    fine, coarse = waves[:, order >= 0.5], waves[:, (order >= 0.25) & (order < 0.5)]
    variance, detail = (part.sum(axis=1) / max(part.shape[1], 1) for part in (fine, coarse))
    return Blocks(flat[whole], flat[whole].mean(axis=1), variance, detail, fine.shape[1])


def calm(blocks: Blocks) -> Blocks:
    """Without blocks that hold more detail than others as bright, and without blank padding."""
    kept = np.ones(len(blocks.mean), bool)
    blank = blocks.variance < 1e-20
    lit = np.flatnonzero(~blank)
    if not len(lit):
        return blocks
    # Where photons are rare, a block without one is ordinary.
    rare = np.median(blocks.values[lit] == blocks.values[lit].min(axis=1, keepdims=True)) > 0
    # Padding is zero. Any other blank at the very bottom is a dark ground with no read noise.
    dark = (blocks.mean <= blocks.values.min() + 1e-9) & (blocks.mean != 0)
    kept[blank] = rare | dark[blank]
    bins = int(np.clip(len(lit) // 30, 1, _BINS))
    for group in np.array_split(lit[np.argsort(blocks.mean[lit])], bins):
        # Against the mean as well, as the brightest group spans many levels.
        level = blocks.mean[group] - blocks.mean.min() + np.sqrt(blocks.variance[group].mean())
        detail, noise = blocks.detail[group] / level, np.median(blocks.variance[group] / level)
        kept[group] = detail <= max(2 * noise, np.quantile(detail, 0.2))
    values, mean, variance, detail, waves = blocks
    return Blocks(values[kept], mean[kept], variance[kept], detail[kept], waves)
