"""W(u) = max_b ‖u_b‖₂ (thesis, 6.28)."""

from dataclasses import dataclass

import numpy as np

import restorer


@dataclass(frozen=True)
class Linf(restorer.Penalty):
    """The largest group alone: for signals that sit at plus or minus one level."""

    name = "linf"
    separable = False
    usual_analysis = "identity"

    def noise_level(self, data: restorer.Array) -> float | None:
        """How far the sizes of the values are from one level."""
        return float(np.nanstd(np.abs(data))) if len(data) == 1 else None

    def value(self, r: restorer.Array) -> float:
        return float(np.linalg.norm(r, axis=0).max())

    def prox(self, r: restorer.Array, step: float) -> restorer.Array:
        """Cuts all norms down to the level at which they lose `step` between them."""
        norms = np.linalg.norm(r, axis=0)
        largest = np.sort(norms, axis=None)[::-1]
        level = ((np.cumsum(largest) - step) / np.arange(1, largest.size + 1)).max()
        if level <= 0:
            return np.zeros_like(r)
        return np.asarray(r * (level / np.maximum(norms, level)))


@restorer.hookimpl
def restorer_penalties() -> list[type[restorer.Penalty]]:
    return [Linf]
