"""A quick first estimate of a picture made of light, which is never below its ground.

This is Richardson–Lucy with momentum (Biggs and Andrews, "Acceleration of iterative image
restoration algorithms"). Each voxel is divided by how much of its light the data catch, so that
the frame's edges and holes in the data do no harm.
"""

import numpy as np

from restorer.engine import graph
from restorer.engine.graph import Lazy
from restorer.engine.program import computed
from restorer.engine.target import State, Target
from restorer.engine.walker import Walker
from restorer.engine.workspace import Workspace
from restorer.model.arrays import Array
from restorer.model.contracts import Sampler
from restorer.model.pausing import Pausing

_STEPS = 16
# A voxel that the data see less than this well changes only slowly.
_FAINTEST = 0.02
# Added to the start, as a share of its mean, since light that is zero stays zero.
_SEED = 0.05


def _ahead(x: float, previous: float, ground: float, step: int) -> float:
    momentum = float(np.float32(step / (step + 2)))
    half = float(np.float32(0.5))
    return max(x + momentum * (x - previous), (x + ground) * half)


def _scaled(x: float, slope: float, rate: float, ground: float, high: float) -> float:
    factor = max(float(np.float32(1)) - rate * slope, float(np.float32(0.05)))
    return min(ground + (x - ground) * factor, high)


class _RichardsonLucy(Sampler):
    name = "richardson-lucy"
    stochastic = False

    def __init__(self, rates: Lazy) -> None:
        self._rates = rates

    def start(self, target: Target, x: Lazy) -> State:
        return {"x": x, "previous": x}

    def step(self, target: Target, state: State) -> State:
        ground, high = target.bounds
        ahead = graph.apply(_ahead, state["x"], state["previous"], ground, graph.STEP)
        x = graph.apply(_scaled, ahead, target.data.gradient(ahead), self._rates, ground, high)
        return {"x": x, "previous": state["x"]}


def caught_by(observed: Array, space: Workspace, threads: int) -> Array:
    """How much of each voxel's light falls on these data."""
    ones = np.fmax(space.operator.laid_out(observed.astype(np.float32)), 0)
    pulled = space.operator.adjoint(graph.stored(space.operator.space, ones))
    return np.maximum(computed(pulled, threads), 0)


def pilot(target: Target, gain: float) -> Pausing[tuple[Array, Array]]:
    """The estimate and what it predicts, in the data's units. A photon adds `gain` to a datum."""
    space, threads = target.workspace, target.threads
    caught = caught_by(~np.isnan(target.problem.measurement.data), space, threads)
    caught = np.maximum(caught, _FAINTEST * caught.max())
    ground = target.bounds[0] if space.floor is None else space.floor.values
    light = np.maximum(space.guess - ground, 0)
    # What lies outside the frame has to earn its light.
    start = ground + (light + _SEED * light.mean()) * (caught / caught.max())
    rates = graph.stored(space.space, gain / space.scale / caught)
    walker = Walker(_RichardsonLucy(rates), target, start)
    for _ in range(_STEPS):
        walker.advance(1)
        yield
    predicted = space.operator.gathered(
        computed(space.operator.forward(walker.state["x"]), threads)
    )
    precision = target.problem.measurement.data.dtype
    return space.outward(walker.x, precision), space.outward(predicted, precision)
