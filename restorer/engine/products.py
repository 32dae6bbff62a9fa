"""Many filters applied at once, so that each value loaded serves several of them.

BLAS would need the shifted copies written out, and its bits would depend on its threads.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from restorer.model.arrays import Array

from .cache import digest, native
from .functions import fingerprint, jitted
from .layout import rounded_up

# Values that one product computes for each filter.
RUN = 64
# Four vector registers a filter where there are 32 of 16 floats, and otherwise less.
_WIDTH = RUN if binding.get_host_cpu_features().get("avx512f") else RUN // 4
_I64, _I32, _F32 = ir.IntType(64), ir.IntType(32), ir.FloatType()
_FLOATS = ir.VectorType(_F32, _WIDTH)


def _product(rows: int, adding: bool) -> Any:
    """target[places[j] + i] is set to, or grows by, Σₜ weights[t, j]·source[shifts[t] + i]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, places, source, shifts, terms, weights = arguments

        def pointer(base: Any, index: Any, kind: Any) -> Any:
            size = _I64(8 if kind is _I64 else 4)
            return builder.inttoptr(builder.add(base, builder.mul(index, size)), kind.as_pointer())

        def load(base: Any, index: Any, kind: Any) -> Any:
            return builder.load(pointer(base, index, kind), align=4)

        totals = [cgutils.alloca_once(builder, _FLOATS) for _ in range(rows)]
        for start in map(_I64, range(0, RUN, _WIDTH)):
            for total in totals:
                builder.store(_FLOATS(None), total)
            with cgutils.for_range(builder, terms) as loop:
                values = load(source, builder.add(load(shifts, loop.index, _I64), start), _FLOATS)
                first = builder.mul(loop.index, _I64(rows))
                for row, total in enumerate(totals):
                    weight = load(weights, builder.add(first, _I64(row)), _F32)
                    one = builder.insert_element(_FLOATS(ir.Undefined), weight, _I32(0))
                    spread = builder.shuffle_vector(one, one, ir.VectorType(_I32, _WIDTH)(None))
                    term = builder.fmul(spread, values, flags=["contract"])
                    builder.store(
                        builder.fadd(builder.load(total), term, flags=["contract"]), total
                    )
            for row, total in enumerate(totals):
                place = builder.add(load(places, _I64(row), _I64), start)
                result = builder.load(total)
                if adding:
                    result = builder.fadd(result, load(target, place, _FLOATS))
                builder.store(result, pointer(target, place, _FLOATS), align=4)

    def typed(
        _: Any, target: Any, places: Any, source: Any, shifts: Any, terms: Any, weights: Any
    ) -> Any:
        return types.void(*[types.int64] * 6), emit

    return intrinsic(typed)


set_one = _product(1, adding=False)
set_four = _product(4, adding=False)
add_five = _product(5, adding=True)


def packed(weights: Array, rows: int) -> Array:
    """(filters, terms) as products read it: in bundles of `rows` filters, filled out by zeros."""
    whole = np.zeros((rounded_up(len(weights), rows), weights.shape[1]), np.float32)
    whole[: len(weights)] = weights
    return np.ascontiguousarray(whole.reshape(-1, rows, whole.shape[1]).swapaxes(1, 2))


@cache
def compiled(function: Any) -> Callable[..., int]:
    """A function of integers, compiled together with the plain functions that it calls."""
    key = digest(*fingerprint(function, [], set()))
    arity = function.__code__.co_argcount
    return native("the engine", key, lambda: jitted(function, key, {}).py_func, arity).call


def _correlate(
    target: int,
    places: int,
    bundles: int,
    source: int,
    shifts: int,
    terms: int,
    weights: int,
    count: int,
) -> int:
    for start in range(0, 4 * count, 4 * RUN):
        for bundle in range(bundles):
            own = weights + 16 * terms * bundle
            set_four(target + start, places + 32 * bundle, source + start, shifts, terms, own)
    return 1


def correlate(planes: Array, kernels: Array, biases: Array | None = None) -> Array:
    """Filters (inputs, height, width) by (outputs, inputs, side, side), with zeros past the edge.

    It works in float32, releases the GIL, and gives the same bits for a pixel in any crop.
    """
    inputs, height, width = planes.shape
    outputs, _, side, _ = kernels.shape
    reach, pitch = side // 2, width + side - 1
    count = rounded_up(height * pitch, RUN)
    # An odd number of cache lines apart, lest the planes compete for the same cache sets.
    stride = rounded_up(count + side * pitch, 32) + 16
    source = np.zeros((inputs + 1, stride), np.float32)
    source[-1] = 1
    padded = source[:-1, : (height + side - 1) * pitch].reshape(inputs, -1, pitch)
    padded[:, reach : reach + height, reach : reach + width] = planes
    shifts = np.array([stride, pitch, 1]) @ np.indices((inputs, side, side)).reshape(3, -1)
    shifts = np.append(shifts, inputs * stride)
    constants = np.zeros(outputs) if biases is None else biases
    weights = packed(np.column_stack([kernels.reshape(outputs, -1), constants]), 4)
    target = np.empty((4 * len(weights), stride), np.float32)
    places = np.arange(len(target)) * stride
    compiled(_correlate)(
        target.ctypes.data,
        places.ctypes.data,
        len(weights),
        source.ctypes.data,
        shifts.ctypes.data,
        len(shifts),
        weights.ctypes.data,
        count,
    )
    return target[:outputs, : height * pitch].reshape(outputs, height, pitch)[..., :width]
