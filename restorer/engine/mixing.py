"""How well a chain has mixed, judged on a fixed sample of its voxels."""

from dataclasses import dataclass

import numpy as np

from restorer.model.arrays import Array
from restorer.model.linear import LinearMap

_PROBES = 8192


def probes(linear: LinearMap, hidden: Array | None = None) -> tuple[Array, ...]:
    """Indices of voxels in the frame. Those `hidden` by censoring are left out: they are slow to
    settle, and all that users can have of them is that they lie past the limit."""
    shape = (linear.channels, *(part.stop - part.start for part in linear.frame))
    size = int(np.prod(shape))
    chosen = np.sort(np.random.default_rng(0).choice(size, min(size, _PROBES), replace=False))
    if hidden is not None and not hidden.flat[chosen].all():
        chosen = chosen[~hidden.flat[chosen]]
    corner = (0, *(part.start for part in linear.frame))
    return tuple(
        index + start for index, start in zip(np.unravel_index(chosen, shape), corner, strict=True)
    )


@dataclass(frozen=True)
class Mixing:
    """Both are pooled over voxels in proportion to their variance, which is how they enter the
    error of the picture. Split R-hat is as in Gelman et al., "Bayesian Data Analysis"."""

    effective_samples: float
    r_hat: float


def levelled(totals: Array, squares: Array, count: int, metric: Array) -> tuple[Array, Array]:
    """The sums in units of the photon noise, with the widest hundredth of the voxels reined in.

    Otherwise one bright star would speak for the whole picture.
    """
    variances = (squares[-1] - totals[-1] ** 2 / count) / metric
    units = metric * np.maximum(variances / (np.quantile(variances, 0.99) or np.inf), 1)
    return totals / np.sqrt(units), squares / units


def mixing(totals: Array, squares: Array, batch: int) -> Mixing:
    """From the sums over the first 1, 2, … batches of `batch` steps: `(batches, voxels)`."""
    count = len(totals)
    means = np.diff(totals, axis=0, prepend=0) / batch
    mean_squares = np.diff(squares, axis=0, prepend=0) / batch

    def variance(part: slice) -> float:
        return float(np.sum(mean_squares[part].mean(axis=0) - means[part].mean(axis=0) ** 2))

    whole = variance(slice(None))
    if whole <= 0:
        return Mixing(float(count * batch), 1.0)

    # Batches shorter than the chain's memory look too independent, so longer ones are tried too.
    errors = []
    for size in {1, max(count // 8, 1), max(count // 4, 1)}:
        longer = means[: count // size * size].reshape(-1, size, means.shape[1]).mean(axis=1)
        errors.append(float(longer.var(axis=0, ddof=1).sum()) * size / count)
    halves = slice(0, count // 2), slice(count // 2, count)
    within = sum(map(variance, halves)) / 2
    between = (
        float(np.sum((means[halves[0]].mean(axis=0) - means[halves[1]].mean(axis=0)) ** 2)) / 2
    )
    return Mixing(
        min(whole / max(*errors, 1e-300), float(count * batch)),
        float(np.sqrt(1 + between / within)) if within > 0 else np.inf,
    )
