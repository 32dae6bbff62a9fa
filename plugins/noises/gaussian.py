"""F = ‖Xx − y‖²/2σ²."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

import restorer

# A censored datum costs −log Φ(t), where t is how many σ the prediction lies beyond the limit. Its
# slope is taken as zero above _END, a parabola over the _BEND below that, then linear. This is
# within 0.3 of the true slope for t > −3, needs no libm, and lets highlights settle.
_END, _BEND = 2.45, 3.8


@dataclass(frozen=True)
class Gaussian(restorer.Noise):
    """Noise of the same size everywhere."""

    name = "gaussian"
    sigma: Annotated[
        float, restorer.Param(above=0.0, unit="data", help="The standard deviation.")
    ] = restorer.AUTO

    def value(self, predicted: float, observed: float) -> float:
        return ((predicted - observed) / self.sigma) ** 2 / 2

    def gradient(self, predicted: float, observed: float) -> float:
        return (predicted - observed) / (self.sigma * self.sigma)

    def censored_value(self, predicted: float, limit: float, side: float) -> float:
        short = max(_END - side * (predicted - limit) / self.sigma, 0.0)
        bent = min(short, _BEND)
        return bent**3 / (6 * _BEND) + (short - bent) * short / 2

    def censored_gradient(self, predicted: float, limit: float, side: float) -> float:
        short = max(_END - side * (predicted - limit) / self.sigma, 0.0)
        bent = min(short, _BEND)
        return -side * (bent * bent / (2 * _BEND) + short - bent) / self.sigma

    def curvature(self, observed: restorer.Array) -> float:
        return 1 / self.sigma**2

    def variance(self, predicted: restorer.Array) -> float:
        return self.sigma**2

    def sample(self, predicted: restorer.Array, random: np.random.Generator) -> restorer.Array:
        noise = random.standard_normal(predicted.shape)
        if np.iscomplexobj(predicted):
            return predicted + self.sigma * (noise + 1j * random.standard_normal(predicted.shape))
        return predicted + self.sigma * noise

    @property
    def quadratic(self) -> bool:
        return True


@restorer.hookimpl
def restorer_noises() -> list[type[restorer.Noise]]:
    return [Gaussian]
