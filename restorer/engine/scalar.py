"""Turns a plain Python function of one element into a compiled, vectorised stage.

The function may call other plain functions, and the methods of a plugin that it is passed.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from restorer.model.arrays import Array
from restorer.model.errors import PluginError
from restorer.model.plugin import Plugin

from . import native
from .cache import Native, digest
from .cache import native as compiled
from .complaints import explained
from .functions import fingerprint, jitted
from .methods import compiled_parameters, form_of, numbers_of, tuple_class

# How each argument reaches the function: "array", a count of arrays (as a tuple), "float32",
# "float64", "address", "step", or a plugin's class with the types of its parameters.
Form = str | int | tuple[type[Plugin], tuple[object, ...]]


# Emptied before each restoration, as a constant or a helper that the code reads may have changed.
@lru_cache(maxsize=1024)
def stage_of(
    function: Callable[..., Any],
    forms: tuple[Form, ...],
    overwritten: tuple[int | None, ...],
    elements: str = "floats",
) -> Native:
    """`overwritten` says, for each output, which input array it replaces in place, if any."""
    owners = [form[0] for form in forms if isinstance(form, tuple)]
    described = [
        (form[0].__qualname__, [p.name for p in compiled_parameters(form[0])], form[1])
        if isinstance(form, tuple)
        else form
        for form in forms
    ]
    key = digest(list(fingerprint(function, owners, set())), described, overwritten, elements)
    label = " and ".join(f"{o.kind} {o.name!r}" for o in owners) or function.__name__
    try:
        return compiled(
            label, key, lambda: _row_loop(function, forms, overwritten, elements, key), 5
        )
    except (NumbaError, UnsupportedBytecodeError) as error:
        raise PluginError(explained(error, label, owners)) from error


def vectorised(function: Callable[[Any, float], float], plugin: Plugin) -> Callable[[Array], Array]:
    """`function(plugin, element)` on float64 arrays."""
    form: Any = form_of(plugin)
    stage = stage_of(function, (form, "array"), (0,), "doubles")
    numbers = np.array(numbers_of(plugin))

    def on_array(elements: Array) -> Array:
        result = np.array(elements, np.float64, order="C")
        operands = np.array([result.ctypes.data])
        if not stage.call(operands.ctypes.data, numbers.ctypes.data, 0, result.size, 0):
            raise PluginError(f"The {plugin.kind} {plugin.name!r} raised an exception.")
        return result

    return on_array


def _row_loop(
    function: Callable[..., Any],
    forms: Sequence[Form],
    overwritten: Sequence[int | None],
    elements: str,
    key: str,
) -> Any:
    scope: dict[str, Any] = {**vars(native), "np": np, "function": jitted(function, key, {})}
    scope["__name__"] = __name__
    setup, arguments, arrays, numbers = [], [], 0, 0

    def number(read: str) -> str:
        nonlocal numbers
        numbers += 1
        return read.format(f"doubles(settings)[{numbers - 1}]")

    for index, form in enumerate(forms):
        if form == "array" or isinstance(form, int):
            count = form if isinstance(form, int) else 1
            items = [f"a{array}[i]" for array in range(arrays, arrays + count)]
            arguments.append(items[0] if form == "array" else f"({', '.join(items)},)")
            arrays += count
            continue
        if isinstance(form, tuple):
            scope[f"Plugin{index}"] = tuple_class(*form, key)
            reads: dict[object, str] = {float: "{}", int: "int({})", bool: "{} != 0"}
            fields = [number(reads.get(kind, "{}")) for kind in form[1]]
            value = f"Plugin{index}({', '.join([*fields, '0.0'])})"
        elif form == "step":
            value = "step"
        else:
            reads_by_name = {"float32": "np.float32({})", "address": "floats(int({}))"}
            value = number(reads_by_name.get(form, "{}"))
        setup.append(f"p{index} = {value}")
        arguments.append(f"p{index}")

    # One name for an array that is read and written, or LLVM would fear overlap and not vectorise.
    outputs = [arrays + n if place is None else place for n, place in enumerate(overwritten)]
    setup += [
        f"a{a} = {elements}(integers(operands)[{a}])" for a in sorted({*range(arrays), *outputs})
    ]
    lines = [
        "def stage(operands, settings, position, count, step):",
        *(f"    {line}" for line in setup),
        "    for i in range(count):",
        f"        {', '.join(f'a{a}[i]' for a in outputs)} = function({', '.join(arguments)})",
        "    return 1",
    ]
    exec("\n".join(lines), scope)
    return scope["stage"]
