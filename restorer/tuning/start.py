"""Where a descent starts when V has many minima."""

import dataclasses

from restorer.engine.driver import Descent
from restorer.engine.target import Target
from restorer.engine.walker import Walker
from restorer.model.arrays import Array
from restorer.model.contracts import Penalty, Sampler
from restorer.model.pausing import Pausing
from restorer.recipes import plugin_from

_TOLERANCE = 1e-3
_MOST_STEPS = 1000


def convex_start(target: Target, minimiser: Sampler) -> Pausing[Array | None]:
    """The minimiser with l1 in place of a concave penalty, or None where the first guess will do.

    From a blurred guess, such a penalty would freeze each spike or edge wherever it first forms.
    """
    problem = target.problem
    penalty = problem.penalty
    if penalty is None or target.data.complete or not target.prior.concavity > 0:
        return None
    if not problem.measurement.local:
        # The guess is an l1 estimate already, at a weight that suits the data.
        return None
    size = target.prior.width(1.0) * target.workspace.scale
    slope = (penalty.value(size) - penalty.value(0.0)) / size
    l1 = plugin_from("penalty", "l1")
    assert isinstance(l1, Penalty)
    relaxed = dataclasses.replace(problem, penalty=l1, weight=problem.weight * slope)
    descent = Descent(Walker(minimiser, target.with_prior(relaxed)), tolerance=_TOLERANCE)
    descent.limit = _MOST_STEPS
    yield from descent.run()
    return descent.walker.x
