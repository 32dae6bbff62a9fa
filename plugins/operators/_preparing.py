"""Makes a measured PSF fit for use. Each step leaves a PSF that does not need it as it is."""

import math
from collections.abc import Sequence

import numpy as np

import restorer

# Smaller kernels are written by hand, and have no room for a background.
_FEWEST_ENTRIES = {1: 15, 2: 49, 3: 125}
# A background is a level floor under at least this share of the entries.
_FLOOR_SHARE = 0.25
_SIGNIFICANT = 4.0
_NEGLIGIBLE = 1e-6


def cleaned(kernel: restorer.Array) -> tuple[restorer.Array, list[str]]:
    """Without background or negative entries, and what was done."""
    done = []
    if (floor := _floor(kernel)) is not None:
        level, noise = floor
        kernel = kernel - level
        if level:
            done.append(f"a background of {level:.4g} was subtracted")
        if noise:
            kernel = np.where(_above_noise(kernel, noise), _calmed(kernel, noise), 0)
            done.append("the noise around it was cleared")
    if negative := int(np.sum(kernel < 0)):
        done.append(f"{negative} negative entries were set to zero")
    return np.maximum(kernel, 0), done


def _floor(kernel: restorer.Array) -> tuple[float, float] | None:
    """The level and noise of the background, if there is one. Wings fall; a background does not."""
    kernel = kernel.squeeze()
    if kernel.size < _FEWEST_ENTRIES.get(kernel.ndim, 125) or kernel.shape[-1] < 5:
        return None
    if kernel.min() == 0 and np.mean(kernel == 0) >= _FLOOR_SHARE:
        return None
    # Fourth differences see noise and not a smooth slope. 70 is the sum of their squared taps.
    rough = np.abs(np.diff(kernel, 4))
    around = np.lib.stride_tricks.sliding_window_view(kernel, 5, axis=-1).mean(axis=-1)
    noise = float(np.median(rough[around <= np.median(around)])) / 0.6745 / math.sqrt(70)
    level = float(np.quantile(kernel, 0.05))
    for _ in range(12):
        level = float(np.median(kernel[kernel <= level + 2.5 * noise]))
    height = kernel.max() - level
    tolerance = 3 * noise + min(0.1 * abs(level), 0.01 * height)
    flat = np.abs(kernel - level) <= tolerance
    if height <= 8 * noise or flat.mean() < _FLOOR_SHARE:
        return None
    # Rings that are finer than a pixel look like noise, but fade outwards and never dip below zero.
    if kernel.min() >= 0 and level < 2 * noise:
        return None
    if noise < _NEGLIGIBLE * height / kernel.size:
        return (level, 0.0) if level * kernel.size > _NEGLIGIBLE * height else None
    return level, noise


def _calmed(kernel: restorer.Array, noise: float) -> restorer.Array:
    """Smoothed where it is faint, as cutting negative noise off would leave a pedestal."""
    from scipy.ndimage import gaussian_filter

    faint = gaussian_filter(np.minimum(kernel, _SIGNIFICANT * noise), 1)
    return np.where(kernel > _SIGNIFICANT * noise, kernel, faint)


def _above_noise(kernel: restorer.Array, noise: float) -> restorer.Array:
    """Where there is light: bright entries, then ever fainter and wider glows that touch them."""
    from scipy import ndimage

    lit = kernel > _SIGNIFICANT * noise
    point = np.zeros(kernel.shape)
    point[tuple(n // 2 for n in kernel.shape)] = 1
    for width in (1, 2, 4):
        spread = noise * np.linalg.norm(ndimage.gaussian_filter(point, width))
        rest = np.minimum(kernel, _SIGNIFICANT * noise / width)
        lit |= ndimage.gaussian_filter(np.where(lit, rest, kernel), width) > _SIGNIFICANT * spread
    pieces, _ = ndimage.label(lit, np.ones((3,) * kernel.ndim))
    flux = np.bincount(pieces.ravel(), kernel.ravel())
    flux[0] = 0
    return np.asarray((flux > 0.01 * flux.max())[pieces])


def resampled(kernel: restorer.Array, factors: Sequence[float]) -> restorer.Array:
    """On pixels that are `factors` times as wide, each with the light that falls on it."""
    from scipy.interpolate import CubicSpline

    for axis, factor in enumerate(factors):
        n = kernel.shape[axis]
        if factor == 1 or n == 1:
            continue
        edges = np.arange(n + 1) - n // 2 - 0.5
        reach = math.ceil((n // 2 + 0.5) / factor - 0.5)
        wanted = np.clip((np.arange(-reach, reach + 2) - 0.5) * factor, edges[0], edges[-1])
        running = np.cumsum(np.insert(kernel, 0, 0, axis), axis)
        kernel = np.diff(CubicSpline(edges, running, axis)(wanted), axis=axis)
    return np.asarray(np.maximum(kernel, 0))


def trimmed(kernel: restorer.Array) -> restorer.Array:
    """Normalised, with zeros in place of outer planes that hold next to nothing."""
    kernel = kernel / kernel.sum()
    for axis in range(kernel.ndim):
        planes = np.moveaxis(kernel, axis, 0)
        flux = planes.reshape(len(planes), -1).sum(axis=1)
        planes[np.minimum(flux.cumsum(), flux[::-1].cumsum()[::-1]) < _NEGLIGIBLE] = 0
    return np.asarray(kernel / kernel.sum())


def displacement(kernel: restorer.Array) -> restorer.Array | None:
    """How far the peak is from index n//2, if that is far."""
    from scipy.ndimage import center_of_mass

    offset = np.array(np.unravel_index(kernel.argmax(), kernel.shape)) - np.array(kernel.shape) // 2
    # A flat or ring-shaped top has no one peak, so the light as a whole must be off too.
    centroid = center_of_mass(kernel)
    drift = np.abs(np.array(centroid) - np.array(kernel.shape) // 2)
    return offset if np.abs(offset).max() >= 2 and drift.max() > 1 else None
