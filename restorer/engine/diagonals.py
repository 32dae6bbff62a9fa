"""Sparse matrices that are constant along stretches of their diagonals, as filters with special
rows at their ends are. Such stretches are multiplied a vector at a time."""

import math
from functools import cached_property

import numpy as np

from restorer.model.arrays import Array

from .native import floats, integers
from .products import RUN, compiled, set_one

# Fewer values than this are summed one by one.
_FEW = 12


class Diagonals:
    """Stretch k puts `weights[k]` at (`rows[k]` + i, `columns[k]` + i) for i below `lengths[k]`."""

    def __init__(
        self, shape: tuple[int, int], rows: Array, columns: Array, lengths: Array, weights: Array
    ) -> None:
        for starts, size in zip((rows, columns), shape, strict=True):
            if np.any(lengths < 1) or np.any(starts < 0) or np.any(starts + lengths > size):
                raise ValueError(f"a stretch lies outside the matrix of shape {shape}")
        self.shape = shape
        self._stretches = rows, columns, lengths, weights
        # By the floats in one place of the axis: arrays, and the arguments that point to them.
        self._plans: dict[int, tuple[tuple[Array, ...], tuple[int, ...]]] = {}

    @cached_property
    def _transposed(self) -> "Diagonals":
        rows, columns, lengths, weights = self._stretches
        return Diagonals((self.shape[1], self.shape[0]), columns, rows, lengths, weights)

    def along(self, axis: int, x: Array, out: Array | None = None) -> Array:
        """The product with each line of `x` along an axis, in float32. `out` must be contiguous."""
        x = np.ascontiguousarray(x, np.float32)
        shape = (*x.shape[:axis], self.shape[0], *x.shape[axis + 1 :])
        out = np.empty(shape, np.float32) if out is None else out
        fits = out.size == math.prod(shape) and out.dtype == np.float32 and out.flags.c_contiguous
        if x.shape[axis] != self.shape[1] or not fits:
            raise ValueError(f"a matrix of shape {self.shape} does not fit these arrays")
        inner = math.prod(shape[axis + 1 :])
        if inner not in self._plans:
            arrays = self._plan(inner)
            self._plans[inner] = arrays, (*(a.ctypes.data for a in arrays), len(arrays[0]) - 1)
        lines, plan = math.prod(shape[:axis]), self._plans[inner][1]
        compiled(_multiply)(out.ctypes.data, x.ctypes.data, *plan, lines, self.shape[1] * inner)
        return out

    def back_along(self, axis: int, y: Array) -> Array:
        """The same with the transpose."""
        return self._transposed.along(axis, y)

    def _plan(self, inner: int) -> tuple[Array, ...]:
        """Runs of rows that the same stretches cross, each with its terms, counted in floats."""
        rows, columns, lengths, weights = self._stretches
        is_edge = np.zeros(self.shape[0] + 1, bool)
        is_edge[rows] = is_edge[rows + lengths] = is_edge[[0, -1]] = True
        edges = np.flatnonzero(is_edge)
        first = np.searchsorted(edges, rows)
        counts = np.searchsorted(edges, rows + lengths) - first
        stretch = np.repeat(np.arange(len(rows)), counts)
        run = np.arange(len(stretch)) + (first + counts - np.cumsum(counts))[stretch]
        order = np.argsort(run, kind="stable")
        stretch = stretch[order]
        return (
            (edges * inner).astype(np.int64),
            np.searchsorted(run[order], np.arange(len(edges))).astype(np.int64),
            ((columns - rows)[stretch] * inner).astype(np.int64),
            weights[stretch].astype(np.float32),
        )


def _multiply(
    target: int,
    source: int,
    edges: int,
    firsts: int,
    shifts: int,
    weights: int,
    runs: int,
    lines: int,
    source_pitch: int,
) -> int:
    edge, first, shift, weight = (
        integers(edges),
        integers(firsts),
        integers(shifts),
        floats(weights),
    )
    for line in range(lines):
        to, of = target + 4 * line * edge[runs], source + 4 * line * source_pitch
        y, x = floats(to), floats(of)
        for run in range(runs):
            start, stop, one, past = edge[run], edge[run + 1], first[run], first[run + 1]
            if stop - start >= RUN:
                for place in range(start, stop, RUN):
                    # The last vector overlaps the one before. The first edge serves as a zero.
                    at = 4 * min(place, stop - RUN)
                    set_one(
                        to + at, edges, of + at, shifts + 8 * one, past - one, weights + 4 * one
                    )
            elif stop - start >= _FEW:
                for i in range(start, stop):
                    y[i] = 0
                for term in range(one, past):
                    factor, shifted = weight[term], floats(of + 4 * shift[term])
                    for i in range(start, stop):
                        y[i] += factor * shifted[i]
            else:
                for i in range(start, stop):
                    total = np.float32(0)
                    for term in range(one, past):
                        total += weight[term] * x[i + shift[term]]
                    y[i] = total
    return 1
