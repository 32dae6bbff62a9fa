"""Puts a graph in the order in which it can be computed."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def inputs_first(roots: Iterable[T], inputs: Callable[[T], Iterable[T]]) -> list[T]:
    """Everything after its inputs, and as soon before its reader as can be."""
    order: dict[T, None] = {}
    for root in roots:
        _visit(root, inputs, order)
    return list(order)


def _visit(item: T, inputs: Callable[[T], Iterable[T]], order: dict[T, None]) -> None:
    # Not a closure: one that calls itself is a cycle, and would keep every array of the graph.
    if item not in order:
        for before in inputs(item):
            _visit(before, inputs, order)
        order[item] = None
