"""Orthonormal wavelets on an interval of any length, as sparse matrices.

Inside, the rows are the family's filters. What they leave at each end is split so that constants
and slopes stay in the approximation: nothing wraps round, and a baseline gives no detail (after
Herley and Vetterli, "Orthogonal time-varying filter banks and wavelet packets", and Cohen,
Daubechies and Vial, "Wavelets on the interval and fast wavelet transforms").
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pywt

import restorer


class Split(NamedTuple):
    """One level along one axis: the approximation's rows, the details', and both together."""

    low: restorer.Diagonals
    high: restorer.Diagonals
    whole: restorer.Diagonals


def reach(family: str, levels: int) -> int:
    """How far apart two samples can be that share a coefficient."""
    return (len(_bank(family).low) - 1) * ((1 << levels) - 1)


class _Bank(NamedTuple):
    family: str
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
    return _Bank(family, np.array(wavelet.rec_lo), np.array(wavelet.rec_hi), moments)


@lru_cache(maxsize=32)
def splits(family: str, length: int, levels: int, shifts: int) -> tuple[Split, ...]:
    """Up to `levels` isometries, each acting on the approximation that the one before gave.

    With two `shifts`, each run of samples is split at both parities, which is the undecimated
    transform. The runs lie interleaved, so that inside the interval a level is one dilated filter.
    """
    bank = _bank(family)
    # For each run, what the polynomials have become in it.
    runs = [np.vander(np.linspace(-1, 1, length), bank.moments, increasing=True)]
    result: list[Split] = []
    while len(result) < levels and min(map(len, runs)) > bank.moments + 1:
        halves = [_halves(bank, run, shift) for shift in range(shifts) for run in runs]
        result.append(_split(bank, halves, len(runs), length))
        runs = [half.polynomials for half in halves]
        length = result[-1].low.shape[0]
    return tuple(result)


class _End(NamedTuple):
    """Rows of its own for the samples from `start` on. The first `kept` are the approximation's."""

    start: int
    rows: restorer.Array
    kept: int


class _Halves(NamedTuple):
    """One orthonormal step on one run: where the filters start, and what they leave."""

    starts: restorer.Array
    ends: list[_End]
    polynomials: restorer.Array


