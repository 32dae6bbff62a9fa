"""Products with a matrix of ±1 that is packed into bits.

The signed sums of every few entries of the vector are tabled, so that a few bits of a row cost one
look-up. With AVX-512 or AVX2 a table fills one register, and a shuffle serves 16 or 8 rows at once.
Each row is summed alone and in one order, so threads do not change a bit of the result.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from restorer.model.arrays import Array

from .cache import Native, digest, native
from .native import atomic_add, floats
from .threads import together

_WORD = 32
# A panel is this many registers of rows, whose sums are in flight together.
_REGISTERS = 4
# Smaller products take less time than waking a thread.
_ENTRIES_A_THREAD = 1 << 24
_PANELS_A_CLAIM = 4
# Words. Left to itself, the processor fetches the matrix too late.
_AHEAD = 4096


class SignMatrix:
    """Entry (i, j) is +1 where bit j % 32 of `words[i, j // 32]` is set, and −1 where it is not."""

    def __init__(self, words: Array, columns: int, lanes: int | None = None) -> None:
        self.shape = len(words), columns
        self._lanes = lanes or widest_lanes()
        self._rows = _panels(words, self._lanes)
        self._columns = _panels(_transposed(words)[:columns], self._lanes)

    def times(self, vector: Array, threads: int = 1) -> Array:
        return self._product(self._rows, vector, self.shape, threads)

    def transposed_times(self, vector: Array, threads: int = 1) -> Array:
        return self._product(self._columns, vector, self.shape[::-1], threads)

    def _product(self, panels: Array, vector: Array, shape: tuple[int, ...], threads: int) -> Array:
        count, width, height = panels.shape
        padded = np.zeros(width * _WORD, np.float32)
        padded[: shape[1]] = vector
        bits = _bits(self._lanes)
        tables = _aligned((width, -(-_WORD // bits), 1 << bits), np.float32)
        sums, claimed = np.empty(count * height, np.float32), np.zeros(1, np.int64)
        tabulate, multiply = _kernels(self._lanes)
        tabulate.call(padded.ctypes.data, tables.ctypes.data, width)
        addresses = [array.ctypes.data for array in (panels, tables, sums, claimed)]
        workers = min(threads, shape[0] * shape[1] // _ENTRIES_A_THREAD + 1)
        together(lambda _: multiply.call(*addresses, count, width), workers)
        return sums[: shape[0]]


@cache
def widest_lanes() -> int:
    """How many rows this processor looks up at once."""
    features = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    return 16 if "+avx512f" in features else 8 if "+avx2" in features else 1


def _bits(lanes: int) -> int:
    """Of a row, in one look-up."""
    return {16: 4, 8: 3, 1: 8}[lanes]


def _aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Starting on a cache line, so that no register's load straddles two."""
    size = int(np.prod(shape))
    spare = np.empty(size + 16, dtype)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)


def _in_blocks(words: Array, height: int) -> Array:
    """A copy as `(blocks, height, words)`, filled up with rows of zeros."""
    return np.pad(words, [(0, -len(words) % height), (0, 0)]).reshape(-1, height, words.shape[1])


def _panels(words: Array, lanes: int) -> Array:
    """`(panels, words, rows)`: the order in which the product reads them."""
    blocks = _in_blocks(words, _REGISTERS * lanes).swapaxes(1, 2)
    panels = _aligned(blocks.shape, np.uint32)
    panels[...] = blocks
    return panels


