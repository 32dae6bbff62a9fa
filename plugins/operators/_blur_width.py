"""The width of a Gaussian blur, read off the picture's spectrum.

A sharp scene's power falls roughly as a power of the frequency f. Blur multiplies that by
exp(−4π²σ²f²), and noise adds a floor.
"""

import math

import numpy as np

import restorer

_LARGEST_SIDE = 1024
_SHORTEST_SIDE = 32
_BANDS = 48
_LOWEST = 0.012
# The exponent among photographs, its spread, and how far one band strays from the law, in log.
_SLOPE, _SLOPE_SPREAD, _STRAY = 2.3, 0.2, 0.06
# The blur that a photograph has when it looks sharp, in pixels.
_OWN_BLUR = 0.3


def blur_width(image: restorer.Array) -> float:
    """Of a signal or a picture."""
    from scipy.optimize import least_squares

    frequency, power, count = _spectrum(image)
    spread = np.sqrt(_STRAY**2 + 4 / count)
    slope = _SLOPE - (0.5 if image.ndim == 1 else 0.0)

    def misfit(p: restorer.Array) -> restorer.Array:
        scene = p[0] - p[1] * np.log(frequency / _LOWEST) - (2 * np.pi * p[2] * frequency) ** 2
        bands = (np.logaddexp(scene, p[3]) - power) / spread
        return np.append(bands, (p[1] - slope) / _SLOPE_SPREAD)

    fits = [least_squares(misfit, [power[0], slope, w, power.min()]) for w in (0.7, 2.0, 6.0)]
    width = min(fits, key=lambda fit: fit.cost).x[2]
    return math.sqrt(max(width**2 - _OWN_BLUR**2, 0))


def _spectrum(image: restorer.Array) -> tuple[restorer.Array, restorer.Array, restorer.Array]:
    """The frequency, log power and number of coefficients of each band."""
    from scipy import fft
    from scipy.signal.windows import tukey

    middle = [
        slice(max(n - _LARGEST_SIDE, 0) // 2, (n + _LARGEST_SIDE) // 2) for n in image.shape[-2:]
    ]
    image = restorer.filled(image[(None, ..., *middle)])[0].astype(np.float64)
    shape, axes = image.shape[-2:], tuple(range(image.ndim))[-2:]
    if min(shape) < _SHORTEST_SIDE or not np.ptp(image) > 0:
        raise restorer.InputError("the data are too small or too flat to show their blur's width")
    image = (image - image.mean()) / np.ptp(image)
    for axis, n in zip(axes, shape, strict=True):
        image *= tukey(n, 0.3).reshape(-1, *[1] * (image.ndim - 1 - axis))
    power = np.abs(fft.rfftn(image, axes=axes)) ** 2
    lines = [*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1])]
    radius = np.sqrt(sum(line**2 for line in np.ix_(*lines)))
    power = power.reshape(-1, radius.size).mean(axis=0)
    band = np.digitize(radius.ravel(), np.geomspace(_LOWEST, 0.6, _BANDS + 1))
    count, frequency, total = (
        np.bincount(band, weights, _BANDS + 2)[1:-1] for weights in (None, radius.ravel(), power)
    )
    used = count > 0
    mean = total[used] / count[used]
    return frequency[used] / count[used], np.log(mean + 1e-9 * mean.max()), count[used]
