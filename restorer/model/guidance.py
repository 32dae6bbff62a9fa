"""Analyses that adapt to a first estimate, and the rule that matches them to a problem.

Training and restoring follow the same rule, so no weight has to be searched for.
"""

import math
from abc import abstractmethod
from typing import NamedTuple, Self

from .arrays import Array
from .contracts import Analysis
from .grid import Grid
from .linear import Transform


class Conditions(NamedTuple):
    sigma: float  # the noise level
    contrast: float  # the standard deviation of the picture
    lost: float  # the share of white noise's energy that the operator removes
    missing: float  # the share of pixels that are not observed

    @property
    def scale(self) -> float:
        """The size of the errors to expect: noise, and detail that the operator removed."""
        return math.hypot(self.sigma, math.sqrt(self.lost) * 0.15 * self.contrast)

    @property
    def weight(self) -> float:
        """Training fits the prior to denoising at weight 1. Scarcer data need less of it."""
        return 1 - 0.55 * self.lost

    @property
    def hints(self) -> tuple[float, float, float]:
        """What the guide is told besides the first estimate. All are zero for denoising."""
        return self.lost, self.missing, 1 - self.sigma / self.scale


class GuidedAnalysis(Analysis):
    """`bind` gives a plain prior, whose minimiser then shapes the prior that is really used."""

    brings_penalty = True

    @abstractmethod
    def matched(self, conditions: Conditions) -> Self:
        """This analysis with its open parameters filled in."""

    @abstractmethod
    def rebind(self, grid: Grid, estimate: Array, threads: int) -> Transform:
        """The transform that suits this first estimate."""
