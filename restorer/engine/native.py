"""The few machine operations that numba's Python does not offer.

Compiled code here passes memory as plain addresses, which costs nothing a call and needs no GIL.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

_I64 = ir.IntType(64)


def _operation(signature: Any, emit: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """What an intrinsic returns. `emit` takes the builder and the arguments."""
    return signature, lambda context, builder, _, arguments: emit(builder, *arguments)


def _pointer_to(kind: Any) -> Any:
    def cast(_: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.inttoptr(arguments[0], context.get_value_type(kind))

        return kind(types.int64), emit

    return intrinsic(cast)


floats = _pointer_to(types.CPointer(types.float32))
bytes_at = _pointer_to(types.CPointer(types.uint8))
doubles = _pointer_to(types.CPointer(types.float64))
integers = _pointer_to(types.CPointer(types.int64))


def record(names: str) -> np.dtype[Any]:
    """The type of a record of 64-bit integers."""
    return np.dtype([(name, np.int64) for name in names.split()])


def record_reader(dtype: np.dtype[Any]) -> Any:
    """A function from an address to the record of this type that lies there."""
    return _pointer_to(from_dtype(dtype))


def _bits_of(_: Any, number: Any) -> Any:
    return _operation(types.int32(types.float32), lambda b, x: b.bitcast(x, ir.IntType(32)))


def _float_of(_: Any, bits: Any) -> Any:
    return _operation(types.float32(types.int32), lambda b, x: b.bitcast(x, ir.FloatType()))


def _shared(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, _I64.as_pointer())


def _atomic_read(_: Any, address: Any) -> Any:
    return _operation(
        types.int64(types.int64), lambda b, at: b.load_atomic(_shared(b, at), "acquire", 8)
    )


def _atomic_add(_: Any, address: Any, amount: Any) -> Any:
    return _operation(
        types.int64(types.int64, types.int64),
        lambda b, at, amount: b.atomic_rmw("add", _shared(b, at), amount, "acq_rel"),
    )


def _atomic_swap_if(_: Any, address: Any, expected: Any, new: Any) -> Any:
    def emit(builder: Any, at: Any, expected: Any, new: Any) -> Any:
        outcome = builder.cmpxchg(_shared(builder, at), expected, new, "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return _operation(types.boolean(types.int64, types.int64, types.int64), emit)


def _move_floats(_: Any, to: Any, source: Any, count: Any) -> Any:
    def emit(builder: Any, to: Any, source: Any, count: Any) -> None:
        to, source = (builder.inttoptr(at, cgutils.voidptr_t) for at in (to, source))
        cgutils.raw_memmove(builder, to, source, count, 4)

    return _operation(types.void(types.int64, types.int64, types.int64), emit)


def _zero_floats(_: Any, to: Any, count: Any) -> Any:
    def emit(builder: Any, to: Any, count: Any) -> None:
        size = builder.mul(count, _I64(4))
        cgutils.memset(builder, builder.inttoptr(to, cgutils.voidptr_t), size, 0)

    return _operation(types.void(types.int64, types.int64), emit)


def _prefetch(_: Any, address: Any) -> Any:
    def emit(builder: Any, address: Any) -> None:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # For reading, into the second-level cache, as data.
        builder.call(
            function, [builder.inttoptr(address, cgutils.voidptr_t), word(0), word(2), word(1)]
        )

    return _operation(types.void(types.int64), emit)


def _call(_: Any, function: Any, arguments: Any) -> Any:
    def emit(builder: Any, function: Any, arguments: Any) -> Any:
        values = cgutils.unpack_tuple(builder, arguments)
        kind = ir.FunctionType(_I64, [_I64] * len(values))
        return builder.call(builder.inttoptr(function, kind.as_pointer()), values)

    return _operation(types.int64(types.int64, types.UniTuple(types.int64, len(arguments))), emit)


prefetch = intrinsic(_prefetch)
bits_of = intrinsic(_bits_of)
float_of = intrinsic(_float_of)
atomic_read = intrinsic(_atomic_read)
atomic_add = intrinsic(_atomic_add)
atomic_swap_if = intrinsic(_atomic_swap_if)
move_floats = intrinsic(_move_floats)
zero_floats = intrinsic(_zero_floats)
# Calls the C function at an address with a tuple of integers.
call = intrinsic(_call)
