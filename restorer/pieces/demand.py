"""What a model asks of its pieces: how much memory, and how wide a margin."""

import math
from dataclasses import dataclass

import numpy as np

from restorer.model.arrays import Shape
from restorer.model.filter_bank import FilterBank
from restorer.model.guidance import GuidedAnalysis
from restorer.model.problem import Measurement
from restorer.model.recipe import Recipe
from restorer.model.stencil import Stencil
from restorer.tuning.defaults import with_defaults
from restorer.tuning.excerpt import excerpt

from .layout import GRAIN, lengths

# Bytes for each value of the unknown and for each coefficient, as a share above the peaks that
# `benchmarks/batch.py memory` finds. Maps that are not fused need arrays between their stages.
LEAST_FOR_A_VALUE = 72
_FOR_AN_UNFUSED_OPERATOR = 40
_FOR_A_PILOT = 40
_FOR_A_FILTER_BANK = 80
_FOR_A_COEFFICIENT = 12
_FOR_AN_UNFUSED_COEFFICIENT = 32
_FOR_A_JOINT_COEFFICIENT = 96
# For each datum, in units of its own size: the data, the results and copies of them for viewing.
_COPIES_OF_A_DATUM = 9
# A prior's pull outlasts its stencil: neighbours hold neighbours. By number of axes.
_PULL = {1: 256, 2: 24, 3: 8}
_ENERGY_LEFT_OUT = 1e-3


@dataclass(frozen=True)
class Demand:
    channels: int
    zoom: Shape
    # How much longer the unknown is than the estimate.
    padding: Shape
    per_unknown: float
    per_datum: int
    margins: Shape
    # Bytes to tune on the survey.
    tuning: int
    # Why there can be no tiles, if so.
    obstacle: str | None

    @classmethod
    def of(cls, survey: Measurement, recipe: Recipe) -> "Demand":
        recipe, linear, grid = with_defaults(recipe, survey), survey.linear, survey.grid
        analysis, penalty, noise = recipe.analysis, recipe.penalty, recipe.noise
        assert analysis is not None and noise is not None
        prior = analysis.bind(survey.unknown).linear
        joint = [plugin for plugin in (noise, penalty) if plugin and not plugin.separable]

        each: float = LEAST_FOR_A_VALUE + _FOR_AN_UNFUSED_OPERATOR * (
            not isinstance(linear, Stencil)
        )
        each += _FOR_A_PILOT * bool(recipe.sky or recipe.adaptation or noise.keeps_flux)
        if isinstance(prior, FilterBank):
            each += _FOR_A_FILTER_BANK
        else:
            price = (
                _FOR_A_COEFFICIENT if isinstance(prior, Stencil) else _FOR_AN_UNFUSED_COEFFICIENT
            )
            price = _FOR_A_JOINT_COEFFICIENT if joint else price
            each += price * math.prod(prior.output_shape) / survey.unknown.size

        obstacle, frame = None, lengths(linear.frame)
        if linear.data_reach is None or frame != tuple(np.multiply(grid.shape, linear.zoom)):
            obstacle = f"under {survey.operator.name} the data are not a picture of the unknown"
        elif survey.operator.settings().get("boundary") == "periodic":
            obstacle = "a periodic boundary joins the far edges (an open one can be tiled)"
        elif prior.reach is None or joint:
            obstacle = f"{(joint[0] if joint else analysis).name} acts on the whole picture at once"
        margins = (0,) * grid.ndim
        if obstacle is None and prior.reach is not None:
            margins = _margins(survey, prior.reach, recipe.sky or 0.0)

        per_datum = _COPIES_OF_A_DATUM * survey.data.itemsize
        # The search runs a problem and its disturbed twin. A guide needs a first estimate.
        guided = isinstance(analysis, GuidedAnalysis)
        tuning = each * (survey.unknown.size if guided else 2 * excerpt(survey).unknown.size)
        padding = tuple(n - m for n, m in zip(linear.shape, frame, strict=True))
        return cls(
            linear.channels,
            linear.zoom,
            padding,
            each,
            per_datum,
            margins,
            int(tuning + per_datum * survey.data.size),
            obstacle,
        )

    def of_window(self, shape: Shape) -> int:
        """Bytes to restore data of this shape."""
        sides = zip(shape, self.zoom, self.padding, strict=True)
        unknowns = math.prod(n * zoom + more for n, zoom, more in sides)
        data = math.prod(shape) * math.prod(self.zoom)
        return int(self.channels * (self.per_unknown * unknowns + self.per_datum * data))

    def of_whole(self, measurement: Measurement) -> int:
        """The same for any operator, whether or not its data are a picture."""
        sizes = measurement.unknown.size, measurement.data.size
        return int(self.per_unknown * max(sizes) + self.per_datum * max(sizes))


def _margins(survey: Measurement, prior_reach: Shape, sky: float) -> Shape:
    """Beyond these, data no longer move the estimate by as much as the chain's own error."""
    ndim, grain = survey.grid.ndim, GRAIN[survey.grid.ndim]
    sides = zip(_widths(survey), prior_reach, survey.linear.zoom, strict=True)
    wide = [
        # The sky under a pixel is drawn from the data within a third more than its own width.
        max(
            4 * width + (min(3 * reach, reach + 16) + _PULL[ndim]) / zoom,
            1.5 * sky * max(width, 1.5),
        )
        for width, reach, zoom in sides
    ]
    return tuple(math.ceil(margin / grain) * grain for margin in wide)


def _widths(survey: Measurement) -> list[float]:
    """How far a point's energy is spread. A PSF's faint wings reach much further than that."""
    linear = survey.linear
    assert linear.data_reach is not None
    if not any(linear.data_reach) or max(linear.zoom) > 1:
        return list(linear.data_reach)
    centre = [n // 2 for n in survey.grid.shape]
    datum = np.zeros(survey.data.shape, np.float32)
    np.moveaxis(datum, 0, -1)[tuple(centre)] = 1
    energy = np.square(linear.adjoint(datum)).sum(axis=0, dtype=np.float64)
    widths = []
    for axis, (middle, frame) in enumerate(zip(centre, linear.frame, strict=True)):
        profile = energy.sum(axis=tuple(a for a in range(energy.ndim) if a != axis))
        within = np.cumsum(
            np.bincount(np.abs(np.arange(len(profile)) - middle - frame.start), profile)
        )
        width = float(np.searchsorted(within, within[-1] * (1 - _ENERGY_LEFT_OUT)))
        # Past twice the reach, no unknown is shared with a datum of the core.
        widths.append(min(width, linear.data_reach[axis] * 0.75))
    return widths
