"""A guided prior under noise that varies with the level, as photons' does.

The prior knows only noise of one size. So its responses are divided by the size of the errors at
their place, and its guide sees the picture on a scale where those are alike (as in Anscombe, "The
transformation of Poisson, binomial and negative-binomial data"). The likelihood stays exact.
"""

from dataclasses import replace

import numpy as np

from restorer.model.arrays import Array
from restorer.model.guidance import GuidedAnalysis
from restorer.model.problem import Brightness, Problem

from .brightness import is_picture
from .noise import smoothed

# Gains can only be lowered, so the prior is bound at the least scale: the usual one over this.
_DARKEST = 4.0
# In pixels.
_SMOOTHING = 2.0
_TABLE = 256


class LocalScales:
    def __init__(self, problem: Problem, analysis: GuidedAnalysis) -> None:
        settings = analysis.settings()
        usual, noise_share = settings["scale"], 1 - settings["hints"][2]
        self._noise, self._least = problem.noise, usual / _DARKEST
        # What the operator removed is missed as much in the dark as in the light.
        self._lost = usual**2 * (1 - noise_share**2)
        self.analysis = analysis.replace(scale=self._least)

    @staticmethod
    def suit(problem: Problem) -> bool:
        return is_picture(problem) and np.ndim(problem.noise.variance(np.zeros(1))) > 0

    def first(self, problem: Problem) -> Problem:
        """The problem for the first estimate, whose scales come from the data."""
        problem = replace(problem, transform=self.analysis.bind(problem.measurement.unknown))
        return self.following(problem, problem.guess())

    def following(self, problem: Problem, estimate: Array) -> Problem:
        from scipy.ndimage import minimum_filter

        light = smoothed(estimate, _SMOOTHING)
        # Steps are set from this, and must be short enough for the dark side of an edge.
        predicted = problem.measurement.data
        if self._noise.predictor(predicted) is predicted:
            predicted = minimum_filter(problem.measurement.linear.forward(light), (1, 7, 7))
        variance = self._variance(light).astype(np.float32)
        return replace(problem, brightness=Brightness(variance, 1.0, predicted))

    def stabilised(self, estimate: Array) -> Array:
        """Rescaled so that its errors are everywhere of the least scale."""
        low, high = float(estimate.min()), float(estimate.max())
        levels = low + (high - low) * np.linspace(0, 1, _TABLE) ** 2
        rises = np.diff(levels) / np.sqrt(self._variance((levels[1:] + levels[:-1]) / 2))
        return np.asarray(np.interp(estimate, levels, np.cumsum([0, *rises])), estimate.dtype)

    def _variance(self, light: Array) -> Array:
        return np.asarray(
            np.maximum((self._noise.variance(light) + self._lost) / self._least**2, 1)
        )
