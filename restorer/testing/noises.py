"""A noise's methods against each other, on data that it drew itself."""

from typing import Any

import numpy as np

from restorer.engine.graph import apply, stored
from restorer.engine.layout import Space
from restorer.engine.program import computed
from restorer.model.arrays import Array
from restorer.model.contracts import Noise

from .subjects import CheckError

# How far from a perfect fit the loss is looked at, in standard deviations.
_MISFITS = (0.1, 0.7, 3.0, 10.0)


def _drawn(noise: Noise, count: int) -> tuple[Array, Array, Array]:
    """A true signal near 1, its data, and their standard deviation."""
    truth = max(noise.least, 0.0) + np.linspace(0.7, 1.3, count)[None]
    deviation = np.sqrt(noise.variance(truth)) * np.ones(truth.shape)
    return truth, noise.sample(truth, np.random.default_rng(0)), deviation


def _at(noise: Noise, method: str, predicted: Array, *rest: Any) -> Array:
    function = getattr(noise, method)
    whole = np.vectorize(function, otypes=[float]) if noise.separable else function
    return np.asarray(whole(predicted, *rest))


def _slopes(noise: Noise, method: str, predicted: Array, width: Array, *rest: Any) -> Array:
    """Central differences, one datum at a time."""
    slopes = np.empty(predicted.shape)
    for i in range(predicted.size):
        nudge = np.where(np.arange(predicted.size) == i, width, 0)
        change = _at(noise, method, predicted + nudge, *rest) - _at(
            noise, method, predicted - nudge, *rest
        )
        slopes[0, i] = (change[0, i] if change.ndim else change) / (2 * width[0, i])
    return slopes


def check_gradient(noise: Noise) -> None:
    """`gradient` is the slope of `value`, and likewise for censored data."""
    _, observed, deviation = _drawn(noise, 16)
    signs = np.random.default_rng(1).uniform(0.5, 1.5, observed.shape) * np.resize([1, -1], 16)
    forms: list[tuple[str, tuple[float, ...]]] = [("", ())]
    if noise.separable:
        forms += [("censored_", (1.0,)), ("censored_", (-1.0,))]
    for misfit in _MISFITS:
        predicted = noise.predictor(observed) + misfit * deviation * signs
        predicted = np.maximum(predicted, noise.least + deviation / 10)
        for prefix, side in forms:
            given = _at(noise, f"{prefix}gradient", predicted, observed, *side)
            slopes = _slopes(noise, f"{prefix}value", predicted, 1e-5 * deviation, observed, *side)
            close = np.isclose(given, slopes, 1e-3, 1e-4 / deviation)
            for i in np.flatnonzero(~close)[:1]:
                raise CheckError(
                    noise,
                    f"at predicted={predicted[0, i]:.6g}, observed={observed[0, i]:.6g}, "
                    f"{prefix}gradient is {given[0, i]:.6g} but {prefix}value has slope "
                    f"{slopes[0, i]:.6g}",
                )


def check_curvature(noise: Noise) -> None:
    """`curvature` bounds the second derivative where a fit will lie, or a chain would diverge."""
    truth, observed, deviation = _drawn(noise, 16)
    bound = np.broadcast_to(noise.curvature(observed), observed.shape)
    for predicted in (truth, (truth + noise.predictor(observed)) / 2):
        bends = _slopes(noise, "gradient", predicted, 1e-4 * deviation, observed)
        wrong = ~np.isclose(bends, bound, 1e-3) if noise.quadratic else ~(bends <= 1.25 * bound)
        for i in np.flatnonzero(wrong)[:1]:
            raise CheckError(
                noise,
                f"at predicted={predicted[0, i]:.6g}, observed={observed[0, i]:.6g}, the second "
                f"derivative is {bends[0, i]:.6g} but curvature is {bound[0, i]:.6g}",
            )


def check_variance(noise: Noise) -> None:
    """`sample` scatters as far as `variance` says. With heavy tails, the bulk of it does."""
    truth, observed, deviation = _drawn(noise, 4000)
    errors = np.abs(noise.predictor(observed) - truth) / deviation
    # The median of |Z| is 0.6745.
    ratio = np.median(errors) / 0.6745 if noise.heavy_tailed else np.sqrt(np.mean(errors**2))
    room = 2.0 if noise.heavy_tailed else 1.2
    if not 1 / room < ratio < room:
        raise CheckError(noise, f"sample scatters {ratio:.3g} times as far as √variance")


def _value(noise: Noise, predicted: float, observed: float) -> Any:
    return noise.value(np.float64(predicted), np.float64(observed))


def _gradient(noise: Noise, predicted: float, observed: float) -> Any:
    return noise.gradient(np.float64(predicted), np.float64(observed))


def check_compiled_noise(noise: Noise) -> None:
    """`value` and `gradient` compile, and then give what they give in Python."""
    if not noise.separable:
        return
    predicted, observed = (part.astype(np.float32).astype(float) for part in _drawn(noise, 64)[:2])
    arrays = [stored(Space((64,)), part) for part in (predicted, observed)]
    for method, function in (("value", _value), ("gradient", _gradient)):
        got = computed(apply(function, noise, *arrays))
        wanted = _at(noise, method, predicted, observed)
        for i in np.flatnonzero(~np.isclose(got, wanted, 1e-4, 1e-6 * np.abs(wanted).max()))[:1]:
            raise CheckError(
                noise,
                f"{method}({predicted[0, i]:.6g}, {observed[0, i]:.6g}) is {got[0, i]:.6g} "
                f"compiled, and {wanted[0, i]:.6g} in Python",
            )
