"""A sampler on problems whose V is written out again here, in NumPy."""

from collections.abc import Callable
from functools import partial

import numpy as np

from restorer.engine.target import Target
from restorer.engine.walker import Walker
from restorer.model.arrays import Array
from restorer.model.contracts import Sampler
from restorer.model.errors import DivergenceError
from restorer.model.grid import Grid
from restorer.model.problem import Measurement
from restorer.recipes import recipe_from
from restorer.tuning.binding import problem_of

from .subjects import CheckError

_COUNT, _SIGMA, _WEIGHT, _CORNER, _TEMPERATURE = 4096, 2.0, 0.3, 1.5, 0.5
# The analysis, and the penalty with its slope.
_PRIORS: list[tuple[str, str, Callable[[Array], Array]]] = [
    ("identity", "l1", np.sign),
    ("gradient", f"huber:delta={_CORNER}", lambda u: np.clip(u / _CORNER, -1, 1)),
]
# A finite step, and smoothing, bias any chain. These are set where a sampler has them.
_REDUCED = {"step_scale": 0.2, "smoothing": 0.003}
_BURN_IN, _DRAWS, _APART = 8000, 60, 300
_TOLERANCE = 0.03


def check_sampler(sampler: Sampler) -> None:
    """A chain has E⟨∇V(x), x − x̄⟩ = p·β within 3% (thesis, Prop. 4.5.2) at a reduced step. A
    minimiser ends where no small move lowers V."""
    reduced = {name: size for name, size in _REDUCED.items() if name in sampler.settings()}
    running = sampler.replace(**reduced) if sampler.stochastic else sampler
    random = np.random.default_rng(0)
    data = np.repeat(random.laplace(0, 3, _COUNT // 8), 8) + random.normal(0, _SIGMA, _COUNT)
    refusals = []
    for analysis, penalty, slope in _PRIORS:
        target = _target(data, analysis, penalty)
        if refusal := running.refusal(target):
            refusals.append(refusal)
            continue
        gradient = partial(_gradient, data, analysis == "gradient", slope)
        judge = _identity_broken if sampler.stochastic else _minimum_missed
        try:
            finding = judge(Walker(running, target), gradient)
        except DivergenceError as error:
            finding = str(error)
        if finding:
            raise CheckError(sampler, f"with {analysis} and {penalty}, {finding}")
    if len(refusals) == len(_PRIORS):
        raise CheckError(sampler, f"it refuses every test problem: {refusals[0]}")


def _target(data: Array, analysis: str, penalty: str) -> Target:
    choices = {"operator": "identity", "noise": f"gaussian:sigma={_SIGMA}", "weight": _WEIGHT}
    recipe = recipe_from(choices | {"analysis": analysis, "penalty": penalty})
    assert recipe.operator is not None
    measurement = Measurement.of(data[None], Grid(data.shape), recipe.operator)
    return Target(problem_of(measurement, recipe), _TEMPERATURE)


def _gradient(data: Array, differences: bool, slope: Callable[[Array], Array], x: Array) -> Array:
    pull = -np.diff(slope(np.diff(x)), prepend=0, append=0) if differences else slope(x)
    return np.asarray((x - data) / _SIGMA**2 + _WEIGHT * pull)


def _after(walker: Walker, steps: int) -> Array:
    walker.advance(steps)
    walker.check()
    return walker.target.workspace.outward(walker.x[0])


def _identity_broken(walker: Walker, gradient: Callable[[Array], Array]) -> str | None:
    _after(walker, _BURN_IN)
    draws = np.array([_after(walker, _APART) for _ in range(2 * _DRAWS)])
    # The identity holds about any fixed point. One from other draws keeps it unbiased.
    centre, draws = draws[: _DRAWS // 2].mean(axis=0), draws[_DRAWS // 2 :]
    ratio = np.mean([gradient(x) @ (x - centre) for x in draws]) / (_COUNT * _TEMPERATURE)
    if abs(ratio - 1) <= _TOLERANCE:
        return None
    fault = "hot" if ratio > 1 else "cold"
    return f"E⟨∇V(x), x − x̄⟩ is {ratio:.3f} times p·β: the chain is too {fault}"


def _minimum_missed(walker: Walker, gradient: Callable[[Array], Array]) -> str | None:
    x, move = _after(walker, 3000), 1e-3 * _SIGMA
    for direction in (1, -1):
        # All of one parity at once: they are not neighbours, so their slopes do not interact.
        for parity in (0, 1):
            slopes = direction * gradient(x + direction * move * (np.arange(_COUNT) % 2 == parity))
            i = 2 * int(slopes[parity::2].argmin()) + parity
            if slopes[i] < -1e-3 * _WEIGHT:
                return (
                    f"V still falls at the rate {-slopes[i]:.3g} as x[{i}] moves from {x[i]:.6g} "
                    f"by {direction * move:g}"
                )
    return None
