"""The running mean and variance of a chain, in constant memory."""

from dataclasses import dataclass

import numpy as np

from restorer.model.arrays import Array

from .graph import Lazy, apply_many, blank, stored

# float32 sums stay accurate for this many steps.
STEPS_BETWEEN_FOLDS = 1 << 15


def _accumulated(x: float, centre: float, total: float, squares: float) -> tuple[float, float]:
    deviation = x - centre
    return total + deviation, squares + deviation * deviation


class Moments:
    """Sums of deviations from one of the chain's own states, which avoids cancellation."""

    def __init__(self, x: Lazy) -> None:
        self.centre = stored(x.space, x.values)
        self.running = [blank(x.space, len(x)), blank(x.space, len(x))]
        self.folded: list[Array] | None = None
        self.count = 0

    def updates(self, x: Lazy) -> list[tuple[Lazy, Lazy]]:
        return list(
            zip(
                self.running,
                apply_many(2, _accumulated, x, self.centre, *self.running),
                strict=True,
            )
        )

    def fold(self) -> None:
        """Moves the running sums into float64."""
        self.folded = [total.astype(np.float64) for total in self.sums()]
        for running in self.running:
            running.assign(0.0)

    def sums(self, where: tuple[Array, ...] | tuple[()] = ()) -> list[Array]:
        """Of the deviations and of their squares."""
        if self.folded is None:
            return [running.values[where] for running in self.running]
        return [a.values[where] + b[where] for a, b in zip(self.running, self.folded, strict=True)]

    def frozen(self) -> "Sums":
        """A copy that later steps leave alone."""
        total, squares = self.sums()
        return Sums(self.centre.values, total.copy(), squares.copy(), self.count)


@dataclass(frozen=True)
class Sums:
    centre: Array
    total: Array
    squares: Array
    count: int

    def mean(self) -> Array:
        mean: Array = self.total / self.count
        mean += self.centre
        return mean

    def deviation(self) -> Array:
        variance: Array = self.total * self.total
        variance *= -1 / self.count
        variance += self.squares
        variance /= self.count
        deviation: Array = np.sqrt(np.maximum(variance, 0, out=variance), out=variance)
        return deviation
