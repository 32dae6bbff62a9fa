"""A penalty's methods, and what the engine makes of them, against brute force."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from restorer.engine.graph import Lazy, stored
from restorer.engine.layout import Space
from restorer.engine.program import computed
from restorer.engine.shrinkage import Shrinkage
from restorer.model.arrays import Array
from restorer.model.contracts import Penalty

from .subjects import CheckError

_NORMS = np.geomspace(1e-3, 1e3, 301)
_STEPS = np.geomspace(1e-3, 1e3, 13).tolist()
_CANDIDATES = np.concatenate([[0.0], np.geomspace(1e-7, 1e3, 10_001)])
# A table blurs a jump or a corner of the prox over this share of r.
_TABLE_CELL = 0.02
# Groups of two, at the sites of a small picture.
_GROUPS = (2, 2, 3)


def _each(penalty: Penalty, method: str, norms: Array, *rest: float) -> Array:
    results = []
    for r in norms.tolist():
        try:
            results.append(float(getattr(penalty, method)(r, *rest)))
        except (ArithmeticError, ValueError, TypeError) as error:
            arguments = ", ".join(f"{number:.6g}" for number in (r, *rest))
            raise CheckError(penalty, f"{method}({arguments}) raises {error!r}") from error
    return np.array(results)


def check_value(penalty: Penalty) -> None:
    """It is finite, and does not fall as groups grow."""
    if not penalty.separable:
        groups = np.random.default_rng(0).standard_normal(_GROUPS)
        sizes = np.concatenate([[0.0], _NORMS[::10]])
        values = np.array([penalty.value(size * groups) for size in sizes], float)
        shown = "value({:.6g}·u)"
    else:
        sizes, values, shown = _CANDIDATES, _each(penalty, "value", _CANDIDATES), "value({:.6g})"
    for i in np.flatnonzero(~np.isfinite(values))[:1]:
        raise CheckError(penalty, f"{shown.format(sizes[i])} = {values[i]}; it must be finite")
    highest = np.maximum.accumulate(values)
    falls = highest - values - 1e-12 * (np.abs(highest) + np.abs(values).max() * 1e-3)
    if falls.max() > 0:
        after = int(np.argmax(falls > min(falls.max() / 2, 1e-3 * np.ptp(highest) + 1e-3)))
        before = int(values[:after].argmax())
        raise CheckError(
            penalty,
            f"{shown.format(sizes[before])} = {values[before]:.9g} but "
            f"{shown.format(sizes[after])} = {values[after]:.9g}; it must not decrease",
        )


def check_derivative(penalty: Penalty) -> None:
    """Where given, it is the slope of `value`, and is zero at zero."""
    if not (penalty.separable and penalty.gives("derivative")):
        return
    above, below = (_each(penalty, "value", _NORMS * (1 + shift)) for shift in (1e-5, -1e-5))
    slopes, given = (above - below) / (2e-5 * _NORMS), _each(penalty, "derivative", _NORMS)
    room = 1e-3 * np.abs(slopes) + 1e-9 * (1 + np.abs(above)) / _NORMS
    for i in np.flatnonzero(~(np.abs(given - slopes) <= room))[:1]:
        raise CheckError(
            penalty,
            f"derivative({_NORMS[i]:.6g}) = {given[i]:.6g}, but value has slope {slopes[i]:.6g}",
        )
    at_zero = _each(penalty, "derivative", np.array([1e-12]))[0]
    if not abs(at_zero) <= 1e-4 * np.abs(given).max():
        raise CheckError(
            penalty,
            f"derivative(1e-12) = {at_zero:.6g}. A penalty with a corner at zero must not give one",
        )


def check_prox(penalty: Penalty) -> None:
    """It is a global minimiser at every step, small or large."""
    if not penalty.separable:
        _check_joint_prox(penalty)
    elif penalty.gives("prox"):
        norms = np.concatenate([[0.0], _NORMS])
        _compare(penalty, "prox", norms, partial(_each, penalty, "prox", norms), 1e-5, 0.0)


def check_compiled_penalty(penalty: Penalty) -> None:
    """It compiles, and the engine's prox, closed or tabulated, is a global minimiser too."""
    if not penalty.separable:
        return
    weight, scale = 0.5, 4.0
    shrinkage, norms = Shrinkage(penalty, weight, scale), _NORMS / scale
    group = stored(Space(norms.shape), np.stack([0.6 * norms, -0.8 * norms]))

    def first(result: Lazy) -> Array:
        return np.array(computed(result)[0], float)

    def prox(step: float) -> Array:
        removed = first(shrinkage.excess(group, step / (weight * scale**2)))
        return np.asarray(_NORMS - scale * removed / 0.6)

    wanted = _each(penalty, "value", _NORMS) - penalty.value(0.0)
    pairs = {"value": (first(shrinkage.cost(group)) / weight, wanted)}
    if penalty.gives("derivative"):
        slopes = first(shrinkage.gradient(group)) / (0.6 * weight * scale)
        pairs["derivative"] = slopes, _each(penalty, "derivative", _NORMS)
    for method, (got, wanted) in pairs.items():
        for i in np.flatnonzero(~np.isclose(got, wanted, 1e-4, 1e-6 * np.abs(wanted).max()))[:1]:
            raise CheckError(
                penalty,
                f"{method}({_NORMS[i]:.6g}) is {got[i]:.6g} compiled, {wanted[i]:.6g} in Python",
            )
    closed = penalty.gives("prox")
    _compare(penalty, "compiled prox", _NORMS, prox, 1e-3, 0.0 if closed else _TABLE_CELL)


