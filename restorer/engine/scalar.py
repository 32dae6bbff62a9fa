"""Compiles a plain Python function of one element, ready to be joined into loops.

The function may call other plain functions, and the methods of a plugin that it is passed.
"""

import graphlib
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numba import types
from numba.core.ccallback import CFunc
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from restorer.model.arrays import Array
from restorer.model.errors import PluginError
from restorer.model.plugin import Plugin

from .arguments import Form, flattened, identity_of, plugins_among
from .cache import OPTIONS, digest, keep, recalled
from .complaints import explained
from .layout import BLOCK, rounded_up
from .loops import Applied, Element, Loop, compiled_loop
from .methods import form_of, numbers_of

# The calls that become vector instructions, and the one that is inlined.
_INSTRUCTIONS = re.compile(
    r"(llvm\.)?(sqrt|f?abs|copysign|floor|ceil|trunc|rint|fma|[suf]?(min|max)|lifetime|assume)|"
    r"\w+element_"
)
_elements: dict[str, Element] = {}


# Emptied before each restoration, as a constant or a helper that the code reads may have changed.
@lru_cache(maxsize=1024)
def element_of(
    function: Callable[..., Any], forms: tuple[Form, ...], outputs: int, doubles: bool = False
) -> Element:
    owners, key = plugins_among(forms), digest(identity_of(function, forms), outputs, doubles)
    label = " and ".join(f"{o.kind} {o.name!r}" for o in owners) or function.__name__
    if key not in _elements:
        try:
            element = recalled(key, label) or _compiled(function, forms, outputs, doubles, key)
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise PluginError(explained(error, label, owners)) from error
        _elements[key] = element
    return _elements[key]


def vectorised(function: Callable[[Any, float], float], plugin: Plugin) -> Callable[[Array], Array]:
    """`function(plugin, element)` on float64 arrays."""
    form: Any = form_of(plugin)
    element = element_of(function, (form, "array"), 1, doubles=True)
    stage = compiled_loop(Loop(1, (Applied(element, (0,)),), ((0, 1),), doubles=True))
    numbers = np.array(numbers_of(plugin))

    def on_array(elements: Array) -> Array:
        size = np.size(elements)
        result = np.resize(np.asarray(elements, np.float64), rounded_up(size, BLOCK))
        operands = np.array([result.ctypes.data])
        if not stage.call(operands.ctypes.data, numbers.ctypes.data, 0, result.size, 0):
            raise PluginError(f"The {plugin.kind} {plugin.name!r} raised an exception.")
        return result[:size].reshape(np.shape(elements))

    return on_array


def _compiled(
    function: Callable[..., Any], forms: Sequence[Form], outputs: int, doubles: bool, key: str
) -> Element:
    kind = types.float64 if doubles else types.float32
    flat, numbers, arrays = flattened(function, forms, outputs, kind, key)
    arguments = (types.int64, *[types.float64] * numbers, *[kind] * arrays)
    compiled = CFunc(flat, (arguments, types.UniTuple(kind, 1 + outputs)), {}, dict(OPTIONS))
    compiled.compile()
    module, symbol = compiled._library._get_module_for_linking(), compiled.native_name
    # numba keeps the function out of its C wrapper, which would keep it out of the loop.
    assembly = str(module).replace("{ noinline }", "{ alwaysinline }")
    straight = all(_vectorises(str(part)) for part in module.functions)
    element = Element(symbol, numbers, outputs, straight, assembly)
    if not compiled._library.has_dynamic_globals:
        keep(key, element)
    return element


def _vectorises(assembly: str) -> bool:
    """Whether this LLVM function has no loop, and calls nothing that takes one value at a time."""
    blocks = re.findall(r"^(\S+):\s*; preds = (.*)$", assembly, re.MULTILINE)
    try:
        graphlib.TopologicalSorter({f"%{to}": froms.split(", ") for to, froms in blocks}).prepare()
    except graphlib.CycleError:
        return False
    return all(map(_INSTRUCTIONS.match, re.findall(r"\bcall [^@\n]*@?(\S*)", assembly)))
