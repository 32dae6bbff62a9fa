"""A quick first estimate of a picture made of light, which is never below its ground.

This is Richardson–Lucy with momentum (Biggs and Andrews, "Acceleration of iterative image
restoration algorithms"). Each voxel is divided by how much of its light the data catch, so that
the frame's edges and holes in the data do no harm.
"""

import numpy as np

from restorer.engine import graph
from restorer.engine.program import Program, computed
from restorer.engine.workspace import Workspace
from restorer.model.arrays import Array

from .risk import Pausing

_STEPS = 16
# A voxel that the data see less than this well changes only slowly.
_FAINTEST = 0.02


def _ahead(x: float, previous: float, step: int) -> float:
    momentum = float(np.float32(step / (step + 2)))
    return max(x + momentum * (x - previous), x / (x + previous) * x)


def _excess(predicted: float, observed: float, dark: float) -> float:
    ratio = (max(observed, -dark) - predicted) / (abs(predicted) + dark)
    return ratio if observed == observed else dark - dark


def _scaled(x: float, pull: float, caught: float, least: float) -> float:
    return max(x + x * pull / caught, least)


class Light:
    """The operator, run by the engine, on arrays in the data's units."""

    def __init__(self, workspace: Workspace, threads: int) -> None:
        self.space, self.operator, self.threads = workspace.space, workspace.operator, threads

    def forward(self, x: Array) -> Array:
        size = float(np.abs(x).max()) or 1.0
        predicted = self.operator.forward(graph.stored(self.space, x / size))
        return self.operator.gathered(computed(predicted, self.threads)) * size

    def caught(self, observed: Array) -> Array:
        """How much of each voxel's light falls on these data."""
        ones = np.nan_to_num(self.operator.laid_out(observed.astype(np.float32)))
        pulled = self.operator.adjoint(graph.stored(self.operator.space, ones))
        return np.maximum(computed(pulled, self.threads), 0)


def pilot(light: Light, data: Array, guess: Array, dark: float) -> Pausing[Array]:
    """`data` and `guess` are above the ground. The noise there is like that of `dark` photons."""
    size = max(float(guess.mean(dtype=np.float64)), dark)
    caught = light.caught(~np.isnan(data))
    caught = np.maximum(caught, _FAINTEST * caught.max())
    # What lies outside the frame has to earn its light.
    start = (np.maximum(guess / size, 0) + 0.05) * (caught / caught.max())
    x, previous, caught_share = (graph.stored(light.space, a, 1.0) for a in (start, start, caught))
    observed = graph.stored(light.operator.space, light.operator.laid_out(data / size), np.nan)

    ahead = graph.apply(_ahead, x, previous, graph.STEP)
    excess = graph.apply(_excess, light.operator.forward(ahead), observed, dark / size)
    following = graph.apply(_scaled, ahead, light.operator.adjoint(excess), caught_share, 1e-6)
    program = Program([(x, following), (previous, x)], light.threads)
    for step in range(_STEPS):
        program.run(step)
        yield
    return x.values * np.asarray(size, data.dtype)
