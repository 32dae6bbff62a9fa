"""The stage that runs every filter: a weighted sum of any number of shifted arrays.

The number of terms is only known at run time, so LLVM would keep the running sum in memory. Here
it is written as one wide vector, which stays in registers across all terms. Loads are what limits
it, so two terms that lie side by side share one, and the second's sum is shifted once at the end.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from restorer.model.arrays import Array

from .graph import Field, Sum
from .layout import BLOCK
from .native import record, record_reader
from .schedule import reads

# The weights follow these in memory: two for each pair, then one for each single term.
_SETTINGS = record("pairs singles stride")
_settings, _SETTINGS_SIZE = record_reader(_SETTINGS), _SETTINGS.itemsize
_I64, _I32, _F32 = ir.IntType(64), ir.IntType(32), ir.FloatType()


def filter_settings(node: Sum) -> tuple[Array, list[tuple[Field, int]]]:
    """The settings of `sum_stage`, and the operands that it reads."""
    left: dict[tuple[Field, int], float] = {}
    for read, weight in zip(reads(node), node.weights, strict=True):
        left[read] = left.get(read, 0.0) + weight
    pairs: dict[tuple[Field, int], tuple[float, float]] = {}
    for one, shift in sorted(left, key=lambda read: read[1]):
        if (one, shift) in left and (one, shift + 1) in left:
            pairs[one, shift] = left.pop((one, shift)), left.pop((one, shift + 1))
    header = np.array([len(pairs), len(left), max(stride_of(node) // BLOCK, 1) * BLOCK], np.int64)
    weights = np.array([*(w for pair in pairs.values() for w in pair), *left.values()], np.float32)
    return np.concatenate([header.view(np.float32), weights]), [*pairs, *left]


def stride_of(node: Sum) -> int:
    """The distance between sites along the first axis on which the terms differ."""
    varies = np.ptp(node.offsets, axis=0) > 0
    return node.space.strides[int(varies.argmax())] if varies.any() else 1


class _BlockWriter:
    def __init__(self, builder: Any, width: int, operands: Any, weights: Any, start: Any) -> None:
        self._builder, self._width = builder, width
        self._floats = ir.VectorType(_F32, width)
        self._operands = builder.inttoptr(operands, _F32.as_pointer().as_pointer())
        self._weights = builder.inttoptr(weights, _F32.as_pointer())
        self._start = start

    def write(self, pairs: Any, singles: Any) -> None:
        builder, width = self._builder, self._width
        total, seconds = (cgutils.alloca_once_value(builder, self._floats(None)) for _ in range(2))
        beyond = cgutils.alloca_once_value(builder, _F32(0))
        with cgutils.for_range(builder, pairs) as pair:
            source, place = self._operand(pair.index), builder.add(pair.index, pair.index)
            first, second = self._weight(place), self._weight(builder.add(place, _I64(1)))
            values = builder.load(self._wide(source), align=4)
            self._add(total, self._spread(first), values)
            self._add(seconds, self._spread(second), values)
            self._add(beyond, second, builder.load(builder.gep(source, [_I64(width)])))
        lanes = ir.VectorType(_I32, width)(list(range(1, width + 1)))
        after = self._spread(builder.load(beyond))
        shifted = builder.shuffle_vector(builder.load(seconds), after, lanes)
        builder.store(builder.fadd(builder.load(total), shifted), total)
        terms = builder.add(pairs, singles)
        with cgutils.for_range(builder, terms, start=pairs) as single:
            values = builder.load(self._wide(self._operand(single.index)), align=4)
            self._add(total, self._spread(self._weight(builder.add(single.index, pairs))), values)
        builder.store(builder.load(total), self._wide(self._operand(terms)), align=4)

    def _operand(self, index: Any) -> Any:
        array = self._builder.load(self._builder.gep(self._operands, [index]))
        return self._builder.gep(array, [self._start])

    def _wide(self, pointer: Any) -> Any:
        return self._builder.bitcast(pointer, self._floats.as_pointer())

    def _weight(self, index: Any) -> Any:
        return self._builder.load(self._builder.gep(self._weights, [index]))

    def _spread(self, number: Any) -> Any:
        vector = self._builder.insert_element(self._floats(ir.Undefined), number, _I32(0))
        return self._builder.shuffle_vector(vector, vector, ir.VectorType(_I32, self._width)(None))

    def _add(self, total: Any, weight: Any, values: Any) -> None:
        builder = self._builder
        term = builder.fmul(weight, values, flags=["contract"])
        builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)


def _emit_block(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    operands, weights, pairs, singles, start = arguments
    # The two sums fill half of the vector registers.
    width = BLOCK if "+avx512f" in context.codegen().magic_tuple()[2] else BLOCK // 4
    for part in range(0, BLOCK, width):
        writer = _BlockWriter(builder, width, operands, weights, builder.add(start, _I64(part)))
        writer.write(pairs, singles)


def _typed_block(_: Any, operands: Any, weights: Any, pairs: Any, singles: Any, start: Any) -> Any:
    return types.void(*[types.int64] * 5), _emit_block


_sum_block = intrinsic(_typed_block)


def sum_stage(operands: int, settings: int, position: int, count: int, step: int) -> int:
    s = _settings(settings)
    pairs, singles, stride = s.pairs, s.singles, s.stride
    # Down each column in turn, so that the rows which one block read are in cache for the next.
    for column in range(0, min(stride, count), BLOCK):
        start = column
        while start < count:
            _sum_block(operands, settings + _SETTINGS_SIZE, pairs, singles, start)
            start += stride
    return 1
