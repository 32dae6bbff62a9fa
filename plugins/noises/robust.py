"""F = Σ ρ((Xx − y)/σ), where ρ(e) = e²/2 up to k and k·|e| − k²/2 beyond (Huber, "Robust estimation
of a location parameter").

That loss still lets an outlier pull, and a cluster of them win. So the data that plainly are
impulses are left out first (as in Cai, Chan and Nikolova, "Two-phase approach for deblurring images
corrupted by impulse plus Gaussian noise").
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

import restorer

from ._impulses import impulses
from ._shared import SIGMA, white

# Of simulated data.
_SHARE_OF_IMPULSES = 0.05


@dataclass(frozen=True)
class Robust(restorer.Noise):
    """Gaussian noise with outliers: hot and dead pixels, cosmic rays, salt and pepper."""

    name = "robust"
    heavy_tailed = True
    sigma: Annotated[float, SIGMA] = restorer.AUTO
    k: Annotated[
        float, restorer.Param(above=0.0, help="A misfit pulls no harder past this many sigma.")
    ] = 1.5
    screen: Annotated[
        bool, restorer.Param(help="Leave out the values that stand far from all their neighbours.")
    ] = True

    def value(self, predicted: float, observed: float) -> float:
        misfit = abs(predicted - observed) / self.sigma
        core = min(misfit, self.k)
        return core * (misfit - core / 2)

    def gradient(self, predicted: float, observed: float) -> float:
        return min(max((predicted - observed) / self.sigma, -self.k), self.k) / self.sigma

    def curvature(self, observed: restorer.Array) -> float:
        return 1 / self.sigma**2

    def variance(self, predicted: restorer.Array) -> float:
        return self.sigma**2

    def outliers(self, data: restorer.Array) -> restorer.Array | None:
        return impulses(data) if self.screen else None

    def sample(self, predicted: restorer.Array, random: np.random.Generator) -> restorer.Array:
        """One value in twenty is replaced by any from the range of the rest."""
        noisy = predicted + self.sigma * white(predicted, random)
        wild = random.uniform(noisy.real.min(), noisy.real.max(), noisy.shape)
        return np.where(random.random(noisy.shape) < _SHARE_OF_IMPULSES, wild, noisy)


@restorer.hookimpl
def restorer_noises() -> list[type[restorer.Noise]]:
    return [Robust]
