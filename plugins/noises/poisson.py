"""F = Σ m − n + n·log(n/m), where n and m are the observed and predicted counts of photons.

A datum is gain × photons + offset + read noise. The read noise's variance is added to both counts,
which gives them the right variance (Snyder, Hammoud and White, "Image recovery from data acquired
with a charge-coupled-device camera").
"""

import math
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

import restorer

from ._photon_signs import shows_photons
from ._photon_transfer import camera_figures

# Added to both counts too. It bounds the loss's slope in the dark, and biases nothing.
_DARK = 0.1
# How much sharper the loss may be than at the data's local mean.
_ROOM = 1.5


@dataclass(frozen=True)
class Poisson(restorer.Noise):
    """Photon noise, which grows with the light."""

    name = "poisson"
    usual_preset = "fluorescence"
    gain: Annotated[
        float, restorer.Param(above=0.0, unit="data", help="What one photon adds to a value.")
    ] = restorer.AUTO
    offset: Annotated[float, restorer.Param(unit="data", help="The value in the dark.")] = (
        restorer.AUTO
    )
    read: Annotated[
        float, restorer.Param(min=0.0, unit="data", help="The standard deviation in the dark.")
    ] = restorer.AUTO
    keep_flux: Annotated[
        bool, restorer.Param(help="Give back the light that the penalty takes from the total.")
    ] = True

    @classmethod
    def evident(cls, data: restorer.Array) -> bool:
        return shows_photons(data)

    def fitted(self, data: restorer.Array, grid: restorer.Grid) -> Self:
        if np.iscomplexobj(data):
            raise restorer.InputError(f"{self.name} noise needs real data, not complex")
        fitted = self
        if self.automatic():
            gain, offset, read = camera_figures(data, self.gain, self.offset, self.read)
            fitted = self.replace(gain=gain, offset=offset, read=read)
        mean = float(np.nanmean(data, dtype=np.float64))
        if mean < fitted.offset - fitted.read - fitted.gain:
            raise restorer.InputError(
                f"{self.name}: the data average {mean:.4g}, which is below the offset "
                f"({fitted.offset:g})"
            )
        return fitted

    def for_simulation(self) -> Self:
        ideal = {"gain": 1.0, "offset": 0.0, "read": 0.0}
        return self.replace(**{p.name: ideal[p.name] for p in self.automatic()})

    @property
    def _floor(self) -> float:
        """The variance in the dark, over the gain."""
        return self.read * self.read / self.gain + _DARK * self.gain

    def value(self, predicted: float, observed: float) -> float:
        m = max(predicted - self.offset, 0.0) + self._floor
        n = observed - self.offset + self._floor
        # Read noise can make a count negative. The loss is then least in the dark.
        best = max(n, self._floor) if n <= 0 else n
        return (m - best + n * math.log(best / m)) / self.gain

    def gradient(self, predicted: float, observed: float) -> float:
        return (predicted - observed) / (
            self.gain * (max(predicted - self.offset, 0.0) + self._floor)
        )

    def curvature(self, observed: restorer.Array) -> restorer.Array:
        """Where a fit will lie: at the local mean, unless a datum is far darker than that."""
        from scipy.ndimage import uniform_filter

        light = np.maximum(restorer.filled(observed) - self.offset, 0) / self.gain
        local = uniform_filter(light, (1, *[3] * (light.ndim - 1)), mode="nearest")
        floor = self._floor / self.gain
        fit = np.clip(local, 0, light + 1) + floor
        bend = np.maximum((light + floor) / fit, 1) / fit
        # A penalty that ties no neighbours leaves the fit on the datum, or at rest on zero.
        bend = np.maximum(bend, (light > 0) / (light + floor))
        return np.asarray(np.multiply(bend, _ROOM / self.gain**2, dtype=np.float64))

    def variance(self, predicted: restorer.Array) -> restorer.Array:
        light = np.asarray(np.maximum(predicted, self.offset, dtype=np.float64))
        light -= self.offset
        light += self._floor
        light *= self.gain
        return light

    def sample(self, predicted: restorer.Array, random: np.random.Generator) -> restorer.Array:
        photons = random.poisson(np.maximum(predicted - self.offset, 0) / self.gain)
        values = self.gain * photons + self.offset
        return np.asarray(values + self.read * random.standard_normal(predicted.shape))

    @property
    def least(self) -> float:
        return self.offset

    @property
    def keeps_flux(self) -> bool:
        return self.keep_flux

    def censoring(self, limits: tuple[float, float]) -> tuple[float, float]:
        return -math.inf, limits[1]


@restorer.hookimpl
def restorer_noises() -> list[type[restorer.Noise]]:
    return [Poisson]
