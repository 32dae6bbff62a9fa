"""Orthonormal wavelets on an interval of any length, as sparse matrices.

Inside, the rows are the family's filters. What they leave at each end is split so that constants
and slopes stay in the approximation: nothing wraps round, and a baseline gives no detail (after
Herley and Vetterli, "Orthogonal time-varying filter banks and wavelet packets", and Cohen,
Daubechies and Vial, "Wavelets on the interval and fast wavelet transforms").
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pywt
from scipy import linalg, sparse

import restorer


class Split(NamedTuple):
    """One level along one axis. The first `kept` rows give the approximation."""

    matrix: Any
    transpose: Any
    kept: int


def reach(family: str, levels: int) -> int:
    """How far apart two samples can be that share a coefficient."""
    return (len(_bank(family).low) - 1) * ((1 << levels) - 1)


class _Bank(NamedTuple):
    low: restorer.Array
    high: restorer.Array
    # How many polynomials the details are blind to, at the ends as well.
    moments: int


@lru_cache(maxsize=32)
def _bank(family: str) -> _Bank:
    try:
        wavelet = pywt.Wavelet(family)
    except (ValueError, TypeError):
        wavelet = None
    # PyWavelets calls dmey orthogonal, but its filters are only roughly so.
    if wavelet is None or not wavelet.orthogonal or wavelet.name == "dmey":
        raise restorer.InputError(
            f"wavelet: family must be haar, db1 to db38, sym2 to sym20 or coif1 to coif17, "
            f"not {family!r}"
        )
    moments = min(wavelet.vanishing_moments_psi, 2)
    return _Bank(np.array(wavelet.rec_lo), np.array(wavelet.rec_hi), moments)


@lru_cache(maxsize=32)
def splits(family: str, length: int, levels: int, shifts: int) -> tuple[Split, ...]:
    """Up to `levels` isometries, each acting on the approximation that the one before gave.

    With two `shifts`, each run of samples is split at both parities, which is the undecimated
    transform with its coefficients sorted by phase.
    """
    bank = _bank(family)
    # For each run, what the polynomials have become in it.
    runs = [np.vander(np.linspace(-1, 1, length), bank.moments, increasing=True)]
    result: list[Split] = []
    while len(result) < levels and min(map(len, runs)) > bank.moments + 1:
        halves = [[_halves(bank, run, shift) for shift in range(shifts)] for run in runs]
        low, high = (
            sparse.block_diag([sparse.vstack([pair[side] for pair in run]) for run in halves])
            for side in (0, 1)
        )
        matrix = sparse.csr_array(sparse.vstack([low, high]) / math.sqrt(shifts), dtype=np.float32)
        result.append(Split(matrix, matrix.T.tocsr(), low.shape[0]))
        runs = [pair[0] @ run for run, pairs in zip(runs, halves, strict=True) for pair in pairs]
    return tuple(result)


def _halves(bank: _Bank, polynomials: restorer.Array, shift: int) -> tuple[Any, Any]:
    """The rows of one orthonormal step: those of the approximation, and those of the details."""
    length, taps = len(polynomials), len(bank.low)
    # The filters keep clear of the samples at each end that the level before made its own way.
    first = bank.moments + 1 + shift
    starts = np.arange(first, length - taps - bank.moments, 2)
    low, high = (_shifted(weights, starts, length) for weights in (bank.low, bank.high))
    if len(starts) < max(taps // 2, 1):
        # Too short for two separate ends.
        nothing = np.zeros((0, length))
        rows = sparse.csr_array(_leftover(nothing, length, polynomials))
        kept = max(bank.moments, length // 2)
        return rows[:kept], rows[kept:]

    ends = []
    for near, start, stop in (
        (slice(0, taps), 0, first + taps - 2),
        (slice(-taps, None), starts[-1] + 2, length),
    ):
        filters = np.vstack([part[near][:, start:stop].toarray() for part in (low, high)])
        count = stop - start - (taps // 2 - 1)
        rows = _leftover(filters, count, polynomials[start:stop])
        ends.append(_shifted(rows, np.full(count, start), length))
    left, right = ends
    return (
        sparse.vstack([left[: bank.moments], low, right[: bank.moments]]),
        sparse.vstack([left[bank.moments :], high, right[bank.moments :]]),
    )


def _shifted(weights: restorer.Array, starts: restorer.Array, length: int) -> Any:
    """A row of weights at each start."""
    taps = weights.shape[-1]
    columns = starts[:, None] + np.arange(taps)
    values = np.broadcast_to(weights, columns.shape).ravel()
    return sparse.csr_array(
        (values, columns.ravel(), np.arange(len(starts) + 1) * taps), (len(starts), length)
    )


def _leftover(filters: restorer.Array, count: int, polynomials: restorer.Array) -> restorer.Array:
    """`count` orthonormal rows that are orthogonal to `filters`, from the smoothest on."""
    length = len(polynomials)
    free = linalg.eigh(filters.T @ filters)[1][:, :count]
    waves = np.cos(np.outer(np.arange(length) + 0.5, np.arange(length)) * np.pi / length)
    wanted = np.hstack([polynomials, waves[:, polynomials.shape[1] :]])
    rows: restorer.Array = (free @ linalg.qr(free.T @ wanted)[0]).T
    return rows