def _halves(bank: _Bank, polynomials: restorer.Array, shift: int) -> _Halves:
    length, taps = len(polynomials), len(bank.low)
    # The filters keep clear of the samples at each end that the level before made its own way.
    first = bank.moments + 1 + shift
    starts = np.arange(first, length - taps - bank.moments, 2)
    if len(starts) < max(taps // 2, 1):
        # Too short for two separate ends.
        rows, kept = _leftover(np.eye(length), polynomials), max(bank.moments, length // 3)
        return _Halves(starts[:0], [_End(0, rows, kept)], rows[:kept] @ polynomials)

    ends, outer = [], []
    for start, stop, nearest in (
        (0, first + taps - 2, first),
        (int(starts[-1]) + 2, length, 2 - taps),
    ):
        free = _free(bank.family, stop - start, nearest)
        ends.append(_End(start, _leftover(free, polynomials[start:stop]), bank.moments))
        outer.append(ends[-1].rows[: bank.moments] @ polynomials[start:stop])
    inner = np.transpose([np.correlate(one, bank.low)[starts] for one in polynomials.T])
    return _Halves(starts, ends, np.vstack([outer[0], inner, outer[1]]))


@lru_cache(maxsize=64)
def _free(family: str, length: int, first: int) -> restorer.Array:
    """A basis of what the filters leave of an end. Those that reach into it start at `first`."""
    bank = _bank(family)
    taps = len(bank.low)
    places = np.arange(length) - (first + 2 * np.arange(taps // 2 - 1))[:, None]
    inside = (places >= 0) & (places < taps)
    filters = np.vstack([weights[places % taps] * inside for weights in (bank.low, bank.high)])
    return np.linalg.eigh(filters.T @ filters)[1][:, : length - len(places)]


def _leftover(free: restorer.Array, polynomials: restorer.Array) -> restorer.Array:
    """Orthonormal rows that span `free`, from the smoothest on."""
    length = len(polynomials)
    waves = np.cos(np.outer(np.arange(length) + 0.5, np.arange(length)) * np.pi / length)
    wanted = np.hstack([polynomials, waves[:, polynomials.shape[1] :]])
    turn, triangle = np.linalg.qr(free.T @ wanted)
    # The signs would otherwise depend on the library, and the next level depends on them.
    rows: restorer.Array = (free @ turn * np.copysign(1, triangle.diagonal())).T
    return rows


def _split(bank: _Bank, halves: list[_Halves], runs: int, length: int) -> Split:
    """Half h reads every `runs`-th sample, and gives every len(halves)-th of the approximation."""
    count, taps = len(halves), np.arange(len(bank.low))
    # Where each filter's output and its first sample lie.
    firsts = np.full(count * max(len(half.starts) for half in halves), -1)
    for h, half in enumerate(halves):
        firsts[h::count][: len(half.starts)] = half.starts * runs + h % runs
    outputs = np.flatnonzero(firsts >= 0)
    firsts = firsts[outputs]
    # With one shift the filters move by two samples, which is by one among the odd or the even.
    decimated = count == runs
    breaks = np.flatnonzero(
        (np.diff(outputs, prepend=-2) != 1) | (np.diff(firsts, prepend=-2) != 1 + decimated)
    )
    lengths = np.diff(breaks, append=len(outputs))[:, None]
    rows, columns = outputs[breaks, None], firsts[breaks, None] + runs * taps
    low = [_stretches(rows + count * bank.moments, columns, lengths, bank.low)]
    high = [_stretches(rows, columns, lengths, bank.high)]

    kept, details = 0, int(outputs.max(initial=-1)) + 1
    for h, half in enumerate(halves):
        for end, first in zip(half.ends, (0, bank.moments + len(half.starts)), strict=False):
            columns = (end.start + np.arange(end.rows.shape[1])) * runs + h % runs
            rows = np.arange(len(end.rows))[:, None]
            places = (first + rows[: end.kept]) * count + h
            low.append(_stretches(places, columns, 1, end.rows[: end.kept]))
            high.append(_stretches(details + rows[: -end.kept], columns, 1, end.rows[end.kept :]))
            kept, details = max(kept, int(places.max()) + 1), details + len(rows) - end.kept

    def matrix(height: int, stretches: restorer.Array) -> restorer.Diagonals:
        rows, columns, lengths = stretches[:3].astype(int)
        weights = stretches[3] * math.sqrt(runs / count)
        if decimated:
            columns = columns // 2 + columns % 2 * ((length + 1) // 2)
        kind = _EvenThenOdd if decimated else restorer.Diagonals
        return kind((height, length), rows, columns, lengths, weights)

    above, below = np.hstack(low), np.hstack(high)
    whole = np.hstack([above, below + np.array([[kept], [0], [0], [0]])])
    return Split(matrix(kept, above), matrix(details, below), matrix(kept + details, whole))


class _EvenThenOdd(restorer.Diagonals):
    """Its columns stand for the even samples, and then for the odd ones."""

    def along(
        self, axis: int, x: restorer.Array, out: restorer.Array | None = None
    ) -> restorer.Array:
        before = (slice(None),) * axis
        return super().along(axis, np.concatenate([x[*before, ::2], x[*before, 1::2]], axis), out)

    def back_along(self, axis: int, y: restorer.Array) -> restorer.Array:
        before, apart = (slice(None),) * axis, super().back_along(axis, y)
        x = np.empty_like(apart)
        x[*before, ::2], x[*before, 1::2] = np.split(apart, [(self.shape[1] + 1) // 2], axis)
        return x


def _stretches(*parts: restorer.Array | int) -> restorer.Array:
    """Rows, columns, lengths and weights, broadcast against each other, as four lines."""
    lines = np.empty((4, *np.broadcast(*parts).shape))
    lines[0], lines[1], lines[2], lines[3] = parts
    return lines.reshape(4, -1)
