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
        return float(_norms(r).max())

    def prox(self, r: restorer.Array, step: float) -> restorer.Array:
        """Cuts all norms down to the level at which they lose `step` between them."""
        norms = _norms(r)
        # The level is no lower than if all norms, or only the largest, were cut.
        least = max((norms.sum() - step) / norms.size, norms.max() - step)
        largest = np.sort(norms[norms >= min(least, norms.max())])[::-1]
        level = ((np.cumsum(largest) - step) / np.arange(1, largest.size + 1)).max()
        if level <= 0:
            return np.zeros_like(r)
        if len(r) == 1:
            return np.asarray(r.clip(-level, level))
        return np.asarray(r * (level / np.maximum(norms, level)))


def _norms(r: restorer.Array) -> restorer.Array:
    return np.asarray(np.abs(r[0]) if len(r) == 1 else np.sqrt(np.einsum("i...,i...", r, r)))


@restorer.hookimpl
def restorer_penalties() -> list[type[restorer.Penalty]]:
    return [Linf]
