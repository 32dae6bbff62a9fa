"""What a run gives back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from .arrays import Array
from .errors import InputError
from .recipe import Recipe

Phase = Literal["tuning", "minimising", "burn-in", "sampling", "done"]


def _half_width(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"an interval's level must lie between 0 and 1, not {level}")
    return NormalDist().inv_cdf((1 + level) / 2)


@dataclass(frozen=True)
class Region:
    """The sum and the mean over a mask, with the correlations between its pixels counted."""

    count: int
    sum: float
    sum_std: float

    @property
    def mean(self) -> float:
        return self.sum / self.count

    @property
    def mean_std(self) -> float:
        return self.sum_std / self.count

    def sum_interval(self, level: float = 0.9) -> tuple[float, float]:
        half = _half_width(level) * self.sum_std
        return self.sum - half, self.sum + half

    def mean_interval(self, level: float = 0.9) -> tuple[float, float]:
        low, high = self.sum_interval(level)
        return low / self.count, high / self.count

    def __add__(self, other: "Region") -> "Region":
        """Of parts that were restored apart, whose errors are independent."""
        spread = math.hypot(self.sum_std, other.sum_std)
        return Region(self.count + other.count, self.sum + other.sum, spread)


@dataclass(frozen=True, eq=False)
class Result:
    """`std` is the error bar of each value; a minimiser has none. `report` is fit for JSON."""

    estimate: Array
    std: Array | None
    report: dict[str, Any]
    # With every choice filled in: running it again gives the same bits.
    recipe: Recipe
    # By the name or the position that each mask of `regions=` had.
    regions: Mapping[str | int, Region] = field(default_factory=dict)
    _measure: Callable[[Array], Region] | None = None

    def interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper end for each value."""
        if self.std is None:
            raise InputError("a minimiser has no error bars. Use the sampler kinetic.")
        half = _half_width(level) * self.std
        low, high = self.recipe.bounds or (-np.inf, np.inf)
        return np.maximum(self.estimate - half, low), np.minimum(self.estimate + half, high)

    def region(self, mask: Array) -> Region:
        """Of a mask chosen after the run, which must have been made with `keep_draws=True`."""
        if self._measure is None:
            raise InputError("no draws were kept: pass regions= or keep_draws=True to a chain")
        return self._measure(mask)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A run at one moment. Its arrays are its own, and are put together only when asked for.

    With several parts (time points, or unrelated channels), the numbers describe the one being
    worked on, and those not yet begun are NaN in the arrays.
    """

    phase: Phase
    step: int
    # Of the whole run, from 0 to 1: a guess, unless the number of steps was given.
    progress: float
    # V at the iterate, less its least conceivable value. Of large data, only now and then.
    energy: float | None
    # The root mean square movement of the estimate since the last snapshot.
    change: float | None
    converged: bool
    verdict: str
    # With the choices made so far.
    recipe: Recipe
    part: int
    parts: int
    _array: Callable[[str], Array | None]
    _error: Callable[[], tuple[float, float] | None]
    _result: Callable[[], Result]
    # Whether `estimate` is more than the data. While tuning, it may be one of the trials.
    pictured: bool = True

    @cached_property
    def iterate(self) -> Array:
        """The sampler's present state."""
        return self._required("iterate")

    @cached_property
    def estimate(self) -> Array:
        """The running mean, or the iterate until there is one."""
        return self._required("estimate")

    @cached_property
    def std(self) -> Array | None:
        return self._array("std")

    @cached_property
    def residual(self) -> Array:
        """The data less what the estimate predicts."""
        return self._required("residual")

    @cached_property
    def _scores(self) -> tuple[float, float] | None:
        return self._error()

    @property
    def error(self) -> float | None:
        """The root mean square distance of the estimate from `truth`, if that was given."""
        return self._scores[0] if self._scores else None

    @property
    def psnr(self) -> float | None:
        """In dB, against the range of the truth's integer type, or else of its values."""
        return self._scores[1] if self._scores else None

    def result(self) -> Result:
        """The run's result if it stopped here."""
        return self._result()

    def _required(self, name: str) -> Array:
        array = self._array(name)
        assert array is not None
        return array
