"""The stage that runs every stencil and linear combination: a weighted sum of shifted arrays.

The number of terms is only known at run time, so LLVM would keep the running sum in memory. Here
it is written as one wide vector, which stays in registers across all terms.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .layout import BLOCK
from .native import integers, record, record_reader, zero_floats

SETTINGS = record("terms weights mask pitch rows first_row last_row first_plane last_plane")
_settings = record_reader(SETTINGS)

# Eight vector registers.
WIDTH = BLOCK if binding.get_host_cpu_features().get("avx512f") else BLOCK // 2
_I64, _I32, _F32 = ir.IntType(64), ir.IntType(32), ir.FloatType()
_FLOATS, _BITS = ir.VectorType(_F32, WIDTH), ir.VectorType(_I32, WIDTH)


def _emit_sum(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    operands, weights, terms, mask, start = arguments

    def load(address: Any, kind: Any) -> Any:
        return builder.load(builder.inttoptr(address, kind.as_pointer()), align=4)

    def element(array: Any, index: Any, size: int) -> Any:
        return builder.add(array, builder.mul(index, _I64(size)))

    total = cgutils.alloca_once(builder, _FLOATS)
    builder.store(_FLOATS(None), total)
    with cgutils.for_range(builder, terms) as loop:
        source = load(element(operands, loop.index, 8), _I64)
        weight = load(element(weights, loop.index, 4), _F32)
        spread = builder.insert_element(_FLOATS(ir.Undefined), weight, _I32(0))
        spread = builder.shuffle_vector(spread, spread, _BITS(None))
        term = builder.fmul(spread, load(element(source, start, 4), _FLOATS), flags=["contract"])
        builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
    with builder.if_then(builder.icmp_signed("!=", mask, _I64(0))):
        bits = builder.bitcast(builder.load(total), _BITS)
        kept = builder.and_(bits, load(element(mask, start, 4), _BITS))
        builder.store(builder.bitcast(kept, _FLOATS), total)
    output = element(load(element(operands, terms, 8), _I64), start, 4)
    builder.store(builder.load(total), builder.inttoptr(output, _FLOATS.as_pointer()), align=4)


def _typed_sum(_: Any, operands: Any, weights: Any, terms: Any, mask: Any, start: Any) -> Any:
    return types.void(*[types.int64] * 5), _emit_sum


_sum_of_vectors = intrinsic(_typed_sum)


def sum_stage(operands: int, settings: int, position: int, count: int, step: int) -> int:
    """With a mask, the sum is zero outside a box of columns, rows and planes."""
    s = _settings(settings)
    terms, weights, pitch = s.terms, s.weights, s.pitch
    row = position // pitch if s.mask else 0
    start = row * pitch - position
    mask = s.mask - 4 * start if s.mask else 0
    for i in range(0, count, WIDTH):
        _sum_of_vectors(operands, weights, terms, mask, i)
    if mask:
        output = integers(operands)[terms]
        plane, row = divmod(row, s.rows)
        while start < count:
            if not (s.first_row <= row < s.last_row and s.first_plane <= plane < s.last_plane):
                first = max(start, 0)
                zero_floats(output + 4 * first, min(start + pitch, count) - first)
            start += pitch
            row += 1
            if row == s.rows:
                plane, row = plane + 1, 0
    return 1
