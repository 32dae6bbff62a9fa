"""The compiled function that runs each stage, with its settings."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from restorer.model.arrays import Array, Shape
from restorer.model.stencil import Box

from .arguments import taken_apart
from .cache import Native, builtin
from .graph import Field, Lazy, Map, Normal, Sum
from .layout import BLOCK, rounded_up
from .loops import Applied, Element, Loop, Mask, Weighted, compiled_loop
from .random import normal_stage
from .scalar import element_of
from .schedule import Home, reads
from .stages import Stage, is_filter
from .sums import filter_settings, sum_stage


class Kernel(NamedTuple):
    function: Native
    settings: Array
    # Its operands are these fields, each at a shift, and then those that the stage writes.
    reads: list[tuple[Field, int]]
    # Arrays whose addresses are among the settings.
    tables: list[Array]


def kernel_of(stage: Stage, homes: dict[Field, Home], span: int) -> Kernel:
    node = stage.nodes[0]
    if isinstance(node, Normal):
        return Kernel(builtin(normal_stage), np.array([node.seed, node.stream], np.int64), [], [])
    if isinstance(node, Sum) and is_filter(node):
        return Kernel(builtin(sum_stage), *filter_settings(node), [])
    return _joined(stage, homes, span)


def mapping(node: Map) -> tuple[Element, list[float]]:
    """The compiled function, and the numbers that it takes."""
    forms, numbers = taken_apart(node.arguments)
    return element_of(node.function, forms, node.outputs), numbers  # type: ignore[arg-type]


def _joined(stage: Stage, homes: dict[Field, Home], span: int) -> Kernel:
    values = {read: index for index, read in enumerate(stage.reads)}
    operations: list[Applied | Weighted] = []
    settings: list[float] = []
    tables: list[Array] = []
    for node in stage.nodes:
        inputs = tuple(values[read] for read in reads(node))
        if isinstance(node, Map):
            element, numbers = mapping(node)
            operations.append(Applied(element, inputs))
            settings += numbers
        else:
            assert isinstance(node, Sum)
            operations.append(Weighted(inputs, node.box is not None))
            settings += node.weights
            if node.box is not None:
                table, mask = _mask(node.space.padded, node.box, span)
                tables.append(table)
                settings += mask
        for one in Lazy.of(node).fields:
            values[one, 0] = len(values)

    # An array that is replaced in place must be one operand, as operands may not overlap.
    read_from = {homes.get(one): index for index, (one, _) in enumerate(stage.reads)}
    writes = tuple(
        (read_from.get(homes[one], operand) if one in homes else operand, values[one, 0])
        for operand, one in enumerate(stage.writes, len(stage.reads))
    )
    function = compiled_loop(Loop(len(stage.reads), tuple(operations), writes))
    return Kernel(function, np.array(settings, np.float64), stage.reads, tables)


@lru_cache(maxsize=16)
def _mask(shape: Shape, box: Box, span: int) -> tuple[Array, Mask]:
    """The box keeps just enough of its first axis to cover a span from any start."""
    (first, last), period = box[0], math.prod(shape[1:])
    omitted = max(last - first - 1 - rounded_up(span, period) // period, 0)
    short = (shape[0] - omitted, *shape[1:])
    table = np.zeros(math.prod(short) + BLOCK, np.uint8)
    inside = (slice(first, last - omitted), *(slice(*side) for side in box[1:]))
    table[:-BLOCK].reshape(short)[inside] = 1
    return table, Mask(table.ctypes.data, first * period, period, omitted * period)
