"""x ← x − (s/γ)·M(x − prox_γ(x − γ∇F(x))) + √(2sβ)·Z.

M is I in (6.16) of the thesis and I − γ∇²F in (6.15). Its δ is 2sβ, and its γ is ours times β.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import restorer

from ._shared import FAITHFUL_SMOOTHING, SMOOTHING, STEP, euler_accuracy

# γ·L: small enough that the forward–backward envelope of the data term is close to the term.
_FORWARD_STEP = 0.03


@dataclass(frozen=True)
class Fblmc(restorer.Sampler):
    """The thesis's forward–backward Langevin chain, for an identity or orthonormal analysis."""

    name = "fblmc"
    scheme: Annotated[Literal["6.16", "6.15"], restorer.Param(help="The thesis's equation.")] = (
        "6.16"
    )
    step_scale: Annotated[float, STEP] = 1.0
    smoothing: Annotated[float | None, SMOOTHING] = None

    def refusal(self, target: "restorer.Target") -> str | None:
        if not target.prior.orthonormal:
            return "it needs an identity or orthonormal analysis. Use semi-fblmc or kinetic."
        if self.scheme == "6.15" and not target.problem.noise.quadratic:
            return "scheme 6.15 needs plain Gaussian noise. Use scheme=6.16, semi-fblmc or kinetic."
        return None

    def step(self, target: "restorer.Target", state: "restorer.State") -> "restorer.State":
        x, lipschitz = state["x"], target.data.lipschitz
        smoothing = min(
            target.smoothing(self.smoothing or FAITHFUL_SMOOTHING), _FORWARD_STEP / lipschitz
        )
        size = self.step_scale / (
            lipschitz / euler_accuracy(target, self.smoothing) + 1 / smoothing
        )

        forward = target.data.gradient(x) * smoothing
        # x − prox(x − forward), without the cancellation.
        prior = target.prior
        move = forward + prior.synthesise(prior.excess(prior.analyse(x - forward), smoothing))
        if self.scheme == "6.15":
            move = move - target.data.hessian_product(move) * smoothing
        noise = target.normal(x) * math.sqrt(2 * size * target.temperature)
        return {"x": target.reflect(x - move * (size / smoothing) + noise)}


@restorer.hookimpl
def restorer_samplers() -> list[type[restorer.Sampler]]:
    return [Fblmc]
