"""One picture or signal, bound to the model that will restore it."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array
from .bounds import UNBOUNDED, Bounds
from .contracts import Noise, Operator, Penalty
from .errors import InputError
from .grid import Grid
from .linear import LinearMap, Transform


@dataclass(frozen=True, eq=False)
class Measurement:
    """Data, channels first and NaN where unobserved, with the map that gave them."""

    data: Array
    grid: Grid
    operator: Operator
    linear: LinearMap
    # Values at these are censored.
    limits: Bounds = UNBOUNDED

    @classmethod
    def of(
        cls, data: Array, grid: Grid, operator: Operator, limits: Bounds = UNBOUNDED
    ) -> "Measurement":
        grid = operator.located(grid)
        observed = operator.observed(grid)
        if observed is not None:
            data = np.where(observed, data, np.nan)
        if np.isnan(data).all():
            raise InputError("nothing was observed: every value is NaN or masked")
        operator = operator.fitted(data, grid)
        linear = operator.bind(grid)
        if linear.output_shape != data.shape:
            raise InputError(
                f"{operator.name} gives data of shape {linear.output_shape[1:]}, "
                f"but these have shape {data.shape[1:]}"
            )
        if np.iscomplexobj(data) and not np.iscomplexobj(
            linear.forward(np.zeros((linear.channels, *linear.shape), np.float32))
        ):
            raise InputError(
                f"the data are complex, but {operator.name} gives real values. For Fourier "
                "coefficients use fourier-mask; otherwise restore the two parts one by one."
            )
        return cls(data, grid, operator, linear, limits)

    @property
    def local(self) -> bool:
        """Whether the data are a picture of the unknown, on its own grid or a coarser one."""
        return self.linear.data_reach is not None

    @cached_property
    def unknown(self) -> Grid:
        spacing = self.grid.spacing if len(self.linear.shape) == self.grid.ndim else None
        spacing = spacing and tuple(np.divide(spacing, self.linear.zoom).tolist())
        return dataclasses.replace(
            self.grid, shape=self.linear.shape, channels=self.linear.channels, spacing=spacing
        )

    def gaps(self) -> Array:
        """Where no channel was observed."""
        return np.asarray(np.isnan(self.data).all(axis=0))

    def with_data(self, data: Array) -> "Measurement":
        return dataclasses.replace(self, data=data)


@dataclass(frozen=True, eq=False)
class Brightness:
    """What a pilot estimate says about photon noise, by which the penalty and the steps adapt."""

    # For each voxel, the noise's variance at its brightness over that in the dark: 1 or more.
    variance: Array
    # Each group's norm is divided by the noise's deviation to this power.
    power: float
    # The pilot's noiseless data.
    predicted: Array


@dataclass(frozen=True, eq=False)
class Problem:
    """V(x) = F(Xx, y) + weight · Σ_b w(‖(Dx)_b‖₂) within bounds, with nothing left to choose."""

    measurement: Measurement
    noise: Noise
    transform: Transform
    penalty: Penalty | None
    weight: float
    bounds: Bounds = UNBOUNDED
    # An estimate that tuning has already made.
    start: Array | None = None
    # A change, in the data's units, too small to matter. A descent may stop when it moves less.
    negligible: float | None = None
    # A lower bound for each voxel, within `bounds`.
    floor: Array | None = None
    brightness: Brightness | None = None

    @property
    def penalties(self) -> list[Penalty]:
        """One for each of the transform's groups."""
        if self.transform.penalties is not None:
            return list(self.transform.penalties)
        assert self.penalty is not None
        return [self.penalty] * len(self.transform.members)

    def guess(self) -> Array:
        """A rough unknown, within the bounds."""
        low = self.bounds[0] if self.floor is None else self.floor
        rough = self.start
        if rough is None:
            rough = self.measurement.linear.guess(self.noise.predictor(self.measurement.data))
        if self.floor is None and self.bounds == UNBOUNDED:
            return rough
        return np.clip(rough, low, self.bounds[1])

    def censored_sides(self) -> Array | None:
        """1 where the truth may be above the datum, −1 where below, and 0 elsewhere."""
        data = self.measurement.data
        low, high = self.noise.censoring(self.measurement.limits)
        if (low, high) == UNBOUNDED:
            return None
        above, below = data >= high, data <= low
        censored = np.count_nonzero(above) + np.count_nonzero(below)
        # Where nothing is known exactly, only the plain values can place the estimate.
        if not censored or censored + np.count_nonzero(np.isnan(data)) == data.size:
            return None
        return above.view(np.int8) - below.view(np.int8)
