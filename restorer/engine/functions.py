"""Makes plain Python functions compilable, and tells when their code has changed."""

import builtins
import re
import types
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numba
import numpy as np

from .cache import OPTIONS


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def is_plain(value: object) -> bool:
    """Whether this is a function to compile, rather than one that numba has its own form of."""
    return isinstance(value, types.FunctionType) and not value.__module__.startswith(
        ("numpy", "numba", "scipy", "random")
    )


def _surroundings(function: Any) -> dict[str, Any]:
    """The globals and enclosed variables that a function may read."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    found = {
        n: function.__globals__[n] for n in _names(function.__code__) if n in function.__globals__
    }
    return found | {name: cell.cell_contents for name, cell in cells if name != "__class__"}


def _unwrapped(thing: Any) -> Any:
    """The function inside a property, or inside one of numba's decorators."""
    if isinstance(thing, property):
        return thing.fget
    if isinstance(thing, cached_property):
        return thing.func
    if isinstance(thing, types.ModuleType):
        return thing
    return getattr(getattr(thing, "_dispatcher", thing), "py_func", thing)


def _modules(values: Iterable[Any], names: Sequence[str], found: list[Any]) -> list[Any]:
    """The modules among these values, and those that the names reach inside them."""
    for value in values:
        if isinstance(value, types.ModuleType) and value not in found:
            found.append(value)
            _modules([vars(value).get(name) for name in names], names, found)
    return found


def fingerprint(thing: Any, owners: Sequence[type], seen: set[int]) -> Iterator[object]:
    """Everything about loaded code that can change what it computes."""
    thing = _unwrapped(thing)
    if isinstance(thing, types.CodeType):
        yield thing.co_code, thing.co_names, thing.co_varnames, thing.co_argcount
        for constant in thing.co_consts:
            yield from fingerprint(constant, owners, seen)
    elif is_plain(thing):
        if id(thing) in seen:
            return
        seen.add(id(thing))
        yield from fingerprint(thing.__defaults__, owners, seen)
        yield from fingerprint(thing.__code__, owners, seen)
        surroundings = _surroundings(thing)
        names = list(_names(thing.__code__))
        holders = [*owners, *_modules(surroundings.values(), names, [])]
        attributes = [
            getattr(holder, name)
            for name in names
            for holder in holders
            if hasattr(holder, name) and name not in getattr(holder, "__dataclass_fields__", ())
        ]
        for value in (*surroundings.values(), *attributes):
            yield from fingerprint(value, owners, seen)
    elif isinstance(thing, np.ndarray):
        yield thing.dtype.str, thing.shape, thing.tobytes()
    elif isinstance(thing, tuple):
        yield len(thing), getattr(thing, "_fields", None)
        for item in thing:
            yield from fingerprint(item, owners, seen)
    elif isinstance(thing, frozenset):
        yield sorted(map(repr, thing))
    else:
        yield re.sub(r" at 0x\w+", "", getattr(thing, "__name__", None) or repr(thing))


def jitted(function: Any, key: str, done: dict[int, Any]) -> Any:
    """A compiled copy that calls compiled copies of the plain functions round it."""
    if id(function) not in done:
        scope = {"__builtins__": builtins, "__name__": __name__}
        code = function.__code__
        cells = tuple(types.CellType() for _ in code.co_freevars)
        copy = types.FunctionType(code, scope, None, function.__defaults__, cells)
        copy.__qualname__ = f"{function.__name__}_{key}"
        options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        done[id(function)] = numba.njit(copy, **options, **OPTIONS)
        for name, value in _surroundings(function).items():
            scope[name] = _compilable(value, set(_names(code)), key, done)
        for name, cell in zip(code.co_freevars, cells, strict=True):
            cell.cell_contents = scope.get(name)
    return done[id(function)]


def _compilable(value: Any, names: set[str], key: str, done: dict[int, Any]) -> Any:
    if is_plain(value):
        return jitted(value, key, done)
    if isinstance(value, types.ModuleType):
        used = {name: getattr(value, name) for name in names if hasattr(value, name)}
        if any(map(is_plain, used.values())):
            value = types.ModuleType(value.__name__)
            vars(value).update(
                {n: jitted(v, key, done) if is_plain(v) else v for n, v in used.items()}
            )
    return value
