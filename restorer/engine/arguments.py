"""How the arguments of a scalar function reach compiled code: as numbers, in one flat list."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from restorer.model.plugin import Plugin

from .functions import fingerprint, jitted
from .graph import STEP, Lazy
from .methods import compiled_parameters, form_of, numbers_of, tuple_class
from .native import floats, integers

# "array", a count of arrays (as a tuple), "float32", "float64", "step", a table of "floats" or
# "integers", or a plugin's class with the types of its parameters.
Form = str | int | tuple[type[Plugin], tuple[object, ...]]


def taken_apart(arguments: Sequence[Any]) -> tuple[tuple[Form, ...], list[float]]:
    """The forms, which are compiled in, and the numbers, which are not. A table is its address."""
    forms: list[Form] = []
    numbers: list[float] = []
    for argument in arguments:
        if isinstance(argument, Lazy):
            forms.append("array")
        elif isinstance(argument, list):
            forms.append(len(argument))
        elif argument is STEP:
            forms.append("step")
        elif isinstance(argument, Plugin):
            forms.append(form_of(argument))
            numbers += numbers_of(argument)
        elif isinstance(argument, np.ndarray):
            assert argument.flags.c_contiguous
            forms.append({"float32": "floats", "int64": "integers"}[argument.dtype.name])
            numbers.append(argument.ctypes.data)
        else:
            forms.append("float64" if isinstance(argument, np.float64) else "float32")
            numbers.append(float(argument))
    return tuple(forms), numbers


def plugins_among(forms: Sequence[Form]) -> list[type[Plugin]]:
    return [form[0] for form in forms if isinstance(form, tuple)]


def identity_of(function: Callable[..., Any], forms: Sequence[Form]) -> list[object]:
    """All that decides the compiled code."""
    described = [
        (form[0].__qualname__, [p.name for p in compiled_parameters(form[0])], form[1])
        if isinstance(form, tuple)
        else form
        for form in forms
    ]
    return [*fingerprint(function, plugins_among(forms), set()), described]


def flattened(
    function: Callable[..., Any], forms: Sequence[Form], outputs: int, kind: Any, key: str
) -> tuple[Any, int, int]:
    """A function of the step, the numbers and one value of each array, with the last two counts.

    It returns a one and then its outputs, all as `kind`.
    """
    scope: dict[str, Any] = {"np": np, "kind": kind, "__name__": __name__}
    scope |= {"floats": floats, "integers": integers, "function": jitted(function, key, {})}
    arguments: list[str] = []
    numbers: list[str] = []
    arrays: list[str] = []

    def number(read: str) -> str:
        numbers.append(f"n{len(numbers)}")
        return read.format(numbers[-1])

    for index, form in enumerate(forms):
        if form == "array" or isinstance(form, int):
            items = [f"a{len(arrays) + n}" for n in range(form if isinstance(form, int) else 1)]
            arguments.append(items[0] if form == "array" else f"({', '.join(items)},)")
            arrays += items
        elif isinstance(form, tuple):
            scope[f"Plugin{index}"] = tuple_class(*form, key)
            reads: dict[object, str] = {float: "{}", int: "int({})", bool: "{} != 0"}
            fields = [number(reads.get(each, "{}")) for each in form[1]]
            arguments.append(f"Plugin{index}({', '.join([*fields, '0.0'])})")
        elif form == "step":
            arguments.append("step")
        elif form in ("floats", "integers"):
            arguments.append(number(f"{form}(int({{}}))"))
        else:
            arguments.append(number(f"np.{form}({{}})"))

    results = [f"r{n}" for n in range(outputs)]
    # Symbols are global to the process, and numba names them after the function.
    lines = [
        f"def element_{key}({', '.join(['step', *numbers, *arrays])}):",
        f"    {', '.join(results)} = function({', '.join(arguments)})",
        f"    return kind(1), {', '.join(f'kind({result})' for result in results)}",
    ]
    exec("\n".join(lines), scope)
    return scope[f"element_{key}"], len(numbers), len(arrays)
