"""One part of a run at one moment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from restorer.engine.moments import Sums
from restorer.engine.regions import spread
from restorer.model.arrays import Array
from restorer.model.bounds import UNBOUNDED
from restorer.model.problem import Measurement
from restorer.model.recipe import Recipe
from restorer.model.result import Region
from restorer.tuning.tune import Tuned


@dataclass
class View:
    """Arrays have channels first, in the data's units."""

    measurement: Measurement
    precision: Any
    recipe: Recipe
    tuned: Tuned | None
    step: int = 0
    converged: bool = False
    verdict: str = "Not converged: the run had hardly begun."
    diagnostics: dict[str, Any] = field(default_factory=dict)
    energy: float | None = None
    # The engine's scale and offset.
    units: tuple[float, float] = (1.0, 0.0)
    x: Array | None = None
    sums: Sums | None = None
    # The estimate at a fixed sample of voxels, by which change is measured.
    probed: Array | None = None
    masks: Sequence[Array] = ()
    spreads: list[float] = field(default_factory=list)
    draws: list[Array] = field(default_factory=list)

    @cached_property
    def iterate(self) -> Array:
        if self.x is None:
            linear = self.measurement.linear
            return linear.framed(linear.guess(self.measurement.data)).astype(self.precision)
        return self._outward(self.x)

    @cached_property
    def estimate(self) -> Array:
        if self.sums is None:
            return self.iterate
        return self._outward(self.sums.mean())

    def _outward(self, x: Array) -> Array:
        x = self._with_flux(x)
        values: Array = np.multiply(
            self.measurement.linear.framed(x), self.units[0], dtype=self.precision
        )
        values += self.units[1]
        if self.tuned is not None and self.tuned.problem.bounds != UNBOUNDED:
            # Rounding on the way out must not cross a bound.
            np.clip(values, *self.tuned.problem.bounds, out=values)
        return values

    def _with_flux(self, x: Array) -> Array:
        if self.tuned is None or self.tuned.flux is None:
            return x
        return self.tuned.flux.kept(x, *self.units)

    def _to_error_bar(self, calibration: float | None) -> float:
        return self.units[0] * (calibration or 1.0) / math.sqrt(self.recipe.temperature or 1.0)

    @cached_property
    def std(self) -> Array | None:
        if self.sums is None:
            return None
        deviation = self.measurement.linear.framed(self.sums.deviation())
        factor = self._to_error_bar(self.recipe.calibration)
        std: Array = np.multiply(deviation, factor, dtype=self.precision)
        if self.tuned is not None and self.tuned.unseen is not None:
            np.maximum(std, self.tuned.unseen, out=std)
        return std

    @cached_property
    def residual(self) -> Array:
        linear, data = self.measurement.linear, self.measurement.data
        if self.x is None or self.tuned is None:
            return data - linear.forward(linear.guess(data))
        unknown = self._with_flux(self.x if self.sums is None else self.sums.mean())
        return self.tuned.problem.noise.predictor(data) - (
            self.units[0] * linear.forward(unknown) + self.units[1]
        )

    def settle(self) -> None:
        """Keeps the results and lets the chain's memory go, while later parts run."""
        _ = self.std, self.residual
        self.iterate = self.estimate
        self.x = self.sums = None

    def regions(self) -> list[Region]:
        return [self._region(*pair) for pair in zip(self.masks, self.spreads, strict=False)]

    def region(self, mask: Array) -> Region:
        return self._region(mask, spread([draw[mask].sum(dtype=np.float64) for draw in self.draws]))

    def _region(self, mask: Array, deviation: float) -> Region:
        total = float(self.estimate[mask].sum(dtype=np.float64))
        factor = self._to_error_bar(self.recipe.region_calibration)
        return Region(int(mask.sum()), total, deviation * factor)
