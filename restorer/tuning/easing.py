"""A first estimate from data that are no picture, such as random projections.

Their first guess is mostly noise, in directions that only the prior can clear, and beside precise
data the prior pulls too weakly to do so in any useful number of steps. So it starts strong and is
eased off (Hale, Yin and Zhang, "Fixed-point continuation for ℓ1-minimization").
"""

from collections.abc import Generator
from dataclasses import replace

from restorer.engine.driver import Descent
from restorer.engine.target import Target
from restorer.engine.walker import Walker
from restorer.model.contracts import Sampler
from restorer.model.problem import Problem
from restorer.recipes import recipe_from

# The share of the guess's roughness that one step removes at first.
_FIRST_PULL = 0.02
_EASING = 3.0
_STEPS, _MOST_STAGES = 60, 10


def eased(problem: Problem, minimiser: Sampler, threads: int) -> Generator[None, None, Problem]:
    """The problem with a `start` that depends on neither its weight nor its penalty's shape."""
    if problem.measurement.local:
        return problem
    convex = recipe_from({"analysis": "gradient", "penalty": "l1"})
    assert convex.analysis is not None
    trial = replace(problem, start=None)
    if problem.penalty is None:
        # A learned prior has no strength that could be eased, so total variation stands in.
        trial = replace(trial, transform=convex.analysis.bind(problem.measurement.unknown))
    if problem.penalty is None or problem.penalty.separable:
        trial = replace(trial, penalty=convex.penalty)
    target = Target(trial, threads=threads)
    space = target.workspace
    pull = target.with_prior(replace(trial, weight=1 / space.scale)).prior.slope(space.roughness)
    if not pull > 0:
        return problem
    weight = _FIRST_PULL * space.roughness * target.data.lipschitz / (pull * space.scale)
    x = None
    for _ in range(_MOST_STAGES):
        walker = Walker(minimiser, target.with_prior(replace(trial, weight=weight)), x)
        yield from Descent(walker, _STEPS).run()
        # A draw from the prior costs one for each unknown, which marks a natural weight.
        x, excess = walker.x, walker.energies()[1] / walker.x.size
        if excess < 1.5:
            break
        weight /= min(_EASING, excess)
    return replace(problem, start=space.outward(walker.x))
