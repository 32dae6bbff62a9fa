"""Figure 7.1: where Chapter 3's estimator recovers a sparse vector, by true and assumed group size.

All problems with one number of measurements are restored in one run, under a block-diagonal
operator. Each is divided by its own noise level, after which they share the prior of Cor. 3.4.6.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.sparse.linalg import LinearOperator

from restorer import theory
from restorer.model.arrays import Array

from .drawing import signal
from .runs import NOISE_RULES, Runs, Work, noise_level

_GROUPS = (1, 4)
_CRITERIA = {
    "thesis": "‖error‖/√n ≤ 0.4",
    "relative": "‖error‖/‖truth‖ < 0.3",
}
_PANELS = list(product(enumerate(_GROUPS), repeat=2))
_SPARSITY_STEP, _COUNT_STEP = 4, 8


@dataclass(frozen=True)
class _Plan:
    unknowns: int
    repeats: int
    steps: int

    @property
    def sparsities(self) -> Array:
        return np.arange(_SPARSITY_STEP, self.unknowns + 1, _SPARSITY_STEP)

    @property
    def counts(self) -> Array:
        return np.arange(_COUNT_STEP, self.unknowns + 1, _COUNT_STEP)


@dataclass(frozen=True)
class _Row:
    """The problems of one n. Axes: assumed group, repeat, true group, sparsity, entry."""

    measurements: int
    truths: Array
    estimates: Array
    converged: bool

    def successes(self, criterion: str) -> Array:
        """By assumed group, true group and sparsity."""
        errors = np.linalg.norm(self.estimates - self.truths, axis=-1)
        if criterion == "thesis":
            return np.asarray(np.mean(errors <= 0.4 * np.sqrt(self.measurements), axis=1))
        return np.asarray(np.mean(errors < 0.3 * np.linalg.norm(self.truths, axis=-1), axis=1))


def draw(figure: Figure, runs: Runs, small: bool) -> Work[dict[str, Any]]:
    plan = _Plan(48, 4, 300) if small else _Plan(128, 20, 3500)
    share = 1 / (len(plan.counts) + 1)
    rows = []
    for count in plan.counts.tolist():
        rows.append((yield from _solved(runs, share, plan, count, "toolbox")))
    # The easiest row again, with the noise that the text states.
    noisy = yield from _solved(runs, share, plan, plan.unknowns, "text")

    figure.set_size_inches(12, 9.4)
    grid = figure.subplots(4, 4, height_ratios=[2.5, 2.5, 1, 1])
    halfway = rows[len(rows) // 2 - 1]
    panels = []
    for column, ((true, true_group), (assumed, assumed_group)) in enumerate(_PANELS):
        panel: dict[str, Any] = {"true_group": true_group, "assumed_group": assumed_group}
        for axes, criterion in zip(grid[:2, column], _CRITERIA, strict=True):
            success = np.array([row.successes(criterion)[assumed, true] for row in rows])
            panel[criterion] = _summary(plan, success)
            shading = _diagram(axes, plan, panel[criterion])
        grid[0, column].set_title(f"true group {true_group}, assumed {assumed_group}")
        panel["relative_success_at_n_equal_p_with_the_texts_noise"] = noisy.successes("relative")[
            assumed, true
        ].tolist()
        panel["examples"] = []
        for place, axes in enumerate(grid[2:, column]):
            truth, estimate = (
                halfway.truths[0, true, place],
                halfway.estimates[assumed, 0, true, place],
            )
            signal(axes, truth, estimate, f"s = {plan.sparsities[place]}, n/p = 1/2")
            axes.set_ylim(-0.25, 1.25)
            panel["examples"].append(
                {"truth": truth.tolist(), "estimate": estimate.round(4).tolist()}
            )
        panels.append(panel)
    for axes, words in zip(grid[:2, 0], _CRITERIA.values(), strict=True):
        axes.set_ylabel(f"n/p\nsuccess: {words}")
    grid[2, 0].legend(fontsize=8, loc="center right")
    figure.colorbar(shading, ax=grid[:2], label="share of successes", shrink=0.7)
    return {
        "unknowns": plan.unknowns,
        "repeats": plan.repeats,
        "steps": plan.steps,
        "noise": NOISE_RULES["toolbox"],
        "criteria": _CRITERIA,
        "sparsities": plan.sparsities.tolist(),
        "measurements": plan.counts.tolist(),
        "converged": [row.converged for row in rows],
        "panels": panels,
    }


def _solved(runs: Runs, share: float, plan: _Plan, n: int, noise: str) -> Work[_Row]:
    """Each repeat has its own matrix, which its sparsities share."""
    p, random = plan.unknowns, np.random.default_rng(n)
    matrices = random.choice(np.array([-1, 1], np.float32), (plan.repeats, n, p))
    transposes = np.ascontiguousarray(matrices.swapaxes(1, 2))
    truths = np.stack([_sparse_vectors(plan, group, random) for group in _GROUPS], axis=1)
    clean = truths.reshape(plan.repeats, -1, p) @ transposes
    # No noise at all would leave nothing to divide by.
    sigmas = noise_level(clean + ~clean.any(axis=-1, keepdims=True), noise)[..., None]
    data = clean / sigmas + random.standard_normal(clean.shape)
    blocks = LinearOperator(
        (data.size, truths.size),
        matvec=lambda x: x.reshape(plan.repeats, -1, p) @ transposes,
        rmatvec=lambda y: y.reshape(plan.repeats, -1, n) @ matrices,
        dtype=np.float32,
    )
    operator = {"name": "matrix", "file": blocks, "shape": (truths.size // p, p)}
    estimates, converged = [], True
    for group in _GROUPS:
        choices = theory.log_prior(n, p, 1.0, group).choices
        result = yield from runs.restore(
            share / len(_GROUPS), data.ravel(), operator=operator, steps=plan.steps, **choices
        )
        estimates.append(
            result.estimate.reshape(truths.shape) * sigmas.reshape(*truths.shape[:-1], 1)
        )
        converged &= result.report["converged"]
    return _Row(n, truths, np.array(estimates), converged)


def _sparse_vectors(plan: _Plan, group: int, random: np.random.Generator) -> Array:
    """Ones on groups drawn at random: by repeat, sparsity and entry."""
    ranks = random.random((plan.repeats, len(plan.sparsities), plan.unknowns // group)).argsort()
    return np.repeat(ranks < plan.sparsities[:, None] // group, group, axis=-1).astype(float)


def _summary(plan: _Plan, success: Array) -> dict[str, Any]:
    """`success` is by n and s. A row's transition is where its successes would end if sorted."""
    ends = _SPARSITY_STEP * (success.sum(axis=1) + 0.5) / plan.unknowns
    inside = (success[:, 0] >= 0.5) & (success[:, -1] < 0.5)
    ends, shares = ends[inside], plan.counts[inside] / plan.unknowns
    line = None
    if len(ends) > 2 and np.ptp(ends):
        slope, intercept = np.polyfit(ends, shares, 1)
        through_zero = float(ends @ shares / (ends @ ends))
        line = {
            "slope": slope,
            "intercept": intercept,
            "r_squared": 1 - np.var(shares - slope * ends) / np.var(shares),
            "slope_through_zero": through_zero,
            "r_squared_through_zero": 1
            - np.mean((shares - through_zero * ends) ** 2) / np.var(shares),
        }
    return {
        "area": float(success.mean()),
        "line": line,
        "transition": {"s_over_p": ends.tolist(), "n_over_p": shares.tolist()},
        "success": success.round(4).tolist(),
    }


def _diagram(axes: Any, plan: _Plan, summary: dict[str, Any]) -> Any:
    across, up = plan.sparsities / plan.unknowns, plan.counts / plan.unknowns
    shading = axes.pcolormesh(across, up, summary["success"], cmap="gray", vmin=0, vmax=1)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    words = f"area {summary['area']:.2f}"
    if line := summary["line"]:
        axes.axline((0, line["intercept"]), slope=line["slope"], color="#2ea3f2", linewidth=2)
        words += f"\nR² {line['r_squared']:.3f}"
    axes.text(0.97, 0.04, words, color="white", ha="right", va="bottom", transform=axes.transAxes)
    axes.set_xlabel("s/p")
    return shading
