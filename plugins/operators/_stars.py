"""Finds the points of light in a picture or stack, and stacks them into a PSF."""

import math
import warnings

import numpy as np

import restorer

from ._preparing import cleaned, trimmed

_MOST_CANDIDATES, _MOST_STACKED = 600, 100
# In standard deviations of the noise, after a little smoothing.
_DETECTION = 8.0
# Half the PSF's side, in widths at half height.
_REACH = 3.0
# A neighbour spoils a source if it is brighter than this share of it.
_CROWDING = 0.05
_SKY_BLOCK = 48


def measured_psf(
    image: restorer.Array, reach: tuple[int, ...] | None, label: str
) -> tuple[restorer.Array, int]:
    """The PSF, and the number of sources that went into it."""
    light = restorer.filled(image[None])[0].astype(np.float64)
    # Several values at the very top are saturated.
    ceiling = light.max() if np.sum(light == light.max()) > 2 else np.inf
    spoilt = np.isnan(image) | (light >= ceiling)
    light -= _sky(light)
    places, heights = _peaks(light)
    usable, widths = _point_like(light, spoilt, places)
    if not len(usable):
        raise restorer.InputError(f"found no star or bead in {label} to measure a PSF from")
    width = np.median(widths, axis=0)
    reach = reach or tuple(
        min(math.ceil(_REACH * w) + 1, n // 2) for w, n in zip(width, light.shape, strict=True)
    )

    def crowding(source: int) -> float:
        near = np.all(np.abs(places - places[source]) <= np.add(reach, width / 2), axis=1)
        near[source] = False
        return max(heights[near].sum() / heights[source], _CROWDING)

    # The sort is stable, so the brightest come first among those that stand alone.
    ranked = sorted(usable.tolist(), key=crowding)
    alone = sum(crowding(source) == _CROWDING for source in ranked)
    chosen = ranked[: min(alone if alone >= 3 else max(len(ranked) // 3, 1), _MOST_STACKED)]
    cutouts = np.array([_centred(light, places[source], reach, width) for source in chosen])
    return trimmed(cleaned(_stacked(cutouts, width))[0]), len(chosen)


def _sky(image: restorer.Array) -> restorer.Array:
    """Medians of wide blocks, interpolated. In a stack, each block goes through every plane."""
    from scipy import ndimage

    counts = [max(n // _SKY_BLOCK, 1) for n in image.shape[-2:]]
    edges = [
        np.linspace(0, n, c + 1).astype(int) for n, c in zip(image.shape[-2:], counts, strict=True)
    ]
    medians = np.empty(counts)
    for block in np.ndindex(*counts):
        where = [slice(e[i], e[i + 1]) for e, i in zip(edges, block, strict=True)]
        medians[block] = np.median(image[(*[slice(None)] * (image.ndim - len(where)), *where)])
    zoom = np.divide(image.shape[-2:], counts)
    return np.asarray(ndimage.zoom(medians, zoom, order=1, mode="nearest", grid_mode=True))


def _peaks(light: restorer.Array) -> tuple[restorer.Array, restorer.Array]:
    """The places and heights of the significant maxima, brightest first."""
    from scipy import ndimage

    smooth = ndimage.gaussian_filter(light, 1.0)
    # Stars only add light, so the noise is read below the sky.
    below = smooth[smooth <= 0]
    noise = max(-float(np.median(below)) / 0.6745 if below.size else 0.0, 1e-5 * smooth.max())
    found = (smooth == ndimage.maximum_filter(smooth, 5)) & (smooth > _DETECTION * noise)
    order = np.argsort(-smooth[found], kind="stable")
    return np.argwhere(found)[order], smooth[found][order]


def _point_like(
    light: restorer.Array, spoilt: restorer.Array, places: restorer.Array
) -> tuple[restorer.Array, restorer.Array]:
    """Which peaks are as narrow as the narrowest common kind, and their widths at half height."""
    numbers, found = [], []
    for number, place in enumerate(places[:_MOST_CANDIDATES]):
        around = tuple(slice(max(i - 2, 0), i + 3) for i in place)
        core = light[around]
        # A hot pixel or a cosmic ray lights nothing around it.
        if spoilt[around].any() or np.sort(core, axis=None)[-3:][0] < 0.1 * core.max():
            continue
        widths = [
            _width(light[(*place[:axis], slice(None), *place[axis + 1 :])], place[axis])
            for axis in range(light.ndim)
        ]
        if np.isfinite(widths).all():
            numbers.append(number)
            found.append(widths)
    if not found:
        return np.array([], int), np.array([])
    sizes = np.log(found).mean(axis=1)
    # Galaxies and clumps are wider than points. Faint peaks are too noisy to set the standard.
    typical = np.quantile(sizes[: max(len(sizes) // 4, 10)], 0.35)
    alike = np.abs(sizes - typical) <= max(0.15, np.abs(sizes - typical).min())
    return np.array(numbers)[alike], np.array(found)[alike]


def _width(line: restorer.Array, peak: int) -> float:
    half, total = line[peak] / 2, 0.0
    for side in (line[peak:], line[peak::-1]):
        end = int(np.argmax(side < half))
        if end == 0 or half <= 0:
            return math.nan
        total += end - (half - side[end]) / (side[end - 1] - side[end])
    return total


def _window(
    shape: tuple[int, ...], width: restorer.Array, centre: restorer.Array
) -> restorer.Array:
    axes = zip(np.indices(shape, sparse=True), centre, width, strict=True)
    return np.asarray(np.exp(-sum(((index - c) / (0.6 * w)) ** 2 for index, c, w in axes) / 2))


def _centred(
    light: restorer.Array, place: restorer.Array, reach: tuple[int, ...], width: restorer.Array
) -> restorer.Array:
    """The source, moved by a fraction of a pixel onto the centre. NaN past the image's edge."""
    from scipy import ndimage

    wide = np.add(reach, 3)
    indices = [np.arange(i - r, i + r + 1) for i, r in zip(place, wide, strict=True)]
    inside = [np.clip(index, 0, n - 1) for index, n in zip(indices, light.shape, strict=True)]
    cutout = light[np.ix_(*inside)]
    centre = wide.astype(float)
    for _ in range(12):
        weighed = np.maximum(cutout, 0) * _window(cutout.shape, width, centre)
        centre = np.array(ndimage.center_of_mass(weighed))
    cutout = ndimage.shift(cutout, wide - centre, order=5, mode="nearest")
    for axis, (index, kept) in enumerate(zip(indices, inside, strict=True)):
        np.moveaxis(cutout, axis, 0)[index != kept] = np.nan
    return np.asarray(cutout[(slice(3, -3),) * light.ndim])


def _stacked(cutouts: restorer.Array, width: restorer.Array) -> restorer.Array:
    """A mean that favours bright sources, and leaves out what only a few of them show."""
    shape = cutouts.shape[1:]
    window = _window(shape, width, np.array(shape) // 2)
    flux = np.nansum(cutouts * window, axis=tuple(range(1, cutouts.ndim)), keepdims=True)
    shapes = cutouts / flux
    with warnings.catch_warnings():
        # An entry that is past the edge for every source has no median.
        warnings.simplefilter("ignore", RuntimeWarning)
        misfit = np.abs(shapes - np.nanmedian(shapes, axis=0)) * flux
        weights = (misfit <= 4 * np.nanmedian(misfit, axis=0)) * flux
    total = weights.sum(axis=0)
    return np.asarray(np.nansum(shapes * weights, axis=0) / np.where(total > 0, total, 1))
