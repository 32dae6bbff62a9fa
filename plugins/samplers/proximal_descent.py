"""argmin V, by accelerated first-order methods.

A smooth prior, or one whose prox is closed, gets FISTA (Beck and Teboulle, "A fast iterative
shrinkage-thresholding algorithm for linear inverse problems"). Any other gets the primal–dual
method of Driggs, Ehrhardt, Schönlieb and Tang, "Practical acceleration of the Condat–Vũ algorithm".
Where every voxel has its own Gaussian datum and the penalty is a norm, it becomes the accelerated
one of Chambolle and Pock, "A first-order primal-dual algorithm for convex problems".
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import restorer

# The dual step, against the one that would balance the prior's pull with the distance to go. Data
# that hold every voxel make the primal side quick, so the dual gets more.
_BALANCE_WHEN_HELD, _BALANCE = 4.0, 0.7
# The share of each new point in the running average, which acts as momentum.
_SHARE = 0.05
# A concave penalty needs a dual step of twice its curvature, and at just that it can oscillate.
_OVER_CONCAVITY = 3.0
# What each accelerated step adds to the primal side's inertia, in curvatures of the data term.
# Theory allows just under a half, from an inertia of two on.
_GROWTH, _LEAST_INERTIA = 0.45, 2.0
# Where the inertia starts and stops, against the balanced one. Censored data hold a voxel loosely.
_INERTIAS, _INERTIAS_IF_CENSORED = (0.3, 4.0), (0.3, 1.5)


def _extrapolated(x: float, previous: float, step: int, most: float) -> float:
    momentum = float(np.float32(step / (step + 3)))
    return x + min(momentum, most) * (x - previous)


def _inertia(step: int, first: float, most: float) -> Any:
    return np.float32(min(first + _GROWTH * step, most))


def _move(slope: float, curvature: float, step: int, first: float, most: float) -> Any:
    return slope / (curvature + curvature * _inertia(step, first, most))


def _pushed(x: float, previous: float, size: float, step: int, first: float, most: float) -> Any:
    """x, extrapolated and multiplied by the dual step."""
    now, then = _inertia(step, first, most), _inertia(step + 1, first, most)
    return size * then * x + size * now * (x - previous)


@dataclass(frozen=True)
class ProximalDescent(restorer.Sampler):
    """The minimiser of V (PEN in the thesis): quick, but with no error bars."""

    name = "proximal-descent"
    stochastic = False

    def start(self, target: "restorer.Target", x: "restorer.Lazy") -> "restorer.State":
        if _is_smooth(target) or _has_closed_prox(target):
            return {"x": x, "previous": x}
        state = {"x": x, "dual": target.zeros(target.prior.analyse(x))}
        return state if target.data.complete else {**state, "lead": x, "beyond": x}

    def step(self, target: "restorer.Target", state: "restorer.State") -> "restorer.State":
        if "dual" not in state:
            return _fista(target, state)
        if "lead" in state:
            return _averaged(target, state)
        return (_accelerated if _can_accelerate(target) else _primal_dual)(target, state)


def _is_smooth(target: "restorer.Target") -> bool:
    return math.isfinite(target.prior.lipschitz)


def _has_closed_prox(target: "restorer.Target") -> bool:
    return target.prior.entrywise or (target.prior.orthonormal and not target.bounded)


def _can_accelerate(target: "restorer.Target") -> bool:
    even = target.problem.noise.quadratic and np.ndim(target.data.curvature) == 0
    return even and target.prior.homogeneous


def _fista(target: "restorer.Target", state: "restorer.State") -> "restorer.State":
    data, prior = target.data, target.prior
    smooth = _is_smooth(target) and not _has_closed_prox(target)
    # Where every voxel has its own datum, the best momentum is known.
    root = math.sqrt(data.lipschitz / (data.lipschitz + (prior.lipschitz if smooth else 0)))
    most = (1 - root) / (1 + root) if data.complete and target.problem.noise.quadratic else 1.0
    ahead = target.apply(_extrapolated, state["x"], state["previous"], target.STEP, most)
    if smooth:
        size = target.per_voxel(lambda curvature: 1 / (curvature + prior.lipschitz), power=1)
        x = ahead - (data.gradient(ahead) + prior.gradient(ahead)) * size
    else:
        x = prior.prox(ahead - data.gradient(ahead) / data.lipschitz, 1 / data.lipschitz)
    return {"x": target.clip(x), "previous": state["x"]}


def _balanced(target: "restorer.Target") -> tuple[float, float, float]:
    """The prior's pull, the norm of its analysis, and the dual step that suits them."""
    prior, distance = target.prior, target.workspace.roughness
    pull, norm = max(prior.slope(distance), 1e-20), prior.norm or 1.0
    balance = _BALANCE_WHEN_HELD if target.data.complete else _BALANCE
    return pull, norm, max(balance * pull / (distance * norm), _OVER_CONCAVITY * prior.concavity)


def _accelerated(target: "restorer.Target", state: "restorer.State") -> "restorer.State":
    """A norm's dual is a projection, whatever the step, so the steps are free to change."""
    data, prior, curvature = target.data, target.prior, target.data.lipschitz
    pull, norm, dual_size = _balanced(target)
    balanced = dual_size * norm**2 / curvature
    shares = _INERTIAS if target.workspace.sides is None else _INERTIAS_IF_CENSORED
    schedule = target.STEP, *(max(share * balanced, _LEAST_INERTIA) for share in shares)

    previous, dual = state["x"], state["dual"]
    slope = data.gradient(previous) + prior.synthesise(dual) * pull
    x = target.clip(previous - target.apply(_move, slope, curvature, *schedule))
    pushed = target.apply(_pushed, x, previous, curvature / (pull * norm**2), *schedule)
    return {"x": x, "dual": prior.excess(dual + prior.analyse(pushed), 1 / pull)}


def _primal_dual(target: "restorer.Target", state: "restorer.State") -> "restorer.State":
    """`dual` is kept in units of the prior's pull."""
    data, prior = target.data, target.prior
    pull, norm, dual_size = _balanced(target)
    size = target.per_voxel(lambda curvature: 1 / (curvature + dual_size * norm**2), power=1)

    previous, dual = state["x"], state["dual"]
    x = target.clip(previous - (data.gradient(previous) + prior.synthesise(dual) * pull) * size)
    coefficients = dual * (pull / dual_size) + prior.analyse(x * 2.0 - previous)
    return {"x": x, "dual": prior.excess(coefficients, 1 / dual_size) * (dual_size / pull)}


def _averaged(target: "restorer.Target", state: "restorer.State") -> "restorer.State":
    """`x` is a running average of `lead`, which speeds what the data hardly hold."""
    data, prior = target.data, target.prior
    pull, norm, dual_size = _balanced(target)
    size = target.per_voxel(
        lambda curvature: 1 / (_SHARE * curvature + dual_size * norm**2), power=1
    )

    coefficients = state["dual"] * (pull / dual_size) + prior.analyse(state["beyond"])
    excess = prior.excess(coefficients, 1 / dual_size)
    between = state["lead"] * _SHARE + state["x"] * (1 - _SHARE)
    slope = data.gradient(between) + prior.synthesise(excess) * dual_size
    lead = target.clip(state["lead"] - slope * size)
    return {
        "x": lead * _SHARE + state["x"] * (1 - _SHARE),
        "lead": lead,
        "beyond": lead * 2.0 - state["lead"],
        "dual": excess * (dual_size / pull),
    }


@restorer.hookimpl
def restorer_samplers() -> list[type[restorer.Sampler]]:
    return [ProximalDescent]
