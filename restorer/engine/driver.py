"""The one loop that runs every sampler, and the rules by which it stops.

Decisions are taken at step numbers fixed in advance. Between them the loop pauses by the clock,
so that callers can draw or cancel, and this has no effect on the result.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import asdict

import numpy as np

from restorer.model.arrays import Array
from restorer.model.result import Phase

from .mixing import Mixing, levelled, mixing, probes
from .moments import STEPS_BETWEEN_FOLDS
from .sweeps import MOST_STEPS_A_SWEEP
from .walker import Walker

_SECONDS_BETWEEN_PAUSES = 0.02
# A large picture is fetched from memory once for several steps, which is worth longer waits.
_LARGE, _PATIENCE = 2_000_000, 10
# Automatic runs give up after about this many voxel-steps, within the limits below.
_BUDGET = 6e9
_FEWEST_ALLOWED, _MOST_ALLOWED = 3000, 200_000
# With steps fitted to each voxel's brightness, a picture is final within a few hundred. What still
# creeps after that is mostly the misfit of the PSF.
_SOONER_WHEN_ADAPTED = 5

R_HAT_LIMIT = 1.05
# Enough to know an error bar to about a tenth of itself.
_FEWEST_EFFECTIVE_SAMPLES = 30
# The Monte Carlo error of the mean, as a share of the error bar.
_MONTE_CARLO_SHARE = 0.05
_MOST_BATCHES = 16
_TOLERANCE = 2e-4
_CAUTION_WHILE_SPEEDING_UP = 30


def _distance(first: Array, second: Array) -> float:
    return float(np.sqrt(np.mean((first - second) ** 2)))


class Course(ABC):
    """A walker's way to its end."""

    budget = _BUDGET

    def __init__(self, walker: Walker, steps: int | None) -> None:
        self.walker = walker
        self.exact = steps is not None
        allowed = int(np.clip(self.budget / walker.cost, _FEWEST_ALLOWED, _MOST_ALLOWED))
        if walker.target.workspace.metric is not None:
            allowed //= _SOONER_WHEN_ADAPTED
        self.limit = steps or allowed
        self.converged = False
        self.finished = False
        self.next_review = 0
        self.expected_steps = self.limit
        self.probes = probes(
            walker.target.problem.measurement.linear, walker.target.workspace.hidden
        )
        self.origin = walker.x[self.probes]

    @abstractmethod
    def review(self) -> None:
        """Judges the run so far, and sets `next_review`."""

    @property
    @abstractmethod
    def phase(self) -> Phase: ...

    @abstractmethod
    def verdict(self) -> str:
        """Whether the result can be trusted, in plain words."""

    def diagnostics(self) -> dict[str, float]:
        """The figures behind the verdict, for the report."""
        return {}

    def run(self) -> Iterator[None]:
        """Pauses several times a second, and at each review."""
        walker, pace = self.walker, 1
        while not self.finished:
            goal = min(self.next_review, self.limit)
            steps = min(goal - walker.step, pace)
            began = time.perf_counter()
            walker.advance(steps)
            affordable = steps * _SECONDS_BETWEEN_PAUSES / (time.perf_counter() - began + 1e-6)
            if walker.cost > _LARGE:
                affordable = max(affordable, min(_PATIENCE * affordable, MOST_STEPS_A_SWEEP))
            pace = int(np.clip(affordable, 1, 64 * pace))
            if walker.step == goal:
                walker.check()
                self.review()
                self.finished = walker.step >= self.limit or (self.converged and not self.exact)
            yield


