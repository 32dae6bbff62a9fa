"""A plugin as compiled code sees it: a named tuple of its parameters, with its methods."""

import inspect
from collections import namedtuple
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numba import types
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, lower_getattr

from restorer.model.parameters import Parameter
from restorer.model.plugin import Plugin

from .functions import is_plain, jitted


def numbers_of(plugin: Plugin) -> list[float]:
    """A plugin's parameters as compiled code reads them. None becomes NaN, and text its index."""
    values = []
    for parameter in compiled_parameters(type(plugin)):
        value = getattr(plugin, parameter.name)
        if parameter.kind == "choice":
            value = parameter.choices.index(value)
        values.append(np.nan if value is None else float(value))
    return values


def form_of(plugin: Plugin) -> tuple[type[Plugin], tuple[object, ...]]:
    """A choice of words is compiled in, so that comparing with it costs nothing."""
    kinds = {"float": float, "int": int, "bool": bool}
    return type(plugin), tuple(
        kinds.get(parameter.kind) or getattr(plugin, parameter.name)
        for parameter in compiled_parameters(type(plugin))
    )


def compiled_parameters(owner: type[Plugin]) -> list[Parameter]:
    return [p for p in owner.parameters() if p.kind in ("float", "int", "bool", "choice")]


# For each tuple class: the plugin's other members, and the key of the code being compiled.
_members: dict[type, tuple[dict[str, Any], str]] = {}


def tuple_class(owner: type[Plugin], kinds: Sequence[object], key: str) -> type:
    names = [parameter.name for parameter in compiled_parameters(owner)]
    words = {name: kind for name, kind in zip(names, kinds, strict=True) if isinstance(kind, str)}
    fields = [f"index_of_{name}" if name in words else name for name in names]
    # numba takes a method of an empty tuple for a plain function, hence the spare field.
    result: type = namedtuple(f"{owner.__name__}_{key}", [*fields, "spare_"])  # type: ignore[misc]
    declared = {parameter.name for parameter in owner.parameters()}
    members = {n: inspect.getattr_static(owner, n) for n in dir(owner) if n not in declared}
    _members[result] = members | words, key
    return result


@cache
def _member(instance: Any, name: str) -> tuple[Any, bool] | None:
    """The type of a compiled function of `self`, and whether the member is to be called."""
    members, key = _members.get(instance.instance_class, ({}, ""))
    member = members.get(name)
    if is_plain(member):
        function = member
    elif isinstance(member, property):
        function = member.fget
    elif isinstance(member, cached_property):
        function = member.func
    elif isinstance(member, staticmethod):
        # As a constant whose value is the function.
        static = member.__func__
        function = lambda self: static  # noqa: E731
    elif isinstance(member, int | float | str | tuple | np.ndarray | np.number):
        function = lambda self: member  # noqa: E731
    else:
        return None
    dispatcher = jitted(function, key, {})
    # numba's type holds its dispatcher only weakly.
    _dispatchers.append(dispatcher)
    return types.Dispatcher(dispatcher), is_plain(member)


_dispatchers: list[Any] = []


def _resolve(template: Any, instance: Any, name: str) -> Any:
    found = _member(instance, name)
    if found is None:
        return None
    function, is_method = found
    _teach_lowering(instance, name, function, is_method)
    if not is_method:
        return function.get_call_type(template.context, (instance,), {}).return_type

    def generic(self: Any, arguments: Any, keywords: Any) -> Any:
        return function.get_call_type(self.context, (instance, *arguments), keywords).as_method()

    call = type("Call", (AbstractTemplate,), {"key": (instance, name), "generic": generic})
    return types.BoundFunction(call, instance)


infer_getattr(
    type(
        "Members", (AttributeTemplate,), {"key": types.BaseNamedTuple, "generic_resolve": _resolve}
    )
)


@cache
def _teach_lowering(instance: Any, name: str, function: Any, is_method: bool) -> None:
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        implementation = context.get_function(function, signature)
        context.add_linking_libs(getattr(implementation, "libs", ()))
        return implementation(builder, arguments)

    def read(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        signature = function.get_call_type(context.typing_context, (kind,), {})
        return call(context, builder, signature, (value,))

    if is_method:
        lower_builtin((instance, name), instance, types.VarArg(types.Any))(call)
    else:
        lower_getattr(instance, name)(read)
    cpu_target.target_context.refresh()