def _compare(
    penalty: Penalty,
    label: str,
    norms: Array,
    prox: Callable[[float], Array],
    tolerance: float,
    cell: float,
) -> None:
    """`tolerance` is a share of r. The answer for an r within `cell` of this one passes too."""
    costs = _each(penalty, "value", _CANDIDATES)
    for step in _STEPS:

        def best(r: Array, step: float = step) -> tuple[Array, Array]:
            objectives = (_CANDIDATES - r[:, None]) ** 2 / 2 + step * costs
            return _CANDIDATES[objectives.argmin(axis=1)], objectives.min(axis=1)

        given, (winners, least) = prox(step), best(norms)
        inside = (given >= -tolerance * norms) & (given <= norms * (1 + tolerance))
        # The given t, and those that rounding may have kept it from.
        near = np.nan_to_num(given) + tolerance * norms * np.array([[0.0], [-1.0], [1.0]])
        reached = np.array(
            [(t - norms) ** 2 / 2 + step * _each(penalty, "value", t) for t in near.clip(0, norms)]
        )
        room = (tolerance * norms) ** 2 + 1e-12 * np.abs(least)
        wrong = ~inside | (reached.min(axis=0) > least + room)
        if cell and wrong.any():
            low, high = (best(norms[wrong] * (1 + side * cell))[0] for side in (-1, 1))
            slack = 3 * tolerance * norms[wrong]
            wrong[wrong] = ~((low - slack <= given[wrong]) & (given[wrong] <= high + slack))
        if wrong.any():
            errors = np.nan_to_num(np.abs(given - winners) / (norms + 1e-3), nan=np.inf)
            i = int(np.argmax(np.where(wrong, errors, -1)))
            found = f"{label}(r={norms[i]:.6g}, step={step:.6g}) = {given[i]:.6g}"
            raise CheckError(
                penalty,
                f"{found}, where (t − r)²/2 + step·value(t) is {reached[0, i]:.9g}; "
                f"but at t = {winners[i]:.6g} it is {least[i]:.9g}"
                if inside[i]
                else f"{found}, which is not between 0 and r; the minimiser is {winners[i]:.6g}",
            )


def _check_joint_prox(penalty: Penalty) -> None:
    random = np.random.default_rng(0)
    for step in (0.03, 0.5, 3.0, 40.0):
        groups = 2 * random.standard_normal(_GROUPS)
        given = np.asarray(penalty.prox(groups.copy(), step))
        if given.shape != groups.shape:
            raise CheckError(penalty, f"prox turns the shape {groups.shape} into {given.shape}")

        def objective(t: Array, groups: Array = groups, step: float = step) -> float:
            return float(np.sum((t - groups) ** 2) / 2 + step * penalty.value(t))

        starts = [given, groups, np.zeros(_GROUPS)]
        rival = min(
            (_searched(objective, start, groups, random) for start in starts), key=objective
        )
        if not objective(given) <= objective(rival) + 1e-8 * (1 + abs(objective(rival))):
            r, t, better = (np.round(array, 4).tolist() for array in (groups, given, rival))
            raise CheckError(
                penalty,
                f"prox(r={r}, step={step:g}) = {t}, where ‖t − r‖²/2 + step·value(t) is "
                f"{objective(given):.9g}; but at t = {better} it is {objective(rival):.9g}",
            )


def _searched(
    objective: Callable[[Any], float], point: Array, groups: Array, random: np.random.Generator
) -> Array:
    """Random moves of all sizes. Rescaling keeps to the corners, which other moves fall off."""
    lowest = objective(point)
    for _ in range(300):
        directions = [
            random.standard_normal(_GROUPS),
            random.standard_normal(_GROUPS) * (random.random(_GROUPS) < 0.15),
            point,
            point * (random.random(_GROUPS[1:]) < 0.5),
            groups - point,
        ]
        size = random.choice([-1, 1]) * 10 ** random.uniform(-3, 0)
        trial = point + size * directions[random.integers(len(directions))]
        if (height := objective(trial)) < lowest:
            point, lowest = trial, height
    return point