def _transposed(words: Array) -> Array:
    """Turns each square of 32 × 32 bits by swapping ever smaller corners."""
    blocks = _in_blocks(words, _WORD)
    for side in (16, 8, 4, 2, 1):
        low_bits = np.uint32(0xFFFFFFFF // ((1 << side) + 1))
        halves = blocks.reshape(-1, 2, side, words.shape[1])
        upper, lower = halves[:, 0], halves[:, 1]
        differing = ((upper >> side) ^ lower) & low_bits
        lower ^= differing
        upper ^= differing << side
    return blocks.transpose(2, 1, 0).reshape(-1, len(blocks))


@cache
def _kernels(lanes: int) -> tuple[Native, Native]:
    bits, height = _bits(lanes), _REGISTERS * lanes
    lookups, entries = -(-_WORD // bits), 1 << bits
    panel_sums = _panel_sums(lanes)

    def tabulate(vector: int, tables: int, width: int) -> int:
        for word in range(width):
            values = floats(vector + 4 * _WORD * word)
            for lookup in range(lookups):
                table = floats(tables + 4 * entries * (lookups * word + lookup))
                for entry in range(entries):
                    total = np.float32(0)
                    for bit in range(min(bits, _WORD - bits * lookup)):
                        value = values[bits * lookup + bit]
                        total += value if entry >> bit & 1 else -value
                    table[entry] = total
        return 1

    def multiply(panels: int, tables: int, sums: int, claimed: int, count: int, width: int) -> int:
        while True:
            first = atomic_add(claimed, _PANELS_A_CLAIM)
            if first >= count:
                return 1
            for panel in range(first, min(first + _PANELS_A_CLAIM, count)):
                start = 4 * height * panel
                panel_sums(panels + start * width, tables, sums + start, width)

    source = Path(__file__).read_bytes()
    return (
        native("sign tables", digest(source, "tabulate", lanes), lambda: tabulate, 3),
        native("sign products", digest(source, "multiply", lanes), lambda: multiply, 6),
    )


def _panel_sums(lanes: int) -> Any:
    """The inner loop, in LLVM's own terms: its vectoriser does not find the shuffle."""
    bits = _bits(lanes)
    lookups = -(-_WORD // bits)
    real, word = ir.VectorType(ir.FloatType(), lanes), ir.VectorType(ir.IntType(_WORD), lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        panel, tables, sums, width = arguments

        def place(base: Any, kind: Any, step: Any, stride: int, offset: int) -> Any:
            """Item `step·stride + offset` of an array of `kind`."""
            index = builder.add(builder.mul(step, step.type(stride)), step.type(offset))
            return builder.gep(builder.inttoptr(base, kind.as_pointer()), [index])

        totals = [cgutils.alloca_once_value(builder, real(None)) for _ in range(_REGISTERS)]
        with cgutils.for_range(builder, width) as loop:
            rows = [
                builder.load(place(panel, word, loop.index, _REGISTERS, register), align=4)
                for register in range(_REGISTERS)
            ]
            for line in range(0, _REGISTERS * lanes, 16):
                ahead = place(panel, word.element, loop.index, _REGISTERS * lanes, _AHEAD + line)
                _prefetch(builder, ahead)
            for lookup in range(lookups):
                table = place(tables, ir.FloatType(), loop.index, lookups << bits, lookup << bits)
                for row, total in zip(rows, totals, strict=True):
                    found = _looked_up(builder, table, builder.lshr(row, word(bits * lookup)), real)
                    builder.store(builder.fadd(builder.load(total), found), total)
        for register, total in enumerate(totals):
            builder.store(builder.load(total), place(sums, real, width, 0, register), align=4)

    def panel_sums(_: Any, panel: Any, tables: Any, sums: Any, width: Any) -> Any:
        return types.void(*[types.int64] * 4), emit

    return intrinsic(panel_sums)


def _prefetch(builder: Any, address: Any) -> None:
    flag = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), flag(0), flag(3), flag(1)])


def _looked_up(builder: Any, table: Any, indices: Any, real: Any) -> Any:
    """The table's entries at the low bits of each index."""
    if real.count == 1:
        first = ir.IntType(32)(0)
        index = builder.and_(builder.extract_element(indices, first), ir.IntType(32)(255))
        return builder.insert_element(real(None), builder.load(builder.gep(table, [index])), first)
    name = "llvm.x86.avx512.permvar.sf.512" if real.count == 16 else "llvm.x86.avx2.permps"
    kind = ir.FunctionType(real, [real, indices.type])
    register = builder.load(builder.bitcast(table, real.as_pointer()), align=4)
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), [register, indices]
    )
