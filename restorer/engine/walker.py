"""A sampler's state, being stepped."""

import copy
import weakref

import numpy as np

from restorer.model.arrays import Array
from restorer.model.contracts import Sampler
from restorer.model.errors import DivergenceError, InputError

from .graph import Lazy, blank, stored
from .linear import CalledMap
from .moments import Moments
from .program import Program, evaluated
from .target import Target

# In units of the data's spread.
_FURTHEST = 1e9
_COST_OF_A_CALL = 150_000
# By the identity of the operator's map, which a walker keeps alive.
_LATEST: "weakref.WeakValueDictionary[int, Walker]" = weakref.WeakValueDictionary()


class Walker:
    def __init__(self, sampler: Sampler, target: Target, start: Array | None = None) -> None:
        """`start` is in the engine's units."""
        self.vet(sampler, target)
        self.sampler = sampler
        x = stored(target.workspace.space, target.workspace.guess if start is None else start)
        self.state = {
            name: evaluated(value, target.threads)
            for name, value in sampler.start(target, x).items()
        }
        for array in self.state.values():
            # Refreshes the ghost cells.
            array.assign(array.values)
        self.step = 0
        self.moments: Moments | None = None
        self.target = target
        self._stepper: Program | None = None
        self._energy: tuple[Program, list[Lazy]] | None = None

    @staticmethod
    def vet(sampler: Sampler, target: Target) -> None:
        if refusal := sampler.refusal(target):
            raise InputError(f"{sampler.name} cannot run this problem: {refusal}")

    @staticmethod
    def latest(linear: object) -> "Walker | None":
        """The last to have stepped under this map: while tuning, the trial that can be shown."""
        return _LATEST.get(id(linear))

    def inherit(self, other: "Walker") -> None:
        """Goes on from the state that another reached, on a similar target."""
        for name in self.state.keys() & other.state.keys():
            self.state[name].assign(other.state[name].values)

    def accumulate(self) -> Moments:
        """Starts the running mean and variance."""
        self.moments = Moments(self.state["x"])
        self._stepper = None
        return self.moments

    @property
    def cost(self) -> int:
        """Roughly what a step takes, in voxels of a fused one."""
        space = self.target.workspace
        calls = sum(isinstance(linear, CalledMap) for linear in (space.operator, space.analysis))
        return self.x.size + calls * _COST_OF_A_CALL

    @property
    def x(self) -> Array:
        return self.state["x"].values

    def probed_estimate(self, where: tuple[Array, ...]) -> Array:
        """The running mean at a few voxels, or the state until there is one."""
        if self.moments is None or self.moments.count == 0:
            return self.x[where]
        return self.moments.centre.values[where] + self.moments.sums(where)[0] / self.moments.count

    def advance(self, steps: int) -> None:
        _LATEST[id(self.target.problem.measurement.linear)] = self
        if self._stepper is None:
            # A copy, so that each build of the step numbers its random streams alike.
            following = self.sampler.step(copy.copy(self.target), dict(self.state))
            updates = [(array, following[name]) for name, array in self.state.items()]
            if self.moments is not None:
                updates += self.moments.updates(following["x"])
            self._stepper = Program(updates, self.target.threads)
        self._stepper.run(self.step, steps)
        self.step += steps
        if self.moments is not None:
            self.moments.count += steps

    def energies(self) -> tuple[float, float]:
        """The data term and the prior term of V, less their least possible values."""
        if self._energy is None:
            x = self.state["x"]
            terms = [self.target.data.losses(x), self.target.prior.costs(x)]
            homes = [blank(term.space, len(term)) for term in terms]
            self._energy = Program(list(zip(homes, terms, strict=True)), self.target.threads), homes
        program, (losses, costs) = self._energy
        program.run()
        return _total(losses.values), _total(costs.values)

    def check(self) -> None:
        x = self.x
        if not max(x.max(), -x.min()) < _FURTHEST:
            raise DivergenceError(
                f"{self.sampler.name} diverged by step {self.step}. Its step is too large for this "
                "problem, or a plugin gave NaN or understated its norm or curvature."
            )


def _total(values: Array) -> float:
    return float(values.sum(axis=-1).sum(dtype=np.float64))
