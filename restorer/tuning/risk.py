"""Estimates, without the truth, of how well a choice of prior predicts the noiseless data."""

import dataclasses
from abc import ABC, abstractmethod

import numpy as np

from restorer.engine.driver import Descent
from restorer.engine.program import computed
from restorer.engine.target import Target
from restorer.engine.walker import Walker
from restorer.model.arrays import Array
from restorer.model.contracts import Sampler
from restorer.model.filling import filled
from restorer.model.pausing import Pausing
from restorer.model.problem import Problem

from .easing import eased
from .noise import local_deviation, own_variance

_TOLERANCE = 3e-3
_MOST_STEPS = 600
# In standard deviations of the noise: small, yet wide enough to feel a threshold's jump.
_NUDGE = 0.15
# Data are hidden or nudged in as many ways as it takes to see about this many.
_ENOUGH_DATA = 4000
_FOLDS = 10


class Risk(ABC):
    """Each trial starts from the minimisers of the one before."""

    # The smallest relative difference between two risks that means anything.
    resolution = 1e-4

    def __init__(self, target: Target, minimiser: Sampler, variants: list[Array]) -> None:
        self.target = target
        self._minimiser = minimiser
        self._targets = [
            Target(
                dataclasses.replace(
                    target.problem, measurement=target.problem.measurement.with_data(data)
                ),
                threads=target.threads,
                workspace=target.workspace.with_data(data),
            )
            for data in variants
        ]
        self._walkers: list[Walker] = []

    @property
    def fit(self) -> Walker:
        """The first variant's minimiser, in the last trial."""
        return self._walkers[0]

    @abstractmethod
    def score(self, predictions: list[Array]) -> float:
        """From what each variant's minimiser predicts, in the data's units."""

    def of(self, trial: Problem) -> Pausing[float]:
        """`trial` differs from the target's problem only in its weight or penalty."""
        targets = [
            target.with_prior(dataclasses.replace(trial, measurement=target.problem.measurement))
            for target in self._targets
        ]
        earlier, self._walkers = self._walkers, []
        steps = None
        for number, target in enumerate(targets):
            start = None
            if not earlier and not target.problem.measurement.local:
                # The workspace's guess has seen the data that this variant hides.
                own = yield from eased(target.problem, self._minimiser, target.threads)
                start = target.workspace.inward(own.guess())
            walker = Walker(self._minimiser, target, start)
            if earlier:
                walker.inherit(earlier[number])
            # All take the first one's steps, so that they differ only through their data.
            descent = Descent(walker, steps, _TOLERANCE)
            descent.limit = steps or _MOST_STEPS
            yield from descent.run()
            steps = walker.step
            self._walkers.append(walker)
        self.predictions = [predicted_by(walker) for walker in self._walkers]
        return self.score(self.predictions)


def predicted_by(walker: Walker) -> Array:
    space = walker.target.workspace
    values = computed(space.operator.forward(walker.state["x"]), walker.target.threads)
    predicted = space.operator.gathered(values)
    return space.outward(predicted, np.result_type(predicted, float))


def clear_of_limits(problem: Problem, deviation: float | Array) -> Array:
    """Where noise seldom reaches a limit, or failing that where it does so least. This is judged
    from the neighbourhood: to choose data by their own values would bias what is left."""
    from scipy.ndimage import maximum_filter, uniform_filter

    data = filled(problem.measurement.data)
    nearby = uniform_filter(data, (1, *[5] * (data.ndim - 1)))
    low, high = problem.noise.censoring(problem.measurement.limits)
    # Round a blurred highlight, however small, the fit settles too slowly to be judged.
    reach = problem.measurement.linear.data_reach or ()
    brightest = maximum_filter(data, (1, *(3 * r + 1 for r in reach))) if any(reach) else nearby
    room = np.minimum(nearby - low, high - brightest) / deviation
    return np.asarray(room >= min(1.5, np.quantile(room, 0.9)))


class SteinRisk(Risk):
    """Stein's unbiased estimate, with the divergence found by nudging the data at random
    (Ramani, Blu and Unser, "Monte-Carlo SURE"). In units of the noise's variance."""

    def __init__(self, target: Target, minimiser: Sampler) -> None:
        problem = target.problem
        data = problem.measurement.data
        deviation = local_deviation(problem.noise, data)
        self._counted = ~np.isnan(data)
        if problem.censored_sides() is not None:
            self._counted &= clear_of_limits(problem, deviation)
        self._data = data[self._counted]
        self._deviation = np.broadcast_to(deviation, data.shape)[self._counted]
        self._shares = own_variance(problem.noise, self._data) / self._deviation**2
        count = int(np.clip(_ENOUGH_DATA // self._data.size, 1, 4))
        random = np.random.default_rng(0)
        self._signs = 2.0 * random.integers(0, 2, (count, self._data.size), np.int8) - 1
        variants = [data, *(data.copy() for _ in self._signs)]
        for nudged, signs in zip(variants[1:], self._signs, strict=True):
            nudged[self._counted] += _NUDGE * signs * self._deviation
        super().__init__(target, minimiser, variants)

    def score(self, predictions: list[Array]) -> float:
        plain, *nudged = (prediction[self._counted] for prediction in predictions)
        self.misfit = float(np.mean(((plain - self._data) / self._deviation) ** 2))
        responses = (np.array(nudged) - plain) / (_NUDGE * self._deviation)
        self.freedom = float(np.mean(responses * self._signs * self._shares))
        return self.misfit + 2 * self.freedom - 1


class HeldOutRisk(Risk):
    """The loss on data that were hidden from the fit. It needs no noise level."""

    def __init__(self, target: Target, minimiser: Sampler) -> None:
        data = self._data = target.problem.measurement.data
        observed = ~np.isnan(data)
        fold = np.full(data.shape, -1)
        fold[observed] = np.random.default_rng(0).permutation(int(observed.sum())) % _FOLDS
        count = int(
            np.clip(_ENOUGH_DATA * _FOLDS // 4 // observed.sum(), 1, min(_FOLDS, observed.sum()))
        )
        self._hidden = [fold == number for number in range(count)]
        self.resolution = 0.3 / np.sqrt(np.sum(self._hidden))
        super().__init__(
            target, minimiser, [np.where(hidden, np.nan, data) for hidden in self._hidden]
        )

    def score(self, predictions: list[Array]) -> float:
        noise = self.target.problem.noise
        wanted = noise.predictor(self._data)
        errors = [np.abs(prediction - wanted) for prediction in predictions]
        outside = np.concatenate(
            [e[hidden] for e, hidden in zip(errors, self._hidden, strict=True)]
        )
        inside = errors[0][~self._hidden[0] & ~np.isnan(errors[0])]
        # A few hidden Fourier coefficients, the lowest, are missed by far more than the rest.
        spectral = np.iscomplexobj(self._data)
        if noise.heavy_tailed or spectral:
            # The median size of a real or complex normal whose mean square is 1.
            middle = 0.8326 if spectral else 0.6745
            sizes = [
                float(np.median(part)) / middle if part.size else 0.0 for part in (inside, outside)
            ]
        else:
            sizes = [
                float(np.sqrt(np.mean(part**2))) if part.size else 0.0 for part in (inside, outside)
            ]
        # A fit shrinks its own residuals by the factor that it inflates hidden ones.
        self.level = float(np.sqrt(sizes[0] * sizes[1] / (1 + spectral)))
        if spectral:
            return float(np.mean(np.sqrt(outside))) ** 2
        return float(np.mean(outside)) if noise.heavy_tailed else sizes[1]
