"""Finds the weight, and a penalty's automatic parameters, at which a risk is least."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from restorer.engine.target import Target
from restorer.engine.walker import Walker
from restorer.model.contracts import Penalty, Sampler
from restorer.model.pausing import Pausing
from restorer.model.problem import Problem

from .risk import Risk

_MOST_MOVES, _MOST_MOVES_DOWN = 14, 5
# How much more a deblurred picture costs than its blurred guess, typically.
_SHARPER_THAN_THE_GUESS = 4.0
# Of a group as large as the noise.
_FAINTEST_COST = 0.05


def least(
    risk_at: Callable[[float], Pausing[float]],
    stride: float,
    resolution: float,
    moves: tuple[int, int],
) -> Pausing[float]:
    """The factor, near 1, at which the risk is least: a walk in log, then a parabola.

    The walk ends once a move gains less than the share `resolution`, or after so many `moves`
    down or up.
    """
    risks = {}
    for place in (0, -1):
        risks[place] = yield from risk_at(stride**place)
    direction = -1 if risks[-1] < risks[0] else 1
    best = min(direction, 0)
    for _ in range(moves[direction > 0]):
        ahead = best + direction
        risks[ahead] = yield from risk_at(stride**ahead)
        if risks[ahead] > risks[best] - resolution * abs(risks[best]):
            below, here, above = risks[best - 1], risks[best], risks[best + 1]
            bend = below - 2 * here + above
            shift = float(np.clip((below - above) / (2 * bend), -0.5, 0.5)) if bend > 0 else 0.0
            return float(stride ** (best + shift))
        best = ahead
    return float(stride**best)


def known_weight(target: Target, level: float) -> float | None:
    """For plain denoising with a concave penalty, where the analysis knows its threshold."""
    problem = target.problem
    threshold = problem.transform.threshold
    plain = problem.noise.quadratic or problem.noise.heavy_tailed
    if threshold is None or not problem.measurement.linear.pointwise or not plain:
        return None
    if problem.penalty is None or not target.prior.concavity > 0:
        return None
    return threshold / _cost(problem.penalty, level)


def natural_weight(risk: Risk, problem: Problem, minimiser: Sampler, level: float) -> float:
    """The weight at which the first guess costs one for each unknown, as a draw from the prior
    would. Noise of size `level` is added, so that a flat guess has a cost too."""
    space = risk.target.workspace
    jitter = np.random.default_rng(0).standard_normal(space.guess.shape, np.float32)
    # A trial weight that keeps the costs within float32, whatever the data's units are.
    unit = 1 / (_cost(problem.penalties[0], level) or level)
    target = risk.target.with_prior(dataclasses.replace(problem, weight=unit))
    _, cost = Walker(minimiser, target, space.guess + 0.3 * level / space.scale * jitter).energies()
    return unit * space.guess.size / cost if cost > 0 else unit


def weakest_weight(problem: Problem, natural: Problem, level: float) -> float:
    """Below this, data that are no picture are simply fitted exactly. Their risk is then flat,
    but a chain would spread without limit in the directions that they do not see."""
    before, now = (_cost(p.penalties[0], level) or level for p in (natural, problem))
    return min(natural.weight * before, _FAINTEST_COST) / now


def best_weight(
    risk: Risk,
    problem: Problem,
    stride: float = 1.8,
    lowest: float = 0.0,
    moves: tuple[int, int] | None = None,
) -> Pausing[Problem]:
    def scaled(factor: float) -> Problem:
        return dataclasses.replace(problem, weight=max(problem.weight * factor, lowest))

    # With next to no noise any small weight predicts as well, while the unknown runs wild.
    moves = moves or (_MOST_MOVES_DOWN if problem.measurement.local else _MOST_MOVES, _MOST_MOVES)
    return scaled(
        (yield from least(lambda factor: risk.of(scaled(factor)), stride, risk.resolution, moves))
    )


def best_deblurring_weight(risk: Risk, natural: Problem, lowest: float) -> Pausing[Problem]:
    start = dataclasses.replace(natural, weight=natural.weight / _SHARPER_THAN_THE_GUESS)
    sides = natural.censored_sides()
    # Saturated highlights are not judged, so on a flat ground nothing else would end the climb.
    climb = 1 if sides is not None and sides.max() > 0 else _MOST_MOVES
    return (yield from best_weight(risk, start, 2.5, lowest, (2, climb)))


def best_parameter(
    risk: Risk, problem: Problem, name: str, level: float, free_weight: bool
) -> Pausing[Problem]:
    """A free weight follows along, so that a group of size `level` keeps its cost."""
    penalty = problem.penalty
    assert penalty is not None
    declared = next(p.declared for p in penalty.parameters() if p.name == name)
    low = max(declared.min or 0.0, math.nextafter(declared.above or 0.0, math.inf))
    # Far below the noise a smooth penalty is only stiffer, and unfinished descents flatter it.
    low = max(low, getattr(penalty, name) / 6)

    def scaled(factor: float) -> Problem:
        value = min(max(getattr(penalty, name) * factor, low), declared.max or math.inf)
        changed = penalty.replace(**{name: value})
        before, after = _cost(penalty, level), _cost(changed, level)
        ratio = before / after if free_weight and after > 0 else 1.0
        return dataclasses.replace(problem, penalty=changed, weight=problem.weight * ratio)

    return scaled(
        (yield from least(lambda factor: risk.of(scaled(factor)), 2.5, risk.resolution, (4, 4)))
    )


def _cost(penalty: Penalty, norm: float) -> float:
    """Of one group; zero where the penalty has no such thing."""
    return float(penalty.value(norm) - penalty.value(0.0)) if penalty.separable else 0.0
