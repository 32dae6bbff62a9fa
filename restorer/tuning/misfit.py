"""How much the data depart from the stated blur, as a noise level.

No real PSF is exact, and deblurring amplifies its error as it does noise. The error shows where
the blur's response H is nearly zero, as data there should hold nothing but noise. So the power
spectrum is fitted, by Whittle's likelihood, as S·|H|² + ε²·S + σ², with S a power law.
"""

import dataclasses

import numpy as np

from restorer.model.arrays import Array
from restorer.model.filling import filled
from restorer.model.problem import Measurement

_LONGEST_SIDE = 512
_SLOPES = np.linspace(0.5, 4.5, 17)
# In cycles a pixel. Below this, pictures follow no law.
_LOWEST_FREQUENCY = 0.05
# Of the picture's spread. More than this is texture that follows no law, or the wrong PSF.
_LARGEST_SHARE = 0.03


def misfit_deviation(measurement: Measurement) -> float:
    """Zero where there is no blur, or too little picture to tell."""
    reach, shape = measurement.linear.reach, measurement.grid.shape
    if reach is None or not any(reach) or len(shape) != 2:
        return 0.0
    sides = [min(n, _LONGEST_SIDE) for n in shape]
    middle = tuple(
        slice((n - side) // 2, (n + side) // 2) for n, side in zip(shape, sides, strict=True)
    )
    data = measurement.data[(slice(None), *middle)]
    if (
        any(side < max(8 * r, 64) for side, r in zip(sides, reach, strict=True))
        or np.isnan(data).mean() > 1e-4
    ):
        return 0.0
    picture = filled(data).mean(axis=0, dtype=np.float64)
    size = float(np.ptp(picture))
    if not size:
        return 0.0
    picture = (picture - picture.mean()) / size

    linear = measurement.operator.bind(dataclasses.replace(measurement.grid, shape=picture.shape))
    window = np.outer(*(np.sin(np.pi * (np.arange(n) + 0.5) / n) for n in sides))
    # The window leaks power into the zeros of the response, and that must not pass for misfit.
    kernel_lags, window_lags = (
        np.fft.irfft2(np.abs(np.fft.rfft2(a)) ** 2, sides)
        for a in (linear.image_of_a_point().mean(axis=0, dtype=np.float64), window)
    )
    response = np.abs(np.fft.rfft2(kernel_lags * window_lags / window_lags[0, 0]))
    power = np.abs(np.fft.rfft2(picture * window)) ** 2 / np.sum(window**2)
    frequency = np.hypot(np.fft.fftfreq(sides[0])[:, None], np.fft.rfftfreq(sides[1]))

    # A few bright stars carry most of the misfit, which then says nothing about the rest.
    detail = np.diff(picture) ** 2
    widespread = np.minimum(detail, np.quantile(detail, 0.995)).sum() / (detail.sum() or 1.0)
    variance = widespread * _misfit_variance(*_binned(frequency, response, power))
    return size * min(float(np.sqrt(variance)), _LARGEST_SHARE * float(picture.std()))


def _binned(frequency: Array, response: Array, power: Array) -> list[Array]:
    """The count and the means of frequencies that are alike in size and in response."""
    used = frequency > _LOWEST_FREQUENCY
    frequency, response, power = frequency[used], response[used], power[used]
    label = np.round(8 * np.log(frequency)) * 1000 + np.round(2 * np.log(response + 1e-9))
    _, bins, counts = np.unique(label, return_inverse=True, return_counts=True)
    return [
        counts,
        *(np.bincount(bins, values) / counts for values in (frequency, response, power)),
    ]


def _misfit_variance(counts: Array, frequency: Array, response: Array, power: Array) -> float:
    laws = frequency ** -_SLOPES[:, None]
    # For each slope: the spectra of the picture, the misfit and the noise.
    parts = np.stack([laws * response, laws, np.ones_like(laws)], axis=1)
    power = power + 1e-12 * power.max()
    parts *= np.min(power / parts.clip(1e-300), axis=2, keepdims=True)
    for _ in range(150):
        model = parts.sum(axis=1, keepdims=True)
        parts *= np.sum(counts * parts * power / model**2, axis=2, keepdims=True) / np.sum(
            counts * parts / model, axis=2, keepdims=True
        ).clip(1e-300)
    model = parts.sum(axis=1)
    picture, misfit, noise = parts[
        np.argmin(np.sum(counts * (np.log(model) + power / model), axis=1))
    ]
    # What counts is the misfit at frequencies that are neither safe nor lost.
    gain = picture / (picture + misfit + noise)
    at_stake = counts * gain * (1 - gain)
    return float(np.sum(at_stake * misfit) / at_stake.sum()) if at_stake.any() else 0.0
