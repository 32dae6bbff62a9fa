"""Joins elements and short sums into one vectorised loop, whose values stay in registers.

Elements come already compiled, so only LLVM has work to do, which takes a tenth of numba's time.
"""

import ctypes
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from .cache import Native, digest, keep, recalled
from .layout import BLOCK

_I8, _I32, _I64, _F64 = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
_STAGE = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 5)


class Element(NamedTuple):
    """A C function of the step, `numbers` doubles and one value of each array.

    It returns a one, or a zero if it raised an exception, and then its outputs.
    """

    symbol: str
    numbers: int
    outputs: int
    # False if it has loops or calls, which would hold back whatever shared a loop with it.
    vectorises: bool
    assembly: str


class Applied(NamedTuple):
    element: Element
    inputs: tuple[int, ...]


class Weighted(NamedTuple):
    """Its settings are the weights and then, if it is masked, those of `Mask`."""

    inputs: tuple[int, ...]
    masked: bool


class Mask(NamedTuple):
    """A byte for each position, in a table that leaves out `omitted` bytes of those that repeat.

    They repeat every `period`, from `first` on.
    """

    table: Any
    first: Any
    period: Any
    omitted: Any


class Loop(NamedTuple):
    """Values are numbered: one for each operand that is read, then the outputs of each operation.

    All operations take their settings, in turn, from one array of doubles.
    """

    reads: int
    operations: tuple[Applied | Weighted, ...]
    # Pairs of an operand and the value written to it. It may be one that was read.
    writes: tuple[tuple[int, int], ...]
    doubles: bool = False


@cache
def compiled_loop(loop: Loop) -> Native:
    """A stage, for counts that are multiples of BLOCK."""
    elements = {op.element: None for op in loop.operations if isinstance(op, Applied)}
    described = [
        (op.element.symbol, op.inputs) if isinstance(op, Applied) else op for op in loop.operations
    ]
    key = digest(loop.reads, described, loop.writes, loop.doubles)
    name, context = f"loop_{key}", cpu_target.target_context
    with global_compiler_lock:
        # An element may call numba's runtime.
        rtsys.initialize(context)
        if state := recalled(key, "the engine"):
            library = context.codegen().unserialize_library(state)
        else:
            library = context.codegen().create_library(name)
            library.enable_object_caching()
            module = library.create_ir_module(name)
            _write_stage(module, name, loop)
            library.add_ir_module(module)
            for element in elements:
                library.add_llvm_module(_inlinable(element))
            library.finalize()
            if not library.has_dynamic_globals:
                keep(key, library.serialize_using_object_code())
        address = library.get_pointer_to_function(name)
    return Native(address, _STAGE(address), library)


def _inlinable(element: Element) -> Any:
    module = binding.parse_assembly(element.assembly)
    module.get_function(element.symbol).add_function_attribute("alwaysinline")
    return module


def _write_stage(module: Any, name: str, loop: Loop) -> None:
    """The loop is a function of its own only so that its arrays can be declared not to overlap."""
    pointer = (_F64 if loop.doubles else ir.FloatType()).as_pointer()
    operands = max(loop.reads, *(operand + 1 for operand, _ in loop.writes))
    inner = ir.Function(module, ir.FunctionType(_I64, [_I64] * 4 + [pointer] * operands), "inner")
    inner.linkage = "internal"
    for array in inner.args[4:]:
        array.add_attribute("noalias")
    _LoopWriter(inner).write(loop)

    stage = ir.Function(module, ir.FunctionType(_I64, [_I64] * 5), name)
    builder = ir.IRBuilder(stage.append_basic_block())
    table = builder.inttoptr(stage.args[0], pointer.as_pointer())
    arrays = [builder.load(builder.gep(table, [_I64(index)])) for index in range(operands)]
    builder.ret(builder.call(inner, [*stage.args[1:], *arrays]))


def _hints(module: Any) -> Any:
    """Two vectors go through together, as each alone would mostly wait for its last result."""
    together = module.add_metadata(["llvm.loop.interleave.count", _I32(2)])
    hints = module.add_metadata([together])
    # LLVM wants a loop's hints to begin with themselves.
    hints.operands = (hints, together)
    return hints


class _LoopWriter:
    def __init__(self, function: Any) -> None:
        settings, self._position, self._count, self._step, *self._arrays = function.args
        self._kind = self._arrays[0].type.pointee
        # Whatever is the same for all elements is written to the first block.
        self._before = ir.IRBuilder(function.append_basic_block())
        self._inside = ir.IRBuilder(function.append_basic_block())
        self._settings = self._doubles(settings)

    def _doubles(self, address: Any) -> Iterator[Any]:
        array = self._before.inttoptr(address, _F64.as_pointer())
        return (self._before.load(self._before.gep(array, [_I64(index)])) for index in count())

    def write(self, loop: Loop) -> None:
        builder, start = self._inside, self._inside.block
        # Rounding the count changes nothing, but spares LLVM a loop for the remainder.
        with cgutils.for_range(builder, builder.and_(self._count, _I64(-BLOCK))) as turn:
            places = [builder.gep(array, [turn.index], inbounds=True) for array in self._arrays]
            values = [builder.load(place) for place in places[: loop.reads]]
            for operation in loop.operations:
                inputs = [values[index] for index in operation.inputs]
                if isinstance(operation, Applied):
                    values += self._applied(operation.element, inputs)
                else:
                    total = self._weighted(inputs)
                    values.append(self._masked(total, turn.index) if operation.masked else total)
            for operand, value in loop.writes:
                builder.store(values[value], places[operand])
            last = builder.block
        last.terminator.set_metadata("llvm.loop", _hints(builder.module))
        builder.ret(_I64(1))
        self._before.branch(start)

    def _applied(self, element: Element, inputs: list[Any]) -> list[Any]:
        builder = self._inside
        arguments = [self._step, *(next(self._settings) for _ in range(element.numbers)), *inputs]
        results = ir.ArrayType(self._kind, 1 + element.outputs)
        kind = ir.FunctionType(results, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(builder.module, kind, element.symbol)
        succeeded, *outputs = cgutils.unpack_tuple(builder, builder.call(function, arguments))
        with builder.if_then(builder.fcmp_ordered("==", succeeded, self._kind(0)), likely=False):
            builder.ret(_I64(0))
        return outputs  # type: ignore[no-any-return]

    def _weighted(self, inputs: list[Any]) -> Any:
        total = None
        for value in inputs:
            weight = self._before.fptrunc(next(self._settings), self._kind)
            term = self._inside.fmul(weight, value, flags=["contract"])
            total = term if total is None else self._inside.fadd(total, term, flags=["contract"])
        return self._kind(0) if total is None else total

    def _masked(self, value: Any, index: Any) -> Any:
        before, inside = self._before, self._inside
        mask = Mask(*(before.fptosi(next(self._settings), _I64) for _ in Mask._fields))
        past = before.sub(self._position, mask.first)
        repeats = before.mul(before.sdiv(past, mask.period), mask.period)
        for beyond, limit in (("<", _I64(0)), (">", mask.omitted)):
            repeats = before.select(before.icmp_signed(beyond, repeats, limit), limit, repeats)
        table = before.add(mask.table, before.sub(self._position, repeats))
        flag = inside.load(inside.gep(before.inttoptr(table, _I8.as_pointer()), [index]))
        return inside.select(inside.icmp_unsigned("!=", flag, _I8(0)), value, self._kind(0))
