"""The proximal map of a penalty that gives only its value."""

from collections.abc import Callable

import numpy as np

from .arrays import Array

_NODES_PER_OCTAVE = 48
_OCTAVES_BELOW = 30
_GOLDEN = (np.sqrt(5) - 1) / 2


def numerical_prox(value: Callable[[Array], Array], r: Array, step: float) -> Array:
    """For each r > 0, the t in [0, r] that globally minimises (t − r)²/2 + step·value(t).

    The minimiser is where the convex minorant of t²/2 + step·value(t) has slope r. That is found
    on a grid, then refined between the neighbouring nodes.
    """
    from scipy.optimize import isotonic_regression

    low, high = np.log2(r.min()) - _OCTAVES_BELOW, np.log2(r.max())
    nodes = np.concatenate([[0.0], np.exp2(np.arange(low, high + 0.1, 1 / _NODES_PER_OCTAVE))])
    widths = np.diff(nodes)
    with np.errstate(invalid="ignore", over="ignore"):
        slopes = (nodes[1:] + nodes[:-1]) / 2 + step * np.diff(value(nodes)) / widths
    slopes = np.nan_to_num(slopes, nan=1e150, posinf=1e150, neginf=-1e150)
    minorant = isotonic_regression(slopes, weights=widths).x

    # Close to a jump the grid cannot tell which basin is lower, so refine on both sides.
    nearest = np.searchsorted(minorant, r * np.array([[0.99], [1.0], [1.01]]))
    left = np.minimum(nodes[np.maximum(nearest - 1, 0)], r)
    right = np.minimum(nodes[np.minimum(nearest + 1, len(nodes) - 1)], r)

    def objective(t: Array) -> Array:
        return np.asarray((t - r) ** 2 / 2 + step * value(t))

    for _ in range(32):
        inset = _GOLDEN * (right - left)
        lower_is_better = objective(right - inset) <= objective(left + inset)
        left, right = (
            np.where(lower_is_better, left, right - inset),
            np.where(lower_is_better, left + inset, right),
        )
    candidates = np.vstack([np.zeros_like(r), r, (left + right) / 2])
    best: Array = np.take_along_axis(candidates, objective(candidates).argmin(axis=0)[None], 0)[0]
    return best