class Descent(Course):
    """Stops when the second half of the run has changed neither the energy nor the picture.

    A method whose error falls as 1/k or faster has about as much left to gain as that half gained.
    Where tuning knows what change is `negligible`, that alone is asked.
    """

    phase: Phase = "minimising"
    budget = _BUDGET / 8

    def __init__(
        self, walker: Walker, steps: int | None = None, tolerance: float = _TOLERANCE
    ) -> None:
        super().__init__(walker, steps)
        self.tolerance = tolerance
        target = walker.target
        # Where data are missing, a first estimate is slow to get going, and looks settled.
        slow = target.problem.negligible and not target.data.complete and tolerance <= _TOLERANCE
        self.next_review = 32 if slow else 8
        self.expected_steps = steps or 200
        self.history: list[tuple[int, float, Array]] = []

    def review(self) -> None:
        walker = self.walker
        negligible = walker.target.problem.negligible
        energy, sample = 0.0 if negligible else sum(walker.energies()), walker.x[self.probes]
        while len(self.history) > 1 and self.history[1][0] <= walker.step / 2:
            del self.history[0]
        if self.history and self.history[0][0] <= walker.step / 2:
            left = self._left(energy, sample)
            self.converged = left <= 1
            if not self.exact:
                self.expected_steps = int(min(walker.step * max(left, 1) ** 0.5, self.limit))
        self.history.append((walker.step, energy, sample))
        self.next_review = walker.step + max(8, walker.step // 4)

    def _left(self, energy: float, sample: Array) -> float:
        """What the second half of the run changed, over what may be left at the end."""
        space, halfway = self.walker.target.workspace, self.history[0][2]
        moved = _distance(sample, halfway)
        # A descent that is still gathering speed has shown only a little of its way.
        caution = _CAUTION_WHILE_SPEEDING_UP if moved > _distance(halfway, self.origin) else 1
        if negligible := self.walker.target.problem.negligible:
            care = _TOLERANCE / self.tolerance
            return moved * space.scale / negligible * math.sqrt(care) * max(caution * care, 1)
        # An energy of one is a single datum off by one standard deviation.
        energies = [energy, *(entry[1] for entry in self.history)]
        gain = float(np.ptp(energies)) / (self.tolerance * (abs(energy) + 1e-3))
        motion = moved / (math.sqrt(self.tolerance) * space.roughness)
        # Along a valley so flat that the energy stands still, a picture can creep for ever.
        return caution * max(gain, min(motion, 5 * gain))

    def verdict(self) -> str:
        if self.converged:
            return f"Converged: the energy and the picture had settled by step {self.walker.step}."
        return f"Not converged: still changing at step {self.walker.step}. Run more steps."


class Chain(Course):
    """Burns in until the chain has spread as far as it will, then samples until it has mixed.

    `observer` is given the state at regular times while sampling.
    """

    def __init__(
        self,
        walker: Walker,
        steps: int | None = None,
        observer: Callable[[Array], None] | None = None,
    ) -> None:
        super().__init__(walker, steps)
        self.observer = observer
        self.needed = max(
            _FEWEST_EFFECTIVE_SAMPLES, walker.target.temperature / _MONTE_CARLO_SHARE**2
        )
        self.spread = 0.0
        self.burn_in = 0
        self.batch = 0
        self.sums: list[list[Array]] = []
        self.mixing: Mixing | None = None
        self.next_review = 16 if steps is None else steps // 5
        self.expected_steps = steps or 600
        if self.next_review == 0:
            self._begin_sampling()

    @property
    def phase(self) -> Phase:
        return "burn-in" if self.walker.moments is None else "sampling"

    def review(self) -> None:
        if self.walker.moments is not None:
            self._review_sampling()
            return
        step = self.walker.step
        previous = self.spread
        self.spread = _distance(self.walker.x[self.probes], self.origin) ** 2
        if self.exact or self.spread < 1.25 * previous or 8 * step > self.limit:
            self._begin_sampling()
        else:
            self.next_review = 2 * step

    def _begin_sampling(self) -> None:
        self.walker.accumulate()
        self.burn_in = self.walker.step
        # A power of two, so that doubled batches and folds fall on reviews.
        self.batch = 1 << max(self.burn_in // 4, 1).bit_length() - 1
        self._plan_review()

    def _plan_review(self) -> None:
        interval = self.batch if self.observer is None else max(self.batch // 4, 1)
        self.next_review = self.walker.step + min(interval, STEPS_BETWEEN_FOLDS)

    def _review_sampling(self) -> None:
        moments = self.walker.moments
        assert moments is not None
        if self.observer is not None:
            self.observer(self.walker.x)
        if moments.count % STEPS_BETWEEN_FOLDS == 0:
            moments.fold()
        if moments.count % self.batch == 0:
            self.sums.append([total.astype(np.float64) for total in moments.sums(self.probes)])
            if len(self.sums) >= _MOST_BATCHES // 2:
                self._judge(moments.count)
            if len(self.sums) == _MOST_BATCHES:
                self.sums, self.batch = self.sums[1::2], 2 * self.batch
        self._plan_review()

    def _judge(self, count: int) -> None:
        totals, squares = np.moveaxis(np.array(self.sums), 1, 0)
        if (metric := self.walker.target.workspace.metric) is not None:
            totals, squares = levelled(totals, squares, count, metric[self.probes])
        self.mixing = found = mixing(totals, squares, self.batch)
        self.converged = found.effective_samples >= self.needed and found.r_hat <= R_HAT_LIMIT
        if not self.exact:
            more = count * max(self.needed / found.effective_samples, 1.0)
            self.expected_steps = int(min(self.burn_in + more, self.limit))

    def diagnostics(self) -> dict[str, float]:
        found = asdict(self.mixing) if self.mixing else {}
        return {"burn_in": self.burn_in} | {k: v for k, v in found.items() if math.isfinite(v)}

    def verdict(self) -> str:
        if self.mixing is None:
            return f"Not converged: {self.walker.step} steps are too few to judge. Run more steps."
        evidence = (
            f"about {self.mixing.effective_samples:.0f} independent samples of each value, "
            f"split R-hat {self.mixing.r_hat:.2f}"
        )
        if self.converged:
            return f"Converged: more steps would not change the result ({evidence})."
        return (
            f"Not converged: {evidence}, where {self.needed:.0f} and at most {R_HAT_LIMIT} are "
            "needed. The error bars may be too small. Run more steps."
        )
