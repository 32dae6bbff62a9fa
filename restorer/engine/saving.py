"""A course's state as plain values and arrays, from which it goes on with the same bits."""

from dataclasses import asdict
from typing import Any

import numpy as np

from restorer.model.arrays import Array

from .driver import Course
from .mixing import Mixing

# These come from the problem. Whatever else a course holds is saved, whether it changes or not.
_GIVEN = ("walker", "observer", "probes")


def saved(course: Course) -> tuple[dict[str, Any], list[Array]]:
    """A tree fit for JSON, and the arrays that it refers to. They are the course's own."""
    walker, moments = course.walker, course.walker.moments
    state = {
        "course": {name: value for name, value in vars(course).items() if name not in _GIVEN},
        "step": walker.step,
        "state": {name: array.values for name, array in walker.state.items()},
        "moments": moments
        and {
            "sums": [array.values for array in (moments.centre, *moments.running)],
            "folded": moments.folded,
            "count": moments.count,
        },
    }
    arrays: list[Array] = []
    return _packed(state, arrays), arrays


def resume(course: Course, tree: dict[str, Any], arrays: Any) -> None:
    """`course` is new, and made as the saved one was. `arrays` is indexed as `saved` gave them."""
    walker, state = course.walker, tree["dict"]
    vars(course).update(_unpacked(state["course"], arrays))
    walker.step = state["step"]
    # One array at a time, so that resuming takes no more memory than running.
    for name, array in walker.state.items():
        array.assign(_unpacked(state["state"]["dict"][name], arrays))
    if state["moments"] is not None:
        kept, moments = state["moments"]["dict"], walker.accumulate()
        for array, values in zip((moments.centre, *moments.running), kept["sums"], strict=True):
            array.assign(_unpacked(values, arrays))
        moments.folded, moments.count = _unpacked(kept["folded"], arrays), kept["count"]


def _packed(value: Any, arrays: list[Array]) -> Any:
    match value:
        case np.ndarray() | np.generic():
            arrays.append(np.asarray(value))
            return {"array": len(arrays) - 1}
        case Mixing():
            return {"mixing": _packed(asdict(value), arrays)}
        case dict():
            return {"dict": {key: _packed(item, arrays) for key, item in value.items()}}
        case tuple():
            return {"tuple": _packed(list(value), arrays)}
        case list():
            return [_packed(item, arrays) for item in value]
        case None | int() | float() | str():
            return value
    raise TypeError(f"a course cannot be saved while it holds a {type(value).__name__}")


def _unpacked(value: Any, arrays: Any) -> Any:
    match value:
        case {"array": index}:
            return arrays[index][()]
        case {"mixing": fields}:
            return Mixing(**_unpacked(fields, arrays))
        case {"dict": items}:
            return {key: _unpacked(item, arrays) for key, item in items.items()}
        case {"tuple": items}:
            return tuple(_unpacked(items, arrays))
        case list():
            return [_unpacked(item, arrays) for item in value]
    return value
