"""x ← x − s·∇F(x) − (s/γ)·Dᵀ(Dx − prox_γ(Dx)) + √(2sβ)·Z.

This is (6.17) of the thesis, whose δ is 2sβ and whose γ is ours times β.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

import restorer

from ._shared import FAITHFUL_SMOOTHING, SMOOTHING, STEP, euler_accuracy


@dataclass(frozen=True)
class SemiFblmc(restorer.Sampler):
    """The thesis's Langevin chain for any analysis."""

    name = "semi-fblmc"
    step_scale: Annotated[float, STEP] = 1.0
    smoothing: Annotated[float | None, SMOOTHING] = None

    def step(self, target: "restorer.Target", state: "restorer.State") -> "restorer.State":
        x = state["x"]
        prior = target.smoothed_prior(self.smoothing or FAITHFUL_SMOOTHING)
        # A kink's curvature acts only on the few groups that sit on it, so it limits the step's
        # stability but hardly its accuracy.
        smooth, kink = (prior.lipschitz, 0.0) if prior.smoothing is None else (0.0, prior.lipschitz)

        def size(curvature: Any) -> Any:
            return self.step_scale / (
                (curvature + smooth) / euler_accuracy(target, self.smoothing) + kink
            )

        drift = (target.data.gradient(x) + prior.gradient(x)) * target.per_voxel(size, power=1)
        noise = target.per_voxel(size, lambda s: np.sqrt(2 * s * target.temperature), power=1)
        return {"x": target.reflect(x - drift + target.normal(x) * noise)}


@restorer.hookimpl
def restorer_samplers() -> list[type[restorer.Sampler]]:
    return [SemiFblmc]
